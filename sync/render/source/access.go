package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/syncline-io/syncline/internal/renderscope"
	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync/render/git"
)

// defaultTimeout bounds one download.
const defaultTimeout = 2 * time.Minute

// access is a URL that has been permitted, with all that is used to reach it.
type access struct {
	opts  Options
	reach git.RepositoryOptions
	// key is a hash of the URL and the credentials.
	key string
	// vouches is set for the Git or Helm repository that a Spec itself names. As in Argo CD, its server may redirect or link
	// to a host that sourceRepos does not mention, such as the one that stores its archives.
	vouches bool
}

// open checks that the project permits a URL, and then gets its credentials. It contacts nothing.
func (o Options) open(ctx context.Context, location string) (access, error) {
	if err := o.permit(location); err != nil {
		return access{}, err
	}
	return o.accessTo(ctx, location)
}

func (o Options) accessTo(ctx context.Context, location string) (a access, err error) {
	a.opts = o
	if o.Credentials != nil {
		if a.reach, err = o.Credentials(ctx, location); err != nil {
			return access{}, err
		}
	}
	a.reach.URL = location
	a.key, err = accessKey(a.reach)
	return a, err
}

// permit checks a URL that a repository or a server has supplied, in the form in which it will be contacted: a login,
// a query or a default port must neither match an entry of sourceRepos nor get round one.
func (o Options) permit(location string) error {
	if o.Permissions == nil {
		return nil
	}
	if isHTTP(location) {
		parsed, err := url.Parse(strings.TrimSpace(location))
		if err != nil {
			return errMalformedURL
		}
		location = placeOf(parsed)
	}
	if decoded, err := url.PathUnescape(location); err == nil && schemeOf(location) == "ssh" {
		location = decoded
	}
	if slices.ContainsFunc(strings.FieldsFunc(location, isSeparator), func(part string) bool { return part == ".." || part == "." }) {
		return errors.New(`its URL has "." or ".." in its path, so the project's sourceRepos cannot be applied`)
	}
	return o.Permissions.CheckRepository(location)
}

func isSeparator(r rune) bool { return r == '/' || r == '\\' || r == ':' }

var errMalformedURL = errors.New("the URL is malformed")

// follow checks that a URL which the server has named, in a redirect, an index or an authentication challenge, may be
// contacted. With inDirectory it is enough that sourceRepos permits the URL's directory, unless an entry forbids either.
func (a access) follow(ctx context.Context, target *url.URL, inDirectory bool) error {
	place := placeOf(target)
	err := a.opts.permit(place)
	if inDirectory {
		dir := *target
		dir.Path = strings.TrimSuffix(path.Dir(target.Path), "/")
		if dirErr := a.opts.permit(placeOf(&dir)); isUnlisted(err) && !isUnlisted(dirErr) || err == nil && !isUnlisted(dirErr) {
			err = dirErr
		}
	}
	if a.vouches && isUnlisted(err) {
		err = nil
	}
	if err == nil && target.Scheme == "http" && schemeOf(a.reach.URL) == "https" {
		err = errors.New("it is plain HTTP, and the source asked for HTTPS")
	}
	if err == nil {
		_, err = a.opts.accessTo(ctx, place)
	}
	if err != nil {
		return fmt.Errorf("the server leads to %s: %w", place, err)
	}
	return nil
}

// isUnlisted reports whether err denies a URL only because no entry of sourceRepos matches it.
func isUnlisted(err error) bool {
	denial, ok := errors.AsType[*permissions.Denial](err)
	return ok && denial.Entry == ""
}

// guardingGit returns a context in which a Git server's redirects must be permitted, if dependencies are fetched.
func (a access) guardingGit(ctx context.Context) context.Context {
	if !a.opts.FetchDependencies {
		return ctx
	}
	return renderscope.WithRedirectCheck(ctx, func(target *url.URL) error { return a.follow(ctx, target, false) })
}

func (a access) repository() (*git.Repository, error) { return a.opts.Cache.repository(a.key, a.reach) }

func (a access) timeout() time.Duration { return cmp.Or(max(a.reach.Timeout, 0), defaultTimeout) }

// login returns the user name and the password for HTTP's basic authentication.
func (a access) login() (username, password string) {
	// A token that was read from a file often ends in a newline.
	if token := strings.TrimSpace(a.reach.Token); token != "" {
		return cmp.Or(a.reach.Username, "x-access-token"), token
	}
	return a.reach.Username, a.reach.Password
}

// originOf returns the scheme, the host and any port but the default.
func originOf(u *url.URL) string {
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
}

// placeOf returns a URL without its login and query, and with the path spelt as the server will read it.
func placeOf(u *url.URL) string {
	dirs := u.Path
	for strings.Contains(dirs, "//") {
		dirs = strings.ReplaceAll(dirs, "//", "/")
	}
	return originOf(u) + (&url.URL{Path: dirs}).EscapedPath()
}
