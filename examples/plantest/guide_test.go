// Package shop holds the files of docs/guides/unit-test-a-plan.md. This one is not part of the guide: it checks the output shown there.
package shop

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/apptest"
	"github.com/syncline-io/syncline/sync/render"
)

func TestTheGuideShowsTheFailureOfALostHook(t *testing.T) {
	guide, err := os.ReadFile("../../docs/guides/unit-test-a-plan.md")
	require.NoError(t, err)
	data, err := os.ReadFile("deploy/shop.yaml")
	require.NoError(t, err)
	changed := render.Bytes("shop.yaml", bytes.Replace(data, []byte("argocd.argoproj.io/hook: PreSync"), nil, 1))

	before, err := newApp(t, newCluster(), manifests).Plan(t.Context(), sync.Request{})
	require.NoError(t, err)
	after, err := newApp(t, newCluster(), changed).Plan(t.Context(), sync.Request{})
	require.NoError(t, err)
	err = apptest.CheckPlan(after, before.Summary()...)
	require.ErrorContains(t, err, "The whole plan:")

	_, ending, _ := strings.Cut(err.Error(), "The whole plan:")
	require.Contains(t, strings.ReplaceAll(string(guide), "\r\n", "\n"), "The whole plan:"+ending+"```")
}
