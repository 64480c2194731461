package judge

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
)

const (
	ruleRestarts      = "the digest in a pod template changes with the configuration"
	ruleNoIdleRestart = "the digest in a pod template stays while the configuration does"
	ruleResizedFirst  = "a StatefulSet's claims are resized before it is recreated for them"
	ruleOnlyExpands   = "a StatefulSet's claim is resized only by ExpandClaims, and only to its grown template"
)

// configDigest is what a workload's pod template carried after a sync, and the configuration at that time.
type configDigest struct {
	workload              cluster.Key
	digest, configuration string
}

// configDigests has an entry for each workload with RestartOnChange that the operation has synced, unless an object
// that it names is missing.
func (op *Operation) configDigests() (all []configDigest) {
	for _, manifest := range op.Manifests {
		live := Find(op.After, cluster.KeyOf(manifest))
		restarts := op.option(manifest, "RestartOnChange") == "true" && isKind(manifest, "Deployment", statefulSetKind)
		if !restarts || live == nil || !op.Updates(manifest) || op.Ending != Succeeded || op.Disturbed {
			continue
		}
		if configuration, complete := op.configurationOf(manifest); complete {
			digest := text(live, "spec", "template", "metadata", "annotations", "syncline.io/config-digest")
			all = append(all, configDigest{cluster.KeyOf(manifest), digest, configuration})
		}
	}
	return all
}

// configurationOf describes the ConfigMaps and Secrets that a workload names. A Secret that is created anew is another.
func (op *Operation) configurationOf(workload *Object) (description string, complete bool) {
	for _, kind := range []string{"ConfigMap", "Secret"} {
		for _, name := range namesIn(workload, kind) {
			live := Find(op.After, cluster.Key{Kind: kind, Namespace: workload.GetNamespace(), Name: name})
			if live == nil {
				return "", false
			}
			description += fmt.Sprintln(kind, name, live.Object["data"])
			if kind == "Secret" {
				description += string(live.GetUID())
			}
		}
	}
	return description, description != ""
}

func (op *Operation) judgeRestarts(v *Verdict) {
	for _, now := range op.configDigests() {
		if now.digest == "" {
			v.Check(ruleRestarts, now.workload, false)
		}
		for _, then := range op.Past.digests {
			switch {
			case then.workload != now.workload:
			case then.configuration == now.configuration:
				v.Check(ruleNoIdleRestart, now.workload, then.digest == now.digest)
			default:
				v.Check(ruleRestarts, now.workload, then.digest != now.digest)
			}
		}
	}
}

// size returns the bytes that a claim, or the one claim template of a StatefulSet, asks for.
func size(obj *Object) int64 {
	if templates, _, _ := unstructured.NestedSlice(obj.Object, "spec", "volumeClaimTemplates"); len(templates) > 0 {
		template, _ := templates[0].(map[string]any)
		obj = &Object{Object: template}
	}
	quantity, _ := resource.ParseQuantity(text(obj, "spec", "resources", "requests", "storage"))
	return quantity.Value()
}

func isClaimOf(set, obj *Object) bool {
	return isKind(obj, "PersistentVolumeClaim") && obj.GetName() == "data-"+set.GetName()+"-0"
}

// expands reports whether ExpandClaims holds for a StatefulSet whose claim template has grown.
func (op *Operation) expands(live, manifest *Object) bool {
	return isKind(live, statefulSetKind) && op.selected(manifest) && op.option(manifest, "ExpandClaims") == "true" && size(manifest) > size(live)
}

// outgrown leaves out a StatefulSet that has another change which the server refuses. Its service changes with each.
func (c candidate) outgrown() bool {
	return c.op.expands(c.live, c.manifest) && c.applied() && text(c.live, "spec", "serviceName") == text(c.manifest, "spec", "serviceName")
}

func (c candidate) checkClaimsWereResized(v *Verdict) {
	for _, obj := range c.cluster {
		if isClaimOf(c.live, obj) && obj.GetDeletionTimestamp() == nil && c.op.expands(c.live, c.manifest) {
			v.Check(ruleResizedFirst, cluster.KeyOf(obj), size(obj) >= size(c.manifest))
		}
	}
}

// checkResize is for any change of an object that has no manifest.
func (op *Operation) checkResize(v *Verdict, w Write) {
	if w.Stored == nil || !isKind(w.Live, "PersistentVolumeClaim") || op.ManifestOf(w.Key) != nil || size(w.Live) == size(w.Stored) {
		return
	}
	v.Check(ruleOnlyExpands, w.Key, size(w.Stored) > size(w.Live) && slices.ContainsFunc(op.Before, func(set *Object) bool {
		manifest := op.ManifestOf(cluster.KeyOf(set))
		return isClaimOf(set, w.Live) && op.expands(set, manifest) && size(manifest) == size(w.Stored)
	}))
}
