package strict

import "k8s.io/client-go/rest"

const rbacGroup = "rbac.authorization.k8s.io"

func checkRole(_, role node) {
	for _, rule := range role.all("rules[]") {
		required(rule.at("verbs"))
		urls := rule.at("nonResourceURLs")
		if urls.empty() {
			table{"apiGroups": required, "resources": required}.apply(rule)
			continue
		}
		urls.invalidIf(role.at("kind").is("Role"), "namespaced rules cannot apply to non-resource URLs")
		urls.invalidIf(len(rule.all("apiGroups", "resources", "resourceNames")) > 0, "rules cannot apply to both resources and non-resource URLs")
	}
}

func defaultBinding(binding node) {
	binding.fill(object{"roleRef.apiGroup": rbacGroup})
	for _, subject := range binding.all("subjects[]") {
		if subject.at("kind").is("User", "Group") {
			subject.fill(object{"apiGroup": rbacGroup})
		}
	}
}

func checkBinding(old, binding node) {
	namespaced, roles := binding.at("kind").is("RoleBinding"), []string{"ClusterRole"}
	if namespaced {
		roles = append(roles, "Role")
	}
	table{"apiGroup": oneOf(rbacGroup), "kind": oneOf(roles...), "name": needs(format(rest.IsValidPathSegmentName))}.apply(binding.at("roleRef"))
	immutable(old, binding, "roleRef")
	for _, subject := range binding.all("subjects[]") {
		table{"kind": oneOf("ServiceAccount", "User", "Group"), "name": required}.apply(subject)
		switch subject.at("kind").text() {
		case "ServiceAccount":
			table{"apiGroup": oneOf(""), "name": optional(dnsSubdomain)}.apply(subject)
			subject.at("namespace").requiredIf(!namespaced && subject.at("namespace").empty(), "")
		case "User", "Group":
			oneOf(rbacGroup)(subject.at("apiGroup"))
		}
	}
}
