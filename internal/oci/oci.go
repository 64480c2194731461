// Package oci reads charts and artifacts of manifests from a registry.
package oci

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
)

const (
	maxManifestSize = 4 << 20
	maxTagPages     = 1000
	maxTags         = 100_000
)

// contentLayers are the types of a layer with files: those that Argo CD and Helm take, and Flux's.
var contentLayers = map[string]Layer{
	ocispec.MediaTypeImageLayer:                           {IsUncompressed: true},
	ocispec.MediaTypeImageLayerGzip:                       {},
	"application/vnd.cncf.flux.content.v1.tar+gzip":       {},
	"application/vnd.cncf.helm.chart.content.v1.tar+gzip": {IsChart: true},
	"application/tar+gzip":                                {IsChart: true}, // as early releases of Helm 3 push it
}

var (
	digestForm = regexp.MustCompile(`^(?:(\w[\w.+-]*)@)?(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$`)
	tagForm    = regexp.MustCompile(`^\w[\w.+-]{0,127}$`)
	// wildcard finds a range that could be a tag too, such as "1.x".
	wildcard = regexp.MustCompile(`\.[xX](\.|$)`)
)

// ErrWithheld is for a Transport to return when it will not post the refresh token to a host. The call is repeated without it.
var ErrWithheld = errors.New("the identity token is not sent to another host")

// Options says how to reach a repository.
type Options struct {
	// Username and Password are for the registry and its token service.
	Username, Password string
	// Token takes the place of Password. Without a Username, one that is refused as a password is tried as a bearer token.
	Token string
	// RefreshToken is posted to the token service in exchange for a bearer token.
	RefreshToken string
	// PlainHTTP speaks HTTP in place of HTTPS.
	PlainHTTP bool
	// Transport makes every request: those to the token service and after a redirect too.
	Transport http.RoundTripper
	// MaxSize is the most bytes in a layer.
	MaxSize int64
}

// Repository is one repository of a registry. It keeps its bearer token, and is for one goroutine.
type Repository struct {
	remote *remote.Repository
	opts   Options
	login  auth.Credential
}

// Version is a manifest's digest, and the tag by which it was found if there was one.
type Version struct{ Tag, Digest string }

// String returns "TAG@DIGEST", or else the digest. [ParseVersion] reads both.
func (v Version) String() string { return strings.TrimPrefix(v.Tag+"@"+v.Digest, "@") }

// ParseVersion reports whether the text names a digest, and so can never come to mean something else.
func ParseVersion(text string) (Version, bool) {
	parts := digestForm.FindStringSubmatch(text)
	if parts == nil {
		return Version{}, false
	}
	return Version{Tag: parts[1], Digest: parts[2]}, true
}

// Layer is the content of an artifact, as a .tar.gz or, if it is uncompressed, a .tar.
type Layer struct {
	Data                    []byte
	IsChart, IsUncompressed bool
}

// Locate returns the server and the repository that "HOST/NAME" means.
func Locate(name string) (host, repository string, err error) {
	name = strings.TrimRight(name, "/")
	reference, err := registry.ParseReference(name)
	if err != nil || name != reference.Registry+"/"+reference.Repository { // The library's error quotes the name, which may have a password.
		return "", "", errors.New("is not of the form oci://HOST/NAME, with a name in lower case and no credentials, tag or digest")
	}
	return reference.Host(), reference.Repository, nil
}

// Open returns a client for a repository, and contacts nothing. The host and the name are as [Locate] returns them.
func Open(host, name string, opts Options) *Repository {
	r := &Repository{opts: opts, remote: &remote.Repository{
		Reference: registry.Reference{Registry: host, Repository: name},
		PlainHTTP: opts.PlainHTTP, MaxMetadataBytes: maxManifestSize, TagListMaxPages: maxTagPages,
	}}
	r.login = auth.Credential{Username: opts.Username, Password: opts.Password}
	if opts.Token != "" {
		r.login = auth.Credential{Username: cmp.Or(opts.Username, "x-access-token"), Password: opts.Token}
	}
	r.login.RefreshToken = opts.RefreshToken
	r.logIn()
	return r
}

// logIn makes a new client with the current credentials, which forgets the tokens that were issued for earlier ones.
func (r *Repository) logIn() {
	r.remote.Client = &auth.Client{
		Client: &http.Client{Transport: r.opts.Transport}, Cache: auth.NewCache(),
		Credential: auth.StaticCredential(r.remote.Reference.Registry, r.login),
	}
}

// Resolve returns what a digest, a tag or a range of versions means just now. For a chart, a part of a version such as
// "1.2" is a range too. A "+" stands for the "_" that Helm puts in a tag.
func (r *Repository) Resolve(ctx context.Context, wanted string, chart bool) (found Version, err error) {
	if found, exact := ParseVersion(wanted); exact {
		return found, nil
	}
	err = r.attempt(func() (err error) {
		if found.Tag, err = r.tagFor(ctx, wanted, chart); err != nil {
			return err
		}
		manifest, err := r.remote.Resolve(ctx, strings.ReplaceAll(found.Tag, "+", "_"))
		found.Digest = manifest.Digest.String()
		return err
	})
	return found, err
}

func (r *Repository) tagFor(ctx context.Context, wanted string, chart bool) (string, error) {
	versions, err := semver.NewConstraint(wanted)
	_, partial := semver.StrictNewVersion(strings.TrimPrefix(wanted, "v"))
	switch isTag := tagForm.MatchString(wanted); {
	case err == nil && (!isTag || partial != nil && (chart || wildcard.MatchString(wanted))):
		return r.highest(ctx, versions)
	case isTag:
		return wanted, nil
	}
	return "", errors.New("it is not a tag, a digest or a range of versions")
}

func (r *Repository) highest(ctx context.Context, versions *semver.Constraints) (string, error) {
	var best *semver.Version
	seen := 0
	err := r.remote.Tags(ctx, "", func(tags []string) error {
		if seen += len(tags); seen > maxTags {
			return fmt.Errorf("limit exceeded: more than %d tags", maxTags)
		}
		for _, tag := range tags {
			// A tag such as "1.2" is moved from release to release, and one such as "20240101" is not a version.
			version, err := semver.NewVersion(strings.ReplaceAll(tag, "_", "+"))
			if err == nil && strings.Count(tag, ".") >= 2 && versions.Check(version) && (best == nil || version.GreaterThan(best)) {
				best = version
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	if best == nil {
		return "", errors.New("no tag is a version within that range")
	}
	return best.Original(), nil
}

// Pull returns the one content layer of the artifact with a digest. It verifies the digests of both the manifest and the layer.
func (r *Repository) Pull(ctx context.Context, digest string) (found Layer, err error) {
	err = r.attempt(func() error {
		layer, err := r.contentLayer(ctx, digest)
		if err != nil {
			return err
		}
		if layer.Size > r.opts.MaxSize {
			return fmt.Errorf("limit exceeded: the layer has more than %d bytes", r.opts.MaxSize)
		}
		found = contentLayers[layer.MediaType]
		found.Data, err = content.FetchAll(ctx, r.remote.Blobs(), layer)
		return err
	})
	return found, err
}

func (r *Repository) contentLayer(ctx context.Context, digest string) (none ocispec.Descriptor, err error) {
	described, body, err := r.remote.FetchReference(ctx, digest)
	if err != nil {
		return none, err
	}
	defer body.Close()
	if described.Size > maxManifestSize {
		return none, fmt.Errorf("limit exceeded: the manifest has more than %d bytes", maxManifestSize)
	}
	data, err := content.ReadAll(body, described)
	if err != nil {
		return none, fmt.Errorf("the manifest: %w", err)
	}
	var manifest struct{ Layers, Manifests []ocispec.Descriptor }
	if err := json.Unmarshal(data, &manifest); err != nil {
		return none, fmt.Errorf("the manifest: %w", err)
	}
	if len(manifest.Manifests) > 0 {
		return none, errors.New("it is an index of several artifacts: give the tag or the digest of one of them")
	}
	layers := slices.DeleteFunc(manifest.Layers, func(layer ocispec.Descriptor) bool {
		_, hasFiles := contentLayers[layer.MediaType]
		return !hasFiles
	})
	if len(layers) != 1 {
		return none, fmt.Errorf("the artifact has %d content layers, and needs exactly one, of a type among %s",
			len(layers), strings.Join(slices.Sorted(maps.Keys(contentLayers)), ", "))
	}
	return layers[0], layers[0].Digest.Validate()
}

// attempt makes a call. If the registry refuses it and there is a Token but no Username, it tries again with the
// Token as a bearer token. It also tries again after [ErrWithheld].
func (r *Repository) attempt(call func() error) error {
	err := call()
	if errors.Is(err, ErrWithheld) {
		r.login.RefreshToken = ""
		r.logIn()
		err = call()
	}
	if r.opts.Token != "" && r.opts.Username == "" && r.login.AccessToken == "" && isRefusal(err) {
		r.login.AccessToken = r.opts.Token // A registry that asks for a password still gets one.
		r.logIn()
		err = call()
	}
	return explain(err)
}
