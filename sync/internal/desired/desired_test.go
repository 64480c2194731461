package desired_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/fixture"
)

type texts = []string

func ExampleResolve() {
	source, _ := desired.Check(fixture.Render("Secret /token", "Job /migrate; hook: PreSync,PostSync", "Job /backup; hook: PreDelete"))
	namespaced := func(schema.GroupVersionKind) (bool, *fault.Error) { return true, nil }
	set, _ := desired.Resolve(source, &desired.Request{Namespace: "shop"}, namespaced)
	for _, o := range set.Targets {
		fmt.Println(o.Phase, o.Key)
	}
	// Output:
	// Sync Secret shop/token
	// PreSync batch/Job shop/migrate
	// PostSync batch/Job shop/migrate
}

func TestEveryPathOfAPodIsFoundInEveryWorkload(t *testing.T) {
	for field, kind := range map[string]string{
		"containers: [{}, {envFrom: [{configMapRef: {name: x}}]}]":                       "ConfigMap",
		"initContainers: [{env: [{valueFrom: {configMapKeyRef: {name: x}}}]}]":           "ConfigMap",
		"volumes: [{configMap: {name: x}}]":                                              "ConfigMap",
		"volumes: [{projected: {sources: [{downwardAPI: {}}, {configMap: {name: x}}]}}]": "ConfigMap",
		"ephemeralContainers: [{envFrom: [{secretRef: {name: x}}]}]":                     "Secret",
		"containers: [{env: [{value: v}, {valueFrom: {secretKeyRef: {name: x}}}]}]":      "Secret",
		"imagePullSecrets: [{name: x}]":                                                  "Secret",
		"volumes: [{secret: {secretName: x}}]":                                           "Secret",
		"volumes: [{azureFile: {secretName: x}}]":                                        "Secret",
		"volumes: [{cephfs: {secretRef: {name: x}}}]":                                    "Secret",
		"volumes: [{projected: {sources: [{secret: {name: x}}]}}]":                       "Secret",
		"volumes: [{csi: {nodePublishSecretRef: {name: x}}}]":                            "Secret",
		"volumes: [{persistentVolumeClaim: {claimName: x}}]":                             "PersistentVolumeClaim",
		"resourceClaims: [{resourceClaimName: x}]":                                       "ResourceClaim",
		"resourceClaims: [{resourceClaimTemplateName: x}]":                               "ResourceClaimTemplate",
		"serviceAccountName: x":                                                          "ServiceAccount",
		"serviceAccount: x":                                                              "ServiceAccount",
		"priorityClassName: x":                                                           "PriorityClass",
		"runtimeClassName: x":                                                            "RuntimeClass",
		"volumes: [{ephemeral: {volumeClaimTemplate: {spec: {storageClassName: x}}}}]":   "StorageClass",
	} {
		key := fixture.Key(kind + " x")
		comesFirst := kind == "ServiceAccount" || strings.HasSuffix(kind, "Class")
		assert.True(t, desired.IsUsable(key.GroupKind()), kind)
		assert.Equal(t, comesFirst, desired.IsPrerequisite(key.GroupKind()), kind)
		for _, workload := range []string{"Pod", "Deployment", "Job", "CronJob", "Widget"} {
			obj := fixture.Object(workload + " web; pod." + field)
			assert.Equal(t, []desired.Reference{{Key: key}}, slices.Compact(desired.Uses(obj)), "%s with %s", workload, field)
			assert.Equal(t, map[bool][]cluster.Key{true: {key}}[comesFirst], slices.Compact(desired.Needs(obj)), "%s with %s", workload, field)
		}
	}
}

func TestNeedsFindsAccountsAndClassesInAnySpec(t *testing.T) {
	for text, want := range map[string]string{
		"Widget annex/w; spec.serviceAccountName: x":                                "ServiceAccount annex/x",
		"Widget w; spec.priorityClassName: x":                                       "PriorityClass x",
		"PersistentVolumeClaim c; spec.storageClassName: x":                         "StorageClass x",
		"PersistentVolumeClaim c; spec.volumeAttributesClassName: x":                "VolumeAttributesClass x",
		"StatefulSet s; spec.volumeClaimTemplates: [{spec: {storageClassName: x}}]": "StorageClass x",
		"Ingress i; spec.ingressClassName: x":                                       "IngressClass x",
		"Gateway g; spec.gatewayClassName: x":                                       "GatewayClass x",
	} {
		assert.Equal(t, []cluster.Key{fixture.Key(want)}, desired.Needs(fixture.Object(text)), text)
	}
}

func TestUsesNotesWhatIsOptionalAndPassesOverWhatIsNoName(t *testing.T) {
	obj := fixture.Object("Pod p; pod.volumes: [null, 1, {secret: x}, {secret: {secretName: ''}}, {configMap: {name: 1}}, {secret: {secretName: x, optional: true}}]")
	assert.Equal(t, []desired.Reference{{Key: fixture.Key("Secret x"), Optional: true}}, desired.Uses(obj))
	assert.Empty(t, desired.Uses(fixture.Object("Widget w; spec.serviceAccountName: x")), "it makes no pods")
}

func TestCheckNamesEveryFaultWithItsLine(t *testing.T) {
	source, err := desired.Check(fixture.Render("Secret ; metadata.generateName: s-", "Secret fine", "Job ; metadata.generateName: j-"))
	assert.Nil(t, source)
	var found texts
	for _, f := range fault.All(err) {
		found = append(found, fmt.Sprint(f.Layer, " ", f.Origin, " ", f.Object.Name))
	}
	assert.Equal(t, texts{"render app.yaml:1 s-*", "render app.yaml:3 j-*"}, found)
}

func TestTheDigestCoversIdentitiesAndWavesButNotContentOrOrder(t *testing.T) {
	digest := func(objects ...string) string { return fixture.Must(desired.Check(fixture.Render(objects...))).Digest }
	assert.Equal(t, digest("Secret a", "Secret b"), digest("Secret b; type: other", "Secret a"))
	for _, changed := range []string{"Secret b", "Secret a; wave: 1", "Secret a; hook: Sync", "Secret a; hook: Skip"} {
		assert.NotEqual(t, digest("Secret a"), digest(changed), changed)
	}
}

func TestTargetsFollowTheRequest(t *testing.T) {
	objects := texts{"Secret a; wave: 1", "Secret a", "Secret b", "Secret c; hook: Skip", "Event e", "Job j; hook: PostSync,PreDelete"}
	for want, scene := range map[string]fixture.Scene{
		"Sync a, Sync b, PostSync j":            {},
		"Sync a, Sync b, PostSync j, Sync prod": {Options: texts{"CreateNamespace=true"}},
		"Sync b":                                {Request: desired.Request{Resources: []cluster.Key{{Kind: "Secret", Name: "b"}}}},
		"PreDelete j":                           {Options: texts{"CreateNamespace=true"}, Request: desired.Request{Delete: true}},
	} {
		scene.Desired = objects
		set, _ := scene.Resolve()
		var got texts
		for _, o := range set.Targets {
			got = append(got, string(o.Phase)+" "+o.Key.Name)
		}
		assert.Equal(t, want, strings.Join(got, ", "))
		assert.Equal(t, 2, set.Get(fixture.Key("Secret a")).Origin.Line, "the last of two counts")
		assert.Len(t, set.Warnings, 2, "of the Event and the repeated Secret")
	}
}

func TestGeneratedNamesAreDistinctAndTheSameInAReplay(t *testing.T) {
	hook := "Job ; hook: PreSync,PostSync; metadata.generateName: " + strings.Repeat("long-", 12)
	source := fixture.Must(desired.Check(fixture.Render(hook, hook)))
	names := map[string]bool{}
	for _, operation := range []string{"first", "second", "first"} {
		set, err := desired.Resolve(source, &desired.Request{Operation: operation}, func(schema.GroupVersionKind) (bool, *fault.Error) { return true, nil })
		require.NoError(t, err)
		for _, o := range set.Targets {
			names[o.Body.GetName()] = true
			assert.LessOrEqual(t, len(o.Key.Name), 52)
		}
	}
	assert.Len(t, names, 8, "two hooks, two phases and two operations")
	assert.Equal(t, fixture.Object(hook), source.Manifests[0].Written, "the source stays as it is")
}
