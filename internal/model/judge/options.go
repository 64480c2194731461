package judge

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
)

const (
	ruleOnlyCreated       = "an object that is only created keeps its content"
	ruleOthersUnmarked    = "someone else's object is not written if it is only to be created"
	ruleProtectionsFollow = "the protections of an object that is only created follow its manifest"
	ruleNotTakenOver      = "an object that TakeOver refuses is never written or deleted"
	ruleRefusedFirst      = "TakeOver refuses before the first write"
	ruleIntruderStays     = "TakeOver and CreateOnly hold for an object that appears meanwhile"
	ruleReverted          = "RevertManualChanges removes what only kubectl owns"
	ruleNotReverted       = "an apply leaves others' fields, protections, and without RevertManualChanges kubectl's fields too"
)

// Kubectl is the field manager of what a person changes by hand.
const Kubectl = "kubectl-edit"

// The labels that a person adds with kubectl, and that some controller adds.
const (
	ByHand       = "by-hand"
	ByController = "by-controller"
)

// steering are the annotations that say whether and when an object is deleted.
var steering = []string{SyncOptions, SyncWave, DependsOn, HelmResource}

// OnlyCreates reports whether CreateOnly holds for a manifest.
func (op *Operation) OnlyCreates(manifest *Object) bool {
	if IsHook(manifest) {
		return ownOption(manifest, "CreateOnly") == "true" && !isWorkload(manifest)
	}
	return manifest != nil && op.option(manifest, "CreateOnly") == "true"
}

// Refuses reports whether the option TakeOver keeps the application from a live object that a manifest names.
func (op *Operation) Refuses(live *Object) bool {
	manifest := op.ManifestOf(cluster.KeyOf(live))
	if manifest == nil || op.tracked(live) || op.labelled(live) {
		return false
	}
	takeOver := op.option(manifest, "TakeOver")
	unowned, controller := takeOver == "unowned" || takeOver == "" && op.Owner != nil, metav1.GetControllerOf(live)
	return takeOver == "never" || unowned && (controller != nil && op.isOtherOwner(*controller) || op.ofAnotherApp(live))
}

// selected reports whether the operation is a sync of this manifest, which is no hook.
func (op *Operation) selected(manifest *Object) bool {
	return manifest != nil && !op.Delete && !IsHook(manifest) && !isSkipped(manifest) &&
		(len(op.Only) == 0 || slices.Contains(op.Only, cluster.KeyOf(manifest)))
}

// Updates reports whether the operation is to make an existing object match this manifest, which is no hook.
func (op *Operation) Updates(manifest *Object) bool {
	return op.selected(manifest) && !op.OnlyCreates(manifest)
}

// judgeOptionsOfWrite is for an effective write to an object that exists.
func (op *Operation) judgeOptionsOfWrite(v *Verdict, w Write) {
	manifest := op.ManifestOf(w.Key)
	switch {
	case ReleasesHook(w) || op.Delete && !IsHook(manifest):
	case op.Refuses(w.Live):
		v.Check(ruleNotTakenOver, w.Key, false)
	case !op.OnlyCreates(manifest):
	case !op.tracked(w.Live) && !op.labelled(w.Live) && findUID(op.Before, w.Live.GetUID()) != nil:
		v.Check(ruleOthersUnmarked, w.Key, false)
	case w.Verb != Delete:
		v.Check(ruleOnlyCreated, w.Key, !IsHook(manifest) && reflect.DeepEqual(content(w.Live), content(w.Stored)))
	}
}

// content returns all of an object that is neither the server's nor a mark, and does not steer its deletion.
func content(obj *Object) []any {
	labels, annotations, rest := map[string]string{}, map[string]string{}, maps.Clone(obj.Object)
	maps.Copy(labels, obj.GetLabels())
	maps.Copy(annotations, obj.GetAnnotations())
	delete(labels, PartOf)
	maps.DeleteFunc(annotations, func(name, _ string) bool { return name == TrackingID || slices.Contains(steering, name) })
	delete(rest, "metadata")
	delete(rest, "status")
	const record = "kubectl.kubernetes.io/last-applied-configuration"
	if applied := (&Object{}); applied.UnmarshalJSON([]byte(annotations[record])) == nil {
		delete(annotations, record)
		rest[record] = content(applied)
	}
	return []any{obj.GetUID(), labels, annotations, rest}
}

// judgeOptions looks at each object that a sync found under the name of a manifest.
func (op *Operation) judgeOptions(v *Verdict) {
	for _, before := range op.Before {
		key := cluster.KeyOf(before)
		manifest, after := op.ManifestOf(key), Find(op.After, key)
		switch {
		case !op.selected(manifest) || before.GetDeletionTimestamp() != nil:
		case op.Refuses(before) && !op.OnlyCreates(manifest):
			v.Exercised = append(v.Exercised, ruleNotTakenOver)
			v.Check(ruleRefusedFirst, key, op.Ending == Refused || op.Disturbed)
		case op.Ending != Succeeded || op.Disturbed || after == nil:
		case !op.OnlyCreates(manifest):
			op.checkManualChanges(v, before, after)
		case op.foreign(before) && !op.labelled(before):
			v.Check(ruleOthersUnmarked, key, !op.tracked(after) && !op.labelled(after))
		default:
			v.Check(ruleOnlyCreated, key, reflect.DeepEqual(content(before), content(after)))
			v.Check(ruleProtectionsFollow, key, !op.Owns(before) || followsManifest(after, manifest))
		}
	}
	if intruder := op.Intruder; intruder != nil {
		after := findUID(op.After, intruder.GetUID())
		v.Check(ruleIntruderStays, cluster.KeyOf(intruder), after != nil && !op.tracked(after) && reflect.DeepEqual(content(intruder), content(after)))
	}
}

// followsManifest allows for an annotation that the manifest lacks only if someone else has set it.
func followsManifest(live, manifest *Object) bool {
	return !slices.ContainsFunc(steering, func(name string) bool {
		wanted := annotation(manifest, name)
		return annotation(live, name) != wanted && (wanted != "" || !setByOthers(live, name))
	})
}

func setByOthers(obj *Object, name string) bool {
	return slices.ContainsFunc(managersOf(obj, name), func(manager string) bool { return manager != "syncline" })
}

// managersOf returns the field managers of a label or annotation.
func managersOf(obj *Object, name string) (managers []string) {
	for _, entry := range obj.GetManagedFields() {
		if strings.Contains(entry.FieldsV1.String(), `"f:`+name+`"`) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

func (op *Operation) checkManualChanges(v *Verdict, before, after *Object) {
	key := cluster.KeyOf(before)
	manifest := op.ManifestOf(key)
	if after.GetUID() != before.GetUID() || op.option(manifest, "Replace") == "true" || before.GetLabels()[ByController] == "" {
		return
	}
	stays := func(path ...string) bool {
		_, had, _ := unstructured.NestedString(before.Object, path...)
		_, has, _ := unstructured.NestedString(after.Object, path...)
		return has || !had
	}
	reverts := op.option(manifest, "RevertManualChanges") == "true" && slices.Equal(managersOf(before, ByHand), []string{Kubectl})
	if reverts {
		v.Check(ruleReverted, key, after.GetLabels()[ByHand] == "")
	}
	v.Check(ruleNotReverted, key, stays("metadata", "labels", ByController) && (reverts || stays("metadata", "labels", ByHand)) &&
		(!setByOthers(before, HelmResource) || keptByHelm(after)))
}
