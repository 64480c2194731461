// Package renderscope tells a Renderer on whose behalf it reads the cluster or a repository. That travels in the context,
// so that no wrapper around the Renderer can lose it, and no caller has to repeat the application's project.
package renderscope

import (
	"context"

	"github.com/syncline-io/syncline/permissions"
)

// Scope is zero for a render that is for no application. That permits everything.
type Scope struct {
	// Operation is the ID of the operation whose steps may render again. It is empty for any other render.
	Operation string
	// Project is nil if the application has none. Cluster and Namespace are the application's destination.
	Project   *permissions.Policy
	Cluster   permissions.Cluster
	Namespace string
}

// Account returns the project's service account, or "" if it has none. It fails if the project denies the destination.
func (s Scope) Account() (user string, err error) {
	if err := s.Project.CheckDestination(s.Cluster, s.Namespace); err != nil {
		return "", err
	}
	return s.Project.ServiceAccount(s.Cluster, s.Namespace)
}

// Check returns the project's denial of an object, or nil.
func (s Scope) Check(object permissions.Object) error {
	return s.Project.CheckObject(s.Cluster, object)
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
