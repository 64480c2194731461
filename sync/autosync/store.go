package autosync

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	records "github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/live"
)

const (
	documentVersion = 1
	documentKey     = "history.json"
	configMapKind   = "ConfigMap"
	inventoryPrefix = "syncline-"
)

type document struct {
	Version int `json:"version"`
	History
}

// clusterStore keeps a History in a ConfigMap that the inventory owns, so that it is deleted with the application.
type clusterStore struct {
	cluster   cluster.Cluster
	inventory cluster.Key
	name      string
	manager   string
	// hasCache is set if the cluster has a cache. cached makes reads use it, and the objects that they return must not be
	// changed.
	hasCache, cached bool
}

func newClusterStore(cfg sync.Config, inventory cluster.Key) clusterStore {
	name := records.HistoryPrefix + strings.TrimPrefix(inventory.Name, inventoryPrefix)
	if len(name) > validation.DNS1123SubdomainMaxLength {
		unique := digest(name)
		name = strings.TrimRight(name[:validation.DNS1123SubdomainMaxLength-len(unique)-1], ".") + "-" + unique
	}
	return clusterStore{
		cluster: cfg.Cluster, inventory: inventory, name: name, manager: cmp.Or(cfg.FieldManager, "syncline"), hasCache: live.HasCache(cfg.Cluster),
	}
}

// ReadHistory returns the History that the default [Store] keeps beside an inventory, for a caller that does not have
// the application's Config.
func ReadHistory(ctx context.Context, c cluster.Cluster, inventory cluster.Key) (History, error) {
	return newClusterStore(sync.Config{Cluster: c}, inventory).Load(ctx)
}

// reading is the History with the objects that it came from. Either may be nil.
type reading struct {
	History
	stored, inventory *unstructured.Unstructured
}

func (s clusterStore) Load(ctx context.Context) (History, error) {
	r, err := s.read(ctx)
	return r.History, err
}

// read returns the stored history with the inventory. It skips the inventory if it reads from the cache and finds no history.
func (s clusterStore) read(ctx context.Context) (r reading, err error) {
	if r.stored, err = s.get(ctx, configMapKind, s.name); err != nil || r.stored == nil && s.cached {
		return reading{}, err
	}
	if r.inventory, err = s.get(ctx, configMapKind, s.inventory.Name); err != nil || r.stored == nil {
		return r, err
	}
	if r.History, err = decodeHistory(r.stored); err != nil {
		return reading{}, fmt.Errorf("%s: %w: %w", cluster.KeyOf(r.stored), ErrUnusableHistory, err)
	}
	if s.isLeftOver(r.stored, r.inventory) {
		r.History = History{}
	}
	r.Token = r.stored.GetResourceVersion()
	return r, nil
}

// isLeftOver reports whether obj belongs to a deleted inventory, and has yet to be removed by the garbage collector.
func (s clusterStore) isLeftOver(obj, inventory *unstructured.Unstructured) bool {
	return slices.ContainsFunc(obj.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return s.isInventory(owner) && (inventory == nil || owner.UID != inventory.GetUID())
	})
}

func (s clusterStore) isInventory(owner metav1.OwnerReference) bool {
	return owner.Kind == configMapKind && owner.Name == s.inventory.Name
}

func decodeHistory(obj *unstructured.Unstructured) (History, error) {
	text, _, _ := unstructured.NestedString(obj.Object, "data", documentKey)
	var doc document
	err := json.Unmarshal([]byte(text), &doc)
	if doc.Version > documentVersion { // a newer format may not decode, so check this first
		return History{}, fmt.Errorf("it has format %d and this release reads %d; upgrade", doc.Version, documentVersion)
	}
	if err = cmp.Or(err, doc.check()); err != nil {
		return History{}, fmt.Errorf("%s is damaged (%w); restore it, or delete the ConfigMap", documentKey, err)
	}
	return doc.History, nil
}

func (doc document) check() error {
	if doc.Version != documentVersion {
		return errors.New("no version")
	}
	var last int64
	for _, entry := range doc.Entries {
		if entry.ID <= last || entry.Operation == "" {
			return fmt.Errorf("entry %d is out of order, or names no operation", entry.ID)
		}
		last = entry.ID
	}
	return nil
}

func (s clusterStore) Save(ctx context.Context, history History) error {
	current, err := s.read(ctx)
	if err != nil {
		return err
	}
	return s.saveOver(ctx, current, history)
}

// saveOver replaces the history that was read as current. It writes the entries' new Secrets before the document and
// removes old ones after it, so that no entry ever lacks its Secret.
func (s clusterStore) saveOver(ctx context.Context, current reading, history History) error {
	switch {
	case current.Token != history.Token:
		return ErrHistoryChanged
	case current.inventory == nil && len(history.Entries) == 0 && !holdsOperation(history):
		// The application does not exist, and nothing would ever remove the document.
		return nil
	}
	text, err := json.Marshal(document{Version: documentVersion, History: history})
	if err != nil {
		return err
	}
	if err := s.addSecrets(ctx, current.inventory, history.Entries); err != nil {
		return err
	}
	obj := s.owned(current.stored.DeepCopy(), configMapKind, current.inventory)
	if s.hasCache {
		obj = withHistoryLabel(obj)
	}
	if err := unstructured.SetNestedField(obj.Object, string(text), "data", documentKey); err != nil {
		return err
	}
	if err := s.write(ctx, obj); apierrors.IsNotFound(err) && current.inventory == nil && len(history.Entries) == 0 {
		return nil // the operation has yet to create the namespace
	} else if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) && current.inventory == nil {
		return nil // the history has gone with the namespace, and the operation must go on to release its hooks
	} else if err != nil {
		return fmt.Errorf("%s: %w", cluster.KeyOf(obj), err)
	}
	return s.dropSecrets(ctx, current.Entries, history.Entries)
}

// inventoryIsBlocked finds out by a dry run whether a broken webhook keeps the inventory from being updated.
func (s clusterStore) inventoryIsBlocked(ctx context.Context) bool {
	inventory, err := s.get(ctx, configMapKind, s.inventory.Name)
	if err != nil || inventory == nil {
		return false
	}
	options := metav1.UpdateOptions{FieldManager: s.manager, DryRun: []string{metav1.DryRunAll}}
	_, err = s.cluster.Update(ctx, cluster.UpdateRequest{Object: inventory, Options: options})
	return fault.IsBrokenWebhook(err)
}

// owned returns the stored object, or a new one, with the inventory as an owner.
func (s clusterStore) owned(obj *unstructured.Unstructured, kind string, inventory *unstructured.Unstructured) *unstructured.Unstructured {
	if obj == nil {
		obj = &unstructured.Unstructured{}
		obj.SetGroupVersionKind(coreKind(kind))
		obj.SetNamespace(s.inventory.Namespace)
		obj.SetName(s.name)
	}
	if inventory != nil {
		owner := metav1.OwnerReference{APIVersion: "v1", Kind: configMapKind, Name: inventory.GetName(), UID: inventory.GetUID()}
		obj.SetOwnerReferences(append(slices.DeleteFunc(obj.GetOwnerReferences(), s.isInventory), owner))
	}
	return obj
}

func coreKind(kind string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Version: "v1", Kind: kind}
}

// get returns nil for an object that does not exist.
func (s clusterStore) get(ctx context.Context, kind, name string) (*unstructured.Unstructured, error) {
	obj, err := s.cluster.Get(ctx, cluster.GetRequest{GVK: coreKind(kind), Namespace: s.inventory.Namespace, Name: name, Cached: s.cached})
	switch {
	case err == nil:
		return obj, nil
	case apierrors.IsNotFound(err) && !meta.IsNoMatchError(err):
		return nil, nil
	default:
		return nil, fmt.Errorf("%s: %w", cluster.Key{Kind: kind, Namespace: s.inventory.Namespace, Name: name}, err)
	}
}

func (s clusterStore) write(ctx context.Context, obj *unstructured.Unstructured) (err error) {
	exists := obj.GetResourceVersion() != ""
	if exists {
		_, err = s.cluster.Update(ctx, cluster.UpdateRequest{Object: obj, Options: metav1.UpdateOptions{FieldManager: s.manager}})
	} else {
		_, err = s.cluster.Create(ctx, cluster.CreateRequest{Object: obj, Options: metav1.CreateOptions{FieldManager: s.manager}})
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || exists && apierrors.IsNotFound(err) {
		return ErrHistoryChanged
	}
	return err
}
