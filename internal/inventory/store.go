package inventory

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
)

const writeAttempts = 5

// Store reads and writes one application's inventory.
type Store struct {
	Cluster cluster.Cluster
	// App and Destination identify the application. Namespace is where the ConfigMap is.
	App, Destination, Namespace string
	FieldManager                string
}

// Inventory is a reading of the ConfigMap.
type Inventory struct {
	Contents
	stored *unstructured.Unstructured
}

// Exists reports whether there was a ConfigMap.
func (i Inventory) Exists() bool { return i.stored != nil }

// Key identifies the ConfigMap. Away from the destination, its name tells apart applications of one name.
func (s Store) Key() cluster.Key {
	name := "syncline-" + s.App
	if s.Namespace != s.Destination {
		name += "." + s.Destination
	}
	return cluster.Key{Kind: configMap.Kind, Namespace: s.Namespace, Name: name}
}

// Load reads the inventory. One that does not exist is empty.
func (s Store) Load(ctx context.Context) (Inventory, error) {
	obj, err := s.Cluster.Get(ctx, cluster.GetRequest{GVK: configMap, Namespace: s.Namespace, Name: s.Key().Name})
	if apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
		return Inventory{}, nil
	}
	if err != nil {
		return Inventory{}, err
	}
	contents, err := s.decode(obj)
	if err != nil {
		return Inventory{}, err
	}
	return Inventory{Contents: contents, stored: obj}, nil
}

// Change adds and removes entries, starting from a reading. It writes only if that alters something, and keeps what
// others have written since.
func (s Store) Change(ctx context.Context, current Inventory, add, remove Contents) (Inventory, error) {
	for attempt := 1; ; attempt++ {
		next := current.Minus(remove).Union(add)
		if next.Minus(current.Contents).IsEmpty() && current.Minus(next).IsEmpty() {
			return current, nil
		}
		stored, err := s.write(ctx, current.stored, next)
		if err == nil {
			return Inventory{Contents: next, stored: stored}, nil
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

func (s Store) write(ctx context.Context, stored *unstructured.Unstructured, contents Contents) (*unstructured.Unstructured, error) {
	obj, err := s.encode(stored, contents)
	if err != nil {
		return nil, err
	}
	if stored == nil {
		return s.Cluster.Create(ctx, cluster.CreateRequest{Object: obj, Options: metav1.CreateOptions{FieldManager: s.FieldManager}})
	}
	return s.Cluster.Update(ctx, cluster.UpdateRequest{Object: obj, Options: metav1.UpdateOptions{FieldManager: s.FieldManager}})
}

// Delete removes the ConfigMap, unless it has changed since the reading.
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
