package workload

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

const patience = time.Minute

// Get returns the live object of each desired one, and fails if one is missing.
func Get(ctx context.Context, client dynamic.Interface, desired []Object) ([]Object, error) {
	live := make([]Object, len(desired))
	for i, want := range desired {
		var err error
		if live[i], err = Resource(client, want).Get(ctx, want.GetName(), metav1.GetOptions{}); err != nil {
			return nil, err
		}
	}
	return live, nil
}

// Deletions runs prune, which must delete the live objects, and returns them with the versions at which their deletion
// began. It does the part of the garbage collector, which does not run.
func Deletions(ctx context.Context, client dynamic.Interface, live []Object, prune func() error) ([]Object, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var collecting errgroup.Group
	deleted := make([]Object, len(live))
	for i, obj := range live {
		// Without a version, the server first waits for its cache to catch up with etcd, and may give up.
		events, err := Resource(client, obj).Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + obj.GetName(), ResourceVersion: "0"})
		if err != nil {
			return nil, err
		}
		collecting.Go(func() (err error) {
			defer events.Stop()
			deleted[i], err = collect(ctx, Resource(client, obj), obj, events)
			return err
		})
	}
	if err := prune(); err != nil {
		return nil, err
	}
	defer time.AfterFunc(patience, cancel).Stop()
	return deleted, collecting.Wait()
}

// collect waits for the deletion of an object, and lets one in the foreground finish.
func collect(ctx context.Context, resource dynamic.ResourceInterface, obj Object, events watch.Interface) (Object, error) {
	for event := range events.ResultChan() {
		switch seen, ok := event.Object.(Object); {
		case ok && event.Type == watch.Deleted:
			return seen, nil
		case ok && slices.Contains(seen.GetFinalizers(), metav1.FinalizerDeleteDependents):
			_, err := resource.Patch(ctx, seen.GetName(), types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})
			return seen, err
		}
	}
	return nil, fmt.Errorf("%s %s was not seen to be deleted", obj.GetKind(), fullName(obj))
}

// Remove deletes what is left of an application with a fixed namespace, so that it can be synced for the first time
// again. It does the part of the namespace controller, which does not run.
func Remove(ctx context.Context, client dynamic.Interface, desired []Object, namespace string) error {
	inventories := client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}).Namespace(namespace)
	if err := inventories.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
		return err
	}
	for _, obj := range desired {
		if err := remove(ctx, Resource(client, obj), obj); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("removing %s %s: %w", obj.GetKind(), fullName(obj), err)
		}
	}
	return nil
}

// remove ends with the server's answer that the object is not found.
func remove(ctx context.Context, resource dynamic.ResourceInterface, obj Object) error {
	if err := resource.Delete(ctx, obj.GetName(), metav1.DeleteOptions{}); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		live, err := resource.Get(ctx, obj.GetName(), metav1.GetOptions{})
		if err == nil && obj.GetKind() == "Namespace" {
			delete(live.Object, "spec")
			_, err = resource.Update(ctx, live, metav1.UpdateOptions{}, "finalize")
		}
		return false, err
	})
}
