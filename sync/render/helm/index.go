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
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"

	"github.com/syncline-io/syncline/internal/httpstatus"
	"github.com/syncline-io/syncline/internal/program"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	indexFile    = "index.yaml"
	maxIndexSize = 64 << 20
)

// Index lists the versions of each chart in a Helm repository.
type Index map[string][]ChartVersion

// ChartVersion is a version of a chart, as an [Index] lists it.
type ChartVersion struct {
	Version string `yaml:"version"`
	// URLs lead to the archive, and may be relative to the repository. Only the first is used.
	URLs []string `yaml:"urls"`
	// Digest is the archive's SHA-256, if the repository gives one.
	Digest string `yaml:"digest"`
}

// Index downloads the repository's index.yaml, of at most 64 MiB. It does not use Chart and Version.
func (r Repository) Index(ctx context.Context) (Index, error) {
	data, err := r.get(ctx, indexFile, maxIndexSize)
	if err != nil {
		return nil, err
	}
	var index struct {
		Entries Index `yaml:"entries"`
	}
	if err := yaml.Unmarshal(data, &index); err != nil {
		return nil, fmt.Errorf("the repository's index.yaml cannot be read: %w", err)
	}
	return index.Entries, nil
}

// Find returns the chart's release of that version, or the highest in that range. Empty means the highest that is no
// pre-release.
func (i Index) Find(chart, version string) (ChartVersion, error) {
	if len(i[chart]) == 0 {
		return ChartVersion{}, errors.New("the repository has no such chart")
	}
	return highest(i[chart], cmp.Or(version, "*"))
}

func highest(releases []ChartVersion, wanted string) (best ChartVersion, err error) {
	constraint, err := semver.NewConstraint(wanted)
	if err != nil {
		return ChartVersion{}, fmt.Errorf("%q is neither a version nor a range", wanted)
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
		return ChartVersion{}, fmt.Errorf("the repository has no version %q", wanted)
	}
	return best, nil
}

// Download returns the archive of a release, of at most [render.DefaultMaxFileSize] bytes, if it has the release's
// digest. It does not use Chart and Version.
func (r Repository) Download(ctx context.Context, release ChartVersion) ([]byte, error) {
	if len(release.URLs) == 0 {
		return nil, fmt.Errorf("the repository's index has no URL for version %s", release.Version)
	}
	archive, err := r.get(ctx, release.URLs[0], render.DefaultMaxFileSize)
	if err == nil {
		err = verify(archive, release)
	}
	if err != nil {
		return nil, err
	}
	return archive, nil
}

// get reads a URL, which may be relative to the repository's.
func (r Repository) get(ctx context.Context, reference string, limit int64) ([]byte, error) {
	base, err := url.Parse(r.URL)
	if err != nil || !isHTTP(base) {
		return nil, errors.New("the repository's URL must be an http:// or https:// one: OCI registries are not supported here, but by package source")
	}
	target, err := base.JoinPath("/").Parse(reference)
	if err != nil || !isHTTP(target) {
		return nil, errors.New("the repository's index gives a URL that is not an http:// or https:// one")
	}
	if target.Host == base.Host && target.RawQuery == "" {
		target.RawQuery = base.RawQuery
	}
	transport := authorizing{repo: r, origins: []string{originOf(base)}}
	if r.PassCredentials {
		transport.origins = append(transport.origins, originOf(target))
	}
	client := http.Client{Transport: transport, Timeout: cmp.Or(max(r.Timeout, 0), program.DefaultTimeout)}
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
		return nil, httpstatus.Error(resp.StatusCode)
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

// originOf returns a URL's scheme, host and port. It spells out a default port, as some servers do in their index.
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
