package diff_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync/cluster"
)

// way is a way of writing an object.
type way string

const (
	clientSide way = "client-side"
	serverSide way = "server-side"
	replacing  way = "replacing"
)

func inEachWay(t *testing.T, name string, ways []way, test func(*testing.T, way)) {
	for _, w := range ways {
		t.Run(name+"/"+string(w), func(t *testing.T) { test(t, w) })
	}
}

var (
	applying = []way{clientSide, serverSide}
	allWays  = []way{clientSide, serverSide, replacing}
)

// shared is an object that we write in one way, and others write too.
type shared struct {
	*server
	way way
	in  diff.Input
}

func newShared(t testingT, w way, first *object, rules ...diff.IgnoreRule) *shared {
	s := &shared{server: newServer(t), way: w, in: diff.Input{Manager: "us", Marks: marks, Ignore: compiled(t, rules...)}}
	s.in.Marks.Digests = diff.DigestsAnnotation
	if first.GetKind() == "Widget" {
		s.defineWidgets()
	}
	s.write(first)
	return s
}

const widgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              note: {type: string}
              limits:
                type: object
                additionalProperties:
                  x-kubernetes-int-or-string: true
                  anyOf: [{type: integer}, {type: string}]
                  pattern: '^[0-9.]+([KMGTPE]i|[numkMGTPE])?$'
              zones:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [id]
                items: {type: object, required: [id], properties: {id: {type: string}, size: {type: integer}}}`

func (s *server) defineWidgets() {
	require.NoError(s.t, s.cluster.Add(parse(widgetCRD)))
}

func (s *shared) loadSchemas() {
	described, err := s.cluster.Describe(s.t.Context(), cluster.DescribeRequest{GroupVersion: s.live.GroupVersionKind().GroupVersion()})
	require.NoError(s.t, err)
	s.in.Schemas, err = diff.ParseSchemas(described.OpenAPI)
	require.NoError(s.t, err)
}

func (s *shared) compare(desired *object) *diff.Merge {
	in, strategy := s.in, diff.ThreeWay
	if in.Desired, in.Live = desired.DeepCopy(), s.live; s.way == serverSide {
		strategy = diff.ServerSide
	}
	in.Desired.SetNamespace("default")
	merge, err := strategy(in)
	require.NoError(s.t, err)
	return merge
}

// shown returns the changes, which must be at the same paths after a dry run.
func (s *shared) shown(desired *object) []string {
	merge := s.compare(desired)
	local, paths := lines(merge), pathsOf(merge.Result().Changes)
	require.NoError(s.t, merge.AskServer(s.t.Context(), s, diff.AskOptions{}))
	require.Equal(s.t, paths, pathsOf(merge.Result().Changes), "the server's verdict")
	return local
}

func pathsOf(changes []diff.Change) (paths []string) {
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return paths
}

func (s *shared) write(desired *object) {
	merge := s.compare(desired)
	write := writeOf(s.t, merge)
	switch {
	case write.Create != nil:
		s.create("us", write.Create)
	case s.way == replacing:
		obj, err := merge.Replacement()
		require.NoError(s.t, err)
		s.update("us", obj)
	default:
		s.send("us", desired, types.MergePatchType, write.Patch)
		s.send("us", desired, types.JSONPatchType, write.Migrate)
		s.send("us", desired, types.ApplyPatchType, write.Apply)
	}
}

// settle writes desired, after which there must be nothing to show or write.
func (s *shared) settle(desired *object) {
	s.write(desired)
	require.Empty(s.t, s.shown(desired), "after the write")
	require.True(s.t, writeOf(s.t, s.compare(desired)).IsEmpty(), "a second write")
}

func (s *server) update(manager string, obj *object) {
	obj = obj.DeepCopy()
	obj.SetResourceVersion(s.live.GetResourceVersion())
	var err error
	s.live, err = s.cluster.Update(s.t.Context(), cluster.UpdateRequest{Object: obj, Options: metav1.UpdateOptions{FieldManager: manager}})
	require.NoError(s.t, err)
}

// edit merges the fields of patch into the live object.
func (s *server) edit(manager string, patch *object) {
	s.send(manager, patch, types.MergePatchType, encode(s.t, patch.Object))
}

// holds checks all of the live object but its metadata and status.
func (s *server) holds(want *object) {
	content := func(obj *object) string {
		obj = obj.DeepCopy()
		unstructured.RemoveNestedField(obj.Object, "metadata")
		unstructured.RemoveNestedField(obj.Object, "status")
		return string(encode(s.t, withoutEmpty(obj.Object)))
	}
	require.Equal(s.t, content(want), content(s.live))
}

// withoutEmpty drops the empty values that a built-in type adds.
func withoutEmpty(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			if withoutEmpty(inner) == nil || name == "targetPort" && inner == int64(0) {
				delete(value, name)
			}
		}
		if len(value) == 0 {
			return nil
		}
	case []any:
		for _, item := range value {
			withoutEmpty(item)
		}
		if len(value) == 0 {
			return nil
		}
	}
	return value
}

func compiled(t require.TestingT, rules ...diff.IgnoreRule) *diff.Ignore {
	ignore, err := diff.CompileIgnore(rules)
	require.NoError(t, err)
	return ignore
}

func byPointer(pointers ...string) diff.IgnoreRule {
	return diff.IgnoreRule{Group: "*", Kind: "*", JSONPointers: pointers}
}

func byJQ(expressions ...string) diff.IgnoreRule {
	return diff.IgnoreRule{Group: "*", Kind: "*", JQPathExpressions: expressions}
}

func byManager(managers ...string) diff.IgnoreRule {
	return diff.IgnoreRule{Group: "*", Kind: "*", ManagedFieldsManagers: managers}
}

func spec(fields string) *object { return widget("spec: {" + fields + "}") }
