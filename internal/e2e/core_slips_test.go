package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/sync"
)

func TestSlipsThatKubectlAcceptsAreSyncedWithAWarning(t *testing.T) {
	t.Parallel()
	manifest := coreWithMetadata(coreWorkload("Deployment", "annotations: {checksum: null}", ""),
		`labels: {version: null}, annotations: {unset: null, helm.sh/hook-weight: "", argocd.argoproj.io/sync-options: Validate=no}`)
	for _, options := range [][]string{nil, {"ServerSideApply=true"}} {
		t.Run(fmt.Sprint(options), func(t *testing.T) {
			t.Parallel()
			a, byKubectl := newApp(t, manifest), newApp(t)
			byKubectl.kubectl(manifest, "apply", "--server-side", "--filename=-")
			a.setOptions(options...)
			assert.Len(t, a.sync(sync.Request{}).Warnings, 5)
			assert.Equal(t, sync.Synced, a.compare().Sync)
			for _, path := range [][]string{
				{"metadata", "labels", "version"}, {"metadata", "annotations", "unset"}, {"spec", "template", "metadata", "annotations", "checksum"},
			} {
				want := byKubectl.field(byKubectl.key("apps/Deployment", "web"), path...)
				assert.NotNil(t, want, path)
				assert.Equal(t, want, a.field(a.key("apps/Deployment", "web"), path...), path)
			}
		})
	}
}
