package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/health/internal/healthtest"
)

func customCases() []healthtest.Case {
	const ready = `{type: Ready, status: "True"}`
	const second = "metadata: {generation: 2}, "
	const oldReady = `{type: Ready, status: "True", observedGeneration: 1}`
	return []healthtest.Case{
		{"custom without status", widget, second, "", ""},
		{"custom with foreign signals", widget, "status: {phase: Up, conditions: [{type: Warm, status: 'True'}]}", "", ""},
		{"custom named like a built-in", "apiVersion: serving.knative.dev/v1, kind: Service", conditions(`{type: Ready, status: Unknown}`), health.Progressing, ""},
		{"custom under k8s.io", "apiVersion: multicluster.k8s.io/v1, kind: ServiceExport", conditions(ready), health.Healthy, ""},
		{"custom ready", widget, conditions(ready), health.Healthy, "ready"},
		{"custom not ready", widget, conditions(`{type: Ready, status: "False", reason: Issuing, message: soon}`), health.Progressing, "not ready: Issuing: soon"},
		{"custom oddly ready", widget, conditions(`{type: Ready, status: Maybe}`), health.Unknown, ""},
		{"custom reconciling", widget, conditions(ready + `, {type: Reconciling, status: "True"}`), health.Progressing, "reconciling"},
		{"custom stalled", widget, conditions(ready + `, {type: Stalled, status: "True", reason: BadURL}`), health.Degraded, "BadURL"},
		{"custom done reconciling", widget, conditions(`{type: Reconciling, status: "False"}`), health.Healthy, ""},
		{"custom observed", widget, second + "status: {observedGeneration: 2}", health.Healthy, ""},
		{"custom observed, with foreign conditions", widget, second + `status: {observedGeneration: 2, conditions: [{type: Failed, status: "True"}]}`, "", ""},
		{"custom old Ready", widget, second + "status: {observedGeneration: 1, conditions: [" + ready + "]}", health.Progressing, "generation 2"},
		{"custom old by its conditions", widget, second + conditions(oldReady), health.Progressing, "generation 2"},
		{"custom observed before Ready", widget, second + "status: {observedGeneration: 2, conditions: [" + oldReady + "]}", health.Progressing, "generation 2"},
		{"custom old Stalled", widget, second + conditions(`{type: Stalled, status: "True", observedGeneration: 1}`), health.Progressing, "generation 2"},
		{"custom paused", widget, "spec: {paused: true}, " + conditions(ready), health.Suspended, "spec.paused"},
		{"custom suspended unobserved", widget, second + "spec: {suspend: true}, status: {observedGeneration: -1}", health.Suspended, "spec.suspend"},
		{"custom own idea of paused", widget, "spec: {paused: {until: noon}}, " + conditions(ready), health.Healthy, ""},
		{"custom malformed conditions", widget, "status: {conditions: [Ready]}", health.Unknown, "status.conditions[0] is not a mapping"},
		{"custom malformed generation", widget, "status: {observedGeneration: 7d9f}", health.Unknown, "not an integer"},
	}
}

func TestConventions(t *testing.T) { healthtest.Check(t, customCases()) }

// A custom kind is free to give spec.paused and spec.suspend another type, so those are exempt.
func TestWrongTypeNeverImprovesHealth(t *testing.T) {
	healthtest.CheckWrongTypes(t, customCases(), "spec", "paused", "suspend")
}
