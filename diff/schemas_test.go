package diff_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/diff"
)

func TestKnownTypesMakeSpellingsEqual(t *testing.T) {
	rollout := kind("argoproj.io/v1alpha1", "Rollout")
	cpu := func(value string) string {
		return "spec: {template: {spec: {containers: [{name: a, novel: 1, resources: {limits: {cpu: " + value + "}}}]}}}"
	}
	for name, c := range map[string]struct {
		field, typeName      string
		desired, same, other *object
	}{
		"a quantity":       {"spec.a", "core/Quantity", spec("a: 0.1"), spec("a: 100m"), spec("a: 200m")},
		"through lists":    {"spec.l.a", "core/Quantity", spec("l: [{a: 1000m}]"), spec("l: [{a: 1}]"), spec("l: [{a: 2}]")},
		"a duration":       {"spec.a", "meta/v1/Duration", spec("a: 1h"), spec("a: 60m0s"), spec("a: 1m")},
		"a resource list":  {"spec.a", "core/v1/ResourceList", spec("a: {memory: 1024Mi}"), spec("a: {memory: 1Gi}"), spec("a: {memory: 1G}")},
		"a struct":         {"spec.template.spec", "core/v1/PodSpec", widget(cpu("0.1")), widget(cpu("100m")), widget(cpu("1"))},
		"Rollout's preset": {"spec.a", "core/Quantity", rollout(cpu("0.1")), rollout(cpu("100m")), rollout(cpu("1"))},
		"no such value":    {"spec.a", "core/Quantity", spec("a: lots"), spec("a: lots"), spec("a: few")},
		"another field":    {"spec.b", "core/Quantity", spec("a: 1000m"), spec("a: 1000m"), spec("a: '1'")},
		"ConfigMap text":   {"data.a", "core/Quantity", configMap("data: {a: 1000m}"), configMap("data: {a: 1000m}"), configMap("data: {a: '1'}")},
	} {
		t.Run(name, func(t *testing.T) {
			known := diff.KnownType{Group: "example.com", Kind: "Widget", Field: c.field, Type: c.typeName}
			require.NoError(t, known.Validate())
			for _, strategy := range strategies {
				for live, modified := range map[*object]bool{c.same: false, c.other: true} {
					merge, err := strategy(diff.Input{Desired: c.desired, Live: live, Manager: "us", KnownTypes: []diff.KnownType{known}})
					require.NoError(t, err)
					assert.Equal(t, modified, merge.Result().Modified(), lines(merge))
				}
			}
		})
	}
}

func TestAKnownTypeWithoutEffectIsInvalid(t *testing.T) {
	require.ErrorContains(t, diff.KnownType{Kind: "ConfigMap", Field: "data.a", Type: "core/Quantity"}.Validate(), "custom resource")
	require.ErrorContains(t, diff.KnownType{Group: "g", Kind: "K", Field: "a", Type: "core/v1/Pods"}.Validate(), "does not exist")
}

func TestASchemaTellsQuantitiesFromText(t *testing.T) {
	inEachWay(t, "limits", applying, func(t *testing.T, w way) {
		desired := spec("limits: {cpu: 1000m}, note: 1000m")
		s := newShared(t, w, desired)
		assert.False(t, s.compare(desired).WantsSchemas())
		s.edit("them", spec("limits: {cpu: '1'}, note: '1'"))
		assert.True(t, s.compare(desired).WantsSchemas())
		s.loadSchemas()
		assert.False(t, s.compare(desired).WantsSchemas())
		assert.Equal(t, []string{`/spec/note: "1" -> "1000m"`}, s.shown(desired))
	})
}

func TestASchemaMergesTheKeyedListsOfACustomKind(t *testing.T) {
	s := newShared(t, serverSide, spec("zones: [{id: a, size: 1}, {id: b}]"))
	s.apply("them", spec("zones: [{id: theirs, size: 1}]"))
	s.loadSchemas()
	assert.Empty(t, s.shown(spec("zones: [{id: a, size: 1}, {id: b}]")))
	assert.Equal(t, []string{"/spec/zones/0/size: 1 -> 2"}, s.shown(spec("zones: [{id: a, size: 2}, {id: b}]")))
	assert.Equal(t, []string{`/spec/zones/1: {"id":"b"} -> (none)`}, s.shown(spec("zones: [{id: a, size: 1}]")))
	s.settle(spec("zones: [{id: a, size: 1}]"))
	s.holds(spec("zones: [{id: a, size: 1}, {id: theirs, size: 1}]"))
}

const newerConfigMaps = `components: {schemas: {ConfigMap: {
  type: object, x-kubernetes-group-version-kind: [{group: "", version: v1, kind: ConfigMap}],
  properties: {apiVersion: {type: string}, kind: {type: string}, metadata: {type: object, x-kubernetes-preserve-unknown-fields: true},
    novel: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id],
      items: {type: object, properties: {id: {type: string}, size: {type: integer}}}}}}}}`

func TestTheClustersSchemaCoversANewerFieldOfABuiltInKind(t *testing.T) {
	in := diff.Input{Manager: "us", Desired: configMap("novel: [{id: a, size: 2}]"), Live: configMap(`
novel: [{id: a, size: 1}, {id: b}], metadata: {managedFields: [
  {manager: us, operation: Apply, fieldsV1: {'f:novel': {'k:{"id":"a"}': {.: {}, 'f:id': {}, 'f:size': {}}}}},
  {manager: them, operation: Apply, fieldsV1: {'f:novel': {'k:{"id":"b"}': {.: {}, 'f:id': {}}}}}]}`)}
	merge, err := diff.ServerSide(in)
	require.NoError(t, err)
	assert.Contains(t, lines(merge), "/novel/0/size: 1 -> 2")
	require.True(t, merge.WantsSchemas())

	in.Schemas, err = diff.ParseSchemas(encode(t, parse(newerConfigMaps).Object))
	require.NoError(t, err)
	merge, err = diff.ServerSide(in)
	require.NoError(t, err)
	assert.Equal(t, []string{"/novel/0/size: 1 -> 2"}, lines(merge))

	_, err = diff.ParseSchemas([]byte("<html>"))
	require.ErrorContains(t, err, "OpenAPI")
}

func TestAskServerCountsMutationsOnlyOnRequest(t *testing.T) {
	const stamp, edit = "/spec/at: 1 -> 2", "/spec/a: 1 -> 2"
	for name, c := range map[string]struct {
		desired, answer *object
		rules           []diff.IgnoreRule
		without, with   []string
	}{
		"a stamp":               {spec("a: 1"), spec("a: 1, at: 2"), nil, nil, []string{stamp}},
		"beside a real change":  {spec("a: 2"), spec("a: 2, at: 2"), nil, []string{edit}, []string{edit, stamp}},
		"a change it undoes":    {spec("a: 2"), spec("a: 1, at: 1"), nil, nil, nil},
		"an ignored stamp":      {spec("a: 1"), spec("a: 1, at: 2"), []diff.IgnoreRule{byPointer("/spec/at")}, nil, nil},
		"about a later version": {spec("a: 1"), widget("metadata: {resourceVersion: '9'}, spec: {a: 1, at: 2}"), nil, nil, nil},
	} {
		inEachWay(t, name, applying, func(t *testing.T, w way) {
			s := newShared(t, w, spec("a: 1"), c.rules...)
			s.edit("webhook", spec("at: 1"))
			answer := s.live.DeepCopy()
			if answer.Object["spec"] = c.answer.Object["spec"]; c.answer.GetResourceVersion() != "" {
				answer.SetResourceVersion("later")
			}
			for include, want := range map[bool][]string{false: c.without, true: c.with} {
				merge, server := s.compare(c.desired), answering(answer)
				require.NoError(t, merge.AskServer(t.Context(), server, diff.AskOptions{IncludeMutations: include}))
				assert.Equal(t, want, lines(merge), "with mutations: %t", include)
				assert.Equal(t, w == serverSide, server.requests[0].Type == types.ApplyPatchType)
			}
		})
	}
}

func TestALabelThatNobodyOwnsStaysBesideOurMarks(t *testing.T) {
	s := newShared(t, serverSide, configMap("data: {a: x}"))
	s.live.SetLabels(map[string]string{"set": "s", "stamp": "1"})
	assert.Equal(t, []string{`/data/a: "x" -> "z"`}, lines(s.compare(configMap("data: {a: z}"))))
}

func TestADefaultInAnAtomicListIsNoChangeUnlessTheManifestDroppedIt(t *testing.T) {
	policy := func(port string) *object {
		return kind("networking.k8s.io/v1", "NetworkPolicy")("spec: {ingress: [{ports: [{" + port + "}]}]}")
	}
	s := newShared(t, serverSide, policy("port: 80"))
	s.live.Object["spec"] = policy("port: 80, protocol: TCP").Object["spec"]
	assert.Empty(t, lines(s.compare(policy("port: 80"))))
	assert.Equal(t, []string{"/spec/ingress/0/ports/0/port: 80 -> 81"}, lines(s.compare(policy("port: 81"))))

	s = newShared(t, serverSide, policy("port: 80, endPort: 90"))
	assert.Equal(t, []string{"/spec/ingress/0/ports/0/endPort: 90 -> (none)"}, s.shown(policy("port: 80")))
}
