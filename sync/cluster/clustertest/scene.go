package clustertest

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/syncline-io/syncline/sync/cluster"
)

const (
	// patience allows for a busy controller manager that has only just started.
	patience     = 2 * time.Minute
	pollInterval = 50 * time.Millisecond

	manager   = "clustertest"
	finalizer = "clustertest.example.com/hold"
)

type object = unstructured.Unstructured

// scene is a subtest with a namespace of its own.
type scene struct {
	*testing.T
	cluster   cluster.Cluster
	namespace string
}

func newScene(t *testing.T, c cluster.Cluster) *scene {
	t.Helper()
	s := &scene{T: t, cluster: c}
	s.namespace = s.create(newNamespace()).GetName()
	return s
}

func uniqueName() string {
	return "clustertest-" + rand.String(10)
}

// must ends the test if a call failed.
func (s *scene) must(obj *object, err error) *object {
	s.Helper()
	s.succeeds(err)
	return obj
}

func (s *scene) skipIfUnsupported(err error) {
	if errors.Is(err, errors.ErrUnsupported) {
		s.Skip("the cluster wraps one that lacks this optional interface")
	}
}

func (s *scene) succeeds(err error) {
	s.Helper()
	if err != nil {
		s.Fatalf("unexpected error: %v", err)
	}
}

func (s *scene) refused(what string, err error, want metav1.StatusReason) {
	s.Helper()
	got := apierrors.ReasonForError(err)
	if apierrors.IsInternalError(err) {
		got = metav1.StatusReasonInternalError
	}
	if got != want {
		s.Errorf("%s: got reason %q (error: %v), want %q", what, got, err, want)
	}
}

func (s *scene) equal(what string, got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// has compares the field at a dotted path with a value in YAML. "null" stands for an absent field.
func (s *scene) has(obj *object, path, want string) {
	s.Helper()
	got, _, _ := unstructured.NestedFieldNoCopy(obj.Object, strings.Split(path, ".")...)
	s.equal(path, got, parse("{value: " + want + "}")["value"])
}

func (s *scene) eventually(what string, holds func() bool) {
	s.Helper()
	err := wait.PollUntilContextTimeout(s.Context(), pollInterval, patience, true, func(context.Context) (bool, error) {
		return holds(), nil
	})
	if err != nil {
		s.Fatalf("waiting until %s: %v", what, err)
	}
}

func (s *scene) eventuallyGone(obj *object) {
	s.Helper()
	s.eventually(cluster.KeyOf(obj).String()+" is gone", func() bool {
		_, err := s.get(obj)
		return apierrors.IsNotFound(err)
	})
}

func (s *scene) eventuallyTerminating(obj *object) {
	s.Helper()
	s.eventually(cluster.KeyOf(obj).String()+" is terminating", func() bool {
		return s.must(s.get(obj)).GetDeletionTimestamp() != nil
	})
}

func (s *scene) get(obj *object) (*object, error) {
	return s.cluster.Get(s.Context(), cluster.GetRequest{GVK: obj.GroupVersionKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()})
}

func (s *scene) create(obj *object) *object {
	s.Helper()
	return s.must(s.tryCreate(obj, metav1.CreateOptions{FieldManager: manager}))
}

func (s *scene) tryCreate(obj *object, options metav1.CreateOptions) (*object, error) {
	created, err := s.cluster.Create(s.Context(), cluster.CreateRequest{Object: obj, Options: options})
	if err == nil && (created.GetNamespace() == "" || len(created.GetFinalizers()) > 0) {
		s.removeAtEnd(created.DeepCopy())
	}
	return created, err
}

// removeAtEnd is for what the deletion of the scene's namespace would not take along.
func (s *scene) removeAtEnd(obj *object) {
	s.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(s.Context()), patience)
		defer cancel()
		var err error
		if len(obj.GetFinalizers()) > 0 {
			_, err = s.cluster.Patch(ctx, patchRequest(obj, types.MergePatchType, `{metadata: {finalizers: null}}`))
		} else {
			err = s.cluster.Delete(ctx, deleteRequest(obj, metav1.DeleteOptions{}))
		}
		if err != nil && !apierrors.IsNotFound(err) {
			s.Errorf("cleaning up %s: %v", cluster.KeyOf(obj), err)
		}
	})
}

func (s *scene) update(obj *object, options metav1.UpdateOptions) (*object, error) {
	return s.cluster.Update(s.Context(), cluster.UpdateRequest{Object: obj, Options: options})
}

func (s *scene) patch(obj *object, patchType types.PatchType, patch string) (*object, error) {
	return s.send(patchRequest(obj, patchType, patch))
}

func (s *scene) merge(obj *object, patch string) *object {
	s.Helper()
	return s.must(s.patch(obj, types.MergePatchType, patch))
}

func (s *scene) apply(obj *object, options metav1.PatchOptions) (*object, error) {
	req := patchRequest(obj, types.ApplyPatchType, "{}")
	req.Options = options
	var err error
	if req.Patch, err = json.Marshal(obj.Object); err != nil {
		return nil, err
	}
	return s.send(req)
}

func (s *scene) send(req cluster.PatchRequest) (*object, error) {
	return s.cluster.Patch(s.Context(), req)
}

func (s *scene) delete(obj *object, options metav1.DeleteOptions) error {
	return s.cluster.Delete(s.Context(), deleteRequest(obj, options))
}

func (s *scene) list(req cluster.ListRequest) *unstructured.UnstructuredList {
	s.Helper()
	list, err := s.cluster.List(s.Context(), req)
	s.succeeds(err)
	return list
}

func (s *scene) discover() *cluster.Discovery {
	s.Helper()
	discovery, err := s.cluster.Discover(s.Context(), cluster.DiscoverRequest{Refresh: true})
	s.succeeds(err)
	return discovery
}

// patchRequest takes the patch in YAML, which is shorter to read.
func patchRequest(obj *object, patchType types.PatchType, patch string) cluster.PatchRequest {
	return cluster.PatchRequest{
		GVK:       obj.GroupVersionKind(),
		Namespace: obj.GetNamespace(),
		Name:      obj.GetName(),
		Type:      patchType,
		Patch:     toJSON(patch),
		Options:   metav1.PatchOptions{FieldManager: manager},
	}
}

func deleteRequest(obj *object, options metav1.DeleteOptions) cluster.DeleteRequest {
	return cluster.DeleteRequest{GVK: obj.GroupVersionKind(), Namespace: obj.GetNamespace(), Name: obj.GetName(), Options: options}
}
