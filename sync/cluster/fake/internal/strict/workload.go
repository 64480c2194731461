package strict

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const rollingUpdate = "RollingUpdate"

func defaultReplicaSet(obj node) {
	obj.fill(object{"spec.replicas": 1})
	defaultPodSpec(obj.at("spec.template.spec"))
}

func defaultDeployment(obj node) {
	defaultReplicaSet(obj)
	obj.at("spec").fill(object{"revisionHistoryLimit": 10, "progressDeadlineSeconds": 600, "strategy.type": rollingUpdate})
	defaultSurge(obj.at("spec.strategy"), "25%", "25%")
}

func defaultDaemonSet(obj node) {
	defaultPodSpec(obj.at("spec.template.spec"))
	obj.at("spec").fill(object{"revisionHistoryLimit": 10, "updateStrategy.type": rollingUpdate})
	defaultSurge(obj.at("spec.updateStrategy"), 1, 0)
	if generation := templateGeneration(obj); !generation.present() {
		generation.set("0")
	}
}

func defaultSurge(strategy node, unavailable, surge any) {
	if !strategy.at("type").is(rollingUpdate) {
		return
	}
	for name, value := range (object{"maxUnavailable": unavailable, "maxSurge": surge}) {
		if limit := strategy.at("rollingUpdate").at(name); !limit.present() {
			limit.set(value)
		}
	}
}

func defaultStatefulSet(obj node) {
	defaultReplicaSet(obj)
	spec := obj.at("spec")
	spec.fill(object{
		"podManagementPolicy": "OrderedReady", "revisionHistoryLimit": 10,
		"persistentVolumeClaimRetentionPolicy.whenDeleted": "Retain", "persistentVolumeClaimRetentionPolicy.whenScaled": "Retain",
	})
	if strategy := spec.at("updateStrategy"); strategy.at("type").empty() || strategy.at("type").is(rollingUpdate) && strategy.at("rollingUpdate").present() {
		strategy.fill(object{"type": rollingUpdate, "rollingUpdate.partition": 0})
	}
	for _, claim := range spec.all("volumeClaimTemplates[]") {
		defaultClaim(claim)
		claim.fill(object{"status.phase": "Pending"})
		claim.at("apiVersion").set("v1")
		claim.at("kind").set("PersistentVolumeClaim")
	}
}

func templateGeneration(daemonSet node) node {
	return daemonSet.at("metadata.annotations").key(appsv1.DeprecatedTemplateGeneration)
}

// countTemplates keeps the annotation in which a server counts a DaemonSet's templates.
func countTemplates(_ Write, old, obj node) error {
	count, _ := strconv.Atoi(templateGeneration(old).text())
	if !old.present() {
		count, _ = strconv.Atoi(templateGeneration(obj).text())
	} else if !obj.at("spec.template").equals(old.at("spec.template")) {
		count++
	}
	templateGeneration(obj).set(strconv.Itoa(max(count, 1)))
	return nil
}

// checkSelects refuses a template that the selector does not select. It reports whether the selector can be read.
func checkSelects(spec node) bool {
	labelSelector(spec.at("selector"))
	selector, err := metav1.LabelSelectorAsSelector(spec.at("selector").selector())
	if err == nil {
		carried := spec.at("template.metadata.labels")
		carried.invalidIf(!selector.Matches(labels.Set(carried.labels())), "`selector` does not match template `labels`")
	}
	return err == nil
}

// checkController checks the rules shared by the kinds that keep their pods running, such as Deployment and DaemonSet.
func checkController(spec, template node) {
	selector := spec.at("selector")
	selector.invalidIf(selector.present() && len(selector.fields()) == 0, "must not be empty")
	table{"replicas": notNegative, "minReadySeconds": notNegative}.apply(spec)
	readable := checkSelects(spec)
	daemonSet, replicaSet := spec.parent.at("kind").is("DaemonSet"), spec.parent.at("kind").is("Deployment", "ReplicaSet")
	selector.invalidIf(!readable && !daemonSet, "invalid label selector")
	// If the selector is invalid, the kind decides which other errors a server still reports.
	if readable || daemonSet {
		checkTemplate(template)
	} else if replicaSet {
		return
	}
	oneOf("Always")(template.at("spec.restartPolicy"))
	deadline := template.at("spec.activeDeadlineSeconds")
	deadline.forbiddenIf(deadline.present(), "is not supported for pods that are kept running")
}

func checkReplicaSet(old, obj node) {
	required(obj.at("spec.selector"))
	checkController(obj.at("spec"), obj.at("spec.template"))
	immutable(old, obj, "spec.selector")
}

func checkDeployment(old, obj node) {
	checkReplicaSet(old, obj)
	spec := obj.at("spec")
	notNegative(spec.at("revisionHistoryLimit"))
	deadline := spec.at("progressDeadlineSeconds")
	deadline.invalidIf(deadline.number() < 0 || deadline.number() <= spec.at("minReadySeconds").number(), "must be greater than minReadySeconds")
	strategy, rolling := spec.at("strategy.type").as(spec.at("strategy")), spec.at("strategy.rollingUpdate")
	oneOf("Recreate", rollingUpdate)(strategy)
	rolling.forbiddenIf(strategy.is("Recreate") && rolling.present(), "may not be specified when strategy `type` is 'Recreate'")
	if unavailable, surge := rolling.at("maxUnavailable"), rolling.at("maxSurge"); strategy.is(rollingUpdate) {
		share(unavailable)
		countOrPercent(surge)
		unavailable.invalidIf(unavailable.count() == 0 && surge.count() == 0, "may not be 0 when `maxSurge` is 0")
	}
}

func checkDaemonSet(old, obj node) {
	spec := obj.at("spec")
	checkController(spec, spec.at("template"))
	immutable(old, obj, "spec.selector")
	notNegative(spec.at("revisionHistoryLimit"))
	strategy, rolling := spec.at("updateStrategy.type").as(spec.at("updateStrategy")), spec.at("updateStrategy.rollingUpdate")
	oneOf(rollingUpdate, "OnDelete")(strategy)
	if unavailable, surge := rolling.at("maxUnavailable"), rolling.at("maxSurge"); strategy.is(rollingUpdate) {
		share(unavailable)
		share(surge)
		surge.invalidIf(unavailable.count() != 0 && surge.count() != 0, "may not be set when maxUnavailable is non-zero")
		unavailable.requiredIf(unavailable.count() == 0 && surge.count() == 0, "cannot be 0 when maxSurge is 0")
	}
}

var statefulSetChecks = table{
	"ordinals.start": notNegative,
	"persistentVolumeClaimRetentionPolicy.whenDeleted": oneOf("Retain", "Delete"),
	"persistentVolumeClaimRetentionPolicy.whenScaled":  oneOf("Retain", "Delete"),
	"podManagementPolicy":                              func(n node) { n.invalidIf(!n.is("OrderedReady", "Parallel"), "must be 'OrderedReady' or 'Parallel'") },
	"selector":                                         required,
}

var mutableInStatefulSet = []string{
	"replicas", "ordinals", "template", "updateStrategy", "revisionHistoryLimit", "persistentVolumeClaimRetentionPolicy", "minReadySeconds",
}

func checkStatefulSet(old, obj node) {
	spec := obj.at("spec")
	statefulSetChecks.apply(spec)
	checkController(spec, templateWithClaims(spec))
	strategy, rolling := spec.at("updateStrategy.type").as(spec.at("updateStrategy")), spec.at("updateStrategy.rollingUpdate")
	strategy.invalidIf(!strategy.is(rollingUpdate, "OnDelete"), "must be 'RollingUpdate' or 'OnDelete'")
	rolling.invalidIf(strategy.is("OnDelete") && rolling.present(), "only allowed for updateStrategy 'RollingUpdate'")
	if strategy.is(rollingUpdate) {
		notNegative(rolling.at("partition"))
	}
	if !old.present() {
		table{"serviceName": optional(dnsLabel), "volumeClaimTemplates[].spec": checkClaimSpec}.apply(spec)
	} else if !spec.equals(old.at("spec"), mutableInStatefulSet...) {
		spec.add(field.Forbidden(spec.path, "updates to statefulset spec for fields other than '"+strings.Join(mutableInStatefulSet, "', '")+"' are forbidden"))
	}
}

// templateWithClaims returns a StatefulSet's template as its pods get it: with a volume for each volumeClaimTemplate, and
// without a host name and subdomain, which the controller sets.
func templateWithClaims(spec node) node {
	template, claims := spec.at("template"), []string{}
	for _, claim := range spec.all("volumeClaimTemplates[]") {
		claims = append(claims, claim.at("metadata.name").text())
	}
	var volumes []any
	for _, name := range slices.Compact(slices.Sorted(slices.Values(claims))) {
		volumes = append(volumes, object{"name": name, "persistentVolumeClaim": object{"claimName": name}})
	}
	for _, volume := range template.all("spec.volumes[]") {
		if !volume.at("name").is(claims...) {
			volumes = append(volumes, volume.value)
		}
	}
	pod := maps.Clone(template.at("spec").fields())
	pod["volumes"], pod["hostname"], pod["subdomain"] = volumes, nil, nil
	template.value = object{"metadata": template.at("metadata").value, "spec": pod}
	return template
}

func checkBudget(_, obj node) {
	spec := obj.at("spec")
	spec.invalidIf(len(spec.all("minAvailable", "maxUnavailable")) > 1, "minAvailable and maxUnavailable cannot be both set")
	table{
		"maxUnavailable": share, "minAvailable": share, "selector": labelSelector,
		"unhealthyPodEvictionPolicy": oneOf("AlwaysAllow", "IfHealthyBudget"),
	}.apply(spec)
}
