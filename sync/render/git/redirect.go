package git

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/syncline-io/syncline/internal/renderscope"
)

// refusedRedirect is the error of a [renderscope.RedirectCheck].
type refusedRedirect struct{ error }

func checkRedirect(req *http.Request) error {
	check := renderscope.RedirectCheckOf(req.Context())
	if check == nil || req.Response == nil {
		return nil
	}
	path := strings.TrimSuffix(strings.TrimSuffix(req.URL.Path, "/info/refs"), "/git-upload-pack")
	if err := check(&url.URL{Scheme: req.URL.Scheme, Host: req.URL.Host, Path: path}); err != nil {
		return refusedRedirect{err}
	}
	return nil
}
