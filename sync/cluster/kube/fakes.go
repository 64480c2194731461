package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
)

// This file is about client-go's fake dynamic client, which carries out a dry run like any other write.

var errNoReviews = errors.New("kube: client-go's fakes cannot say what an account may do: use the package sync/cluster/fake")

// fakeDetector finds out, once, whether there is a fake at the bottom of the dynamic client.
type fakeDetector struct {
	clients Clients
	once    sync.Once
	fake    bool
}

// isFake asks for an object without a name, since a wrapper hides the client's type. A real client refuses that and sends
// nothing, while a fake looks for the object. If a reactor answers otherwise, the discovery client decides.
func (d *fakeDetector) isFake(ctx context.Context) bool {
	d.once.Do(func() {
		if _, plain := d.clients.Dynamic.(*dynamic.DynamicClient); plain {
			return
		}
		namespaces := d.clients.Dynamic.Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"})
		_, err := namespaces.Get(context.WithoutCancel(ctx), "", metav1.GetOptions{})
		d.fake = err == nil || apierrors.IsNotFound(err) || d.clients.Discovery.RESTClient() == nil && !strings.Contains(err.Error(), "name is required")
	})
	return d.fake
}

// writer returns the client for a write with these dry-run options.
func (c *Cluster) writer(ctx context.Context, at endpoint, dryRun []string) dynamic.ResourceInterface {
	if len(dryRun) > 0 && c.detector.isFake(ctx) {
		return rehearsal{ResourceInterface: at.on(c.objects), resource: at.gvr().GroupResource()}
	}
	return at.on(c.objects)
}

// rehearsal stands in for a dry run on client-go's fakes: it reads the stored object, and works out the write's answer from it.
type rehearsal struct {
	dynamic.ResourceInterface
	resource schema.GroupResource
}

func (r rehearsal) Create(ctx context.Context, obj *unstructured.Unstructured, _ metav1.CreateOptions, _ ...string) (*unstructured.Unstructured, error) {
	switch _, err := r.Get(ctx, obj.GetName(), metav1.GetOptions{}); {
	case err == nil:
		return nil, apierrors.NewAlreadyExists(r.resource, obj.GetName())
	case apierrors.IsNotFound(err):
		return obj.DeepCopy(), nil
	default:
		return nil, err
	}
}

func (r rehearsal) Update(ctx context.Context, obj *unstructured.Unstructured, _ metav1.UpdateOptions, _ ...string) (*unstructured.Unstructured, error) {
	if _, err := r.Get(ctx, obj.GetName(), metav1.GetOptions{}); err != nil {
		return nil, err
	}
	return obj.DeepCopy(), nil
}

func (r rehearsal) Delete(ctx context.Context, name string, _ metav1.DeleteOptions, _ ...string) error {
	_, err := r.Get(ctx, name, metav1.GetOptions{})
	return err
}

func (r rehearsal) Patch(
	ctx context.Context, name string, patchType types.PatchType, patch []byte, _ metav1.PatchOptions, _ ...string,
) (*unstructured.Unstructured, error) {
	stored, err := r.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) && patchType == types.ApplyPatchType {
		stored, err = &unstructured.Unstructured{Object: map[string]any{}}, nil
	}
	if err != nil {
		return nil, err
	}
	doc, err := stored.MarshalJSON()
	if err != nil {
		return nil, err
	}
	answer := &unstructured.Unstructured{}
	if doc, err = patched(doc, patchType, patch); err != nil || answer.UnmarshalJSON(doc) != nil { // their errors may quote a Secret
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the patch of type %s cannot be tried on client-go's fakes: use the package sync/cluster/fake", patchType))
	}
	return answer, nil
}

// patched applies a patch to doc. It treats a server-side apply as a merge patch, as the fakes record no field managers.
func patched(doc []byte, patchType types.PatchType, patch []byte) ([]byte, error) {
	switch patchType {
	case types.JSONPatchType:
		operations, err := jsonpatch.DecodePatch(patch)
		if err != nil {
			return nil, err
		}
		return operations.Apply(doc)
	case types.MergePatchType, types.ApplyPatchType:
		patch, err := utilyaml.ToJSON(patch)
		if err != nil {
			return nil, err
		}
		return jsonpatch.MergePatch(doc, patch)
	default:
		return nil, errors.ErrUnsupported
	}
}
