package diff_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/crd"
)

// widgetOpenAPI describes a Widget with every kind of map and list. With whole, some are owned whole that else are not.
func widgetOpenAPI(t require.TestingT, whole bool) []byte {
	set, granular := "x-kubernetes-list-type: set", "x-kubernetes-map-type: granular"
	if whole {
		set, granular = "x-kubernetes-list-type: atomic", "x-kubernetes-map-type: atomic"
	}
	const texts = "type: object, additionalProperties: {type: string}"
	return encode(t, parse(`components: {schemas: {widget: {
  type: object, x-kubernetes-group-version-kind: [{group: example.com, version: v1, kind: Widget}],
  properties: {apiVersion: {type: string}, kind: {type: string}, metadata: {type: object, x-kubernetes-preserve-unknown-fields: true},
    spec: {type: object, properties: {
      count: {type: integer}, texts: {`+texts+`, `+granular+`}, whole: {`+texts+`, x-kubernetes-map-type: atomic},
      set: {type: array, items: {type: string}, `+set+`}, plain: {type: array, items: {type: string}},
      free: {type: object, x-kubernetes-preserve-unknown-fields: true},
      keyed: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name, protocol], items: {type: object, properties: {
        name: {type: string}, protocol: {type: string, default: TCP}, texts: {`+texts+`}}}}}}}}}}`).Object)
}

func widgetSchemas(t require.TestingT, whole bool) *diff.Schemas {
	schemas, err := diff.ParseSchemas(widgetOpenAPI(t, whole))
	require.NoError(t, err)
	return schemas
}

var richWidget = objectOf("example.com/v1", "Widget", fieldsOf(
	may("count", number), may("texts", texts), may("whole", texts), may("plain", someOf(text, text)), may("free", anyFields(2, "a", "b")),
	may("set", someOf(oneOf("a"), oneOf("b"), oneOf("c"), oneOf(`"<é>`), oneOf("e"), oneOf("f"))),
	may("keyed", named([]string{"a", "b,", "c", "d", "e"}, may("protocol", oneOf("TCP", "UDP")), may("texts", texts))),
))

// afterWrites returns an object that several managers have applied and updated, with the managedFields of a server.
func afterWrites(t *rapid.T, fields *managedfields.FieldManager, draw func(*rapid.T) *object) *object {
	live := &object{}
	for i := range rapid.IntRange(1, 4).Draw(t, "writes") {
		write := draw(t)
		if i == 0 {
			live.SetGroupVersionKind(write.GroupVersionKind())
		}
		manager := rapid.SampledFrom([]string{"us", "us", "them", "editor"}).Draw(t, "manager")
		if manager == "editor" && i > 0 {
			live = fields.UpdateNoErrors(live, mutated(t, live, 3), manager).(*object)
		} else if applied, err := fields.Apply(live, write, manager, true); err == nil {
			live = applied.(*object)
		}
	}
	return live
}

func requireSameApplies(t *rapid.T, in diff.Input) {
	library, wide, err := diff.BothApplies(in)
	if err != nil {
		t.Skip("the object is invalid")
	}
	require.Equal(t, library, wide)
}

func TestTheMergeForWideObjectsAgreesWithTheLibrary(t *testing.T) {
	t.Run("built-in kinds", func(t *testing.T) {
		rapid.Check(t, func(t *rapid.T) {
			plain, awkward := plainDeployment, awkwardDeployment
			if rapid.Bool().Draw(t, "service") {
				plain, awkward = plainService, awkwardService
			}
			either := func(t *rapid.T) *object {
				return mutated(t, rapid.SampledFrom([]func(*rapid.T) *object{plain, plain, awkward}).Draw(t, "shape")(t), 1)
			}
			s := newServer(t)
			s.apply("us", plain(t))
			for range rapid.IntRange(0, 2).Draw(t, "writes") {
				s.apply(rapid.SampledFrom([]string{"us", "them"}).Draw(t, "manager"), plain(t))
			}
			live := mutated(t, s.live, 2)
			if rapid.IntRange(0, 3).Draw(t, "replaced") == 0 { // which may repeat keys
				live.Object["spec"] = either(t).Object["spec"]
			}
			requireSameApplies(t, diff.Input{Desired: either(t), Live: live, Manager: "us"})
		})
	})
	t.Run("custom kinds", func(t *testing.T) {
		models, err := crd.Models(widgetOpenAPI(t, false))
		require.NoError(t, err)
		converter, err := managedfields.NewTypeConverter(models, false)
		require.NoError(t, err)
		kind := widget("").GroupVersionKind()
		fields, err := managedfields.NewDefaultCRDFieldManager(converter, oneVersion{}, oneVersion{}, oneVersion{}, kind, kind.GroupVersion(), "", nil)
		require.NoError(t, err)
		schemas := []*diff.Schemas{widgetSchemas(t, false), widgetSchemas(t, false), widgetSchemas(t, true)}
		rapid.Check(t, func(t *rapid.T) {
			live := afterWrites(t, fields, richWidget)
			if set, _, _ := unstructured.NestedSlice(live.Object, "spec", "set"); len(set) > 0 && rapid.Bool().Draw(t, "repeats") {
				repeating := someOf(oneOf(set...), oneOf(set...), oneOf("a"), oneOf("b"), oneOf("y"), oneOf("z"))(t)
				require.NoError(t, unstructured.SetNestedField(live.Object, repeating, "spec", "set"))
			}
			requireSameApplies(t, diff.Input{
				Desired: mutated(t, richWidget(t), 2), Live: live, Manager: "us", Schemas: schemas[rapid.IntRange(0, 2).Draw(t, "schema")],
			})
		})
	})
}

// oneVersion converts, defaults and creates the objects of a kind that has one version and no defaults.
type oneVersion struct{ runtime.ObjectConvertor }

func (oneVersion) ConvertToVersion(obj runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return obj, nil
}

func (oneVersion) Default(runtime.Object) {}

func (oneVersion) New(kind schema.GroupVersionKind) (runtime.Object, error) {
	obj := &object{}
	obj.SetGroupVersionKind(kind)
	return obj, nil
}
