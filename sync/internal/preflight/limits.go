package preflight

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/internal/secret"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// checkLimits finds the names, keys and sizes that every API server refuses. It makes no request.
func checkLimits(d *decide.Decision) *fault.Error {
	o := d.Object
	var found problems
	if d.Live == nil {
		found.note("its name", nameProblems(o))
		if o.Key.Namespace != "" {
			found.note("its namespace", validation.IsDNS1123Label(o.Key.Namespace))
		}
	}
	found.checkMetadata("", o.Body.Object)
	if kind := o.Key.GroupKind(); kind == object.ConfigMap || kind == object.Secret {
		found.checkData(o.Body)
	} else if template := object.PodTemplate(o.Body); template != nil && !builtin.IsCustom(o.GVK()) {
		found.checkPods(template, kind == object.Pod)
	}
	if len(found) == 0 {
		return nil
	}
	slices.Sort(found)
	found = slices.Compact(found)
	return o.Fault(fault.Newf(fault.Validation, fault.InvalidInput, "%s", message.Clip(secret.KeysOf(o.Body).Hide(strings.Join(found, "; ")))))
}

// problems are sentences about one object.
type problems []string

func (p *problems) note(what string, reasons []string) {
	if len(reasons) > 0 {
		*p = append(*p, what+" is not valid: "+reasons[0])
	}
}

// longestNames are the limits of the kinds whose names become part of a label's value.
var longestNames = map[schema.GroupKind]int{object.CronJob: 52, object.Job: validation.LabelValueMaxLength}

func nameProblems(o *desired.Object) []string {
	kind, name := o.Key.GroupKind(), o.Key.Name
	ownSelector := object.Field[bool](o.Body.Object, "spec", "manualSelector")
	switch longest, limited := longestNames[kind]; {
	case limited && len(name) > longest && !ownSelector:
		return []string{validation.MaxLenError(longest)}
	case kind == object.Namespace || kind == object.Service || kind == object.StatefulSet:
		return validation.IsDNS1123Label(name)
	case o.Definition != nil || slices.Contains([]string{"", "apps", "batch", "autoscaling", "storage.k8s.io"}, kind.Group) &&
		kind != object.Volume && kind.Kind != "CSIDriver":
		return validation.IsDNS1123Subdomain(name)
	default: // the rule that the names of all kinds must meet
		return rest.IsValidPathSegmentName(name)
	}
}

// checkMetadata looks at the labels and annotations of an object or a pod template. It shows no value, as one may be secret.
func (p *problems) checkMetadata(where string, obj map[string]any) {
	for key, value := range object.Field[map[string]any](obj, "metadata", "labels") {
		text, _ := value.(string)
		if reasons := validation.IsQualifiedName(key); len(reasons) > 0 {
			p.note(fmt.Sprintf("%sthe label key %q", where, key), reasons)
		} else if reasons := validation.IsValidLabelValue(text); len(reasons) > 0 {
			p.note(fmt.Sprintf("%sthe value of the label %q", where, key), reasons)
		}
	}
	size := 0
	for key, value := range object.Field[map[string]any](obj, "metadata", "annotations") {
		text, _ := value.(string)
		size += len(key) + len(text)
		if reasons := validation.IsQualifiedName(strings.ToLower(key)); len(reasons) > 0 {
			p.note(fmt.Sprintf("%sthe annotation key %q", where, key), reasons)
		}
	}
	if size > apivalidation.TotalAnnotationSizeLimitB {
		*p = append(*p, fmt.Sprintf("%sthe annotations have %d bytes, and the server takes at most %d", where, size, apivalidation.TotalAnnotationSizeLimitB))
	}
}

func (p *problems) checkPods(template map[string]any, isPod bool) {
	if !isPod {
		p.checkMetadata("in its pod template, ", template)
	}
	for _, list := range []string{"initContainers", "containers", "volumes"} {
		for _, item := range object.Field[[]any](template, "spec", list) {
			entry, _ := item.(map[string]any)
			name := object.Field[string](entry, "name")
			if reasons := validation.IsDNS1123Label(name); len(reasons) > 0 {
				p.note(fmt.Sprintf("the name %q in %s", name, list), reasons)
			}
			for _, item := range object.Field[[]any](entry, "ports") {
				port, _ := item.(map[string]any)
				if name := object.Field[string](port, "name"); name != "" {
					p.note(fmt.Sprintf("the port name %q", name), validation.IsValidPortName(name))
				}
			}
		}
	}
}

// validKeyStart is as much of a ConfigMap's key as may be shown. The rest may be a value, from a line such as "TOKEN: abc" in an env file.
var validKeyStart = regexp.MustCompile(`^[-._a-zA-Z0-9]{0,16}`)

func nameOfKey(obj *unstructured.Unstructured, field, key string) string {
	if secret.Is(obj) {
		return "a key of " + field + ` (not shown, as it may be a value: look for a line that lacks its "=" or ": ")`
	}
	return fmt.Sprintf("the key of %s that begins with %q", field, validKeyStart.FindString(key))
}

// checkData looks at the keys and the size of a ConfigMap or a Secret.
func (p *problems) checkData(obj *unstructured.Unstructured) {
	encoded := "binaryData"
	if object.KindOf(obj) == object.Secret {
		encoded = "data"
	}
	sizes := map[string]int{}
	for _, field := range []string{"data", "binaryData", "stringData"} { // a key of stringData replaces that of data
		for key, value := range object.Field[map[string]any](obj.Object, field) {
			text, _ := value.(string)
			sizes[key] = len(text)
			if field == encoded {
				sizes[key] = base64.RawStdEncoding.DecodedLen(len(strings.TrimRight(text, "=\n")) - strings.Count(text, "\n"))
			}
			if reasons := validation.IsConfigMapKey(key); len(reasons) > 0 {
				p.note(nameOfKey(obj, field, key), reasons)
			}
		}
	}
	total := 0
	for size := range maps.Values(sizes) {
		total += size
	}
	if total > corev1.MaxSecretSize {
		*p = append(*p, fmt.Sprintf("its values have %d bytes, and the server takes at most %d: split it", total, corev1.MaxSecretSize))
	}
}
