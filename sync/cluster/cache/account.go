package cache

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
)

// server is a Cluster with the optional interfaces that [cluster.Wrapper] passes on.
type server interface {
	cluster.Cluster
	cluster.Watcher
	cluster.Describer
	cluster.Versioner
	cluster.Authorizer
	cluster.LogReader
}

// account sends one user's requests to the server, and passes what the replies show on to the shared watches.
type account struct {
	server
	inner cluster.Cluster
	feeds *feeds
	// owner is set for the account that watches. Only the objects in its replies are kept.
	owner bool
}

// Impersonate implements [cluster.Impersonator]. All requests of the result go to the server, so the user sees
// nothing of the cache. The cache still takes note of what the user writes.
func (a account) Impersonate(req cluster.ImpersonateRequest) (cluster.Cluster, error) {
	inner, ok := a.inner.(cluster.Impersonator)
	if !ok {
		return nil, fmt.Errorf("cache: the wrapped Cluster cannot impersonate: %w", errors.ErrUnsupported)
	}
	as, err := inner.Impersonate(req)
	if err != nil {
		return nil, err
	}
	return account{server: cluster.Wrapper{Cluster: as}, inner: as, feeds: a.feeds}, nil
}

// reply describes the answer in which the server showed an object: when it was asked for, and how complete the object is.
type reply struct {
	// began is when the request was sent, or zero if the reply may show an earlier moment.
	began tick
	// listedAt is the resource version of the list, or zero if the reply was not a list.
	listedAt revision
	// whole is set if the object may be served from the cache as it is, and brief if it may lack its labels.
	whole, brief bool
}

// begin returns the tick at which a request is sent, or zero if it names a resource version or a page, and so may
// read an earlier state.
func (a account) begin(resourceVersion string) tick {
	if resourceVersion != "" {
		return 0
	}
	return a.feeds.clock.next()
}

// Get implements [cluster.Cluster].
func (a account) Get(ctx context.Context, req cluster.GetRequest) (*unstructured.Unstructured, error) {
	req.Cached = false
	began := a.begin(req.Options.ResourceVersion)
	obj, err := a.server.Get(ctx, req)
	a.feeds.tell(req.GVK.GroupKind(), req.Namespace, func(s *store) {
		if err == nil {
			s.sawObject(obj, reply{began: began, whole: a.owner})
		} else if apierrors.IsNotFound(err) {
			s.sawNotFound(objectName{req.Namespace, req.Name}, began)
		}
	})
	return obj, err
}

// List implements [cluster.Cluster].
func (a account) List(ctx context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	req.Cached = false
	began := a.begin(req.Options.ResourceVersion + req.Options.Continue)
	list, err := a.server.List(ctx, req)
	switch {
	case err == nil:
		how := reply{began: began, whole: a.owner && !req.MetadataOnly, brief: req.MetadataOnly && req.Brief}
		q := parseQuery(req.GVK, req.Namespace, req.Options)
		a.feeds.tell(req.GVK.GroupKind(), req.Namespace, func(s *store) { s.sawPage(q, req.Options, list, how) })
	case apierrors.IsNotFound(err):
		a.feeds.unserve(req.GVK)
	}
	return list, err
}

// Create implements [cluster.Cluster].
func (a account) Create(ctx context.Context, req cluster.CreateRequest) (*unstructured.Unstructured, error) {
	return a.write(keyOf(req.Object), req.Options.DryRun, func() (*unstructured.Unstructured, error) { return a.server.Create(ctx, req) })
}

// Update implements [cluster.Cluster].
func (a account) Update(ctx context.Context, req cluster.UpdateRequest) (*unstructured.Unstructured, error) {
	return a.write(keyOf(req.Object), req.Options.DryRun, func() (*unstructured.Unstructured, error) { return a.server.Update(ctx, req) })
}

// Patch implements [cluster.Cluster].
func (a account) Patch(ctx context.Context, req cluster.PatchRequest) (*unstructured.Unstructured, error) {
	key := cluster.Key{Group: req.GVK.Group, Kind: req.GVK.Kind, Namespace: req.Namespace, Name: req.Name}
	return a.write(key, req.Options.DryRun, func() (*unstructured.Unstructured, error) { return a.server.Patch(ctx, req) })
}

// Delete implements [cluster.Cluster].
func (a account) Delete(ctx context.Context, req cluster.DeleteRequest) error {
	key := cluster.Key{Group: req.GVK.Group, Kind: req.GVK.Kind, Namespace: req.Namespace, Name: req.Name}
	_, err := a.write(key, req.Options.DryRun, func() (*unstructured.Unstructured, error) { return nil, a.server.Delete(ctx, req) })
	return err
}

func keyOf(obj *unstructured.Unstructured) cluster.Key {
	if obj == nil {
		return cluster.Key{}
	}
	return cluster.KeyOf(obj)
}

var errNoReply = errors.New("the request did not return")

func (a account) write(key cluster.Key, dryRun []string, send func() (*unstructured.Unstructured, error)) (obj *unstructured.Unstructured, err error) {
	if len(dryRun) > 0 {
		return send()
	}
	began := a.feeds.clock.next()
	err = errNoReply // this stays if send panics
	defer func() { a.wrote(key, began, obj, err) }()
	return send()
}

func (a account) wrote(key cluster.Key, began tick, obj *unstructured.Unstructured, err error) {
	name := objectName{key.Namespace, key.Name}
	refused := isRefusal(err)
	a.feeds.tell(key.GroupKind(), key.Namespace, func(s *store) {
		switch {
		case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err):
			s.doubt(name) // the writer may have been misled by the cache
		case refused:
		case err != nil:
			s.lose(name)
		case obj == nil || obj.GroupVersionKind().GroupKind() != key.GroupKind(): // a deletion, or a subresource such as scale
			s.doubt(name)
		case obj.GetDeletionTimestamp() != nil: // if the write removed its last finalizer, it is already gone
			s.sawObject(obj, reply{began: began})
			s.doubt(name)
		default:
			s.sawObject(obj, reply{began: began, whole: a.owner})
		}
	})
	if !refused && key.GroupKind() == definitionKind {
		a.feeds.redefine(key.Name)
	}
}

// isRefusal reports whether the server has answered that it did nothing.
func isRefusal(err error) bool {
	var answer apierrors.APIStatus
	if !errors.As(err, &answer) {
		return false
	}
	code := answer.Status().Code
	return code >= http.StatusBadRequest && code < http.StatusInternalServerError && code != http.StatusRequestTimeout
}
