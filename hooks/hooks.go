// Package hooks says what an object's annotations mean for when it is written: its wave, the phases in which it
// runs as a hook, and when it is deleted again. It reads Argo CD's annotations and Helm's equivalents.
package hooks

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Argo CD's annotations.
const (
	WaveAnnotation         = "argocd.argoproj.io/sync-wave"
	HookAnnotation         = "argocd.argoproj.io/hook"
	DeletePolicyAnnotation = "argocd.argoproj.io/hook-delete-policy"
)

// WhenAnnotation is Syncline's own. With the value WhenChanged, a hook runs only if its manifest differs from that of its
// last success. The default is "always".
const (
	WhenAnnotation = "syncline.io/hook-when"
	WhenChanged    = "changed"
)

// Finalizer keeps a hook's object until its outcome is stored.
const Finalizer = "argocd.argoproj.io/hook-finalizer"

// Phase is a part of an operation.
type Phase string

// The phases of a sync, in order. Ordinary objects and prunes belong to Sync. SyncFail follows a failure.
const (
	PreSync  Phase = "PreSync"
	Sync     Phase = "Sync"
	PostSync Phase = "PostSync"
	SyncFail Phase = "SyncFail"
)

// The phases of a deletion, in order. The objects are deleted in Delete, and their CRDs and Namespaces in Cleanup. No hook
// can name either of those two.
const (
	PreDelete  Phase = "PreDelete"
	Delete     Phase = "Delete"
	PostDelete Phase = "PostDelete"
	Cleanup    Phase = "Cleanup"
)

// DeletePolicy says when a hook's object is deleted.
type DeletePolicy string

// The delete policies.
const (
	// BeforeHookCreation deletes an earlier object of the same name just before the hook is created.
	BeforeHookCreation DeletePolicy = "BeforeHookCreation"
	// HookSucceeded deletes the hook when the whole operation has succeeded.
	HookSucceeded DeletePolicy = "HookSucceeded"
	// HookFailed deletes the hook when the operation has failed, whatever the hook's own outcome.
	HookFailed DeletePolicy = "HookFailed"
)

var deletePolicies = []DeletePolicy{BeforeHookCreation, HookSucceeded, HookFailed}

// Spec is what an object's annotations ask for. The zero Spec is an ordinary object in wave 0.
type Spec struct {
	Wave int
	// Hook is set for a hook. A hook without Phases, such as a Helm test, never runs.
	Hook   bool
	Phases []Phase
	// DeletePolicies says when a hook is deleted, and is never empty for a hook. Helm's policies count
	// only if Argo CD's annotation names none.
	DeletePolicies []DeletePolicy
	// Skip is set for an object that is neither applied nor pruned.
	Skip bool
	// WhenChanged is set for a hook that runs only if its manifest differs from that of its last success.
	WhenChanged bool
}

// DeletesOn reports whether the hook has the policy.
func (s Spec) DeletesOn(policy DeletePolicy) bool { return slices.Contains(s.DeletePolicies, policy) }

// Parse reads an object's annotations. With an error, which names every bad value, the Spec still holds the valid ones. Argo
// CD and Helm carry on with those, so the engine only warns of such an error.
func Parse(annotations map[string]string) (Spec, error) {
	var spec Spec
	err := errors.Join(spec.readWave(annotations), spec.readTypes(annotations))
	if spec.Hook {
		err = errors.Join(err, spec.readDeletePolicies(annotations))
	}
	err = errors.Join(err, spec.readWhen(annotations))
	return spec, err
}

func (s *Spec) readWhen(annotations map[string]string) error {
	const always = "always"
	switch text, given := annotations[WhenAnnotation]; {
	case !given || s.Skip:
	case !s.Hook:
		return fmt.Errorf("annotation %s is ignored, as the object is no hook: add %s, or remove it", WhenAnnotation, HookAnnotation)
	case strings.TrimSpace(text) == WhenChanged:
		s.WhenChanged = true
	case strings.TrimSpace(text) != always:
		return fmt.Errorf("annotation %s has the unknown value %q, so the hook runs in every operation: use %s or %s", WhenAnnotation, text, WhenChanged, always)
	}
	return nil
}

func (s *Spec) readWave(annotations map[string]string) (err error) {
	for _, key := range []string{WaveAnnotation, helmWeightAnnotation} {
		text, given := annotations[key]
		if !given {
			continue
		}
		wave, bad := strconv.ParseInt(text, 10, 32)
		if bad != nil && !errors.Is(bad, strconv.ErrRange) {
			err = errors.Join(err, fmt.Errorf("annotation %s is %q, which is ignored: a wave is a 32-bit integer such as \"-1\" or \"2\"", key, text))
			continue
		}
		s.Wave = int(wave)
		if bad != nil {
			err = errors.Join(err, fmt.Errorf("annotation %s is %q, which is read as %d: a wave is a 32-bit integer", key, text, wave))
		}
		break
	}
	return err
}

func (s *Spec) readTypes(annotations map[string]string) error {
	const skip Phase = "Skip"
	_, argo := annotations[HookAnnotation]
	types, err := readList(annotations, HookAnnotation, []Phase{PreSync, Sync, PostSync, SyncFail, PreDelete, PostDelete, skip})
	helm, helmErr := readHelmHook(annotations)
	argoDecides := slices.ContainsFunc(types, func(p Phase) bool { return !p.deletes() })
	for _, phase := range helm.Phases {
		if (phase.deletes() || !argoDecides) && !slices.Contains(types, phase) {
			types = append(types, phase)
		}
	}
	s.Skip = slices.Equal(types, []Phase{skip})
	s.Hook = (argo || helm.Hook) && !s.Skip
	if s.Hook {
		s.Phases = slices.DeleteFunc(types, func(p Phase) bool { return p == skip })
	}
	return errors.Join(err, helmErr, refuseEmpty(annotations, HookAnnotation), refuseEmpty(annotations, helmHookAnnotation))
}

// refuseEmpty fails for an empty hook annotation, which would silently make the object a hook that never runs.
func refuseEmpty(annotations map[string]string, key string) error {
	if text, given := annotations[key]; given && strings.Trim(text, ", \t\r\n") == "" {
		return fmt.Errorf("annotation %s is empty: name a phase, or remove it", key)
	}
	return nil
}

func (p Phase) deletes() bool { return p == PreDelete || p == PostDelete }

func (s *Spec) readDeletePolicies(annotations map[string]string) error {
	policies, err := readList(annotations, DeletePolicyAnnotation, deletePolicies)
	helm, helmErr := readHelmDeletePolicies(annotations)
	if len(policies) == 0 {
		policies = helm
	}
	if len(policies) == 0 {
		policies = []DeletePolicy{BeforeHookCreation}
	}
	slices.Sort(policies)
	s.DeletePolicies = slices.Compact(policies)
	return errors.Join(err, helmErr)
}

// StatesDeletePolicy reports whether the annotations name a valid delete policy, so that a hook does not just get the
// default.
func StatesDeletePolicy(annotations map[string]string) bool {
	own, _ := readList(annotations, DeletePolicyAnnotation, deletePolicies)
	helm, _ := readHelmDeletePolicies(annotations)
	return len(own)+len(helm) > 0
}

// readList returns the distinct valid items of a comma-separated annotation.
func readList[T ~string](annotations map[string]string, key string, valid []T) (items []T, err error) {
	for text := range strings.SplitSeq(annotations[key], ",") {
		item := T(strings.TrimSpace(text))
		switch {
		case item == "" || slices.Contains(items, item):
		case slices.Contains(valid, item):
			items = append(items, item)
		default:
			err = errors.Join(err, fmt.Errorf("annotation %s has the unknown value %q, which is ignored: use one of %v", key, item, valid))
		}
	}
	return items, err
}
