package health_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/health"
)

const certificate = "apiVersion: cert-manager.io/v1, kind: Certificate"

var (
	everyKind  = schema.GroupKind{Group: "*", Kind: "*"}
	widgetKind = schema.GroupKind{Group: "example.com", Kind: "Widget"}
)

func saying(message string) health.Assessor {
	return health.AssessorFunc(func(*unstructured.Unstructured) health.Result {
		return health.Result{Status: health.Healthy, Message: message}
	})
}

func TestRegistryOrder(t *testing.T) {
	notReady := conditions(`{type: Ready, status: "False"}`)
	own := health.Registry{}.With(everyKind, saying("own"))
	silent := health.Registry{}.With(everyKind, health.Chain()).With(everyKind, nil)
	for _, tc := range []struct {
		name           string
		registry       health.Registry
		header, fields string
		want           health.Status
	}{
		{"own before the catalogue", own, certificate, notReady, health.Healthy},
		{"own before a built-in rule", own, deployment, "", health.Healthy},
		{"own for a built-in kind without a rule", own, configMap, "", health.Healthy},
		{"deletion before own", own, widget, "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}", health.Progressing},
		{"catalogue before conventions", silent, certificate, notReady, health.Degraded},
		{"conventions", silent, widget, notReady, health.Progressing},
		{"not assessed", silent, widget, "", ""},
		{"without the catalogue", silent.WithoutCatalog(), certificate, notReady, health.Progressing},
		{"built-in rules without the catalogue", silent.WithoutCatalog(), deployment, "", health.Progressing},
		{"own without the catalogue", own.WithoutCatalog(), certificate, notReady, health.Healthy},
	} {
		t.Run(tc.name, func(t *testing.T) {
			assert.Equal(t, tc.want, tc.registry.Assess(object(t, tc.header, tc.fields)).Status)
		})
	}
	assert.Equal(t, health.Missing, own.Assess(nil).Status)
}

func TestRegistryAsksTheMoreExactFirst(t *testing.T) {
	matching := []string{"example.com/Widget", "example.com/Wid*", "example.com/", "*ample.com/*", "e*.c*m/*", "*/Widget", "*/*"}
	others := []string{"/*", "*.example.com/*", "example.com/Gadget", "example.com/Widge?", "example.com/Widget*t", "*.org/Widget"}
	for _, reversed := range []bool{false, true} {
		patterns := slices.Concat(matching, others)
		if reversed {
			slices.Reverse(patterns)
		}
		var registry health.Registry
		var asked []string
		for _, pattern := range patterns {
			group, kind, _ := strings.Cut(pattern, "/")
			registry = registry.With(schema.GroupKind{Group: group, Kind: kind}, health.AssessorFunc(func(*unstructured.Unstructured) health.Result {
				asked = append(asked, pattern)
				return health.Result{}
			}))
		}
		registry.Assess(object(t, widget, ""))
		assert.Equal(t, matching, asked)
	}
}

func TestAddingLeavesTheRegistryAsItWas(t *testing.T) {
	obj := object(t, widget, "")
	for _, kind := range []schema.GroupKind{widgetKind, everyKind} {
		base := health.Registry{}.With(kind, saying("base"))
		left, right := base.With(kind, saying("left")), base.With(kind, saying("right"))
		assert.Equal(t, "base", base.Assess(obj).Message)
		assert.Equal(t, "left", left.Assess(obj).Message)
		assert.Equal(t, "right", right.Assess(obj).Message)
	}
}

func TestFinalIsForFailuresThatStay(t *testing.T) {
	const (
		rollout = "apiVersion: argoproj.io/v1alpha1, kind: Rollout"
		release = "apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease"
		machine = "apiVersion: cluster.x-k8s.io/v1beta1, kind: Machine"
	)
	for _, tc := range []struct {
		header, fields string
		final          bool
	}{
		{job, conditions(`{type: Failed, status: "True"}`), true},
		{pod, "status: {phase: Failed}", true},
		{workflow, "status: {phase: Error}", true},
		{deployment, conditions(`{type: Progressing, reason: ProgressDeadlineExceeded}`), true},
		{claim, "status: {phase: Lost}", true},
		{crd, conditions(`{type: NamesAccepted, status: "False"}`), true},
		{widget, conditions(`{type: Stalled, status: "True"}`), true},
		{release, conditions(`{type: Stalled, status: "True"}`), true},
		{rollout, `status: {phase: Degraded, conditions: [{type: Progressing, status: "False", reason: RolloutAborted}]}`, true},
		{machine, "status: {failureReason: CreateError}", true},
		{"apiVersion: argoproj.io/v1alpha1, kind: AnalysisRun", "status: {phase: Failed}", true},
		{"apiVersion: cert-manager.io/v1, kind: CertificateRequest", conditions(`{type: Denied, status: "True"}`), true},

		{pod, "status: {containerStatuses: [{state: {waiting: {reason: ImagePullBackOff}}}]}", false},
		{replicaSet, conditions(`{type: ReplicaFailure, status: "True"}`), false},
		{certificate, conditions(`{type: Ready, status: "False"}`), false},
		{release, conditions(`{type: Ready, status: "False"}`), false},
		{rollout, `status: {phase: Degraded, conditions: [{type: InvalidSpec, status: "True"}]}`, false},
		{machine, conditions(`{type: Ready, status: "False", severity: Error}`), false},
	} {
		got := health.Assess(object(t, tc.header, tc.fields))
		assert.Equal(t, health.Degraded, got.Status, tc)
		assert.Equal(t, tc.final, got.Final, tc)
	}
}

func TestResultAsJSON(t *testing.T) {
	data, err := json.Marshal([]health.Result{{}, {Status: health.Degraded, Final: true}})
	require.NoError(t, err)
	assert.JSONEq(t, `[{}, {"status": "Degraded", "final": true}]`, string(data))
}
