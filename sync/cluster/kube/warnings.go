package kube

import (
	"bytes"
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"github.com/syncline-io/syncline/internal/secret"
)

var secretKind = schema.GroupKind{Kind: "Secret"}

// warningFilter passes on the server's warnings without the values of a Secret that is being written, which an
// admission policy or webhook may repeat.
type warningFilter struct {
	plain       rest.WarningHandler
	withContext rest.WarningHandlerWithContext
}

// sentValues is the key under which a request's context has the values that it sends.
type sentValues struct{}

// HandleWarningHeaderWithContext implements [rest.WarningHandlerWithContext].
func (f warningFilter) HandleWarningHeaderWithContext(ctx context.Context, code int, agent, text string) {
	if values, ok := ctx.Value(sentValues{}).(func() secret.Values); ok {
		text = values().RedactWarning(text)
	}
	if f.withContext != nil {
		f.withContext.HandleWarningHeaderWithContext(ctx, code, agent, text)
	} else {
		f.plain.HandleWarningHeader(code, agent, text)
	}
}

// sending returns the context for a request that sends obj.
func sending(ctx context.Context, obj *unstructured.Unstructured) context.Context {
	if !secret.Holds(obj) {
		return ctx
	}
	return context.WithValue(ctx, sentValues{}, sync.OnceValue(func() secret.Values { return secret.ValuesOf(obj) }))
}

// patching returns the context for a request that sends a patch.
func patching(ctx context.Context, gvk schema.GroupVersionKind, patch []byte) context.Context {
	if gvk.GroupKind() != secretKind && !bytes.Contains(patch, []byte(secret.FieldsAnnotation)) {
		return ctx
	}
	return context.WithValue(ctx, sentValues{}, sync.OnceValue(func() secret.Values {
		obj := &unstructured.Unstructured{}
		if utiljson.Unmarshal(patch, &obj.Object) != nil { // a list of operations, or YAML
			obj.Object = map[string]any{"data": string(patch)}
		}
		obj.SetGroupVersionKind(gvk)
		return secret.ValuesOf(obj)
	}))
}
