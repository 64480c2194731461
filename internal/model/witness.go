package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	gosync "sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/model/judge"
	"github.com/syncline-io/syncline/sync/cluster"
)

// witness is the Cluster that the engine is given. It lets one write pass at a time, and records it together with
// what the cluster held just before.
type witness struct {
	cluster.Wrapper
	player *player
	record *judge.Operation

	mu     gosync.Mutex
	writes []judge.Write
	// race and lostReply are the disturbances that are still to come.
	race      action
	lostReply int
	// disturbed is set once one of them has happened.
	disturbed              bool
	confirmed, terminating bool
	// err is the witness's own failure to look at the cluster.
	err error
}

func keyOf(gvk schema.GroupVersionKind, namespace, name string) cluster.Key {
	return cluster.Key{Group: gvk.Group, Kind: gvk.Kind, Namespace: namespace, Name: name}
}

// Create implements [cluster.Cluster].
func (w *witness) Create(ctx context.Context, req cluster.CreateRequest) (*judge.Object, error) {
	write := judge.Write{Verb: judge.Create, Key: cluster.KeyOf(req.Object), DryRun: len(req.Options.DryRun) > 0}
	return w.pass(ctx, write, false, func() (*judge.Object, error) { return w.Cluster.Create(ctx, req) })
}

// Update implements [cluster.Cluster].
func (w *witness) Update(ctx context.Context, req cluster.UpdateRequest) (*judge.Object, error) {
	write := judge.Write{Verb: judge.Update, Key: cluster.KeyOf(req.Object), DryRun: len(req.Options.DryRun) > 0}
	return w.pass(ctx, write, false, func() (*judge.Object, error) { return w.Cluster.Update(ctx, req) })
}

// Patch implements [cluster.Cluster].
func (w *witness) Patch(ctx context.Context, req cluster.PatchRequest) (*judge.Object, error) {
	write := judge.Write{Verb: judge.Patch, Key: keyOf(req.GVK, req.Namespace, req.Name), DryRun: len(req.Options.DryRun) > 0}
	return w.pass(ctx, write, req.Type == types.ApplyPatchType, func() (*judge.Object, error) { return w.Cluster.Patch(ctx, req) })
}

// Delete implements [cluster.Cluster].
func (w *witness) Delete(ctx context.Context, req cluster.DeleteRequest) error {
	write := judge.Write{
		Verb: judge.Delete, Key: keyOf(req.GVK, req.Namespace, req.Name), DryRun: len(req.Options.DryRun) > 0, Options: req.Options,
	}
	_, err := w.pass(ctx, write, false, func() (*judge.Object, error) { return nil, w.Cluster.Delete(ctx, req) })
	return err
}

func (w *witness) pass(ctx context.Context, write judge.Write, mayCreate bool, send func() (*judge.Object, error)) (*judge.Object, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.look(ctx, &write, mayCreate); err != nil {
		if ctx.Err() == nil {
			w.err = errors.Join(w.err, err)
		}
		return nil, err
	}
	stored, err := send()
	write.Stored, write.Err, write.Confirmed, write.Terminating = stored.DeepCopy(), err, w.confirmed, w.terminating
	if write.Effective() && write.Verb != judge.Create && write.Live == nil {
		w.err = errors.Join(w.err, fmt.Errorf("%s appeared while it was being written, so the write cannot be judged", write.Key))
	}
	w.writes = append(w.writes, write)
	if write.Effective() && w.lostReply > 0 {
		w.lostReply--
		if w.lostReply == 0 {
			w.disturbed = true
			return nil, apierrors.NewInternalError(errors.New("the reply was lost"))
		}
	}
	return stored, err
}

// look lets the race happen if it is due, and then notes what the write is about to meet.
func (w *witness) look(ctx context.Context, write *judge.Write, mayCreate bool) (err error) {
	if write.Live, err = w.player.get(ctx, write.Key); err != nil {
		return err
	}
	if w.race == intrude && write.Live == nil && !write.DryRun && (mayCreate || write.Verb == judge.Create) {
		if write.Live, err = w.intrude(ctx, write.Key); err != nil {
			return err
		}
	}
	if mayCreate && write.Live == nil {
		write.Verb = judge.Create
	}
	if write.DryRun {
		return nil
	}
	if race := w.race; race != "" && race != intrude && write.Verb == judge.Delete && write.Live != nil && write.Key != w.record.Inventory() {
		w.race, w.disturbed = "", true
		if err := w.player.edit(ctx, race, write.Live); err != nil {
			return err
		}
		return w.look(ctx, write, mayCreate)
	}
	deletes := func(earlier judge.Write) bool {
		return earlier.Verb == judge.Delete && earlier.Key.Kind == write.Key.Kind
	}
	if write.Verb == judge.Delete || write.Verb == judge.Create && slices.ContainsFunc(w.writes, deletes) {
		write.Cluster, err = w.player.snapshot(ctx)
	}
	return err
}

// intrude creates an object with a controller under a manifest's name, if an option then forbids writing it.
func (w *witness) intrude(ctx context.Context, key cluster.Key) (*judge.Object, error) {
	manifest := judge.Find(w.record.Manifests, key)
	owner, err := w.player.get(ctx, w.player.site.key(anchor))
	if manifest == nil || owner == nil {
		return nil, err
	}
	obj := w.player.theirs(object{name: name{key.Kind, key.Name}, content: 9})
	obj.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
	if !w.record.Refuses(obj) && !w.record.OnlyCreates(manifest) {
		return nil, nil
	}
	w.race, w.disturbed = "", true
	if err := w.player.create(ctx, obj); err != nil {
		return nil, err
	}
	w.record.Intruder, err = w.player.get(ctx, key)
	return w.record.Intruder, err
}
