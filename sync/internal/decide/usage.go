package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Use says who still refers to an object that is no longer desired.
type Use struct {
	// By is the object that refers to it, such as a workload or a pod. It is zero if that is not known.
	By cluster.Key
	// Lasting is set if nothing that the operation does will end the use.
	Lasting bool
	// Ending is set if all who use the object are being deleted.
	Ending bool
}

// PutOff reports whether the object is in use now, and may be pruned once the operation has updated the workloads.
func (v Verdict) PutOff() bool { return v.Use != nil && !v.Use.Lasting }

// guardUse keeps an object from being pruned while the application's workloads, desired or running, refer to it.
func (j *Judge) guardUse(c candidate) Verdict {
	if c.Purpose != ToPrune || c.Release || object.IsTerminating(c.Live) {
		return Verdict{}
	}
	for _, inner := range j.verdictsInside(c) {
		if inner.PutOff() {
			return Verdict{Keep: fmt.Sprintf("deleting it would delete %s, and %s", inner.key, inner.Keep), Use: inner.Use}
		}
	}
	if c.key.GroupKind() == object.Volume {
		return j.guardVolume(c)
	}
	if !desired.IsUsable(c.key.GroupKind()) {
		return Verdict{}
	}
	snapshot, unread := j.snapshot()
	if unread != nil {
		return failed(unread)
	}
	if snapshot.HasGap(func(pair inventory.Pair) bool {
		return pair.Namespace != "" && (c.key.Namespace == "" || c.key.Namespace == pair.Namespace) && j.mayMakePods(pair.GroupKind())
	}) {
		return Verdict{Keep: "not all of the application's workloads could be listed, and one of them may use it", Use: &Use{Lasting: true}}
	}
	if by, wanted := j.usage().wanted[c.key]; wanted {
		return Verdict{Keep: fmt.Sprintf("the manifest of %s still refers to it", by), Use: &Use{By: by, Lasting: true}}
	}
	users, err := j.usage().usersOf(c.key)
	if err != nil {
		return failed(fault.OfRequest(fault.Observe, err))
	}
	return j.verdictOnUsers(lists.Filter(users, func(u user) bool { return !c.follows || j.set.Get(cluster.KeyOf(u.workload)) != nil }))
}

// guardVolume keeps a PersistentVolume for as long as one of the application's PVCs is bound to it. Deleting it sooner
// would only leave it Terminating under that PVC.
func (j *Judge) guardVolume(c candidate) Verdict {
	snapshot, unread := j.snapshot()
	if unread != nil {
		return failed(unread)
	}
	claim := j.boundClaims(snapshot)[c.key]
	if claim == nil {
		return j.usage().verdictOnVolume(c.Live)
	}
	key, use := cluster.KeyOf(claim), &Use{By: cluster.KeyOf(claim), Lasting: true}
	if j.set.Get(key) == nil {
		verdict := j.MayDelete(Deletion{Purpose: ToPrune, Live: claim})
		if verdict.Keep == "" || verdict.Err != nil {
			return Verdict{Keep: verdict.Keep, Err: verdict.Err}
		}
		use = cmp.Or(verdict.Use, use)
	}
	return Verdict{Keep: fmt.Sprintf("%s is bound to it, and stays for now", key), Use: use}
}

// boundClaims maps PersistentVolumes to the application's PVCs that name them, and that are not being deleted.
func (j *Judge) boundClaims(snapshot live.Snapshot) map[cluster.Key]*unstructured.Unstructured {
	return j.claims.Get(struct{}{}, func() map[cluster.Key]*unstructured.Unstructured {
		claims := map[cluster.Key]*unstructured.Unstructured{}
		for _, obj := range snapshot.Members {
			if volume, bound := object.VolumeOf(obj); bound && !object.IsTerminating(obj) {
				claims[volume] = obj
			}
		}
		return claims
	})
}

// mayMakePods reports whether a kind whose live objects cannot be read may be a workload. A custom kind may be one,
// unless its manifests show otherwise.
func (j *Judge) mayMakePods(kind schema.GroupKind) bool {
	isCustom := strings.Contains(kind.Group, ".") && !strings.HasSuffix(kind.Group, ".k8s.io")
	return object.MakesPods(kind) || isCustom && !slices.ContainsFunc(j.set.Objects, func(o *desired.Object) bool {
		return o.Key.GroupKind() == kind && !object.IsWorkload(o.Body)
	})
}

// verdictOnUsers keeps an object that has users, and names the workload or pod that will use it longest.
func (j *Judge) verdictOnUsers(users []user) (verdict Verdict) {
	for _, u := range users {
		use := &Use{By: u.key, Lasting: j.staysAsItIs(u.workload), Ending: u.ending || object.IsTerminating(u.workload)}
		if verdict.Use == nil || use.Lasting || verdict.Use.Ending && !use.Ending {
			verdict = Verdict{Keep: fmt.Sprintf(u.phrase, u.key), Use: use}
		}
		if use.Lasting {
			break
		}
	}
	return verdict
}

// staysAsItIs reports whether the operation neither writes nor prunes a live workload before its last prune.
func (j *Judge) staysAsItIs(workload *unstructured.Unstructured) bool {
	key := cluster.KeyOf(workload)
	switch {
	case object.IsTerminating(workload):
		return false
	case j.set.Get(key) != nil:
		spec := j.set.Get(key).Spec
		runsTooLate := spec.Hook && !slices.Contains(spec.Phases, hooks.PreSync) && !slices.Contains(spec.Phases, hooks.Sync)
		return !j.request.Selects(key) || spec.Skip || runsTooLate
	default:
		verdict := j.MayDelete(Deletion{Purpose: ToPrune, Live: workload})
		return verdict.Keep != "" && !verdict.PutOff()
	}
}

// user is one of the application's live workloads, or one of its pods, that refers to an object.
type user struct {
	key      cluster.Key
	workload *unstructured.Unstructured
	// phrase is a format that says how the user refers to the object. Its one %s is for the key.
	phrase string
	ending bool
}

// usage knows what the application's workloads refer to. It lists a namespace's pods when they are first asked about.
type usage struct {
	// wanted maps an object to a desired workload that needs it. optional has the objects that desired workloads name but
	// can do without. New pods will name those too, so a pod's optional reference to one does not keep it from being pruned.
	wanted   map[cluster.Key]cluster.Key
	optional map[cluster.Key]bool
	// claimPrefixes maps the names of PVCs, without their ordinals, to the desired StatefulSet that makes them.
	claimPrefixes map[cluster.Key]cluster.Key

	workloads map[string][]*unstructured.Unstructured
	listPods  func(namespace string) ([]unstructured.Unstructured, error)
	running   lists.Memo[string, runningUse]
}

// runningUse is what the live workloads of one namespace, and their pods, refer to.
type runningUse struct {
	users map[cluster.Key][]user
	// unseen are the workloads in the middle of a rollout of which no pod can be seen. refused is set if that is
	// because the account may not list pods.
	unseen  []*unstructured.Unstructured
	refused bool
	err     error
}

func newUsage(set *desired.Set, snapshot live.Snapshot, listPods func(string) ([]unstructured.Unstructured, error)) *usage {
	u := &usage{
		wanted: map[cluster.Key]cluster.Key{}, optional: map[cluster.Key]bool{}, claimPrefixes: map[cluster.Key]cluster.Key{},
		workloads: map[string][]*unstructured.Unstructured{}, listPods: listPods,
	}
	for _, o := range lists.Filter(set.Objects, func(o *desired.Object) bool { return o.Ordinary() || len(o.Spec.Phases) > 0 }) {
		for _, reference := range desired.Uses(o.Body) {
			if reference.Optional {
				u.optional[reference.Key] = true
			} else {
				u.wanted[reference.Key] = o.Key
			}
		}
		for _, item := range object.Field[[]any](o.Body.Object, "spec", "volumeClaimTemplates") {
			template, _ := item.(map[string]any)
			prefix := object.Field[string](template, "metadata", "name") + "-" + o.Key.Name + "-"
			u.claimPrefixes[object.Key(object.Claim, o.Key.Namespace, prefix)] = o.Key
		}
	}
	for _, obj := range slices.Concat(snapshot.Members, snapshot.Patched) {
		if object.IsWorkload(obj) && !object.HasFinished(obj) {
			u.workloads[obj.GetNamespace()] = append(u.workloads[obj.GetNamespace()], obj)
		}
	}
	return u
}

// verdictOnVolume keeps a PersistentVolume that is bound to a PVC from a desired StatefulSet's template. Such a PVC
// has no marks, and is known by its name: the template's, the StatefulSet's and an ordinal.
func (u *usage) verdictOnVolume(volume *unstructured.Unstructured) Verdict {
	bound := object.Field[map[string]any](volume.Object, "spec", "claimRef")
	claim := object.Key(object.Claim, object.Field[string](bound, "namespace"), object.Field[string](bound, "name"))
	prefix := object.Key(object.Claim, claim.Namespace, strings.TrimRight(claim.Name, "0123456789"))
	by, wanted := u.claimPrefixes[prefix]
	if !wanted || prefix == claim || object.Field[string](volume.Object, "status", "phase") != "Bound" {
		return Verdict{}
	}
	return Verdict{Keep: fmt.Sprintf("%s of %s is bound to it", claim, by), Use: &Use{By: by, Lasting: true}}
}

// usersOf returns the live workloads and pods that refer to an object. It looks in the object's namespace or, if the
// object is cluster-scoped, wherever the application has workloads.
func (u *usage) usersOf(key cluster.Key) (users []user, err error) {
	namespaces := []string{key.Namespace}
	if key.Namespace == "" {
		namespaces = slices.Sorted(maps.Keys(u.workloads))
	}
	for _, namespace := range namespaces {
		running := u.running.Get(namespace, func() runningUse { return u.read(namespace) })
		if running.err != nil {
			return nil, running.err
		}
		users = append(users, running.users[key]...)
		for _, workload := range running.unseen {
			// The workload's old pod template is not known. If the new one names nothing of this kind, the
			// old one is unlikely to.
			if running.refused || slices.ContainsFunc(desired.Uses(workload), func(r desired.Reference) bool { return r.Key.Kind == key.Kind }) {
				users = append(users, user{key: cluster.KeyOf(workload), workload: workload, phrase: "%s has not finished its rollout, and its old pods may use it"})
			}
		}
	}
	return users, nil
}

func (u *usage) read(namespace string) runningUse {
	workloads := u.workloads[namespace]
	if len(workloads) == 0 {
		return runningUse{}
	}
	pods, err := u.listPods(namespace)
	if err != nil && !fault.IsRefusal(err) {
		return runningUse{err: err}
	}
	running := runningUse{users: map[cluster.Key][]user{}, refused: err != nil}
	note := func(obj, workload *unstructured.Unstructured) {
		for _, reference := range desired.Uses(obj) {
			if !reference.Optional || !u.optional[reference.Key] {
				running.users[reference.Key] = append(running.users[reference.Key],
					user{key: cluster.KeyOf(obj), workload: workload, phrase: "%s still uses it", ending: object.IsTerminating(obj)})
			}
		}
	}
	makers := newPodMakers(workloads)
	seen := map[*unstructured.Unstructured]bool{}
	for i := range pods {
		for _, workload := range makers.of(&pods[i]) {
			seen[workload] = true
			if !object.HasFinished(&pods[i]) {
				note(&pods[i], workload)
			}
		}
	}
	for _, workload := range workloads {
		note(workload, workload)
		if !seen[workload] && object.IsRollingOut(workload) {
			running.unseen = append(running.unseen, workload)
		}
	}
	return running
}

// podMakers finds the workloads that a pod belongs to: by its owner, or else by their selectors, as the ReplicaSets between a
// Deployment and its pods are not read. A CronJob's Jobs are not read either, so the pod of any Job may belong to any CronJob.
type podMakers struct {
	byUID     map[types.UID]*unstructured.Unstructured
	workloads []*unstructured.Unstructured
	selectors []labels.Selector
	cronJobs  []*unstructured.Unstructured
}

func newPodMakers(workloads []*unstructured.Unstructured) podMakers {
	m := podMakers{byUID: map[types.UID]*unstructured.Unstructured{}}
	for _, workload := range workloads {
		m.byUID[workload.GetUID()] = workload
		if object.KindOf(workload) == object.CronJob {
			m.cronJobs = append(m.cronJobs, workload)
		}
		if selector := object.PodSelector(workload); selector != nil {
			m.workloads, m.selectors = append(m.workloads, workload), append(m.selectors, selector)
		}
	}
	return m
}

func (m podMakers) of(pod *unstructured.Unstructured) (workloads []*unstructured.Unstructured) {
	switch owner := metav1.GetControllerOf(pod); {
	case owner != nil && m.byUID[owner.UID] != nil:
		return []*unstructured.Unstructured{m.byUID[owner.UID]}
	case owner != nil && owner.Kind == object.Job.Kind:
		workloads = slices.Clone(m.cronJobs)
	}
	podLabels := labels.Set(pod.GetLabels())
	for i, selector := range m.selectors {
		if selector.Matches(podLabels) {
			workloads = append(workloads, m.workloads[i])
		}
	}
	return workloads
}
