package oci

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"

	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/syncline-io/syncline/internal/httpstatus"
	"github.com/syncline-io/syncline/sync/render"
)

// quotedRequest is how ORAS names a request in an error. After a redirect, its URL is often a signed one.
var quotedRequest = regexp.MustCompile(`(GET|HEAD|POST) "(?:[^"\\]|\\.)*": `)

func isRefusal(err error) bool {
	response, ok := errors.AsType[*errcode.ErrorResponse](err)
	return ok && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden) ||
		errors.Is(err, auth.ErrBasicCredentialNotFound)
}

// explain rewords a registry's error. It leaves out the server's message and the URL, as both may repeat credentials.
func explain(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	response, answered := errors.AsType[*errcode.ErrorResponse](err)
	network, disconnected := errors.AsType[*net.OpError](err)
	switch {
	case err == nil:
		return nil
	case isRefusal(err):
		return errors.New("the registry refused: the credentials are missing, wrong or not allowed to read the repository")
	case errors.Is(err, http.ErrSchemeMismatch):
		return errors.New("the registry speaks plain HTTP, which is used only when it is asked for: list the registry in PlainHTTP (--plain-http)")
	case errors.Is(err, errdef.ErrNotFound), answered && response.StatusCode == http.StatusNotFound:
		return errors.New("the registry has no such repository, tag or digest")
	case answered:
		return httpstatus.Error(response.StatusCode)
	case disconnected:
		return fmt.Errorf("%w: %w", render.ErrUnreachable, network)
	}
	return withoutRequest{err}
}

// withoutRequest is an error whose message leaves out each [quotedRequest].
type withoutRequest struct{ cause error }

func (e withoutRequest) Error() string { return quotedRequest.ReplaceAllString(e.cause.Error(), "") }
func (e withoutRequest) Unwrap() error { return e.cause }
