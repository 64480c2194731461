package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/archive"
	"github.com/syncline-io/syncline/internal/oci"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/helm"
)

const ociPrefix = "oci://"

// Docker Hub is the one registry that is known to have its token service on another host.
const (
	dockerHub       = "registry-1.docker.io"
	dockerHubTokens = "auth.docker.io"
)

// inRegistry reports whether the source is in an OCI registry: its RepoURL starts with oci://, or is a
// chart's and has no scheme.
func (s Spec) inRegistry() bool {
	return schemeOf(s.RepoURL) == "oci" || s.Chart != "" && s.RepoURL != "" && schemeOf(s.RepoURL) == ""
}

// registryURL returns the Spec's RepoURL with its scheme, and the chart if that is still to be appended. Argo CD wants
// the chart's name at the end of an oci:// URL, and Helm's other users leave it out.
func (s Spec) registryURL() (location, chart string) {
	location = strings.TrimSpace(s.RepoURL)
	switch {
	case schemeOf(location) == "":
		return ociPrefix + location, s.Chart
	case path.Base(location) == s.Chart:
		return location, ""
	}
	return location, s.Chart
}

// locateInRegistry takes apart an oci:// URL, with the chart below it unless that is empty.
func locateInRegistry(location, chart string) (host, name string, err error) {
	return oci.Locate(strings.TrimRight(location[len(ociPrefix):], "/") + "/" + chart)
}

// registry is a repository of an OCI registry, for one render.
type registry struct {
	access
	host, name string
	// isChart is set if its versions are those of a chart.
	isChart bool
	client  *oci.Repository
	err     error
	// withheld is the host of a token service that was asked without the registry's credentials. Errors mention it.
	withheld string
}

// registry returns the repository at the access's oci:// URL, or that of a chart below it.
func (a access) registry(chart string) *registry {
	r := &registry{access: a, isChart: chart != ""}
	if r.host, r.name, r.err = locateInRegistry(strings.TrimSpace(a.reach.URL), chart); r.err != nil {
		r.err = fmt.Errorf("its URL %w", r.err)
		return r
	}
	// An entry of sourceRepos may forbid one chart of a registry that another permits.
	written, _, _ := strings.Cut(strings.TrimSpace(a.reach.URL)[len(ociPrefix):], "/")
	if denial := a.opts.permit(ociPrefix + written + "/" + r.name); !isUnlisted(denial) {
		r.err = denial
	}
	r.client = oci.Open(r.host, r.name, oci.Options{
		Username: a.reach.Username, Password: a.reach.Password, Token: strings.TrimSpace(a.reach.Token), RefreshToken: a.reach.IdentityToken,
		PlainHTTP: a.opts.speaksPlainHTTP(r.host), Transport: r, MaxSize: cmp.Or(max(a.reach.MaxSize, 0), render.DefaultMaxTotalSize),
	})
	return r
}

func (o Options) speaksPlainHTTP(host string) bool {
	return slices.ContainsFunc(o.PlainHTTP, func(listed string) bool { return listed == "*" || strings.EqualFold(listed, host) })
}

// registryEndpoint finds the repository in the path of a request to a registry.
var registryEndpoint = regexp.MustCompile(`^/v2/(.+)/(?:manifests|blobs|tags)/[^/]+$`)

// RoundTrip sends a request to the registry's own server if it is for this repository or for a token. A request to another
// server or repository must be permitted by the project.
func (r *registry) RoundTrip(req *http.Request) (_ *http.Response, err error) {
	own := &url.URL{Scheme: req.URL.Scheme, Host: r.host}
	endpoint := registryEndpoint.FindStringSubmatch(path.Clean(req.URL.Path))
	switch {
	case req.URL.Scheme != "https" && !r.opts.speaksPlainHTTP(r.host):
		err = fmt.Errorf("the registry leads to %s, and plain HTTP is used only when it is asked for", originOf(req.URL))
	case originOf(req.URL) != originOf(own):
		if err = r.follow(req.Context(), req.URL, false); err == nil {
			req, err = r.withLoginFor(req)
		}
	case endpoint != nil && endpoint[1] != r.name:
		err = r.follow(req.Context(), &url.URL{Scheme: "oci", Host: r.host, Path: "/" + endpoint[1]}, false)
	}
	if err != nil {
		return nil, err
	}
	return r.send(req)
}

// withLoginFor keeps the registry's credentials from another host or port. A token service there gets its own, if it has any.
func (r *registry) withLoginFor(req *http.Request) (*http.Request, error) {
	isChallenge := req.Response == nil
	if isChallenge && r.host == dockerHub && req.URL.Host == dockerHubTokens {
		return req, nil
	}
	if req.Method == http.MethodPost { // Its body has the identity token.
		return nil, oci.ErrWithheld
	}
	req = req.Clone(req.Context())
	req.Header.Del("Authorization")
	if !isChallenge {
		return req, nil
	}
	service, err := r.opts.accessTo(req.Context(), ociPrefix+req.URL.Host)
	if username, password := service.login(); username+password != "" {
		req.SetBasicAuth(username, password)
	} else if r.reach.Password+r.reach.Token+r.reach.IdentityToken != "" {
		r.withheld = req.URL.Host
	}
	return req, err
}

func (r *registry) resolve(ctx context.Context, wanted string) (oci.Version, error) {
	if r.err != nil {
		return oci.Version{}, r.err
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout())
	defer cancel()
	found, err := r.client.Resolve(ctx, wanted, r.isChart)
	return found, r.failure(wanted, err)
}

func (r *registry) failure(version string, err error) error {
	if err == nil {
		return nil
	}
	if r.withheld != "" {
		err = fmt.Errorf("%w; its token service is on another host, which gets only the credentials for %s%s", err, ociPrefix, r.withheld)
	}
	return fmt.Errorf("%s%s/%s: %q: %w", ociPrefix, r.host, r.name, version, err)
}

// pull downloads the layer of a version that resolve has found, and returns what keep makes of it. The result is cached, and
// the argument what is part of its key.
func pull[T any](ctx context.Context, r *registry, version, what string, keep func(oci.Layer) (T, int64, error)) (content T, err error) {
	found, exact := oci.ParseVersion(version)
	if r.err != nil || !exact {
		return content, cmp.Or(r.err, r.failure(version, errors.New("the revision of an artifact must have a digest, such as sha256:4f2a…")))
	}
	key := download{access: r.key, what: what + " " + r.name, version: found.Digest}
	if kept, ok := r.opts.Cache.ready().downloads.get(key).(T); ok {
		return kept, nil
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout())
	defer cancel()
	layer, err := r.client.Pull(ctx, found.Digest)
	if err != nil {
		return content, r.failure(version, err)
	}
	content, size, err := keep(layer)
	if err == nil {
		r.opts.Cache.downloads.add(key, content, size)
	}
	return content, r.failure(version, err)
}

func (r *registry) chart(ctx context.Context, version string) (helm.Archive, error) {
	data, err := pull(ctx, r, version, "chart", func(layer oci.Layer) ([]byte, int64, error) { return layer.Data, int64(len(layer.Data)), nil })
	found, _ := oci.ParseVersion(version)
	return helm.Archive{Version: found.Tag, Data: data}, err
}

func (r *registry) files(ctx context.Context, version string) (fs.FS, error) {
	return pull(ctx, r, version, "files", func(layer oci.Layer) (fs.FS, int64, error) {
		files, err := unpackLayer(layer)
		if err != nil {
			return nil, 0, fmt.Errorf("its content layer: %w", err)
		}
		return files, files.Size(), nil
	})
}

func unpackLayer(layer oci.Layer) (*archive.FS, error) {
	if layer.IsUncompressed {
		return archive.UnpackTar(bytes.NewReader(layer.Data), layer.IsChart)
	}
	return archive.Unpack(layer.Data, layer.IsChart)
}
