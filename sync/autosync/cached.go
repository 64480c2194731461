package autosync

import (
	"context"
	"maps"
	gosync "sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	records "github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/live"
)

// This file has what a loop does differently on a Cluster with a cache. A history from the cache may be a moment old. It is
// used only to find that there is nothing to do, and as the base of a write, which the server refuses if it is outdated.

// recentStore is a clusterStore that reads from the cache where it can.
type recentStore struct{ clusterStore }

// recentLedger returns a copy of l that reads the history from the cache. It returns l itself if its Store is not the
// default one, or its Cluster has no cache.
func (l *Ledger) recentLedger() *Ledger {
	store, beside := l.cfg.Store.(clusterStore)
	if !beside || !store.hasCache {
		return l
	}
	recent := *l
	recent.cfg.Store = recentStore{store}
	return &recent
}

func (s recentStore) Load(ctx context.Context) (History, error) {
	r, err := s.readRecent(ctx)
	return r.History, err
}

// readRecent reads the history and the inventory from the cache. It asks the server if that fails, or if the history seems
// to be a deleted application's: the two objects come from two watches, and one may lag behind the other.
func (s recentStore) readRecent(ctx context.Context) (reading, error) {
	cached := s.clusterStore
	cached.cached = true
	r, err := cached.read(ctx)
	if err != nil || r.stored != nil && s.isLeftOver(r.stored, r.inventory) {
		return s.read(ctx)
	}
	return r, nil
}

func (s recentStore) Save(ctx context.Context, history History) error {
	if history.Token == "" && len(history.Entries) == 0 && holdsOperation(history) {
		return s.create(ctx, history)
	}
	current, err := s.readRecent(ctx)
	if err != nil || current.stored == nil || current.Token != history.Token {
		return s.clusterStore.Save(ctx, history)
	}
	return s.saveOver(ctx, current, history)
}

// create stores the first checkpoint, which the server refuses if a history exists. If the inventory is not in the cache
// yet, the history has no owner reference until the next checkpoint adds it.
func (s recentStore) create(ctx context.Context, history History) error {
	request := cluster.ListRequest{GVK: coreKind(configMapKind), Namespace: s.inventory.Namespace, Cached: true}
	request.Options.LabelSelector, request.Options.FieldSelector = records.AnySelector, "metadata.name="+s.inventory.Name
	list, err := s.cluster.List(ctx, request)
	if err != nil || len(list.Items) > 0 {
		return s.clusterStore.Save(ctx, history)
	}
	return s.saveOver(ctx, reading{}, history)
}

// label adds the history label to a stored history that lacks it, so that the cache can hold it. If the write fails, the
// history is still read from the server.
func (s recentStore) label(ctx context.Context) {
	cached := s.clusterStore
	cached.cached = true
	if obj, _ := cached.get(ctx, configMapKind, s.name); obj != nil && obj.GetLabels()[records.HistoryLabel] == "" {
		_ = s.write(ctx, withHistoryLabel(obj.DeepCopy()))
	}
}

func withHistoryLabel(obj *unstructured.Unstructured) *unstructured.Unstructured {
	labels := map[string]string{}
	maps.Copy(labels, obj.GetLabels())
	labels[records.HistoryLabel] = "true"
	obj.SetLabels(labels)
	return obj
}

// joinsWrites reports whether the loop writes new entries and their health in one request with the checkpoint. It does so
// on a Cluster with a cache.
func (r *run) joinsWrites() bool { return r.recent != r.loop.ledger }

// addNews adds a succeeded operation's entry, and an entry's health, to the history that a checkpoint is about to write,
// which saves a write for each. It leaves out what could fail by itself: a rollback, and a Source with a Secret.
func (r *run) addNews(ctx context.Context, h *History) (changed bool) {
	op := r.operation
	if r.joinsWrites() && op.Phase == sync.Succeeded && isRecorded(op) && !r.finished && len(r.unrecorded) == 0 &&
		op.ID != h.Hold.Operation && len(r.cfg.Source.Secret) == 0 {
		_, changed, _ = r.recent.enter(ctx, h, RecordRequest{State: op})
	}
	return r.foundHealthy != "" && h.noteHealthy(r.foundHealthy) || changed
}

// takeTurn calls turn. On a Cluster with a cache it does so in a new goroutine, so that a sleeping loop does not keep the
// large stack that the work needs.
func (r *run) takeTurn(ctx context.Context) (running bool) {
	if !live.HasCache(r.cfg.Sync.Cluster) {
		return r.turn(ctx)
	}
	var working gosync.WaitGroup
	working.Go(func() { running = r.turn(ctx) })
	working.Wait()
	return running
}
