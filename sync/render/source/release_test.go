package source_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/internal/sourcetest"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/source"
)

func TestAnIndexMayLeadToARegistry(t *testing.T) {
	need(t, "helm")
	t.Parallel()
	index, registry := sourcetest.New(t), sourcetest.New(t)
	packed := sourcetest.Archive(t, files{"demo/Chart.yaml": chartFile, "demo/templates/a.yaml": configMap("demo")})
	manifest := registry.Push("charts/demo", "1.0.0", sourcetest.Layer{Type: sourcetest.ChartLayer, Content: packed})
	prefix := "oci://" + registry.Host() + "/charts"
	index.List("demo", "1.0.0", prefix+"/demo:1.0.0", sourcetest.Digest(packed))
	index.List("demo", "2.0.0", prefix+"/demo@"+manifest, manifest)
	index.List("demo", "3.0.0", prefix+"/demo:1.0.0", sourcetest.Digest("other"))
	permitting := func(sourceRepos ...string) source.Options {
		return source.Options{
			Permissions: project(t, append(sourceRepos, index.URL)...), PlainHTTP: []string{registry.Host()},
			Credentials: credentialsFor(index.URL, git.RepositoryOptions{Token: "for the index"}),
		}
	}

	assertDenied(t, failure(t, fetchingLocally(t, needing(index.URL, "1.0.0"), permitting())))
	assert.Empty(t, registry.Requests())

	assert.Equal(t, []string{"demo"}, names(latest(t, fetchingLocally(t, needing(index.URL, "1.x"), permitting(prefix)))))
	chart := specs(t, "[{repoURL: %q, chart: demo, targetRevision: 2.0.0}]", index.URL)
	assert.Equal(t, []string{"demo"}, names(latest(t, mustNew(t, chart, permitting(prefix+"/demo")))))
	assert.ErrorContains(t, failure(t, fetchingLocally(t, needing(index.URL, "3.0.0"), permitting(prefix))), "does not have the digest")
	assertNoCredentials(t, registry)
}
