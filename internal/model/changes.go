package model

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/model/judge"
	"github.com/syncline-io/syncline/sync/cluster"
)

// action completes the sentence "Someone ... the object".
type action string

const (
	plant      action = "creates"
	remove     action = "deletes"
	swap       action = "puts an object of their own in place of"
	forbid     action = "sets Prune=false,Delete=false on"
	keep       action = "sets Helm's keep on"
	misspell   action = "sets an unknown option on"
	unlabel    action = "takes the label off"
	untrack    action = "takes the tracking id off"
	mistrack   action = "puts another object's tracking id on"
	adopt      action = "adds an owner to"
	slowDown   action = "adds a slow finalizer to"
	pinPods    action = "adds a finalizer to the pods beside"
	unpinPods  action = "takes the finalizer off the pods beside"
	control    action = "adds a controller to"
	tinker     action = "labels by hand, beside a controller,"
	keepByHand action = "sets Helm's keep by hand on"
	release    action = "takes the protections off"
	clone      action = "puts an exact copy in place of"
	// withdraw happens only between a plan and its operation, and intrude only as a race.
	withdraw action = "takes out of the manifests"
	intrude  action = "creates an object just before the operation would, where TakeOver or CreateOnly forbids writing it"
)

// theirAgent is the field manager of all that others write, unless they do it by hand.
const theirAgent = "someone-else"

// others acts on a cluster as anyone but the engine. What it is asked to do to a missing object, it leaves undone.
type others struct {
	cluster cluster.Cluster
	site    site
}

func (o others) apply(ctx context.Context, c change) error {
	switch c.action {
	case plant:
		return o.create(ctx, o.theirs(c.object))
	case pinPods, unpinPods:
		pods, err := o.list(ctx, pod)
		for _, p := range pods {
			if err == nil && p.GetLabels()["workload"] != "job" {
				err = o.setFinalizer(ctx, p, stuckFinalizer, c.action == pinPods)
			}
		}
		return err
	}
	live, err := o.get(ctx, o.site.key(c.object.name))
	if live == nil {
		return err
	}
	return o.edit(ctx, c.action, live)
}

func (o others) theirs(planted object) *judge.Object {
	obj := o.site.build(planted)
	if planted.name == otherHistory {
		obj.Object["data"], obj.Object["immutable"] = fields{"history.json": `{"version":1}`}, false
	}
	return obj
}

func (o others) edit(ctx context.Context, what action, live *judge.Object) error {
	annotate := func(key string, value any) error {
		return o.patch(ctx, live, fields{"annotations": fields{key: value}})
	}
	switch what {
	case remove:
		return o.delete(ctx, cluster.KeyOf(live))
	case swap:
		return o.swap(ctx, live, o.site.build(object{name: name{live.GetKind(), live.GetName()}, content: 9}))
	case clone:
		twin := live.DeepCopy()
		twin.SetUID("")
		twin.SetResourceVersion("")
		return o.swap(ctx, live, twin)
	case release:
		return o.patch(ctx, live, fields{"annotations": fields{judge.SyncOptions: nil, judge.HelmResource: nil}})
	case tinker:
		return errors.Join(o.patch(ctx, live, fields{"labels": fields{judge.ByController: "yes"}}),
			o.patchAs(ctx, judge.Kubectl, live, fields{"labels": fields{judge.ByHand: "yes"}}))
	case keepByHand:
		return errors.Join(o.edit(ctx, tinker, live), o.patchAs(ctx, judge.Kubectl, live, fields{"annotations": fields{judge.HelmResource: "keep"}}))
	case forbid:
		return annotate(judge.SyncOptions, "Prune=false,Delete=false")
	case keep:
		return annotate(judge.HelmResource, "keep")
	case misspell:
		return annotate(judge.SyncOptions, "Delte=false")
	case unlabel:
		return o.patch(ctx, live, fields{"labels": fields{judge.PartOf: nil}})
	case untrack:
		return annotate(judge.TrackingID, nil)
	case mistrack:
		return annotate(judge.TrackingID, mainApp+":/ConfigMap:"+string(o.site)+"/original")
	case slowDown:
		return o.setFinalizer(ctx, live, slowFinalizer, true)
	}
	owner, err := o.get(ctx, o.site.key(anchor))
	if owner == nil || live.GetNamespace() != owner.GetNamespace() {
		return err
	}
	reference := metav1.OwnerReference{APIVersion: "v1", Kind: configMap, Name: owner.GetName(), UID: owner.GetUID(), Controller: new(what == control)}
	return o.patch(ctx, live, fields{"ownerReferences": []any{reference}})
}

// swap leaves alone what cannot be gone at once.
func (o others) swap(ctx context.Context, live, substitute *judge.Object) error {
	if len(live.GetFinalizers()) > 0 || !slices.Contains([]string{configMap, secret, service, binding, account}, live.GetKind()) {
		return nil
	}
	if err := o.delete(ctx, cluster.KeyOf(live)); err != nil {
		return err
	}
	return o.create(ctx, substitute)
}

func (o others) setFinalizer(ctx context.Context, live *judge.Object, finalizer string, present bool) error {
	finalizers := live.GetFinalizers()
	if slices.Contains(finalizers, finalizer) == present || present && live.GetDeletionTimestamp() != nil {
		return nil
	}
	finalizers = slices.DeleteFunc(finalizers, func(other string) bool { return other == finalizer })
	if present {
		finalizers = append(finalizers, finalizer)
	}
	err := o.patch(ctx, live, fields{"finalizers": finalizers, "resourceVersion": live.GetResourceVersion()})
	if apierrors.IsConflict(err) {
		if live, err = o.get(ctx, cluster.KeyOf(live)); live != nil {
			return o.setFinalizer(ctx, live, finalizer, present)
		}
	}
	return err
}

func (o others) get(ctx context.Context, key cluster.Key) (*judge.Object, error) {
	obj, err := o.cluster.Get(ctx, cluster.GetRequest{GVK: gvkOf(key), Namespace: key.Namespace, Name: key.Name})
	if err != nil {
		return nil, unlessMissing(err)
	}
	return obj, nil
}

func (o others) list(ctx context.Context, kind string) ([]*judge.Object, error) {
	list, err := o.cluster.List(ctx, cluster.ListRequest{GVK: gvkOf(o.site.key(name{kind: kind})), Namespace: string(o.site)})
	if err != nil {
		return nil, err
	}
	objects := make([]*judge.Object, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	return objects, nil
}

// create does nothing if the name is taken, or the object's namespace or CRD is missing or being deleted.
func (o others) create(ctx context.Context, obj *judge.Object) error {
	_, err := o.cluster.Create(ctx, cluster.CreateRequest{Object: obj, Options: metav1.CreateOptions{FieldManager: theirAgent}})
	if apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) {
		return nil
	}
	return unlessMissing(err)
}

func (o others) patch(ctx context.Context, live *judge.Object, metadata fields) error {
	return o.patchAs(ctx, theirAgent, live, metadata)
}

func (o others) patchAs(ctx context.Context, manager string, live *judge.Object, metadata fields) error {
	patch, err := json.Marshal(fields{"metadata": metadata})
	if err != nil {
		return err
	}
	_, err = o.cluster.Patch(ctx, cluster.PatchRequest{
		GVK: live.GroupVersionKind(), Namespace: live.GetNamespace(), Name: live.GetName(),
		Type: types.MergePatchType, Patch: patch, Options: metav1.PatchOptions{FieldManager: manager},
	})
	return unlessMissing(err)
}

func (o others) delete(ctx context.Context, key cluster.Key) error {
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	return unlessMissing(o.cluster.Delete(ctx, cluster.DeleteRequest{GVK: gvkOf(key), Namespace: key.Namespace, Name: key.Name, Options: options}))
}

func unlessMissing(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
