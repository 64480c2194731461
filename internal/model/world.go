package model

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/syncline-io/syncline/internal/model/judge"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// World is the place for one history.
type World struct {
	others
	clock clock.Clock
	// pause is the time between two steps of an operation that waits, and patience the number of such steps after
	// which it counts as stuck.
	pause    time.Duration
	patience int
	// fake is nil on a real cluster.
	fake *fake.Cluster
	// cache, unless nil, stands between the engine and the cluster.
	cache cluster.Cluster
	// owned gives the main application an owner.
	owned bool
}

// Fake returns a World on a new fake cluster, with a clock of its own.
func Fake() World {
	now := clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
	c := fake.New(fake.Config{Namespaces: []string{"ns"}, Clock: now})
	return World{others: others{c, "ns"}, clock: now, pause: 2 * time.Second, patience: 4, fake: c}
}

// Real returns a World in an empty namespace of a cluster that has controllers, and a kubelet that obeys the
// annotation e2e.syncline.io/pod. Play removes the cluster-scoped objects that it makes, but not the namespace.
func Real(c cluster.Cluster, namespace string) World {
	return World{others: others{c, site(namespace)}, clock: clock.RealClock{}, pause: 200 * time.Millisecond, patience: 8}
}

// Through returns the World with a cache that the engine reads through, and that the others go around. The engine then
// compares before each step, as a loop does, so that it has every chance to be misled.
func (w World) Through(newCache func(cluster.Cluster) cluster.Cluster) World {
	w.cache = newCache(w.cluster)
	return w
}

// Owned returns the World with a ServiceAccount that owns the main application.
func (w World) Owned() World {
	w.owned = true
	return w
}

// foretell tells the fake what will become of the workloads, which a real kubelet reads from their pods.
func (w World) foretell(manifests []object) {
	for _, o := range manifests {
		switch key := w.site.key(o.name); {
		case w.fake == nil || !slices.Contains([]string{job, deployment, claim}, o.kind):
		case o.pods == podsFail:
			w.fake.Fail(key, "the pod failed")
		case o.pods == podsHang:
			w.fake.Hold(key)
		default:
			w.fake.Release(key)
		}
	}
}

// runControllers gives the fake's Deployments and StatefulSets the children that they have on a real cluster.
func (w World) runControllers(ctx context.Context, live []*judge.Object) error {
	var errs []error
	for _, obj := range live {
		switch {
		case w.fake == nil || obj.GetDeletionTimestamp() != nil:
		case obj.GetKind() == deployment:
			errs = append(errs, w.rollOut(ctx, obj, live))
		case obj.GetKind() == statefulSet:
			errs = append(errs, w.runSet(ctx, obj, live))
		}
	}
	return errors.Join(errs...)
}

// rollOut starts a pod of the present template. The older pods are deleted unless the new one hangs.
func (w World) rollOut(ctx context.Context, owner *judge.Object, live []*judge.Object) error {
	set := w.child(owner, name{replicaSet, owner.GetName() + "-" + revision(owner)})
	set.Object["spec"] = owner.Object["spec"]
	if !slices.ContainsFunc(live, func(obj *judge.Object) bool { return obj.GetName() == set.GetName() }) {
		if err := w.create(ctx, set); err != nil {
			return err
		}
	}
	set = w.fake.Object(cluster.KeyOf(set))
	current := w.podOf(set, set.GetName()+"-0")
	var errs []error
	if w.fake.Object(cluster.KeyOf(current)) == nil {
		errs = append(errs, w.create(ctx, current))
	}
	for _, old := range live {
		outdated := old.GetKind() == pod && strings.HasPrefix(old.GetName(), owner.GetName()) && old.GetName() != current.GetName()
		if outdated && metav1.GetControllerOf(old) != nil && current.GetAnnotations()[podModeKey] != string(podsHang) {
			errs = append(errs, w.delete(ctx, cluster.KeyOf(old)))
		}
	}
	return errors.Join(errs...)
}

// runSet gives a StatefulSet its pod and its claim, adopts them if they are orphans, and replaces an outdated pod.
func (w World) runSet(ctx context.Context, owner *judge.Object, live []*judge.Object) error {
	data := w.child(owner, name{claim, "data-" + owner.GetName() + "-0"})
	templates, _, _ := unstructured.NestedSlice(owner.Object, "spec", "volumeClaimTemplates")
	template, _ := templates[0].(fields)
	data.Object["spec"] = template["spec"]
	var errs []error
	for _, wanted := range []*judge.Object{data, w.podOf(owner, owner.GetName()+"-0")} {
		i := slices.IndexFunc(live, func(obj *judge.Object) bool { return obj.GetName() == wanted.GetName() })
		switch {
		case i < 0:
			errs = append(errs, w.create(ctx, wanted))
		case wanted != data && live[i].GetLabels()["track"] != wanted.GetLabels()["track"]:
			// A pod that the selector does not match keeps the name, and is never replaced.
		case metav1.GetControllerOf(live[i]) == nil:
			errs = append(errs, w.patch(ctx, live[i], fields{"ownerReferences": wanted.GetOwnerReferences()}))
		case live[i].GetLabels()["revision"] != wanted.GetLabels()["revision"]:
			errs = append(errs, w.delete(ctx, cluster.KeyOf(wanted)))
		}
	}
	return errors.Join(errs...)
}

func (w World) child(owner *judge.Object, n name) *judge.Object {
	obj := w.site.build(object{name: n})
	obj.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
	labels, _, _ := unstructured.NestedStringMap(owner.Object, "spec", "selector", "matchLabels")
	obj.SetLabels(labels)
	return obj
}

func (w World) podOf(owner *judge.Object, podName string) *judge.Object {
	obj := w.child(owner, name{pod, podName})
	labels := obj.GetLabels()
	labels["revision"] = revision(owner)
	obj.SetLabels(labels)
	annotations, _, _ := unstructured.NestedStringMap(owner.Object, "spec", "template", "metadata", "annotations")
	obj.SetAnnotations(annotations)
	obj.Object["spec"], _, _ = unstructured.NestedFieldNoCopy(owner.Object, "spec", "template", "spec")
	return obj
}

func revision(workload *judge.Object) string {
	template, _, _ := unstructured.NestedFieldNoCopy(workload.Object, "spec", "template")
	hash := fnv.New32a()
	fmt.Fprint(hash, template)
	return fmt.Sprintf("%x", hash.Sum32())
}
