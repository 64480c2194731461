package source_test

import (
	"compress/gzip"
	"context"
	"encoding/pem"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/sourcetest"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/source"
)

func layerWith(t *testing.T, name string) sourcetest.Layer {
	return sourcetest.Layer{Type: sourcetest.ManifestsLayer, Content: sourcetest.Archive(t, files{"deploy/a.yaml": configMap(name)})}
}

// artifact renders the repository shop of a registry, which it reaches by plain HTTP unless the options say otherwise.
func artifact(t *testing.T, host, revision string, opts source.Options) render.Renderer {
	if opts.PlainHTTP == nil {
		opts.PlainHTTP = []string{host}
	}
	return mustNew(t, specs(t, `[{repoURL: "oci://%s/shop", path: deploy, targetRevision: %q}]`, host, revision), opts)
}

func failure(t *testing.T, renderer render.Renderer) error {
	t.Helper()
	result, err := renderer.Render(t.Context(), render.Request{})
	require.Error(t, err)
	assert.Empty(t, result.Manifests)
	return err
}

// credentialsFor gives credentials for the URLs that start with a prefix.
func credentialsFor(prefix string, given git.RepositoryOptions) func(context.Context, string) (git.RepositoryOptions, error) {
	return func(_ context.Context, url string) (git.RepositoryOptions, error) {
		if strings.HasPrefix(url, prefix) {
			return given, nil
		}
		return git.RepositoryOptions{}, nil
	}
}

func assertNoCredentials(t *testing.T, server *sourcetest.Server) {
	t.Helper()
	requests := server.Requests()
	require.NotEmpty(t, requests)
	for _, request := range requests {
		assert.Empty(t, request.Header.Get("Authorization")+request.Header.Get("Referer"), request.Path)
	}
}

func TestAnArtifactIsFoundByTagRangeOrDigest(t *testing.T) {
	server, digests := sourcetest.New(t), files{}
	for _, tag := range []string{"1.0.0", "1.2.0_b7", "1.3.0-rc1", "v2.0.0", "1.9", "20240101", "latest"} {
		digests[tag] = server.Push("shop", tag, sourcetest.Layer{Type: sourcetest.ProvenanceLayer, Content: "signed"}, layerWith(t, tag))
	}
	for wanted, tag := range (files{
		"": "latest", "1.0.0": "1.0.0", "1.9": "1.9", "1.2.0+b7": "1.2.0_b7", "1.x": "1.2.0_b7", "*": "v2.0.0", "~1.3.0-0": "1.3.0-rc1",
		digests["1.0.0"]: "1.0.0", "latest@" + digests["1.0.0"]: "1.0.0",
	}) {
		result := latest(t, artifact(t, server.Host(), wanted, source.Options{}))
		assert.Equal(t, []string{tag}, names(result), wanted)
		assert.Equal(t, digests[tag], result.Revision, wanted)
	}
	for wanted, want := range (files{"3.x": "no tag is a version within", "none": "has no such repository", "a/b": "is not a tag"}) {
		assert.ErrorContains(t, failure(t, artifact(t, server.Host(), wanted, source.Options{})), want)
	}
}

func TestALayerNeedNotBeCompressed(t *testing.T) {
	unzipped, err := gzip.NewReader(strings.NewReader(layerWith(t, "a").Content))
	require.NoError(t, err)
	content, err := io.ReadAll(unzipped)
	require.NoError(t, err)
	server := sourcetest.New(t)
	server.Push("shop", "latest", sourcetest.Layer{Type: "application/vnd.oci.image.layer.v1.tar", Content: string(content)})
	assert.Equal(t, []string{"a"}, names(latest(t, artifact(t, server.Host(), "", source.Options{}))))
}

func TestATagThatMovesIsANewRevisionAndTheOldOneStays(t *testing.T) {
	server := sourcetest.New(t)
	first, renderer := server.Push("shop", "prod", layerWith(t, "old")), artifact(t, server.Host(), "prod", source.Options{})
	assert.Equal(t, first, latest(t, renderer).Revision)
	assert.Len(t, server.Downloads(), 2)
	latest(t, renderer)
	assert.Empty(t, server.Downloads())

	server.Push("shop", "prod", layerWith(t, "new"))
	assert.Equal(t, []string{"new"}, names(latest(t, renderer)))
	assert.Equal(t, []string{"old"}, names(mustRender(t, artifact(t, server.Host(), "prod", source.Options{}), render.Request{Revision: first})))
}

func TestAnArtifactThatIsNotAsItShouldBeIsRefused(t *testing.T) {
	good := layerWith(t, "good")
	for want, spoil := range map[string]func(*sourcetest.Server){
		"has 2 content layers": func(s *sourcetest.Server) { s.Push("shop", "latest", good, layerWith(t, "more")) },
		"has 0 content layers": func(s *sourcetest.Server) { s.Push("shop", "latest") },
		"the manifest: mismatched digest": func(s *sourcetest.Server) {
			digest := s.Push("shop", "latest", good)
			s.Manifest("shop", digest, digest, `{"layers": []}`)
		},
		`": mismatched digest`: func(s *sourcetest.Server) {
			s.Push("shop", "latest", good)
			s.File("/v2/shop/blobs/"+sourcetest.Digest(good.Content), strings.Repeat("x", len(good.Content)))
		},
		"leads outside": func(s *sourcetest.Server) {
			s.Push("shop", "latest", sourcetest.Layer{Type: good.Type, Content: sourcetest.Archive(t, files{"../a.yaml": ""})})
		},
		"more than 1000 bytes": func(s *sourcetest.Server) {
			s.Push("shop", "latest", sourcetest.Layer{Type: good.Type, Content: strings.Repeat("x", 1001)})
		},
	} {
		server := sourcetest.New(t)
		spoil(server)
		opts := source.Options{Credentials: credentialsFor("", git.RepositoryOptions{MaxSize: 1000})}
		assert.ErrorContains(t, failure(t, artifact(t, server.Host(), "", opts)), want)
	}
}

func TestARegistryIsReachedByTLSUnlessPlainHTTPIsAskedFor(t *testing.T) {
	plain, secure, layer, onlyTLS := sourcetest.New(t), sourcetest.NewTLS(t), layerWith(t, "a"), source.Options{PlainHTTP: []string{"other"}}
	plain.Push("shop", "latest", layer)
	secure.Push("shop", "latest", layer)
	assert.ErrorContains(t, failure(t, artifact(t, plain.Host(), "", onlyTLS)), "plain HTTP")
	assert.ErrorContains(t, failure(t, artifact(t, secure.Host(), "", onlyTLS)), "certificate")

	onlyTLS.Credentials = credentialsFor("", git.RepositoryOptions{CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})})
	assert.Equal(t, []string{"a"}, names(latest(t, artifact(t, secure.Host(), "", onlyTLS))))
	blob := "/v2/shop/blobs/" + sourcetest.Digest(layer.Content)
	secure.Redirect(blob, plain.URL+blob)
	assert.ErrorContains(t, failure(t, artifact(t, secure.Host(), "", onlyTLS)), "plain HTTP")
	assert.Empty(t, plain.Requests())
}

func TestARegistryTakesAPasswordOrAToken(t *testing.T) {
	basic, bearer := sourcetest.New(t), sourcetest.New(t)
	basic.RequireLogin("me", "hunter2")
	bearer.RequireBearer("issued", bearer.TokenService("hunter2", "issued"))
	basic.Push("shop", "latest", layerWith(t, "a"))
	bearer.Push("shop", "latest", layerWith(t, "a"))
	for server, logins := range map[*sourcetest.Server][]git.RepositoryOptions{
		basic:  {{Username: "me", Password: "hunter2"}, {Username: "me", Token: "hunter2\n"}},
		bearer: {{Username: "me", Password: "hunter2"}, {Token: "hunter2"}, {Token: "issued"}},
	} {
		for _, login := range logins {
			assert.Len(t, latest(t, artifact(t, server.Host(), "", source.Options{Credentials: credentialsFor("oci://", login)})).Manifests, 1)
		}
		for _, login := range []git.RepositoryOptions{{}, {Token: "hunter3"}} {
			err := failure(t, artifact(t, server.Host(), "", source.Options{Credentials: credentialsFor("", login)}))
			assert.ErrorContains(t, err, "the credentials are missing, wrong")
			assert.NotContains(t, err.Error(), "hunter")
		}
	}
}

func TestARegistryLeadsOnlyWhereItIsPermittedAndKeepsItsCredentials(t *testing.T) {
	layer := layerWith(t, "a")
	blob := "/v2/shop/blobs/" + sourcetest.Digest(layer.Content)
	for name, lead := range map[string]func(registry, other *sourcetest.Server){
		"a redirect": func(registry, other *sourcetest.Server) {
			registry.RequireLogin("me", "hunter2")
			registry.Redirect(blob, other.File("/stored", layer.Content))
		},
		"a token service": func(registry, other *sourcetest.Server) {
			registry.RequireBearer("open", other.TokenService("", "open"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			registry, other := sourcetest.New(t), sourcetest.New(t)
			registry.Push("shop", "latest", layer)
			lead(registry, other)
			host := registry.Host()
			opts := source.Options{Credentials: credentialsFor("oci://"+host, git.RepositoryOptions{Username: "me", Password: "hunter2"})}
			opts.Permissions = project(t, "oci://"+host+"/shop")
			assertDenied(t, failure(t, artifact(t, host, "", opts)))
			assert.Empty(t, other.Requests())

			opts.Permissions = project(t, "oci://"+host+"/shop", other.URL+"/*")
			latest(t, artifact(t, host, "", opts))
			assertNoCredentials(t, other)
		})
	}
}

func TestATokenServiceOnAnotherHostGetsItsOwnCredentials(t *testing.T) {
	registry, service, login := sourcetest.New(t), sourcetest.New(t), git.RepositoryOptions{Username: "me", Password: "hunter2"}
	registry.Push("shop", "latest", layerWith(t, "a"))
	registry.RequireBearer("issued", service.TokenService("hunter2", "issued"))
	err := failure(t, artifact(t, registry.Host(), "", source.Options{Credentials: credentialsFor("oci://"+registry.Host(), login)}))
	assert.ErrorContains(t, err, "only the credentials for oci://"+service.Host())
	assert.Len(t, latest(t, artifact(t, registry.Host(), "", source.Options{Credentials: credentialsFor("oci://"+service.Host(), login)})).Manifests, 1)
}

func TestARegistryDoesNotLeadToAForbiddenRepositoryOfItsOwn(t *testing.T) {
	server, layer := sourcetest.New(t), layerWith(t, "a")
	server.Push("shop", "latest", layer)
	blob := "/blobs/" + sourcetest.Digest(layer.Content)
	server.Redirect("/v2/shop"+blob, server.Handle("/v2/bank"+blob, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was contacted") })))
	assertDenied(t, failure(t, artifact(t, server.Host(), "", source.Options{Permissions: project(t, "oci://"+server.Host()+"/shop")})))
}

func TestAChartInARegistryIsPinnedByDigestAndKnowsItsVersion(t *testing.T) {
	need(t, "helm")
	server := sourcetest.New(t)
	digest := server.Push("charts/demo", "1.0.0", sourcetest.Layer{Type: sourcetest.ChartLayer, Content: sourcetest.Archive(t, files{
		"demo/Chart.yaml": chartFile, "demo/templates/a.yaml": showing(".Values.at"),
	})})
	opts := source.Options{PlainHTTP: []string{"*"}, Cache: source.NewCache(source.CacheOptions{})}
	for _, location := range []string{"%s/charts", "oci://%s/charts/demo"} {
		result := latest(t, mustNew(t, specs(t, `[{repoURL: "`+location+`", chart: demo, targetRevision: "1.0",
			helm: {parameters: [{name: at, value: $ARGOCD_APP_REVISION}]}}]`, server.Host()), opts))
		assert.Equal(t, "1.0.0@"+digest, result.Revision)
		assert.Equal(t, `"1.0.0"`, shown(t, result))
	}
}

func TestAnIdentityTokenStaysWithTheRegistrysHost(t *testing.T) {
	registry, service := sourcetest.New(t), sourcetest.New(t)
	registry.Push("shop", "latest", layerWith(t, "a"))
	elsewhere := service.Handle("/token", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.FormValue("refresh_token")+r.Header.Get("Authorization"))
		_, _ = io.WriteString(w, `{"token": "public"}`)
	}))
	opts := source.Options{Credentials: credentialsFor("oci://"+registry.Host(), git.RepositoryOptions{IdentityToken: "hunter2"})}
	registry.RequireBearer("public", elsewhere)
	assert.Len(t, latest(t, artifact(t, registry.Host(), "", opts)).Manifests, 1)
	registry.RequireBearer("public", registry.Handle("/token", http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect)))
	assert.NotContains(t, failure(t, artifact(t, registry.Host(), "", opts)).Error(), "hunter2")
}
