package inventory

import (
	"context"
	"errors"
	"iter"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
)

const writeAttempts = 5

// Store reads and writes one application's inventory.
type Store struct {
	Cluster cluster.Cluster
	// App and Destination identify the application. Namespace is where the ConfigMap is.
	App, Destination, Namespace string
	FieldManager                string
	// Controller, if set, gets an owner reference in every write, where its scope allows.
	Controller *tracking.Controller
	// Claim, if set, is called with the stored inventory before each write by Change. It returns the claim to store, or an
	// error that ends the change.
	Claim func(Inventory) (Claim, error)
	// Amend, if set, is called before each write by Change, to edit a copy of the stored Outcomes.
	Amend func(Outcomes)
}

// Inventory is the content of the ConfigMap at the time when it was read.
type Inventory struct {
	Contents
	Claim    Claim
	Outcomes Outcomes
	stored   *unstructured.Unstructured
}

// Exists reports whether there was a ConfigMap.
func (i Inventory) Exists() bool { return i.stored != nil }

// Installed reports whether a whole sync has succeeded or has taken the application over. An inventory of an earlier
// release, which did not record that, counts as such.
func (i Inventory) Installed() bool { return i.Exists() && !i.Claim.Installing }

// UID returns the ConfigMap's UID, or "" if there was no ConfigMap.
func (i Inventory) UID() types.UID {
	if i.stored == nil {
		return ""
	}
	return i.stored.GetUID()
}

// Key identifies the ConfigMap. If that is outside the destination namespace, its name includes the destination, to tell
// apart applications of the same name.
func (s Store) Key() cluster.Key {
	name := "syncline-" + s.shortName()
	if s.Namespace != s.Destination {
		name += "." + s.Destination
	}
	return cluster.Key{Kind: configMap.Kind, Namespace: s.Namespace, Name: name}
}

// Selector selects the ConfigMap by its label.
func (s Store) Selector() string { return idLabel + "=" + s.SetID() }

// Load reads the inventory. One that does not exist is empty.
func (s Store) Load(ctx context.Context) (Inventory, error) {
	obj, err := s.Cluster.Get(ctx, cluster.GetRequest{GVK: configMap, Namespace: s.Namespace, Name: s.Key().Name})
	if apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
		return Inventory{}, nil
	}
	if err != nil {
		return Inventory{}, err
	}
	return s.read(obj)
}

func (s Store) read(obj *unstructured.Unstructured) (Inventory, error) {
	contents, err := s.decode(obj)
	if err != nil {
		return Inventory{}, err
	}
	loaded := Inventory{Contents: contents, stored: obj}
	if err := decodeBinary(obj, claimKey, &loaded.Claim); err != nil {
		return Inventory{}, err
	}
	if loaded.Outcomes, err = decodeOutcomes(obj); err != nil {
		return Inventory{}, err
	}
	return loaded, nil
}

// Change adds and removes entries, starting from current. It keeps what others have written since current was read. Unless
// the Store has a Claim, it writes only if the entries change.
func (s Store) Change(ctx context.Context, current Inventory, add, remove Contents) (Inventory, error) {
	for attempt := 1; ; attempt++ {
		next := current.Minus(remove).Union(add)
		if s.Claim == nil && next.Minus(current.Contents).IsEmpty() && current.Minus(next).IsEmpty() {
			return current, nil
		}
		written, err := s.write(ctx, current, next)
		if err == nil {
			return written, nil
		}
		stale := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || current.Exists() && apierrors.IsNotFound(err)
		if !stale || attempt == writeAttempts {
			return current, err
		}
		reloaded, err := s.Load(ctx)
		if err != nil {
			return current, err
		}
		if !reloaded.Exists() {
			add = next // it was deleted under us: put back all that is known
		}
		current = reloaded
	}
}

func (s Store) write(ctx context.Context, current Inventory, contents Contents) (next Inventory, err error) {
	next = Inventory{Contents: contents, Claim: current.Claim, Outcomes: current.Outcomes.Amended(s.Amend)}
	if s.Claim != nil {
		if next.Claim, err = s.Claim(current); err != nil {
			return next, err
		}
	}
	obj, err := s.encode(current.stored, contents)
	if err == nil {
		err = errors.Join(encodeClaim(obj, next.Claim), encodeOutcomes(obj, next.Outcomes))
	}
	switch {
	case err != nil:
	case current.Exists():
		next.stored, err = s.Cluster.Update(ctx, cluster.UpdateRequest{Object: obj, Options: metav1.UpdateOptions{FieldManager: s.FieldManager}})
	default:
		next.stored, err = s.Cluster.Create(ctx, cluster.CreateRequest{Object: obj, Options: metav1.CreateOptions{FieldManager: s.FieldManager}})
	}
	return next, err
}

// Delete removes the ConfigMap, unless it has changed since current was read.
func (s Store) Delete(ctx context.Context, current Inventory) error {
	if !current.Exists() {
		return nil
	}
	err := s.Cluster.Delete(ctx, cluster.DeleteRequest{
		GVK: configMap, Namespace: s.Namespace, Name: s.Key().Name,
		Options: metav1.DeleteOptions{Preconditions: &metav1.Preconditions{
			UID: new(current.stored.GetUID()), ResourceVersion: new(current.stored.GetResourceVersion()),
		}},
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Neighbours maps each namespace that another application's inventory names, or lives in, to that inventory.
func (s Store) Neighbours(ctx context.Context) (map[string]cluster.Key, error) {
	list, err := s.Cluster.List(ctx, cluster.ListRequest{
		GVK: configMap, MetadataOnly: true, Options: metav1.ListOptions{LabelSelector: idLabel},
	})
	if err != nil {
		return nil, err
	}
	users := map[string]cluster.Key{}
	for i := range list.Items {
		key := cluster.KeyOf(&list.Items[i])
		if key == s.Key() {
			continue
		}
		users[key.Namespace] = key
		for namespace := range strings.SplitSeq(list.Items[i].GetAnnotations()[namespacesAnnotation], ",") {
			if namespace != "" {
				users[namespace] = key
			}
		}
	}
	return users, nil
}

// Siblings yields the other inventories of the same namespace, as far as they may be listed and can be read.
func (s Store) Siblings(ctx context.Context) iter.Seq2[Store, Contents] {
	return func(yield func(Store, Contents) bool) {
		list, err := s.Cluster.List(ctx, cluster.ListRequest{GVK: configMap, Namespace: s.Namespace, Options: metav1.ListOptions{LabelSelector: idLabel}})
		if err != nil {
			return
		}
		for i := range list.Items {
			doc, err := parse(&list.Items[i])
			other := Store{App: doc.App, Destination: doc.Destination, Namespace: s.Namespace}
			if err == nil && other.Key() != s.Key() && !yield(other, doc.Contents) {
				return
			}
		}
	}
}
