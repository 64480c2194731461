package git

import (
	"context"
	"net/http"
	"net/url"
	"strings"
)

type redirectCheckKey struct{}

// WithRedirectCheck has the calls of a [Repository] that get the returned context ask check before they follow a
// redirect. It is given the repository that the redirect leads to, and its error ends the call, wrapped. It belongs to
// the call because the users of one Repository may be permitted different things.
func WithRedirectCheck(ctx context.Context, check func(repository *url.URL) error) context.Context {
	return context.WithValue(ctx, redirectCheckKey{}, check)
}

// refusedRedirect is the error of a check.
type refusedRedirect struct{ error }

func checkRedirect(req *http.Request) error {
	check, given := req.Context().Value(redirectCheckKey{}).(func(*url.URL) error)
	if !given || req.Response == nil {
		return nil
	}
	path := strings.TrimSuffix(strings.TrimSuffix(req.URL.Path, "/info/refs"), "/git-upload-pack")
	if err := check(&url.URL{Scheme: req.URL.Scheme, Host: req.URL.Host, Path: path}); err != nil {
		return refusedRedirect{err}
	}
	return nil
}
