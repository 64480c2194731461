package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/internal/sourcetest"
)

// shopRegistry returns a registry with the artifact shop.
func shopRegistry(t *testing.T) *sourcetest.Server {
	server := sourcetest.New(t)
	server.Push("shop", "latest", sourcetest.Layer{Type: sourcetest.ManifestsLayer, Content: sourcetest.Archive(t, map[string]string{"a.yaml": configMap("a")})})
	return server
}

func TestDockersIdentityTokenIsExchangedForAnAccessToken(t *testing.T) {
	server := shopRegistry(t)
	server.RequireBearer("issued", server.Handle("/token", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("refresh_token") != "hunter2" {
			http.Error(w, r.PostFormValue("refresh_token"), http.StatusUnauthorized)
			return
		}
		_, _ = io.WriteString(w, `{"access_token": "issued"}`)
	})))
	for token, code := range map[string]int{"hunter2": 0, "hunter2-old": 2} {
		config := ruleFile(t, fmt.Sprintf(`{"auths": {%q: {"identitytoken": %q}}}`, server.Host(), token))
		got := newTool(t).must(code, "manifests --plain-http --repo oci://"+server.Host()+"/shop --registry-config "+config)
		assert.NotContains(t, got.stderr, "hunter2")
	}
}

func TestAMissingCredentialHelperDoesNotBlockAPublicRegistry(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	server := shopRegistry(t)
	for _, config := range []string{`{"credsStore": "absent"}`, `{"credsStore": "desktop.exe"}`, fmt.Sprintf(`{"credHelpers": {%q: "absent"}}`, server.Host())} {
		got := newTool(t).must(0, "manifests --plain-http --repo oci://"+server.Host()+"/shop --registry-config "+ruleFile(t, config))
		assert.Equal(t, 1, strings.Count(got.stderr, "credential helper that is not installed"), got.stderr)
	}
}

func TestWithAllTheTokenGoesToASoleRegistry(t *testing.T) {
	server := shopRegistry(t)
	server.RequireLogin("me", "hunter2")
	own := applicationOf("a", "{repoURL: 'oci://"+server.Host()+"/shop', targetRevision: latest, path: .}")
	for beside, isSent := range map[string]bool{
		"": true,
		applicationOf("b", "{repoURL: 'oci://"+shopRegistry(t).Host()+"/shop', targetRevision: latest, path: .}"): false,
		applicationOf("b", "{repoURL: 'git@git.example:b', path: .}"):                                             false,
		fmt.Sprintf(clusterSet, "{{url}}"):                                                                        false,
	} {
		x := newTool(t).withVariables(map[string]string{tokenVariable: "hunter2"})
		got := x.ask(choose(2, 0, isSent), "manifests --all --plain-http --repo-username me --application "+ruleFile(t, own+beside))
		assert.Equal(t, !isSent, strings.Contains(got.stderr, "the token is sent nowhere"), got.stderr)
	}
}
