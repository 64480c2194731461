package renderscope

import (
	"context"
	"net/url"
)

// RedirectCheck is given the Git repository that a redirect leads to, and refuses it with an error.
type RedirectCheck func(repository *url.URL) error

type redirectKey struct{}

// WithRedirectCheck has the calls of a Git repository ask check before they follow a redirect. It belongs to the call,
// because the applications that share one repository may be permitted different things.
func WithRedirectCheck(ctx context.Context, check RedirectCheck) context.Context {
	return context.WithValue(ctx, redirectKey{}, check)
}

// RedirectCheckOf returns nil if every redirect is permitted.
func RedirectCheckOf(ctx context.Context) RedirectCheck {
	check, _ := ctx.Value(redirectKey{}).(RedirectCheck)
	return check
}
