package render

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Transform renders source and lets change edit the result, which is a deep copy of its own. It is a [Resolver] if
// source is.
//
// A change that depends on the clock reads [Request.Time], and sets [Result.ValidUntil] to when it will next differ.
// The source's ValidUntil stands if it is earlier, and its Revision always does. The changed objects must pass
// [Manifest.Validate]. change may be called concurrently.
func Transform(source Renderer, change func(ctx context.Context, req Request, result *Result) error) Renderer {
	if source == nil || change == nil {
		return failing("Transform needs a renderer and a function, and one is nil")
	}
	return resolvingLike(source, Func(func(ctx context.Context, req Request) (Result, error) {
		original, err := source.Render(ctx, req)
		if err != nil {
			return Result{}, err
		}
		result := cloneResult(original)
		if err := change(ctx, req, &result); err != nil {
			return Result{}, err
		}
		if err := validateResult(result); err != nil {
			return Result{}, err
		}
		result.Revision, result.Pins, result.ValidUntil = original.Revision, original.Pins, earliest(original.ValidUntil, result.ValidUntil)
		result.ReadsCluster = result.ReadsCluster || original.ReadsCluster
		return result, nil
	}))
}

// resolving adds the Resolve method to a Renderer.
type resolving struct {
	Renderer
	resolve func(ctx context.Context, req Request) (string, error)
}

func (r resolving) Resolve(ctx context.Context, req Request) (string, error) {
	return r.resolve(ctx, req)
}

// resolvingLike returns wrapper, as a Resolver if source is one.
func resolvingLike(source, wrapper Renderer) Renderer {
	if resolver, ok := source.(Resolver); ok {
		return resolving{wrapper, resolver.Resolve}
	}
	return wrapper
}

// failing returns a Renderer whose every render fails with message. Constructors use it to report a bad argument.
func failing(message string) Renderer {
	return Func(func(context.Context, Request) (Result, error) {
		return Result{}, errors.Join(&Error{Err: errors.New(message)})
	})
}

// earliest returns the earlier of two times, where the zero time means never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func validateResult(result Result) error {
	var errs []error
	for _, m := range result.Manifests {
		errs = appendFlat(errs, m.Validate())
	}
	return errors.Join(errs...)
}

func cloneResult(result Result) Result {
	result.Manifests, result.Withheld = cloneManifests(result.Manifests), cloneManifests(result.Withheld)
	result.Skipped, result.Empty = slices.Clone(result.Skipped), slices.Clone(result.Empty)
	result.Warnings, result.Placeholders = slices.Clone(result.Warnings), slices.Clone(result.Placeholders)
	return result
}

func cloneManifests(manifests []Manifest) []Manifest {
	clones := slices.Clone(manifests)
	for i, m := range clones {
		if m.Object != nil {
			clones[i].Object = &unstructured.Unstructured{Object: cloneFields(m.Object.Object)}
		}
	}
	return clones
}

func cloneFields(fields map[string]any) map[string]any {
	if fields == nil {
		return nil
	}
	clone := make(map[string]any, len(fields))
	for key, value := range fields {
		clone[key] = cloneValue(value)
	}
	return clone
}

// cloneValue makes a deep copy. A value of a type that JSON lacks stays as it is, for Validate to report, where DeepCopy
// would panic.
func cloneValue(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return cloneFields(value)
	case []any:
		clone := slices.Clone(value)
		for i, item := range clone {
			clone[i] = cloneValue(item)
		}
		return clone
	}
	return value
}
