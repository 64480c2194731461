package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render/source"
)

func TestAGitAppIsConfinedToItsNamespace(t *testing.T) {
	tests := map[string]struct{ manifest, destination string }{
		"another destination":     {configMap("one", ""), "other"},
		"an object elsewhere":     {"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: other}}", ""},
		"a cluster-scoped object": {"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}}", ""},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, tt.manifest)
			w.edit(func(s *Spec) { s.Namespace = tt.destination })
			w.annotate(syncAnnotation, "1")
			w.settle()
			assert.Contains(t, w.requireReady(reasonComparisonFailed), "does not permit")
			assert.Empty(t, w.cluster.Writes())

			w.restart("")
			w.reconciler.factory.unconfined = []string{"team"}
			w.settle()
			w.requireReady(reasonReady)
		})
	}
}

func TestARepositoryThatIsNotListedIsNotRead(t *testing.T) {
	w := newWorld(t) // whose source fails if it is read
	w.edit(func(s *Spec) { s.Source.RepoURL = "http://git.invalid/shop" })
	w.settle()
	assert.Contains(t, w.requireReady(reasonComparisonFailed), "sourceRepos")
}

func TestEveryRequestIsTheDeployers(t *testing.T) {
	w := newWorld(t, hook("migrate", "PreSync"), configMap("one", ""))
	w.settle()
	require.NotEmpty(t, w.cluster.Writes())
	for _, r := range w.cluster.Requests() {
		assert.Equal(t, "system:serviceaccount:team:syncline-deployer", r.User, r.String())
	}
}

func TestCredentials(t *testing.T) {
	secret := func(name string, data map[string]string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name}, StringData: data}
	}
	c := fake.New(fake.Config{Namespaces: []string{"team"}})
	require.NoError(t, c.Add(
		secret("ssh", map[string]string{"ssh-privatekey": "key", "known_hosts": "hosts"}),
		secret("misspelt", map[string]string{"passwd": "hunter2"}),
	))
	opts, err := credentials(t.Context(), c, "team", "ssh")
	require.NoError(t, err)
	assert.Equal(t, "key hosts", string(opts.SSHKey)+" "+string(opts.KnownHosts))

	for name, want := range map[string]string{
		"misspelt": "spec.source.secretName: the Secret misspelt has no password, ssh-privatekey or ca.crt",
		"absent":   `spec.source.secretName: secrets "absent" not found`,
	} {
		_, err := credentials(t.Context(), c, "team", name)
		assert.EqualError(t, err, want)
	}
}

func TestTheSecretReachesTheGitServerAndNothingElse(t *testing.T) {
	var login atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		login.Store(user + ":" + password)
		rw.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	w := newWorld(t)
	factory := w.reconciler.factory
	factory.renderer, factory.repositories = gitRenderers(source.Options{}), []string{server.URL + "/*"}
	w.edit(func(s *Spec) { s.Source = Source{RepoURL: server.URL + "/shop", SecretName: "git"} })

	for _, password := range []string{"hunter2", "hunter3"} {
		require.NoError(t, w.cluster.Add(&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "git"}, StringData: map[string]string{"username": "ci", "password": password},
		}))
		w.settle()
		w.requireReady(reasonComparisonFailed)
		assert.Equal(t, "ci:"+password, login.Load())
		assert.NotContains(t, fmt.Sprint(w.app().Status, w.events()), password)
		require.NoError(t, w.cluster.Remove(cluster.Key{Kind: "Secret", Namespace: "team", Name: "git"}))
	}
}
