package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

// withKubeconfig makes the tool load a real kubeconfig, and keeps it from any cluster that the test runs in.
func withKubeconfig(t *testing.T, content string) *tool {
	t.Setenv("KUBECONFIG", filepath.Join(writeFiles(t, map[string]string{"config": content}), "config"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	x := newTool(t)
	x.env.destination = loadKubeconfig
	return x
}

func kubeconfigFor(server string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: first, clusters: [{name: c, cluster: {server: %q}}],
contexts: [{name: first, context: {cluster: c, namespace: one}}, {name: second, context: {cluster: c}}]}`, server)
}

func TestNamespaceComesFromTheFlagThenTheContext(t *testing.T) {
	const unused = "http://127.0.0.1:1"
	for _, tt := range []struct{ kubeconfig, flags, want string }{
		{kubeconfigFor(unused), "", "one"},
		{kubeconfigFor(unused), "-n two", "two"},
		{kubeconfigFor(unused), "--context second", "default"},
		{kubeconfigFor(unused), "--offline", "default"},
		{"", "", "default"},
		{"[", "", "default"},
	} {
		got := withKubeconfig(t, "# YAML\n"+tt.kubeconfig).expect(0, web(1), "manifests "+tt.flags)
		assert.Contains(t, got.stdout, "namespace: "+tt.want+"\n")
	}
}

func TestAnUnusableKubeconfigGivesNoCluster(t *testing.T) {
	for _, tt := range []struct{ kubeconfig, file, context, want string }{
		{"", "", "", "no cluster is configured"},
		{kubeconfigFor(""), "", "", "no server found"},
		{kubeconfigFor("http://127.0.0.1:1"), "", "third", "third"},
		{"", "missing-kubeconfig", "", "missing-kubeconfig"},
	} {
		withKubeconfig(t, "# YAML\n"+tt.kubeconfig)
		_, err := loadKubeconfig(tt.file, tt.context).cluster(nil)
		assert.ErrorContains(t, err, tt.want)
	}
}

func TestAServerThatHangsIsNoCluster(t *testing.T) {
	release := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer server.Close()
	defer close(release)
	x := withKubeconfig(t, "# YAML\n"+kubeconfigFor(server.URL))
	got := x.run("", "delete --app shop --timeout 50ms")
	assert.Equal(t, 2, got.code)
	assert.Contains(t, got.stderr, "did not answer in time")
}

func TestServerWarningsShowOnlyWhenVerbose(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Warning", `299 - "this is deprecated"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	x := withKubeconfig(t, "# YAML\n"+kubeconfigFor(server.URL))
	assert.NotContains(t, x.expect(2, web(1), "status").stderr, "deprecated")
	assert.Contains(t, x.expect(2, web(1), "status -v").stderr, "deprecated")
}
