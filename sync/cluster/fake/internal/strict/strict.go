// Package strict holds the defaults, generated values and refusals of a Kubernetes 1.34 API server, for the kinds
// that operators make. It works on objects that have passed through their Go types.
package strict

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// rules are the steps that a server takes to write one kind, in the order in which they run. Any but check may be nil.
type rules struct {
	defaults func(obj node)
	prepare  func(w Write, old, obj node) error
	// check validates every write. old is absent for a new object.
	check func(old, obj node)
}

// kinds holds the rules by kind and group.
var kinds = map[string]rules{
	"ClusterRole." + rbacGroup:        {check: checkRole},
	"ClusterRoleBinding." + rbacGroup: {defaults: defaultBinding, check: checkBinding},
	"ConfigMap":                       {check: checkConfigMap},
	"CronJob.batch":                   {defaults: defaultCronJob, check: checkCronJob},
	"DaemonSet.apps":                  {defaultDaemonSet, countTemplates, checkDaemonSet},
	"Deployment.apps":                 {defaults: defaultDeployment, check: checkDeployment},
	"Ingress.networking.k8s.io":       {check: checkIngress},
	"Job.batch":                       {defaultJob, generateJobSelector, checkJob},
	"NetworkPolicy.networking.k8s.io": {defaults: defaultNetworkPolicy, check: checkNetworkPolicy},
	"PersistentVolumeClaim":           {defaultClaim, admitClaim, checkClaim},
	"Pod":                             {defaultPod, admitPod, checkPod},
	"PodDisruptionBudget.policy":      {check: checkBudget},
	"ReplicaSet.apps":                 {defaults: defaultReplicaSet, check: checkReplicaSet},
	"Role." + rbacGroup:               {check: checkRole},
	"RoleBinding." + rbacGroup:        {defaults: defaultBinding, check: checkBinding},
	"Secret":                          {defaults: defaultSecret, check: checkSecret},
	"Service":                         {defaultService, allocate, checkService},
	"StatefulSet.apps":                {defaults: defaultStatefulSet, check: checkStatefulSet},
}

func rulesOf(obj *unstructured.Unstructured) rules {
	return kinds[obj.GroupVersionKind().GroupKind().String()]
}

// Default fills in what a server fills in when it decodes an object, before it tracks the managed fields.
func Default(obj *unstructured.Unstructured) {
	if fill := rulesOf(obj).defaults; fill != nil {
		fill(root(obj))
	}
}

// Write is a creation or an update.
type Write struct {
	// Live is nil for a new object.
	Live, Next *unstructured.Unstructured
	DryRun     bool
	// Stored returns the cluster's objects of a kind, which must not be changed.
	Stored func(schema.GroupKind) []*unstructured.Unstructured
}

// Prepare gives Next the values that the server generates or allocates, which no field manager owns.
func (w Write) Prepare() error {
	kind := rulesOf(w.Next)
	if kind.check != nil {
		nullEmptyLists(w.Next.Object)
		dropDisabled(root(w.Next))
	}
	if kind.prepare == nil {
		return nil
	}
	return kind.prepare(w, root(w.Live), root(w.Next))
}

// dropDisabled removes the values whose feature gates are off.
func dropDisabled(obj node) {
	disabled := obj.all("spec.updateStrategy.rollingUpdate.maxUnavailable")
	if !obj.at("kind").is("StatefulSet") {
		disabled = nil
	}
	for _, pod := range obj.all("spec", "spec.template.spec", "spec.jobTemplate.spec.template.spec") {
		disabled = append(disabled, pod.all("containers[].restartPolicy", "containers[].restartPolicyRules", "hostnameOverride")...)
		disabled = append(disabled, slices.DeleteFunc(pod.all("initContainers[].restartPolicy"), func(n node) bool { return n.is("Always") })...)
	}
	for _, found := range disabled {
		found.set(nil)
	}
}

// nullEmptyLists replaces empty lists with null, since a server's storage cannot tell an empty list from none.
func nullEmptyLists(value any) {
	items, _ := value.([]any)
	for _, item := range items {
		nullEmptyLists(item)
	}
	fields, _ := value.(object)
	for name, inner := range fields {
		if list, isList := inner.([]any); isList && len(list) == 0 {
			fields[name] = nil
		}
		nullEmptyLists(inner)
	}
}

// Validate returns the server's refusals, and whether the kind has rules at all. live is nil for a new object.
func Validate(live, next *unstructured.Unstructured) (errs field.ErrorList, known bool) {
	check := rulesOf(next).check
	if check == nil {
		return nil, false
	}
	obj := root(next)
	check(root(live), obj)
	return *obj.errs, true
}
