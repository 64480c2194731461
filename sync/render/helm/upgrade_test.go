package helm_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/helm"
)

func TestAChartIsToldOfAnUpgrade(t *testing.T) {
	for _, expression := range []string{".Release.IsUpgrade", "not .Release.IsInstall", `get .Release (print "Is" "Upgrade")`} {
		r := helm.New(probe(expression, nil).fs(), "charts/app", helm.Options{})
		for _, upgrade := range []bool{false, true, false} {
			require.Equal(t, upgrade, mustRender(t, r, render.Request{Upgrade: upgrade}).Manifests[0].Object.Object["shown"], expression)
		}
	}
}

func TestAChartThatDoesNotAskKeepsTheRandomValuesOfItsInstall(t *testing.T) {
	r := helm.New(probe("print .Release.Name (randAlphaNum 20)", nil).fs(), "charts/app", helm.Options{})
	require.Equal(t, mustRender(t, r, render.Request{}), mustRender(t, r, render.Request{Upgrade: true}))
}
