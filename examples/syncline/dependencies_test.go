package main

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/internal/sourcetest"
	"github.com/syncline-io/syncline/sync"
)

func kustomizationOf(resource string) map[string]string {
	return map[string]string{"kustomization.yaml": fmt.Sprintf("resources: [%q]", resource)}
}

func TestDependenciesAreFetchedUnlessAFlagOrTheProjectSaysNo(t *testing.T) {
	server, x := sourcetest.New(t), newTool(t)
	dir := writeFiles(t, kustomizationOf(server.File("/a.yaml", configMap("fetched"))))
	project := func(sourceRepo string) string {
		return " --project " + ruleFile(t, fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: team},
  spec: {sourceRepos: [%q], destinations: [{server: "*", namespace: "*"}]}}`, sourceRepo))
	}
	x.must(2, "sync --fetch-dependencies=false "+dir)
	assert.Equal(t, []sync.Code{sync.ErrNotPermitted}, x.must(1, "sync -o json "+dir+project(server.URL+"/other/*")).document(t).codes())
	assert.Empty(t, server.Requests())
	assert.Contains(t, x.must(0, "manifests --offline "+dir+project(server.URL+"/*")).stdout, "fetched")
}

func TestTheTokenGoesToADependencyOnlyIfItIsForItsServer(t *testing.T) {
	server := sourcetest.New(t)
	server.RequireLogin("x-access-token", "hunter2")
	x, dir := newTool(t).withVariables(map[string]string{tokenVariable: "hunter2"}), writeFiles(t, kustomizationOf(server.File("/a.yaml", configMap("a"))))
	assert.Contains(t, x.must(2, "manifests "+dir).stderr, "401")
	x.must(0, "manifests --repo-token-for "+server.URL+" "+dir)
	assert.Contains(t, x.must(2, "manifests --repo-token-for "+server.Host()+" "+dir).stderr, "--repo-token-for needs")
}

func TestARegistryTakesDockersLoginOrTheToken(t *testing.T) {
	server := sourcetest.New(t)
	server.RequireLogin("me", "hunter2")
	server.Push("shop", "latest", sourcetest.Layer{Type: sourcetest.ManifestsLayer, Content: sourcetest.Archive(t, map[string]string{"a.yaml": configMap("a")})})
	logins := func(host, login string) string {
		return writeFiles(t, map[string]string{"config.json": fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte(login)))})
	}
	good := logins(server.Host(), "me:hunter2")
	for _, tt := range []struct {
		variables    map[string]string
		flags, fault string
	}{
		{map[string]string{"DOCKER_CONFIG": good}, "--plain-http", ""},
		{nil, "--plain-http=" + server.Host() + " --registry-config " + filepath.Join(good, "config.json"), ""},
		{map[string]string{tokenVariable: "hunter2"}, "--plain-http --repo-username me", ""},
		{map[string]string{"DOCKER_CONFIG": good}, "", "plain HTTP"},
		{map[string]string{"DOCKER_CONFIG": logins("other", "me:hunter2")}, "--plain-http", "credentials are missing"},
		{map[string]string{"DOCKER_CONFIG": logins(server.Host(), "hunter2")}, "--plain-http", "is malformed"},
		{nil, "--plain-http --registry-config " + filepath.Join(good, "none"), "--registry-config cannot be read"},
	} {
		got := newTool(t).withVariables(tt.variables).must(choose(0, 2, tt.fault != ""), "manifests --repo oci://"+server.Host()+"/shop "+tt.flags)
		assert.Contains(t, got.stderr, tt.fault)
		assert.NotContains(t, got.stderr, "hunter2")
	}
}

func TestARollbackSaysWhichDependencyItCannotRestore(t *testing.T) {
	server, repo, x := sourcetest.New(t), gittest.New(t), newTool(t)
	repo.Commit(kustomizationOf(server.File("/a.yaml", configMap("old"))))
	x.must(0, "sync --repo "+repo.URL())
	server.File("/a.yaml", configMap("new"))
	repo.Commit(map[string]string{"kustomization.yaml": "configMapGenerator: [{name: other}]"})
	x.must(0, "sync --repo "+repo.URL())

	assert.Contains(t, x.must(0, "rollback 1").stderr, server.URL+"/a.yaml has changed")
	require.NotNil(t, x.fake.Object(configMapKey("new")))
}
