// Package renderscope tells a Renderer that reads the cluster on whose behalf it does so. That travels in the context,
// so that no wrapper around the Renderer can lose it, and no caller has to repeat the application's project.
package renderscope

import "context"

// Scope is zero for a render that the engine has not asked for.
type Scope struct {
	// Operation is the ID of the operation whose steps may render again. It is empty for any other render.
	Operation string
	// User is the project's service account, if it has one.
	User string
	// Check, unless nil, returns the project's denial of an object.
	Check func(group, kind, namespace, name string) error
}

type key struct{}

// With returns the context for a render.
func With(ctx context.Context, scope Scope) context.Context {
	return context.WithValue(ctx, key{}, scope)
}

// Of returns the scope of a render's context.
func Of(ctx context.Context) Scope {
	scope, _ := ctx.Value(key{}).(Scope)
	return scope
}
