package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"

	"github.com/syncline-io/syncline/internal/program"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	indexFile    = "index.yaml"
	maxIndexSize = 64 << 20
)

// FromRepository renders a chart from a Helm repository, as [New] does; paths in opts are within the chart. The
// result is a [render.Resolver] whose revisions are the chart's versions. OCI registries are not supported.
//
// A request for the version that was last downloaded needs no network, unless it is a hard refresh.
func FromRepository(repo Repository, opts Options) render.Renderer {
	return &remote{repo: repo, local: newRenderer(opts)}
}

type remote struct {
	repo  Repository
	local *renderer
	last  atomic.Pointer[release]
}

// release is a version of the chart in the index, and its archive once that is downloaded.
type release struct {
	Version string   `yaml:"version"`
	URLs    []string `yaml:"urls"`
	Digest  string   `yaml:"digest"`
	archive []byte
}

func (r *remote) Resolve(ctx context.Context, req render.Request) (string, error) {
	found, err := r.find(ctx, req)
	return found.Version, fault(r.repo.Chart, err)
}

func (r *remote) Render(ctx context.Context, req render.Request) (result render.Result, err error) {
	found, err := r.find(ctx, req)
	if err == nil {
		found.archive, err = r.download(ctx, found, req.HardRefresh)
	}
	if err != nil {
		return render.Result{}, fault(r.repo.Chart, err)
	}
	files, err := unpack(found.archive, r.repo.Chart)
	if err != nil {
		return render.Result{}, fault(r.repo.Chart, fmt.Errorf("the archive of version %s: %w", found.Version, err))
	}
	r.last.Store(&found)
	err = files.InTempDir(func(dir string) error {
		result, err = r.local.render(ctx, os.DirFS(dir), r.repo.Chart, req)
		return err
	})
	if err != nil {
		return render.Result{}, err
	}
	result.Revision = found.Version
	return result, nil
}

func (r *remote) find(ctx context.Context, req render.Request) (release, error) {
	wanted := cmp.Or(req.Revision, r.repo.Version, "*")
	if last := r.last.Load(); last != nil && last.Version == wanted && !req.HardRefresh {
		return *last, nil
	}
	data, err := r.get(ctx, indexFile, maxIndexSize)
	if err != nil {
		return release{}, err
	}
	var index struct {
		Entries map[string][]release `yaml:"entries"`
	}
	if err := yaml.Unmarshal(data, &index); err != nil {
		return release{}, fmt.Errorf("the repository's index.yaml cannot be read: %w", err)
	}
	if len(index.Entries[r.repo.Chart]) == 0 {
		return release{}, errors.New("the repository has no such chart")
	}
	return highest(index.Entries[r.repo.Chart], wanted)
}

func highest(releases []release, wanted string) (best release, err error) {
	constraint, err := semver.NewConstraint(wanted)
	if err != nil {
		return release{}, fmt.Errorf("%q is neither a version nor a range", wanted)
	}
	var bestVersion *semver.Version
	for _, candidate := range releases {
		if candidate.Version == wanted {
			return candidate, nil
		}
		version, err := semver.NewVersion(candidate.Version)
		if err == nil && constraint.Check(version) && (bestVersion == nil || version.GreaterThan(bestVersion)) {
			best, bestVersion = candidate, version
		}
	}
	if bestVersion == nil {
		return release{}, fmt.Errorf("the repository has no version %q", wanted)
	}
	return best, nil
}

func (r *remote) download(ctx context.Context, found release, refresh bool) ([]byte, error) {
	if last := r.last.Load(); last != nil && last.Version == found.Version && last.Digest == found.Digest && !refresh {
		return last.archive, nil
	}
	if len(found.URLs) == 0 {
		return nil, fmt.Errorf("the repository's index has no URL for version %s", found.Version)
	}
	archive, err := r.get(ctx, found.URLs[0], render.DefaultMaxFileSize)
	if err != nil {
		return nil, err
	}
	return archive, verify(archive, found)
}

// get reads a URL, which may be relative to the repository's.
func (r *remote) get(ctx context.Context, reference string, limit int64) ([]byte, error) {
	base, err := url.Parse(r.repo.URL)
	if err != nil || !isHTTP(base) {
		return nil, errors.New("the repository's URL must be an http:// or https:// one: OCI registries are not supported")
	}
	target, err := base.JoinPath("/").Parse(reference)
	if err != nil || !isHTTP(target) {
		return nil, errors.New("the repository's index gives a URL that is not an http:// or https:// one")
	}
	if target.Host == base.Host && target.RawQuery == "" {
		target.RawQuery = base.RawQuery
	}
	transport := authorizing{repo: r.repo, origins: []string{originOf(base)}}
	if r.repo.PassCredentials {
		transport.origins = append(transport.origins, originOf(target))
	}
	client := http.Client{Transport: transport, Timeout: cmp.Or(max(r.local.opts.Timeout, 0), program.DefaultTimeout)}
	data, err := fetch(ctx, &client, target, limit)
	// The client's error quotes the URL, whose user and query may be credentials.
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s://%s%s: %w", target.Scheme, target.Host, target.Path, err)
	}
	return data, nil
}

func isHTTP(u *url.URL) bool { return (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" }

func fetch(ctx context.Context, client *http.Client, target *url.URL, limit int64) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(target.Path, "/"+indexFile) {
		// Object stores may call the archive's own gzip an encoding, which net/http would otherwise undo.
		req.Header.Set("Accept-Encoding", "identity")
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("limit exceeded: more than %d bytes", limit)
	}
	return data, err
}

// authorizing decides for each request, redirected ones too, whether it gets the credentials.
type authorizing struct {
	repo    Repository
	origins []string
}

// originOf spells out a default port, as some servers do in their index.
func originOf(u *url.URL) string {
	port := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

func (a authorizing) RoundTrip(req *http.Request) (*http.Response, error) {
	if a.repo.Username+a.repo.Password != "" && slices.Contains(a.origins, originOf(req.URL)) {
		req = req.Clone(req.Context())
		req.SetBasicAuth(a.repo.Username, a.repo.Password)
	}
	if a.repo.Transport != nil {
		return a.repo.Transport.RoundTrip(req)
	}
	return http.DefaultTransport.RoundTrip(req)
}
