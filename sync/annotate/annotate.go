// Package annotate sets waves, hooks, sync options and dependencies on Go objects, so that nobody has to spell the
// annotations. It works on typed and unstructured objects alike.
package annotate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/dependson"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
)

// Object is a Kubernetes object. Controller-runtime's client.Object is one.
type Object interface {
	metav1.Object
	runtime.Object
}

// Setting changes an object's annotations, for example to set its wave. Pass it to [Set].
type Setting func(annotations map[string]string) error

// Set adds the settings to an object's annotations. If any of them is invalid, it changes nothing and names them all.
func Set(obj metav1.Object, settings ...Setting) error {
	annotations := map[string]string{}
	maps.Copy(annotations, obj.GetAnnotations()) // the map may be shared with other objects
	var errs []error
	for _, setting := range settings {
		errs = append(errs, setting(annotations))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("annotating %s: %w", cmp.Or(obj.GetName(), obj.GetGenerateName()), err)
	}
	obj.SetAnnotations(annotations)
	return nil
}

// Wave puts the object in a wave. Lower waves are written first.
func Wave(wave int) Setting {
	return func(annotations map[string]string) error {
		annotations[hooks.WaveAnnotation] = strconv.Itoa(wave)
		return nil
	}
}

// Hook makes the object a hook that runs in each of the phases.
func Hook(phase hooks.Phase, more ...hooks.Phase) Setting {
	return hookList(hooks.HookAnnotation, append([]hooks.Phase{phase}, more...))
}

// DeletePolicy says when a hook's object is deleted.
func DeletePolicy(policy hooks.DeletePolicy, more ...hooks.DeletePolicy) Setting {
	return hookList(hooks.DeletePolicyAnnotation, append([]hooks.DeletePolicy{policy}, more...))
}

// WhenChanged makes a hook run only if its manifest has changed since its last successful run.
func WhenChanged() Setting {
	return func(annotations map[string]string) error {
		annotations[hooks.WhenAnnotation] = hooks.WhenChanged
		return nil
	}
}

func hookList[T ~string](annotation string, values []T) Setting {
	return func(annotations map[string]string) error {
		items := make([]string, len(values))
		for i, value := range values {
			items[i] = string(value)
		}
		annotations[annotation] = strings.Join(items, ",")
		_, err := hooks.Parse(map[string]string{hooks.HookAnnotation: string(hooks.Sync), annotation: annotations[annotation]})
		return err
	}
}

// Option sets a sync option, in the place of any earlier value. It must be one that an object can have.
func Option(name options.Name, value string) Setting {
	return func(annotations map[string]string) error {
		annotation, item := options.SyncAnnotation, string(name)+"="+value
		if name == options.IgnoreExtraneous && value == options.True {
			annotation, item = options.CompareAnnotation, string(name)
		}
		parsed, err := options.ParseResource(map[string]string{annotation: item})
		if warnings := parsed.Warnings(); len(warnings) > 0 {
			err = errors.New(warnings[0])
		} else if len(parsed.Settings()) > 1 {
			err = fmt.Errorf("%q is more than one option: set each by itself", item)
		}
		others := slices.DeleteFunc(strings.Split(annotations[annotation], ","), func(other string) bool {
			otherName, _, _ := strings.Cut(strings.TrimSpace(other), "=")
			return otherName == "" || strings.EqualFold(otherName, string(name))
		})
		annotations[annotation] = strings.Join(append(others, item), ",")
		return err
	}
}

// DependsOn makes the object be written only once the others are ready, and deleted before them. A dependency without a
// namespace is in the destination namespace. A typed object of a custom kind needs its apiVersion and kind set.
func DependsOn(others ...Object) Setting {
	return func(annotations map[string]string) error {
		keys, err := dependson.Parse(annotations[dependson.Annotation])
		for _, other := range others {
			key, keyErr := keyOf(other)
			keys, err = append(keys, key), errors.Join(err, keyErr)
		}
		slices.SortFunc(keys, cluster.Key.Compare)
		annotations[dependson.Annotation] = dependson.Format(slices.Compact(keys)...)
		return err
	}
}

func keyOf(obj Object) (cluster.Key, error) {
	gvk := obj.GetObjectKind().GroupVersionKind()
	if kinds, _, err := scheme.Scheme.ObjectKinds(obj); gvk.Kind == "" && err == nil {
		gvk = kinds[0]
	}
	key := cluster.Key{Group: gvk.Group, Kind: gvk.Kind, Namespace: obj.GetNamespace(), Name: obj.GetName()}
	switch {
	case key.Kind == "":
		return key, fmt.Errorf("the kind of the dependency %s (%T) is not known: set its apiVersion and kind", key.Name, obj)
	case key.Name == "" || strings.ContainsAny(key.Name, ",/"):
		return key, fmt.Errorf("a %s with the name %q cannot be a dependency: give it a name without a comma or slash", key.Kind, key.Name)
	default:
		return key, nil
	}
}
