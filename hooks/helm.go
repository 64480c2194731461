package hooks

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	helmHookAnnotation         = "helm.sh/hook"
	helmWeightAnnotation       = "helm.sh/hook-weight"
	helmDeletePolicyAnnotation = "helm.sh/hook-delete-policy"

	// helmCRDInstall marked an ordinary CRD in Helm 2.
	helmCRDInstall = "crd-install"
)

// helmPhases maps Helm's hook names to phases. Hooks that no operation runs, such as tests and rollbacks, map to "".
var helmPhases = map[string]Phase{
	"pre-install": PreSync, "pre-upgrade": PreSync,
	"post-install": PostSync, "post-upgrade": PostSync,
	"pre-delete": PreDelete, "post-delete": PostDelete,
	"pre-rollback": "", "post-rollback": "",
	"test": "", "test-success": "", "test-failure": "",
	helmCRDInstall: "",
}

var helmDeletePolicies = map[string]DeletePolicy{
	"before-hook-creation": BeforeHookCreation,
	"hook-succeeded":       HookSucceeded,
	"hook-failed":          HookFailed,
}

func readHelmHook(annotations map[string]string) (Spec, error) {
	if text, given := annotations[helmHookAnnotation]; !given || text == helmCRDInstall {
		return Spec{}, nil
	}
	phases, err := translate(annotations, helmHookAnnotation, helmPhases)
	return Spec{Hook: true, Phases: phases}, err
}

// RunsInRelease reports whether a hook runs in a phase when Helm installs a release, and when Helm upgrades it. Both are
// true unless the hook has the phase only from a Helm install hook, or only from a Helm upgrade hook.
func RunsInRelease(annotations map[string]string, phase Phase) (install, upgrade bool) {
	if own, _ := readList(annotations, HookAnnotation, []Phase{phase}); len(own) > 0 {
		return true, true
	}
	for name := range strings.SplitSeq(strings.ToLower(annotations[helmHookAnnotation]), ",") {
		if name = strings.TrimSpace(name); helmPhases[name] == phase {
			install, upgrade = install || strings.HasSuffix(name, "-install"), upgrade || strings.HasSuffix(name, "-upgrade")
		}
	}
	return install || !upgrade, upgrade || !install
}

func readHelmDeletePolicies(annotations map[string]string) ([]DeletePolicy, error) {
	return translate(annotations, helmDeletePolicyAnnotation, helmDeletePolicies)
}

func translate[T ~string](annotations map[string]string, key string, meanings map[string]T) ([]T, error) {
	lower := strings.ToLower(annotations[key]) // as Helm reads it
	names, err := readList(map[string]string{key: lower}, key, slices.Sorted(maps.Keys(meanings)))
	if err == nil && lower != annotations[key] {
		err = fmt.Errorf("annotation %s is %q, which is read as %q, as by Helm but not by Argo CD", key, annotations[key], lower)
	}
	var values []T
	for _, name := range names {
		if value := meanings[name]; value != "" {
			values = append(values, value)
		}
	}
	return values, err
}
