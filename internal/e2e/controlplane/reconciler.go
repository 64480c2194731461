package controlplane

import (
	"context"
	"fmt"
	"os"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// standInManager is the field manager of everything that the stand-ins write.
const standInManager = "e2e-stand-in"

// reconciler calls a function with each object of one core resource whenever it changes, and again after an error.
type reconciler[T runtime.Object] struct {
	informer  cache.SharedIndexInformer
	queue     workqueue.TypedRateLimitingInterface[cache.ObjectName]
	reconcile func(context.Context, T) error
}

// listThenWatch keeps an informer from asking for a streaming list, which an old etcd cannot serve.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

func newReconciler[T runtime.Object](
	client kubernetes.Interface, resource string, example T, reconcile func(context.Context, T) error,
) *reconciler[T] {
	source := cache.NewListWatchFromClient(client.CoreV1().RESTClient(), resource, metav1.NamespaceAll, fields.Everything())
	indexers := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	return &reconciler[T]{
		informer:  cache.NewSharedIndexInformer(listThenWatch{source}, example, 0, indexers),
		queue:     workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[cache.ObjectName]()),
		reconcile: reconcile,
	}
}

// run returns when ctx ends.
func (r *reconciler[T]) run(ctx context.Context) {
	// Adding a handler fails only once the informer has stopped.
	_, _ = r.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    r.enqueue,
		UpdateFunc: func(_, obj any) { r.enqueue(obj) },
	})
	var worker sync.WaitGroup
	worker.Go(func() { r.work(ctx) })
	r.informer.RunWithContext(ctx)
	r.queue.ShutDown()
	worker.Wait()
}

// revisit reconciles the objects of a namespace although they have not changed.
func (r *reconciler[T]) revisit(namespace string) {
	objects, _ := r.informer.GetIndexer().ByIndex(cache.NamespaceIndex, namespace) // The index exists.
	for _, obj := range objects {
		r.enqueue(obj)
	}
}

func (r *reconciler[T]) enqueue(obj any) {
	if name, err := cache.ObjectToName(obj); err == nil {
		r.queue.Add(name)
	}
}

func (r *reconciler[T]) work(ctx context.Context) {
	for {
		name, closed := r.queue.Get()
		if closed {
			return
		}
		switch err := r.reconcileNamed(ctx, name); {
		case err == nil, apierrors.IsNotFound(err), ctx.Err() != nil:
			r.queue.Forget(name)
		case apierrors.IsConflict(err):
			r.queue.AddRateLimited(name)
		default:
			fmt.Fprintf(os.Stderr, "control plane: the stand-in will retry %s: %v\n", name, err)
			r.queue.AddRateLimited(name)
		}
		r.queue.Done(name)
	}
}

func (r *reconciler[T]) reconcileNamed(ctx context.Context, name cache.ObjectName) error {
	obj, exists, err := r.informer.GetStore().GetByKey(name.String())
	if err != nil || !exists {
		return err
	}
	return r.reconcile(ctx, obj.(T).DeepCopyObject().(T))
}
