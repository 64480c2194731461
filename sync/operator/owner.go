package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/syncline-io/syncline/sync/cluster"
)

// This file is about the garbage collector, which deletes the objects whose owner it cannot find.

// owned reports whether the objects have owner references to the resource.
func (s *session) owned() bool {
	owner := s.config.App.Owner
	return owner != nil && owner.UID == s.uid && !owner.Remote
}

// findOwner checks, once, that the resource exists in a Cluster that the user has given, whose garbage collector would
// otherwise delete the objects. Where the resource's kind is not served, the garbage collector leaves them alone.
func (p *pass) findOwner(ctx context.Context) error {
	if p.ownerFound || !p.owned() || p.ownCache != nil && p.config.Cluster == cluster.Cluster(p.ownCache) {
		return nil
	}
	there, err := p.config.Cluster.Get(ctx, cluster.GetRequest{GVK: p.kind.GroupVersionKind, Namespace: p.key.Namespace, Name: p.key.Name})
	switch {
	case meta.IsNoMatchError(err) || apierrors.IsForbidden(err):
	case apierrors.IsNotFound(err) || err == nil && there.GetUID() != p.uid:
		return reconcile.TerminalError(errors.New("the objects go to another cluster, whose garbage collector would delete them " +
			"for lack of their owner: set the Config's App.Owner.Remote in Configure"))
	case err != nil:
		return fmt.Errorf("looking for the %s %s in the cluster of its objects: %w", p.kind.Kind, p.key, err)
	}
	p.ownerFound = true
	return nil
}

// seesOrphaning reports whether an update is the first to show the resource being deleted with the propagation policy
// Orphan. It remembers this, as that policy's finalizer may be gone before the next pass.
func (s *Syncer) seesOrphaning(update event.UpdateEvent) bool {
	resource := update.ObjectNew
	if resource.GetDeletionTimestamp() == nil || !controllerutil.ContainsFinalizer(resource, metav1.FinalizerOrphanDependents) {
		return false
	}
	before, _ := s.orphaning.Swap(client.ObjectKeyFromObject(resource), resource.GetUID())
	return before != resource.GetUID()
}

// noteOrphaning finds out whether the resource was deleted as by "kubectl delete --cascade=orphan".
func (p *pass) noteOrphaning(ctx context.Context) (err error) {
	if !p.owned() || p.status.Orphaning {
		return nil
	}
	seen, _ := p.orphaning.Load(p.key)
	if p.status.Orphaning = seen == p.uid || controllerutil.ContainsFinalizer(p.resource, metav1.FinalizerOrphanDependents); !p.status.Orphaning {
		p.status.Orphaning, err = p.inventoryIsOrphaned(ctx)
	}
	return err
}

// inventoryIsOrphaned reports whether the garbage collector has removed the inventory's owner reference. That reveals a
// deletion with the propagation policy Orphan which no replica has seen.
func (p *pass) inventoryIsOrphaned(ctx context.Context) (bool, error) {
	key := p.sc.Inventory()
	if p.key.Namespace != "" && p.key.Namespace != key.Namespace { // an owner cannot be in another namespace
		return false, nil
	}
	inventory, err := p.config.Cluster.Get(ctx, cluster.GetRequest{
		GVK: corev1.SchemeGroupVersion.WithKind(key.Kind), Namespace: key.Namespace, Name: key.Name,
	})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	// A foreground deletion deletes the inventory. The operation then makes another, which never has an owner.
	remade := p.status.Operation.Request.Delete && !inventory.GetCreationTimestamp().Time.Before(p.resource.GetDeletionTimestamp().Time)
	return len(inventory.GetOwnerReferences()) == 0 && !remade, nil
}

// orphanAndRelease deletes the resource with the propagation policy Orphan, so that the garbage collector removes its
// objects' owner references, and then removes the finalizer. It does so even if the user already has, since a step that was
// under way then may have put a reference back.
func (p *pass) orphanAndRelease(ctx context.Context) error {
	err := p.client.Delete(ctx, p.resource, client.PropagationPolicy(metav1.DeletePropagationOrphan), client.Preconditions{UID: &p.uid})
	if err != nil && (!p.status.Orphaning || !apierrors.IsForbidden(err)) {
		p.setReady(reasonDeletionBlocked, "the objects cannot be orphaned: "+err.Error())
		return overtaken(err)
	}
	// The garbage collector removes its own finalizer meanwhile. A new pass would only begin that race again.
	if err = p.releaseLatest(ctx); errors.Is(err, errOvertaken) {
		err = p.releaseLatest(ctx)
	}
	return err
}

// releaseLatest removes the finalizer from the resource as the server has it now.
func (p *pass) releaseLatest(ctx context.Context) error {
	current := p.kind.empty()
	if err := p.server.Get(ctx, p.key, current); err != nil || current.GetUID() != p.uid {
		return cmp.Or(overtaken(err), errOvertaken)
	}
	p.resource.SetFinalizers(current.GetFinalizers())
	p.resource.SetResourceVersion(current.GetResourceVersion())
	return p.setFinalizer(ctx, false)
}
