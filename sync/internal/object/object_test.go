package object_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/internal/fixture"
	"github.com/syncline-io/syncline/sync/internal/object"
)

func ExampleContentOf() {
	inside := object.ContentOf(fixture.Object(fixture.WidgetCRD))
	fmt.Println(inside(fixture.Key("Widget w")), inside(fixture.Key("Secret w")))
	// Output: true false
}

func TestQuestions(t *testing.T) {
	const changed, deleted = "; metadata.generation: 2; status: ", "Pod p" + fixture.Terminating + "; metadata.finalizers: "
	for name, c := range map[string]struct {
		ask     func(*unstructured.Unstructured) bool
		yes, no []string
	}{
		"IsWorkload": {
			ask: object.IsWorkload,
			yes: []string{"Pod p", "Deployment d", "CronJob c", "Widget w; pod.containers: []"},
			no:  []string{"Secret s", "Service s; spec.selector: {app: web}", "Widget w; spec.template: text"},
		},
		"HasFinished": {
			ask: object.HasFinished,
			yes: []string{"Pod p; status.phase: Succeeded", "Pod p; status.phase: Failed", "Job j; status.conditions: [{type: Failed, status: 'True'}]"},
			no:  []string{"Pod p; status.phase: Pending", "Job j; status.conditions: [{type: Complete, status: 'False'}]", "Widget w; status.phase: Failed"},
		},
		"IsRollingOut": {
			ask: object.IsRollingOut,
			yes: []string{
				"Deployment d" + changed + "{observedGeneration: 1, replicas: 2, updatedReplicas: 2}",
				"Deployment d" + changed + "{observedGeneration: 2, replicas: 2}",
				"DaemonSet d" + changed + "{observedGeneration: 2, currentNumberScheduled: 2, updatedNumberScheduled: 1}",
				"Widget w" + changed + "{replicas: 2, updatedReplicas: 1}",
			},
			no: []string{
				"Deployment d" + changed + "{observedGeneration: 2, replicas: 2, updatedReplicas: 2}",
				"Deployment d" + changed + "{observedGeneration: 1}", "Deployment d; metadata.generation: 1; status.replicas: 2",
				"ReplicaSet r" + changed + "{observedGeneration: 2, replicas: 2}", "Widget w" + changed + "{replicas: 2}",
			},
		},
		"AwaitsCollector": {
			ask: object.AwaitsCollector,
			yes: []string{deleted + "[]", deleted + "[foregroundDeletion, orphan]"},
			no:  []string{"Pod p", deleted + "[foregroundDeletion, example.com/hold]", deleted + "[" + hooks.Finalizer + "]"},
		},
		"PodSelector": {
			ask: func(obj *unstructured.Unstructured) bool { return object.PodSelector(obj) != nil },
			yes: []string{"Deployment d", "Widget w; spec.selector.matchExpressions: [{key: app, operator: Exists}]"},
			no:  []string{"Job j", "Deployment d; spec.selector: {}", "Widget w; spec.selector.matchExpressions: [{key: app, operator: Resembles}]"},
		},
	} {
		for want, texts := range map[bool][]string{true: c.yes, false: c.no} {
			for _, text := range texts {
				assert.Equal(t, want, c.ask(fixture.Object(text)), "%s of %s", name, text)
			}
		}
	}
}

func TestANullAnnotationHidesNoProtection(t *testing.T) {
	assert.Equal(t, "keep", object.Annotations(fixture.Object("Secret s; metadata.annotations.note: null; helm: keep"))["helm.sh/resource-policy"])
}

func TestWithOwnMetadataLeavesTheOriginalAsItIs(t *testing.T) {
	original := fixture.Object("Secret s")
	object.WithOwnMetadata(original).SetName("other")
	assert.Equal(t, fixture.Object("Secret s"), original)
}

func TestLastWriteIsTheLatestOfOneManager(t *testing.T) {
	obj := fixture.Object("Secret s; metadata.managedFields: [{manager: us, time: '2026-01-02T00:00:00Z'}, " +
		"{manager: us, time: '2026-01-01T00:00:00Z'}, {manager: them, time: '2026-01-03T00:00:00Z'}]")
	at, found := object.LastWrite(obj, "us")
	assert.True(t, found)
	assert.Equal(t, time.Date(2026, time.January, 2, 0, 0, 0, 0, time.UTC), at)
	_, found = object.LastWrite(obj, "nobody")
	assert.False(t, found)
}
