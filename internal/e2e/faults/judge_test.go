package faults

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The stored formats are spelled out here, so that the judge shares no code with the engine.
const (
	inventoryName      = "syncline-" + appName
	setIDLabel         = "applyset.kubernetes.io/id"
	memberLabel        = "applyset.kubernetes.io/part-of"
	trackingAnnotation = "argocd.argoproj.io/tracking-id"
)

// judge compares the cluster, read without the proxy, with what a scenario says must be there.
type judge struct {
	scene
	record *record
	// bystanders are the objects that were there before the application.
	bystanders snapshot
}

func newJudge(t *testing.T, s scenario, r *record) *judge {
	j := &judge{scene: newScene(t, s), record: r}
	j.furnish()
	j.bystanders = j.settled()
	require.Len(t, j.bystanders, furnishings)
	return j
}

// verdict returns all that is wrong after an operation.
func (j *judge) verdict(op operation) error { return j.compare(op, j.settled()) }

func (j *judge) compare(op operation, live snapshot) error {
	byItem, wrong := j.survey(live)
	inventory := live["ConfigMap "+inventoryName]
	if (inventory == nil) != (op == deletion) {
		wrong = append(wrong, fmt.Errorf("the inventory exists: %t", inventory != nil))
	}
	for _, i := range j.scenario.items {
		wrong = append(wrong, j.checkItem(op, i, byItem[i.id], inventory)...)
	}
	return errors.Join(wrong...)
}

// survey returns the application's objects by item, and what is wrong whichever operations have run.
func (j *judge) survey(live snapshot) (byItem map[string][]*unstructured.Unstructured, wrong []error) {
	for name, before := range j.bystanders {
		if now := live[name]; now == nil || now.GetResourceVersion() != before.GetResourceVersion() {
			wrong = append(wrong, fmt.Errorf("%s is not the application's, and was changed or deleted", name))
		}
	}
	byItem = map[string][]*unstructured.Unstructured{}
	for name, obj := range live {
		id := obj.GetLabels()[idLabel]
		switch {
		case j.bystanders[name] != nil, name == "ConfigMap "+inventoryName:
		case id == "":
			wrong = append(wrong, fmt.Errorf("%s comes from no manifest", name))
		default:
			j.record.saw(obj)
			byItem[id] = append(byItem[id], obj)
		}
		if len(obj.GetFinalizers()) > 0 {
			wrong = append(wrong, fmt.Errorf("%s still has the finalizers %v", name, obj.GetFinalizers()))
		}
	}
	return byItem, wrong
}

func (j *judge) checkItem(op operation, i item, live []*unstructured.Unstructured, inventory *unstructured.Unstructured) (wrong []error) {
	born := j.record.born(i.id, op)
	if len(born) != i.born[op] {
		wrong = append(wrong, fmt.Errorf("%s %s was created %d times, not %d: %v", i.kind, i.id, len(born), i.born[op], born))
	}
	if len(live) != i.live[op] {
		wrong = append(wrong, fmt.Errorf("%s %s exists %d times, not %d", i.kind, i.id, len(live), i.live[op]))
	}
	for _, obj := range live {
		value := i.values[op]
		if value == "" || i.isHook() && !slices.Contains(born, obj.GetUID()) { // It is left from the first revision.
			value = i.values[firstSync]
		}
		wrong = append(wrong, j.checkContent(i, value, obj))
		if inventory != nil {
			wrong = append(wrong, j.checkTracked(obj, inventory))
		}
	}
	return wrong
}

func (j *judge) checkContent(i item, value string, obj *unstructured.Unstructured) error {
	var desired map[string]any
	require.NoError(j.t, json.Unmarshal([]byte(j.scenario.manifest(i, value)), &desired))
	if i.generated {
		unstructured.RemoveNestedField(desired, "metadata", "generateName")
	}
	if !contains(obj.Object, desired) || !reflect.DeepEqual(obj.Object["data"], desired["data"]) {
		return fmt.Errorf("%s %s is %v, not %v", i.kind, i.id, obj.Object, desired)
	}
	return nil
}

// checkTracked fails for an object that a later prune would not find.
func (j *judge) checkTracked(obj, inventory *unstructured.Unstructured) error {
	type place struct{ Group, Kind, Namespace string }
	var contents struct{ Kinds []place }
	text, _, _ := unstructured.NestedString(inventory.Object, "data", "inventory.json")
	if err := json.Unmarshal([]byte(text), &contents); err != nil {
		return fmt.Errorf("the inventory cannot be read: %w", err)
	}
	at := place{obj.GroupVersionKind().Group, obj.GetKind(), obj.GetNamespace()}
	trackingID := fmt.Sprintf("%s:%s/%s:%s/%s", appName, at.Group, at.Kind, j.scenario.namespace, obj.GetName())
	set := obj.GetLabels()[memberLabel]
	switch {
	case set == "" || set != inventory.GetLabels()[setIDLabel] || obj.GetAnnotations()[trackingAnnotation] != trackingID:
		return fmt.Errorf("%s %s lacks the application's marks", at.Kind, obj.GetName())
	case !slices.Contains(contents.Kinds, at):
		return fmt.Errorf("%s %s is an orphan: the inventory is %s", at.Kind, obj.GetName(), text)
	default:
		return nil
	}
}

// contains reports whether live is desired, but for fields that were added to its maps.
func contains(live, desired any) bool {
	switch desired := desired.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		for name, value := range desired {
			if !contains(fields[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(items, desired, contains)
	default:
		return live == desired
	}
}
