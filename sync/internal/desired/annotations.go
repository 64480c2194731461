package desired

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/dependson"
	"github.com/syncline-io/syncline/internal/spelling"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// readAnnotations parses the manifest's hook settings and sync options. It tolerates bad values, as Argo CD and Helm do: the
// manifest may be from someone else's chart. A bad value that may be a misspelt protection is read so that nothing is deleted.
func (m *Manifest) readAnnotations() {
	annotations := object.Annotations(m.Written)
	spec, err := hooks.Parse(annotations)
	m.Spec = spec
	if m.noteSlips(err, "") && spec.Hook {
		m.restrainHook(annotations)
	}
	own, err := options.ParseResource(annotations)
	m.Own = own.Cautious()
	m.noteSlips(err, "; until it is corrected, it counts only if it may be meant as a protection, and the object is not deleted")
	m.noteMisspeltKeys(annotations)
}

// steeringKeys are the annotations by which a manifest steers a sync.
var steeringKeys = []string{
	hooks.WaveAnnotation, hooks.HookAnnotation, hooks.DeletePolicyAnnotation, hooks.WhenAnnotation,
	options.SyncAnnotation, options.CompareAnnotation, dependson.Annotation, "helm.sh/resource-policy",
}

// noteMisspeltKeys warns of the annotations that are a slip or two away from one that steers a sync.
func (m *Manifest) noteMisspeltKeys(annotations map[string]string) {
	const mostSlips = 2
	var found []string
	for key := range annotations {
		for _, known := range steeringKeys {
			if key != known && max(len(key)-len(known), len(known)-len(key)) <= mostSlips && spelling.Distance(key, known) <= mostSlips {
				found = append(found, fmt.Sprintf("the annotation %q means nothing to a sync: did you mean %s?", key, known))
			}
		}
	}
	slices.Sort(found)
	m.slips = append(m.slips, found...)
}

// noteSlips keeps each of the errors that err joins as a warning, and reports whether there were any.
func (m *Manifest) noteSlips(err error, outcome string) bool {
	if err == nil {
		return false
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		m.slips = append(m.slips, line+outcome)
	}
	return true
}

// restrainHook makes a hook with a bad value in its annotations safe: it skips the hook, or drops an invalid delete policy.
func (m *Manifest) restrainHook(annotations map[string]string) {
	if len(m.Spec.Phases) == 0 { // It may be meant as Skip.
		m.Spec = hooks.Spec{Wave: m.Spec.Wave, Skip: true}
		m.slips = append(m.slips, "this hook has no phase to run in, so it is neither applied nor deleted")
		return
	}
	// A hook that runs pods keeps the default policy, without which it would never run again.
	if hooks.StatesDeletePolicy(annotations) || object.IsWorkload(m.Written) {
		return
	}
	for _, key := range []string{hooks.DeletePolicyAnnotation, "helm.sh/hook-delete-policy"} {
		if strings.Trim(annotations[key], ", \t\r\n") == "" {
			continue
		}
		// On the live object, the annotation would count as consent to deleting data. Written is still the engine's own copy.
		unstructured.RemoveNestedField(m.Written.Object, "metadata", "annotations", key)
		m.Spec.DeletePolicies = nil
		m.slips = append(m.slips, "annotation "+key+" names no valid policy, so it is left out and the hook is applied in place")
	}
}
