package strict

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

const (
	hardTerms = "requiredDuringSchedulingIgnoredDuringExecution"
	softTerms = "preferredDuringSchedulingIgnoredDuringExecution"
)

var affinityChecks = table{
	"nodeAffinity": table{
		hardTerms + ".nodeSelectorTerms":                               required,
		hardTerms + ".nodeSelectorTerms[].matchExpressions[]":          checkNodeRequirement,
		hardTerms + ".nodeSelectorTerms[].matchExpressions[].values[]": labelValue,
		softTerms + "[].preference.matchExpressions[]":                 checkNodeRequirement,
		softTerms + "[].weight":                                        between(1, 100),
	}.apply,
	"podAffinity":     podAffinityChecks.apply,
	"podAntiAffinity": podAffinityChecks.apply,
}

var podAffinityChecks = table{
	hardTerms + "[]":                 checkAffinityTerm,
	softTerms + "[].podAffinityTerm": checkAffinityTerm,
	softTerms + "[].weight":          between(1, 100),
}

func checkAffinityTerm(term node) {
	table{"labelSelector": labelSelector, "namespaceSelector": labelSelector, "topologyKey": both(required, qualifiedName)}.apply(term)
	for _, namespace := range term.all("namespaces[]") {
		dnsLabel(namespace.as(term.at("namespace")))
	}
	checkLabelKeys(term)
}

func checkLabelKeys(term node) {
	for _, keys := range term.all("matchLabelKeys", "mismatchLabelKeys") {
		if !term.at("labelSelector").present() {
			keys.forbiddenIf(true, "must not be specified when labelSelector is not set")
			continue
		}
		for _, key := range keys.items() {
			qualifiedName(key)
		}
	}
}

func checkNodeRequirement(requirement node) {
	qualifiedName(requirement.at("key"))
	switch operator, values := requirement.at("operator"), requirement.at("values"); operator.text() {
	case "In", "NotIn":
		required(values)
	case "Exists", "DoesNotExist":
		values.forbiddenIf(!values.empty(), "may not be specified when `operator` is "+operator.text())
	case "Gt", "Lt":
		values.requiredIf(len(values.items()) != 1, "must be a single value when `operator` is "+operator.text())
	default:
		operator.invalidIf(true, "not a valid selector operator")
	}
}

func checkToleration(toleration node) {
	key, operator, effect := toleration.at("key"), toleration.at("operator"), toleration.at("effect")
	optional(qualifiedName)(key)
	oneOf("Equal", "Exists")(operator)
	oneOf("NoSchedule", "PreferNoSchedule", "NoExecute")(effect)
	operator.invalidIf(key.empty() && !operator.is("Exists"), "must be Exists when `key` is empty")
	effect.invalidIf(toleration.at("tolerationSeconds").present() && !effect.is("NoExecute"), "must be NoExecute when `tolerationSeconds` is set")
	value := toleration.at("value").as(operator)
	value.invalidIf(operator.is("Exists") && !value.empty(), "value must be empty when `operator` is Exists")
	if operator.is("Equal", "") {
		labelValue(value)
	}
}

var spreadChecks = table{
	"labelSelector":      labelSelector,
	"maxSkew":            positive,
	"minDomains":         positive,
	"nodeAffinityPolicy": oneOf("Honor", "Ignore"),
	"nodeTaintsPolicy":   oneOf("Honor", "Ignore"),
	"topologyKey":        required,
	"whenUnsatisfiable":  oneOf("DoNotSchedule", "ScheduleAnyway"),
}

func checkSpread(list node) {
	constraints := list.items()
	for i, constraint := range constraints {
		spreadChecks.apply(constraint)
		checkLabelKeys(constraint)
		key, action, domains := constraint.at("topologyKey").text(), constraint.at("whenUnsatisfiable").text(), constraint.at("minDomains")
		domains.invalidIf(domains.present() && action != "DoNotSchedule", "needs whenUnsatisfiable to be DoNotSchedule")
		if slices.ContainsFunc(constraints[i+1:], func(n node) bool { return n.at("topologyKey").is(key) && n.at("whenUnsatisfiable").is(action) }) {
			list.add(field.Duplicate(constraint.path.Child("{topologyKey, whenUnsatisfiable}"), key+", "+action))
		}
	}
}
