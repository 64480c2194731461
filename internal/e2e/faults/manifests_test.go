package faults

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// idLabel ties an object to its item, whatever name it is given.
const idLabel = "faults.test/id"

// kind is how the objects of one kind are written and found.
type kind struct {
	resource schema.GroupVersionResource
	// body returns the members of a manifest, besides its type and metadata, that hold a value.
	body func(value string) string
}

func (s scenario) kinds() map[string]kind {
	in := func(group, plural string) schema.GroupVersionResource {
		return schema.GroupVersionResource{Group: group, Version: "v1", Resource: plural}
	}
	holding := func(format string) func(string) string {
		return func(value string) string { return fmt.Sprintf(format, value) }
	}
	const containers = `"containers": [{"name": "main", "image": "app.invalid/app:%s"}]`
	kinds := map[string]kind{
		"ConfigMap": {in("", "configmaps"), holding(`"data": {"common": "x", "only-in-%[1]s": "%[1]s"}`)},
		"Secret": {in("", "secrets"), func(value string) string {
			return fmt.Sprintf(`"data": {"password": %q}`, base64.StdEncoding.EncodeToString([]byte("password-"+value)))
		}},
		"Role": {in("rbac.authorization.k8s.io", "roles"),
			holding(`"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"], "resourceNames": [%q]}]`)},
		"Deployment": {in("apps", "deployments"), holding(`"spec": {"selector": {"matchLabels": {"app": "web"}},
			"template": {"metadata": {"labels": {"app": "web"}}, "spec": {` + containers + `}}}`)},
		"Job": {in("batch", "jobs"), holding(`"spec": {"template": {"spec": {"restartPolicy": "Never", ` + containers + `}}}`)},
	}
	if s.crd {
		kinds["Widget"] = kind{in(s.group(), "widgets"), holding(`"spec": {"value": %q}`)}
		kinds["CustomResourceDefinition"] = kind{in("apiextensions.k8s.io", "customresourcedefinitions"), func(string) string {
			return fmt.Sprintf(`"spec": {"group": %q, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
				"versions": [{"name": "v1", "served": true, "storage": true,
				"schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}`, s.group())
		}}
	}
	return kinds
}

func (s scenario) crdName() string { return "widgets." + s.group() }

// manifest returns an item as JSON.
func (s scenario) manifest(i item, value string) string {
	metadata := map[string]any{"labels": map[string]string{idLabel: i.id}, "annotations": i.annotations}
	switch {
	case i.generated:
		metadata["generateName"] = i.id + "-"
	case i.kind == "CustomResourceDefinition":
		metadata["name"] = s.crdName()
	default:
		metadata["name"] = i.id
	}
	encoded, _ := json.Marshal(metadata) // Strings always encode.
	k := s.kinds()[i.kind]
	body := k.body(value)
	if i.immutable {
		body += `, "immutable": true`
	}
	return fmt.Sprintf(`{"apiVersion": %q, "kind": %q, "metadata": %s, %s}`, k.resource.GroupVersion(), i.kind, encoded, body)
}

// revision returns the manifests of those items that an operation desires.
func (s scenario) revision(items []item, op operation) []byte {
	var manifests []string
	for _, i := range items {
		if i.values[op] != "" {
			manifests = append(manifests, s.manifest(i, i.values[op]))
		}
	}
	return []byte(strings.Join(manifests, "\n"))
}
