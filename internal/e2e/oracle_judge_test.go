package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

// oracleBookkeeping has the labels and annotations that are no content: the engine's marks and controllers' counters.
var oracleBookkeeping = []string{
	"applyset.kubernetes.io/part-of", "argocd.argoproj.io/tracking-id", "syncline.io/applied", "syncline.io/operation",
	optLastApplied, "deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation",
}

// oracleContent returns a copy without status and bookkeeping.
func oracleContent(obj *unstructured.Unstructured) map[string]any {
	content := obj.DeepCopy().Object
	delete(content, "status")
	metadata, _ := content["metadata"].(map[string]any)
	for _, name := range []string{"creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"} {
		delete(metadata, name)
	}
	for _, name := range []string{"labels", "annotations"} {
		entries, _ := metadata[name].(map[string]any)
		maps.DeleteFunc(entries, func(key string, _ any) bool { return slices.Contains(oracleBookkeeping, key) })
		if len(entries) == 0 {
			delete(metadata, name)
		}
	}
	return content
}

// oracleCase is all that decides what an apply does.
type oracleCase struct {
	serverSide bool
	// last is the manifest of the last sync as the test remembers it, not as the engine recorded it.
	last, desired, live *unstructured.Unstructured
	// judgedAs, if set, is the tool whose apply judges the next sync, in place of a plain apply of Syncline's.
	judgedAs *oracleTool
}

// oracleTool is a field manager and its way of applying.
type oracleTool struct {
	manager    string
	serverSide bool
}

func (c oracleCase) tool() oracleTool {
	if c.judgedAs != nil {
		return *c.judgedAs
	}
	return oracleTool{"syncline", c.serverSide}
}

func oracleApply(manifest *unstructured.Unstructured, manager string) cluster.PatchRequest {
	return cluster.PatchRequest{
		GVK: manifest.GroupVersionKind(), Namespace: manifest.GetNamespace(), Name: manifest.GetName(), Type: types.ApplyPatchType, Patch: oracleJSON(manifest),
		Options: metav1.PatchOptions{FieldManager: manager, FieldValidation: metav1.FieldValidationStrict, Force: new(true)},
	}
}

// judge returns where a plain apply would change the live object. It uses nothing of the engine's.
func (c oracleCase) judge(ctx context.Context) ([]oraclePath, error) {
	req := oracleApply(c.desired, c.tool().manager)
	req.Options.DryRun = []string{metav1.DryRunAll}
	if !c.tool().serverSide {
		var err error
		if req.Type, req.Patch, err = c.kubectlPatch(); err != nil {
			return nil, err
		}
		req.Options.Force = nil
	}
	applied, err := plane.Cluster().Patch(ctx, req)
	if err != nil {
		return nil, err
	}
	return oracleDifferences(nil, oracleContent(c.live), oracleContent(applied)), nil
}

// kubectlPatch returns what kubectl apply sends, but for its own annotation.
func (c oracleCase) kubectlPatch() (types.PatchType, []byte, error) {
	recorded := func(manifest *unstructured.Unstructured) []byte {
		manifest = manifest.DeepCopy()
		if path := (oraclePath{"metadata", "annotations"}); len(manifest.GetAnnotations()) == 0 {
			path.set(manifest.Object, map[string]any{}) // kubectl's annotation is always there
		}
		return oracleJSON(manifest)
	}
	last, desired, live := recorded(c.last), recorded(c.desired), oracleJSON(c.live)
	if !c.builtIn() {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(last, desired, live)
		return types.MergePatchType, patch, err
	}
	typed, err := scheme.Scheme.New(c.desired.GroupVersionKind())
	if err != nil {
		return "", nil, err
	}
	keys, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return "", nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(last, desired, live, keys, true)
	return types.StrategicMergePatchType, patch, err
}

func (c oracleCase) builtIn() bool { return scheme.Scheme.Recognizes(c.desired.GroupVersionKind()) }

// oracleReadOnly is a cluster that refuses dry runs, as RBAC does for an account that may only read.
type oracleReadOnly struct{ *kube.Cluster }

func (oracleReadOnly) Patch(_ context.Context, req cluster.PatchRequest) (*unstructured.Unstructured, error) {
	resource := schema.GroupResource{Group: req.GVK.Group, Resource: strings.ToLower(req.GVK.Kind)}
	return nil, apierrors.NewForbidden(resource, req.Name, fmt.Errorf("the account cannot patch resource %q", resource.Resource))
}
