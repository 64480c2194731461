package e2e

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/sync/cluster"
)

const baselineFile = "../builtin/baseline.txt"

// gatedFields are those that Kubernetes 1.30 publishes, but may drop from an object. No server tells which they are: they
// come from the functions that drop disabled fields in its pkg/api and pkg/registry.
var gatedFields = map[string]string{
	"PodSpec":                   "hostUsers resourceClaims",
	"PodSecurityContext":        "appArmorProfile",
	"SecurityContext":           "appArmorProfile procMount",
	"Container":                 "resizePolicy restartPolicy",
	"EphemeralContainer":        "resizePolicy restartPolicy",
	"ResourceRequirements":      "claims",
	"LifecycleHandler":          "sleep",
	"VolumeMount":               "recursiveReadOnly",
	"VolumeProjection":          "clusterTrustBundle",
	"PodAffinityTerm":           "matchLabelKeys mismatchLabelKeys",
	"TopologySpreadConstraint":  "matchLabelKeys nodeAffinityPolicy nodeTaintsPolicy",
	"PersistentVolumeClaimSpec": "dataSource dataSourceRef volumeAttributesClassName",
	"PersistentVolumeSpec":      "volumeAttributesClassName",
	"ServiceSpec":               "trafficDistribution",
	"NodeSpec":                  "configSource",

	"apps/v1.StatefulSetSpec":                          "ordinals persistentVolumeClaimRetentionPolicy",
	"apps/v1.RollingUpdateStatefulSetStrategy":         "maxUnavailable",
	"batch/v1.JobSpec":                                 "backoffLimitPerIndex managedBy maxFailedIndexes podFailurePolicy podReplacementPolicy successPolicy",
	"policy/v1.PodDisruptionBudgetSpec":                "unhealthyPodEvictionPolicy",
	"storage/v1.CSIDriverSpec":                         "seLinuxMount",
	"discovery/v1.Endpoint":                            "deprecatedTopology hints",
	"apiextensions/v1.CustomResourceDefinitionVersion": "selectableFields",
	"apiextensions/v1.ValidationRule":                  "optionalOldSelf",
}

// The engine asks no server about the fields in the baseline, so each server must have them all.
func TestBaseline(t *testing.T) {
	t.Parallel()
	published := publishedTypes(t)
	if os.Getenv("SYNCLINE_WRITE_BASELINE") != "" { // for the oldest server that is supported
		var text strings.Builder
		for _, name := range slices.Sorted(maps.Keys(published)) {
			text.WriteString(strings.Join(append([]string{name}, published[name]...), " ") + "\n")
		}
		require.NoError(t, os.WriteFile(baselineFile, []byte(text.String()), 0o600))
	}
	text, err := os.ReadFile(baselineFile)
	require.NoError(t, err)
	require.Contains(t, string(text), "\nPodSpec ")
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		assert.Subset(t, published[words[0]], words[1:], words[0])
	}
}

// publishedTypes returns the types of the server's stable built-in kinds with their fields, as the baseline spells them.
func publishedTypes(t *testing.T) map[string][]string {
	discovery, err := plane.Cluster().Discover(t.Context(), cluster.DiscoverRequest{})
	require.NoError(t, err)
	types, documents := map[string][]string{}, map[schema.GroupVersion]map[string]*spec.Schema{}
	for _, resource := range discovery.Resources {
		gvk := resource.GVK
		if builtin.IsCustom(gvk) || strings.Contains(gvk.Version, "alpha") || strings.Contains(gvk.Version, "beta") {
			continue
		}
		models := documents[gvk.GroupVersion()]
		if models == nil {
			description, err := plane.Cluster().Describe(t.Context(), cluster.DescribeRequest{GroupVersion: gvk.GroupVersion()})
			require.NoError(t, err)
			models, err = crd.Models(description.OpenAPI)
			require.NoError(t, err)
			documents[gvk.GroupVersion()] = models
		}
		root := crd.ModelOf(models, gvk)
		for id, model := range models {
			if model == root {
				addPublishedType(types, models, id)
			}
		}
	}
	return types
}

// addPublishedType adds a model and those that it refers to, and returns its name. That is "" if it has no fields.
func addPublishedType(types map[string][]string, models map[string]*spec.Schema, id string) string {
	if whole, _, isUnion := strings.Cut(id, "JSONSchemaPropsOr"); isUnion { // the server publishes these without fields
		id = whole + "JSONSchemaProps"
	}
	if models[id] == nil || len(models[id].Properties) == 0 {
		return ""
	}
	parts := strings.Split(id, ".")
	group, version, name := parts[len(parts)-3], parts[len(parts)-2], parts[len(parts)-1]
	if group != "core" && group != "meta" {
		name = group + "/" + version + "." + name
	}
	if _, begun := types[name]; begun {
		return name
	}
	types[name] = nil
	for _, field := range slices.Sorted(maps.Keys(models[id].Properties)) {
		if slices.Contains(strings.Fields(gatedFields[name]), field) {
			continue
		}
		property := models[id].Properties[field]
		if target, prefix := referenceOf(&property); field != "status" {
			if inner := addPublishedType(types, models, target); inner != "" {
				field += "=" + prefix + inner
			}
		}
		types[name] = append(types[name], field)
	}
	return name
}

// referenceOf returns the model of a property or of its items, and the prefix * for a map.
func referenceOf(property *spec.Schema) (id, prefix string) {
	switch {
	case len(property.AllOf) == 1:
		return referenceOf(&property.AllOf[0])
	case property.Items != nil:
		return referenceOf(property.Items.Schema)
	case property.AdditionalProperties != nil:
		id, _ = referenceOf(cmp.Or(property.AdditionalProperties.Schema, &spec.Schema{}))
		return id, "*"
	default:
		return strings.TrimPrefix(property.Ref.String(), "#/components/schemas/"), ""
	}
}
