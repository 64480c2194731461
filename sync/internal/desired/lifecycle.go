package desired

import (
	"slices"

	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// CreateOnly reports whether the object is left as it is once it exists. That is always so for a Lease, which then belongs
// to its holder. A hook must set the option itself, and must not run pods, since a failed run would then count as done.
func (o *Object) CreateOnly() bool {
	if o.Spec.Hook {
		return o.setsItself(options.CreateOnly) && !object.IsWorkload(o.Body)
	}
	return o.Ordinary() && (o.Key.GroupKind() == object.Lease || o.Is(options.CreateOnly))
}

func (o *Object) setsItself(name options.Name) bool {
	value := o.Options.Get(name)
	return value.IsTrue() && value.Level == options.Resource
}

// rolls reports whether a change to the object's pod template replaces its pods. A custom kind is taken to do so.
func (o *Object) rolls() bool {
	if !o.Ordinary() || object.Field[map[string]any](o.Body.Object, "spec", "template", "spec") == nil {
		return false
	}
	return builtin.IsCustom(o.GVK()) || o.Key.Group == "apps" && o.Key.Kind != "ReplicaSet"
}

// RestartsFor returns the ConfigMaps and Secrets whose change restarts the object's pods under RestartOnChange, each
// once and sorted. A Reference is Optional if pods can start without its object.
func (o *Object) RestartsFor() (used []Reference) {
	if !o.Is(options.RestartOnChange) || !o.rolls() {
		return nil
	}
	required := map[cluster.Key]int{}
	for _, reference := range Uses(o.Body) {
		if kind := reference.Key.GroupKind(); kind != object.ConfigMap && kind != object.Secret {
			continue
		}
		used = append(used, Reference{Key: reference.Key})
		if !reference.Optional {
			required[reference.Key]++
		}
	}
	eachName(object.PodTemplate(o.Body)["spec"], "imagePullSecrets.name", func(name string, _ bool) {
		required[object.Key(object.Secret, o.Body.GetNamespace(), name)]-- // the kubelet only warns of a missing one
	})
	for i := range used {
		used[i].Optional = required[used[i].Key] <= 0
	}
	slices.SortFunc(used, func(a, b Reference) int { return a.Key.Compare(b.Key) })
	return slices.Compact(used)
}

// idleOptions describes the life-cycle options in the object's own annotation that do nothing for it.
func (o *Object) idleOptions() (idle []string) {
	if o.Spec.Hook && o.setsItself(options.CreateOnly) && !o.CreateOnly() {
		idle = append(idle, "CreateOnly=true is ignored on a hook that runs pods, as a failed run would never be repeated")
	}
	if !o.Spec.Skip && o.setsItself(options.RestartOnChange) && !o.rolls() {
		idle = append(idle, "RestartOnChange=true is ignored: set it on a workload that rolls its pods, such as a Deployment, StatefulSet or DaemonSet")
	}
	if o.setsItself(options.ExpandClaims) && o.Key.GroupKind() != object.StatefulSet {
		idle = append(idle, "ExpandClaims=true is ignored: set it on a StatefulSet")
	}
	return idle
}
