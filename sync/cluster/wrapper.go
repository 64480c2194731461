package cluster

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apimachinery/pkg/watch"
)

// Wrapper is for embedding in a type that changes some methods of a [Cluster], to count or to log requests for
// example. Embedding the Cluster itself would hide its optional interfaces. A Wrapper passes on those that only read,
// and answers with [errors.ErrUnsupported] where the Cluster lacks one.
//
// The engine tries a request again unless its error is a refusal, such as apierrors.NewForbidden makes. To forbid
// writes before the first is made, use sync.Config.Check.
//
// It is no [Impersonator], since another user's writes would go around your methods. To be one, wrap what the
// inner Cluster's Impersonate returns.
type Wrapper struct{ Cluster }

// Watch implements [Watcher].
func (w Wrapper) Watch(ctx context.Context, req WatchRequest) (watch.Interface, error) {
	if inner, ok := w.Cluster.(Watcher); ok {
		return inner.Watch(ctx, req)
	}
	return nil, errors.ErrUnsupported
}

// Describe implements [Describer].
func (w Wrapper) Describe(ctx context.Context, req DescribeRequest) (Description, error) {
	if inner, ok := w.Cluster.(Describer); ok {
		return inner.Describe(ctx, req)
	}
	return Description{}, errors.ErrUnsupported
}

// Version implements [Versioner].
func (w Wrapper) Version(ctx context.Context, req VersionRequest) (version.Info, error) {
	if inner, ok := w.Cluster.(Versioner); ok {
		return inner.Version(ctx, req)
	}
	return version.Info{}, errors.ErrUnsupported
}

// Authorize implements [Authorizer].
func (w Wrapper) Authorize(ctx context.Context, req AuthorizeRequest) (bool, error) {
	if inner, ok := w.Cluster.(Authorizer); ok {
		return inner.Authorize(ctx, req)
	}
	return false, errors.ErrUnsupported
}

// ReadLog implements [LogReader].
func (w Wrapper) ReadLog(ctx context.Context, req LogRequest) (string, error) {
	if inner, ok := w.Cluster.(LogReader); ok {
		return inner.ReadLog(ctx, req)
	}
	return "", errors.ErrUnsupported
}

// Caches implements [Cacher].
func (w Wrapper) Caches() bool {
	inner, ok := w.Cluster.(Cacher)
	return ok && inner.Caches()
}
