package helm_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/helm"
)

func TestAStaleArchiveOrLockIsRenderedWithAWarning(t *testing.T) {
	t.Parallel()
	const url = "oci://127.0.0.1/charts"
	entry := func(version, repository string) string {
		return fmt.Sprintf(`[{"name":"db","version":%q,"repository":%q}]`, version, repository)
	}
	lock := func(asked, locked string) string {
		digest := sha256.Sum256([]byte("[" + entry(asked, url) + "," + entry(locked, url) + "]"))
		return fmt.Sprintf("{digest: 'sha256:%x', dependencies: %s}", digest, entry(locked, url))
	}
	const outOfSync = "Chart.lock is out of sync with the dependencies in Chart.yaml: run `helm dependency update`"
	for _, c := range []struct {
		name, dependencies, lock string
		want                     []string
	}{
		{"all fits", entry("1.x", url), lock("1.x", "1.0.0"), nil},
		{"no lock", entry("1.x", url), "", nil},
		{"an alias", entry("1.x", "@stable"), lock("1.x", "1.0.0"), nil},
		{"behind the chart", entry("1.1.0", url), "", []string{`"db": this archive of version 1.0.0 is used, but the chart asks for 1.1.0`}},
		{"behind the lock", entry("1.x", url), lock("1.x", "1.1.0"), []string{"the lock asks for 1.1.0: run `helm dependency build`"}},
		{"an old lock", entry("1.x", url), lock("1.0.0", "1.0.0"), []string{outOfSync}},
		{"both", entry("2.0.0", url), lock("1.0.0", "1.0.0"), []string{outOfSync, "asks for 2.0.0: run `helm dependency update`"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			source := chartIn(topChart, "shop", c.dependencies)
			source[topChart+"charts/db-1.0.0.tgz"] = string(published(t, "db", "1.0.0", ""))
			if c.lock != "" {
				source[topChart+"Chart.lock"] = c.lock
			}
			cache := &render.Cache{}
			for _, opts := range []helm.Options{{Cache: cache}, {Cache: cache, Fetch: (&shelf{}).fetch}} {
				result := mustRender(t, app(source, opts), render.Request{})
				assert.Len(t, result.Manifests, 2)
				require.Len(t, result.Warnings, len(c.want))
				for i, want := range c.want {
					assert.Contains(t, result.Warnings[i].Message, want)
				}
			}
		})
	}
}
