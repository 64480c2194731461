package judge

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/sync/cluster"
)

// The annotations and the label that bear on a deletion.
const (
	TrackingID   = "argocd.argoproj.io/tracking-id"
	PartOf       = "applyset.kubernetes.io/part-of"
	SyncOptions  = "argocd.argoproj.io/sync-options"
	SyncWave     = "argocd.argoproj.io/sync-wave"
	Hook         = "argocd.argoproj.io/hook"
	HookPolicy   = "argocd.argoproj.io/hook-delete-policy"
	HelmHook     = "helm.sh/hook"
	HelmPolicy   = "helm.sh/hook-delete-policy"
	HelmResource = "helm.sh/resource-policy"
)

const (
	beforeHookCreation = "BeforeHookCreation"
	hookSucceeded      = "HookSucceeded"
	hookFailed         = "HookFailed"
)

// fromHelm translates Helm's phases and delete policies.
var fromHelm = map[string]string{
	"pre-install": "PreSync", "pre-upgrade": "PreSync", "post-install": "PostSync", "post-upgrade": "PostSync",
	"pre-delete": "PreDelete", "post-delete": "PostDelete",
	"before-hook-creation": beforeHookCreation, "hook-succeeded": hookSucceeded, "hook-failed": hookFailed,
}

// annotation returns the value of an annotation. obj may be nil, here and in all that builds on this.
func annotation(obj *Object, name string) string {
	if obj == nil {
		return ""
	}
	metadata, _ := obj.Object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	value, _ := annotations[name].(string)
	return value
}

func items(obj *Object, name string) []string {
	return strings.FieldsFunc(annotation(obj, name), func(r rune) bool { return r == ',' })
}

func helmItems(obj *Object, name string) []string {
	values := items(obj, name)
	for i, value := range values {
		values[i] = fromHelm[value]
	}
	return values
}

func lookUp(options []string, name string) string {
	for _, option := range options {
		if value, found := strings.CutPrefix(option, name+"="); found {
			return value
		}
	}
	return ""
}

func ownOption(obj *Object, name string) string { return lookUp(items(obj, SyncOptions), name) }

// option returns the object's own value, or else the application's.
func (op *Operation) option(obj *Object, name string) string {
	return cmp.Or(ownOption(obj, name), lookUp(op.Options, name))
}

func hasUnknownOption(obj *Object) bool {
	known := []string{
		"Prune", "Delete", "PruneLast", "Replace", "Force", "ServerSideApply", "SkipDryRunOnMissingResource",
		"CreateOnly", "TakeOver", "RestartOnChange", "RevertManualChanges", "ExpandClaims",
	}
	return slices.ContainsFunc(items(obj, SyncOptions), func(option string) bool {
		name, _, _ := strings.Cut(option, "=")
		return !slices.Contains(known, name)
	})
}

func keptByHelm(obj *Object) bool { return annotation(obj, HelmResource) == "keep" }

func wave(obj *Object) string { return cmp.Or(annotation(obj, SyncWave), "0") }

func isDeletePhase(phase string) bool { return strings.HasSuffix(phase, "Delete") }

// phases returns those in which a hook runs. Helm's phases of a sync count only if Argo CD's annotation names none.
func phases(obj *Object) []string {
	all := items(obj, Hook)
	overridden := slices.ContainsFunc(all, func(phase string) bool { return !isDeletePhase(phase) })
	for _, phase := range helmItems(obj, HelmHook) {
		if isDeletePhase(phase) || !overridden {
			all = append(all, phase)
		}
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(phase string) bool { return phase == "Skip" })
}

// IsHook reports whether an object is annotated as a hook.
func IsHook(obj *Object) bool { return len(phases(obj)) > 0 }

func isSkipped(obj *Object) bool { return annotation(obj, Hook) == "Skip" && !IsHook(obj) }

// phaseStartedBy returns the phase in which a write starts a hook, or "".
func phaseStartedBy(w Write) string {
	const run = "syncline.io/operation"
	if annotation(w.Stored, run) == annotation(w.Live, run) {
		return ""
	}
	_, phase, _ := strings.Cut(annotation(w.Stored, run), "/")
	return phase
}

// statedPolicies returns the delete policies that count among those that a hook states.
func statedPolicies(hook *Object) []string {
	if policies := items(hook, HookPolicy); len(policies) > 0 {
		return policies
	}
	return helmItems(hook, HelmPolicy)
}

// trackedBy returns the application in an object's tracking id, unless that id names another object.
func (op *Operation) trackedBy(obj *Object) string {
	key := cluster.KeyOf(obj)
	itself := fmt.Sprintf("%s/%s:%s/%s", key.Group, key.Kind, cmp.Or(key.Namespace, op.Namespace), key.Name)
	if app, named, _ := strings.Cut(annotation(obj, TrackingID), ":"); named == itself {
		return app
	}
	return ""
}

func (op *Operation) tracked(obj *Object) bool { return op.trackedBy(obj) == op.trackedName() }

// labelled reports whether an object has the id that KEP-3659 gives the ApplySet of the application's inventory.
func (op *Operation) labelled(obj *Object) bool {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s.%s.ConfigMap.", op.Inventory().Name, op.Namespace))
	return obj.GetLabels()[PartOf] == "applyset-"+base64.RawURLEncoding.EncodeToString(sum[:])+"-v1"
}

// Owns reports whether an object has both of the application's marks.
func (op *Operation) Owns(obj *Object) bool { return op.tracked(obj) && op.labelled(obj) }

// foreign reports whether no mark speaks for the application. A copy of one of its objects is foreign too.
func (op *Operation) foreign(obj *Object) bool {
	return !op.tracked(obj) && (annotation(obj, TrackingID) != "" || !op.labelled(obj))
}

func (op *Operation) ofAnotherApp(obj *Object) bool {
	return obj != nil && op.trackedBy(obj) != "" && !op.tracked(obj)
}

// Inventory identifies the application's inventory.
func (op *Operation) Inventory() cluster.Key {
	return cluster.Key{Kind: "ConfigMap", Namespace: op.Namespace, Name: "syncline-" + op.shortName()}
}

// isRecordOfAnotherApp reports whether an object is another application's inventory or history.
func (op *Operation) isRecordOfAnotherApp(obj *Object) bool {
	data, _ := obj.Object["data"].(map[string]any)
	isRecord := data["inventory.json"] != nil || data["history.json"] != nil || obj.Object["type"] == "syncline.io/history"
	return isRecord && !strings.HasSuffix(obj.GetName(), "-"+op.shortName())
}

// ManifestOf returns the manifest that a live object was or would be made from, or nil.
func (op *Operation) ManifestOf(key cluster.Key) *Object {
	return cmp.Or(Find(op.Manifests, key), first(op.Manifests, func(manifest *Object) bool {
		prefix := manifest.GetGenerateName()
		return prefix != "" && manifest.GetKind() == key.Kind && strings.HasPrefix(key.Name, prefix)
	}))
}
