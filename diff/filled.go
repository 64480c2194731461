package diff

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// filledField is a field that the server or a controller fills in when a manifest leaves it empty. Left empty it is no
// difference, and an update of the whole object keeps it.
type filledField struct {
	// at is the path of the field. It passes through every item of a list.
	at   []string
	rule fillRule
	// when, if set, says whether the field is filled in for this object. live is nil if the live object is not known.
	when func(manifest, live map[string]any) bool
}

// fillRule says what an apply does about a filled field that the manifest had before, and now leaves empty.
type fillRule uint8

const (
	// spare keeps the live value, which the server would refuse or fail to fill in again.
	spare fillRule = iota
	// spareIfBlank keeps the live value only if the manifest has the field with an empty value. If the manifest lacks the
	// field, it is removed.
	spareIfBlank
	// withdraw clears the field, and leaves it to the server to keep the value, allocate another, or refuse.
	withdraw
	// update is for a field in which an empty value has a meaning. An apply treats it like any other field. An update of
	// the whole object keeps what an apply would keep, since what admission has added there can never be changed.
	update
)

func filled(rule fillRule, when func(manifest, live map[string]any) bool, parent string, names ...string) (fields []filledField) {
	for _, name := range names {
		fields = append(fields, filledField{at: append(strings.Fields(parent), name), rule: rule, when: when})
	}
	return fields
}

var (
	serviceKind = schema.GroupKind{Kind: "Service"}

	injectedInWebhooks = filled(spareIfBlank, nil, "webhooks clientConfig", "caBundle")

	filledFields = map[schema.GroupKind][]filledField{
		serviceKind: slices.Concat(
			filled(spare, keepsAddress, "spec", "clusterIP"),
			filled(withdraw, keepsAddress, "spec", "clusterIPs", "ipFamilies"),
			filled(withdraw, allocatesNodePorts, "spec ports", "nodePort"),
			filled(withdraw, checksNodeHealth, "spec", "healthCheckNodePort"),
		),
		{Kind: "PersistentVolumeClaim"}: slices.Concat(
			filled(spare, nil, "spec", "volumeName"),
			filled(update, nil, "", "spec"),
			filled(update, nil, "metadata annotations", "pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller",
				"pv.kubernetes.io/migrated-to", "volume.kubernetes.io/selected-node", "volume.kubernetes.io/storage-provisioner",
				"volume.beta.kubernetes.io/storage-provisioner"),
		),
		{Kind: "PersistentVolume"}: slices.Concat(
			filled(spare, isBound, "spec", "claimRef"),
			filled(update, nil, "spec", "claimRef", "nodeAffinity"),
			filled(update, nil, "metadata annotations", "pv.kubernetes.io/bound-by-controller", "pv.kubernetes.io/provisioned-by", "pv.kubernetes.io/migrated-to"),
		),
		{Group: "batch", Kind: "Job"}: slices.Concat(
			filled(spare, generatesSelector, "spec", "selector"),
			filled(spare, generatesSelector, "spec template metadata labels",
				"controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"),
			filled(update, nil, "spec", "template", "completions"),
		),
		{Kind: "Pod"}:  slices.Concat(filled(spare, nil, "spec", "nodeName"), filled(update, nil, "", "spec")),
		{Kind: "Node"}: filled(spare, nil, "spec", "podCIDR", "podCIDRs", "providerID"),
		{Kind: "Secret"}: slices.Concat(
			filled(update, isAccountToken, "data", corev1.ServiceAccountTokenKey, corev1.ServiceAccountRootCAKey, corev1.ServiceAccountNamespaceKey),
			filled(update, isAccountToken, "metadata annotations", corev1.ServiceAccountUIDKey),
		),
		{Group: "networking.k8s.io", Kind: "Ingress"}:                                   filled(update, nil, "spec", "ingressClassName"),
		{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}:                       filled(update, isAggregated, "", "rules"),
		{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}:               filled(spareIfBlank, nil, "spec conversion webhook clientConfig", "caBundle"),
		{Group: "apiregistration.k8s.io", Kind: "APIService"}:                           filled(spareIfBlank, nil, "spec", "caBundle"),
		{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration"}:   injectedInWebhooks,
		{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"}: injectedInWebhooks,
	}
)

func keepsAddress(manifest, live map[string]any) bool {
	return lookup(manifest, "spec", "type") != string(corev1.ServiceTypeExternalName) && !isHeadless(live)
}

func isLoadBalancer(manifest map[string]any) bool {
	return lookup(manifest, "spec", "type") == string(corev1.ServiceTypeLoadBalancer)
}

func allocatesNodePorts(manifest, _ map[string]any) bool {
	return lookup(manifest, "spec", "type") == string(corev1.ServiceTypeNodePort) ||
		isLoadBalancer(manifest) && lookup(manifest, "spec", "allocateLoadBalancerNodePorts") != false
}

func checksNodeHealth(manifest, _ map[string]any) bool {
	return isLoadBalancer(manifest) && lookup(manifest, "spec", "externalTrafficPolicy") == string(corev1.ServiceExternalTrafficPolicyLocal)
}

func isBound(_, live map[string]any) bool {
	return live == nil || lookup(live, "spec", "claimRef", "uid") != nil
}

func generatesSelector(manifest, live map[string]any) bool {
	return lookup(manifest, "spec", "manualSelector") != true && lookup(live, "spec", "manualSelector") != true
}

func isAccountToken(manifest, _ map[string]any) bool {
	return manifest["type"] == string(corev1.SecretTypeServiceAccountToken)
}

func isAggregated(manifest, _ map[string]any) bool { return manifest["aggregationRule"] != nil }

func (n normalizer) filledFields(manifest, live map[string]any) (fields []filledField) {
	for _, f := range filledFields[n.gvk.GroupKind()] {
		if f.when == nil || f.when(manifest, live) {
			fields = append(fields, f)
		}
	}
	return fields
}

func isBlank(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return !slices.ContainsFunc(sortedNames(nil, value), func(name string) bool { return !isBlank(value[name]) })
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !isBlank(item) })
	default:
		return value == nil || value == "" || equal(value, int64(0))
	}
}

// withoutBlanks drops the filled fields to which a manifest gives an empty value.
func (n normalizer) withoutBlanks(manifest map[string]any) map[string]any {
	for _, f := range n.filledFields(manifest, nil) {
		if f.rule != update {
			manifest = asFields(withoutBlank(manifest, f.at))
		}
	}
	return manifest
}

func withoutBlank(value any, at []string) any {
	if items := asItems(value); items != nil {
		return mapItems(items, func(item any) any { return withoutBlank(item, at) })
	}
	out := draft{fields: asFields(value)}
	switch inner, given := out.fields[at[0]]; {
	case !given:
		return value
	case len(at) > 1:
		out.set(at[0], withoutBlank(inner, at[1:]))
	case isBlank(inner):
		out.remove(at[0])
	}
	return out.fields
}

// eachPlace visits every place in value where the field is or could be. holder is the map that would have it, or nil.
func (f filledField) eachPlace(value any, at path, visit func(p path, holder map[string]any)) {
	if items := asItems(value); items != nil {
		field := keyField(items)
		for i, item := range items {
			f.eachPlace(item, at.then(itemStep(field, items, i)), visit)
		}
		return
	}
	name := f.at[0]
	if f.at = f.at[1:]; len(f.at) == 0 {
		visit(at.then(step{field: name}), asFields(value))
	} else {
		f.eachPlace(asFields(value)[name], at.then(step{field: name}), visit)
	}
}

// leftEmpty returns the filled fields whose live values an apply keeps, even if the manifest had other values before.
func (d documents) leftEmpty() (paths []path) {
	manifest := d.Desired.Object
	for _, f := range d.normalizer.filledFields(manifest, d.live) {
		if f.rule != spare && f.rule != spareIfBlank {
			continue
		}
		f.eachPlace(manifest, nil, func(p path, holder map[string]any) {
			value, given := holder[p[len(p)-1].field]
			if isBlank(value) && (f.rule == spare && d.find.at(d.live, p...) != nil || f.rule == spareIfBlank && given) {
				paths = append(paths, p)
			}
		})
	}
	return paths
}

// filledPlaces selects the filled fields whose values a replacement takes from the outcome of an apply. Unless sameObject
// is set, it selects only injected caBundles: the other fields belong to the live object.
func (d documents) filledPlaces(sameObject bool) (selected *selection) {
	for _, f := range d.normalizer.filledFields(d.desired, d.live) {
		f.eachPlace(d.desired, nil, func(p path, holder map[string]any) {
			injected := f.rule == spareIfBlank
			if (f.rule == update || holder[p[len(p)-1].field] == nil) && (injected && holder != nil || !injected && sameObject) {
				selected = selected.add(p, inBoth)
			}
		})
	}
	return selected
}
