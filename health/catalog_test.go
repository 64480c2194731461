package health_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/health/internal/healthtest"
)

var updateDocs = flag.Bool("update", false, "rewrite the generated list of kinds")

func TestCatalogNamesEachKindOnce(t *testing.T) {
	all := health.Catalog()
	require.NotEmpty(t, all)
	assert.Equal(t, slices.Compact(slices.Clone(all)), all)
}

func TestNewObjectOfACataloguedKindIsAssessedAndHasNotFailed(t *testing.T) {
	for _, kind := range health.Catalog() {
		got := health.Assess(healthtest.Become(object(t, widget, "metadata: {generation: 1}, spec: {}"), kind))
		assert.Contains(t, []health.Status{health.Progressing, health.Healthy}, got.Status, "%s: %s", kind, got.Message)
		assert.NotEmpty(t, got.Message, kind)
	}
}

func TestObservedGenerationOfCataloguedKinds(t *testing.T) {
	const (
		rollout    = "apiVersion: argoproj.io/v1alpha1, kind: Rollout"
		repository = "apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository"
		route      = "apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute"
	)
	for _, tc := range []struct {
		name, header, fields string
		want                 int64
		reported             bool
	}{
		{"a number as text", rollout, `status: {observedGeneration: "1"}`, 1, true},
		{"a hash", rollout, `status: {observedGeneration: 5fd7}`, 0, false},
		{"a hash of digits", rollout, `status: {observedGeneration: "5897464"}`, 0, false},
		{"ahead in a failure", repository, `status: {observedGeneration: -1, conditions: [{type: Ready, observedGeneration: 2}]}`, 2, true},
		{"never reconciled", repository, `spec: {type: oci}, status: {observedGeneration: -1}`, 0, false},
		{"under a parent", route, `status: {parents: [{conditions: [{type: Accepted, observedGeneration: 1}]}]}`, 1, true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, reported := health.ObservedGeneration(object(t, tc.header, changed+tc.fields))
			assert.Equal(t, tc.want, got)
			assert.Equal(t, tc.reported, reported)
		})
	}
}

func TestListOfKindsIsCurrent(t *testing.T) {
	const path = "../docs/health-kinds.md"
	var page strings.Builder
	page.WriteString("# Catalogued kinds\n\n" +
		"These custom kinds have a [health](health.md) rule of their own, in all versions. `*` stands for any text.\n" +
		"`go test ./health -run TestListOfKinds -update` writes this page from `health.Catalog`.\n\n" +
		"| API group | Kinds |\n| --- | --- |\n")
	var groups []string
	names := map[string][]string{}
	for _, kind := range health.Catalog() {
		groups = append(groups, kind.Group)
		names[kind.Group] = append(names[kind.Group], "`"+kind.Kind+"`")
	}
	for _, group := range slices.Compact(groups) {
		fmt.Fprintf(&page, "| `%s` | %s |\n", group, strings.Join(names[group], ", "))
	}
	if *updateDocs {
		require.NoError(t, os.WriteFile(path, []byte(page.String()), 0o644))
	}
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, page.String(), string(written), "run this test with -update")
}
