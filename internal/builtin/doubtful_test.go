package builtin_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/internal/builtin"
)

func objectOf(t *testing.T, apiVersion, kind, fields string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: "+apiVersion+", kind: "+kind+", "+fields+"}"), obj))
	return obj
}

func TestWhichFieldsOnlyTheServerCanTellAbout(t *testing.T) {
	const schema = "/spec/versions/*/schema/openAPIV3Schema"
	for name, tt := range map[string]struct {
		apiVersion, kind, fields string
		want                     []string
	}{
		"old fields": {"apps/v1", "Deployment",
			"metadata: {labels: {a: b}}, spec: {template: {spec: {containers: [{resources: {limits: {cpu: 1}}}]}}}, status: {terminatingReplicas: 1}", nil},
		"a newer field":      {"v1", "Pod", "spec: {containers: [{lifecycle: {stopSignal: SIGINT}}]}", []string{"/spec/containers/*/lifecycle/stopSignal"}},
		"a gated field":      {"v1", "Pod", "spec: {hostUsers: false}", []string{"/spec/hostUsers"}},
		"an empty one":       {"v1", "Pod", "spec: {resources: {}}", []string{"/spec/resources"}},
		"a misspelt one":     {"apiregistration.k8s.io/v1", "APIService", "metadata: {a/b: c}, spec: {group: g}", []string{"/metadata/a~1b"}},
		"an unstable kind":   {"flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", "metadata: {name: a}, spec: {matchingPrecedence: 1}", []string{"/spec", "/spec/matchingPrecedence"}},
		"a removed version":  {"resource.k8s.io/v1alpha2", "ResourceClass", "driverName: d", []string{"/driverName"}},
		"a custom kind":      {"example.com/v1", "Widget", "spec: {size: 1}", nil},
		"a Secret's own key": {"v1", "Secret", "correct-horse: a", nil},
		"a CRD's keyword": {"apiextensions.k8s.io/v1", "CustomResourceDefinition",
			"spec: {versions: [{schema: {openAPIV3Schema: {properties: {size: {default: {a: b}, items: {tipe: string}}}}}}]}", []string{schema + "/properties/size/items/tipe"}},
	} {
		paths := map[string]bool{}
		for use := range builtin.Doubtful(objectOf(t, tt.apiVersion, tt.kind, tt.fields)) {
			paths[use.Path] = true
		}
		assert.Equal(t, tt.want, slices.Sorted(maps.Keys(paths)), name)
	}
}

func TestWhichFieldsTheServerHasDropped(t *testing.T) {
	for name, tt := range map[string]struct {
		manifest, stored string
		want             []string
	}{
		"false in a pointer":       {"hostUsers: false", "", []string{"/spec/hostUsers"}},
		"a whole block":            {"resourceClaims: [{name: a, source: {resourceClaimName: b}}]", "", []string{"/spec/resourceClaims"}},
		"a part of a block":        {"resources: {limits: {cpu: 1}, claims: [{name: a}]}", "resources: {limits: {cpu: '1'}}", []string{"/spec/resources/claims"}},
		"a word that is reset":     {"containers: [{securityContext: {procMount: Unmasked}}]", "containers: [{securityContext: {procMount: Default}}]", []string{"/spec/containers/*/securityContext/procMount"}},
		"another spelling":         {"resources: {limits: {cpu: 1000m}}", "resources: {limits: {cpu: '1'}}", nil},
		"nothing to store":         {"hostUsers: null, resourceClaims: [], resources: {}", "", nil},
		"an injected container":    {"initContainers: [{name: a, restartPolicy: Always}]", "initContainers: [{name: proxy}, {name: a, restartPolicy: Always}]", nil},
		"a field that is not ours": {"", "hostUsers: false", nil},
	} {
		pod := func(spec string) *unstructured.Unstructured { return objectOf(t, "v1", "Pod", "spec: {"+spec+"}") }
		assert.Equal(t, tt.want, builtin.Dropped(pod(tt.manifest), pod(tt.stored)), name)
	}
}

func TestFalseNeedNotBeStoredInAKindWithoutAGoType(t *testing.T) {
	class := func(fields string) *unstructured.Unstructured {
		return objectOf(t, "resource.k8s.io/v1alpha2", "ResourceClass", fields)
	}
	assert.Equal(t, []string{"/other"}, builtin.Dropped(class("structuredParameters: false, other: true"), class("")))
}
