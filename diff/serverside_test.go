package diff_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// server holds one object, with real managedFields.
type server struct {
	t       testingT
	cluster *fake.Cluster
	live    *object
}

// testingT is what tests, benchmarks and property tests have in common.
type testingT interface {
	require.TestingT
	Context() context.Context
}

func newServer(t testingT) *server { return &server{t: t, cluster: fake.New(fake.Config{})} }

func (s *server) patch(ctx context.Context, subject *object, patchType types.PatchType, patch []byte, options metav1.PatchOptions) (*object, error) {
	if patchType == types.ApplyPatchType {
		options.Force = new(true)
	}
	return s.cluster.Patch(ctx, cluster.PatchRequest{
		GVK: subject.GroupVersionKind(), Namespace: "default", Name: "web", Type: patchType, Patch: patch, Options: options,
	})
}

func (s *server) DryRun(ctx context.Context, req diff.DryRunRequest) (*object, error) {
	return s.patch(ctx, req.Live, req.Type, req.Patch, metav1.PatchOptions{FieldManager: "us", DryRun: []string{metav1.DryRunAll}})
}

func (s *server) send(manager string, subject *object, patchType types.PatchType, patch []byte) {
	if patch != nil {
		var err error
		s.live, err = s.patch(s.t.Context(), subject, patchType, patch, metav1.PatchOptions{FieldManager: manager})
		require.NoError(s.t, err)
	}
}

func (s *server) apply(manager string, obj *object) {
	s.send(manager, obj, types.ApplyPatchType, encode(s.t, obj.Object))
}

func (s *server) create(manager string, obj *object) {
	obj = obj.DeepCopy()
	obj.SetNamespace("default")
	var err error
	s.live, err = s.cluster.Create(s.t.Context(), cluster.CreateRequest{Object: obj, Options: metav1.CreateOptions{FieldManager: manager}})
	require.NoError(s.t, err)
}

func (s *server) merge(desired *object) *diff.Merge {
	merge, err := diff.ServerSide(diff.Input{Desired: desired, Live: s.live, Manager: "us", MigrateFrom: []string{"kubectl"}, Marks: marks})
	require.NoError(s.t, err)
	return merge
}

// sync writes desired, after which there must be nothing to show, ask or write.
func (s *server) sync(desired *object) {
	write := writeOf(s.t, s.merge(desired))
	s.send("us", desired, types.JSONPatchType, write.Migrate)
	s.send("us", desired, types.ApplyPatchType, write.Apply)
	again := s.merge(desired)
	assert.Empty(s.t, lines(again))
	assert.False(s.t, again.Doubtful())
	assert.True(s.t, writeOf(s.t, again).IsEmpty())
}

func TestServerSidePredictsWhatTheServerDoes(t *testing.T) {
	env := func(items string) *object { return container("env: [" + items + "]") }
	for name, c := range map[string]struct {
		ours, theirs, desired *object
		want                  []string
	}{
		"a changed value":       {configMap("data: {a: x}"), nil, configMap("data: {a: z}"), []string{`/data/a: "x" -> "z"`}},
		"our field goes":        {configMap("data: {a: x, b: x}"), nil, configMap("data: {a: x}"), []string{`/data/b: "x" -> (none)`}},
		"their field stays":     {configMap("data: {a: x}"), configMap("data: {b: x}"), configMap("data: {a: x}"), nil},
		"a shared field stays":  {configMap("data: {a: x, b: x}"), configMap("data: {b: x}"), configMap("data: {a: x}"), nil},
		"a stolen field":        {configMap("data: {a: x}"), configMap("data: {a: z}"), configMap("data: {a: x}"), []string{`/data/a: "z" -> "x"`}},
		"a map they filled":     {configMap("data: {}"), configMap("data: {b: x}"), configMap("data: {}"), nil},
		"a map they also use":   {configMap("data: {a: x}"), configMap("data: {b: x}"), configMap(""), []string{`/data/a: "x" -> (none)`}},
		"a partial manifest":    {nil, container("image: a"), deployment("spec: {replicas: 2}"), []string{"/spec/replicas: (none) -> 2"}},
		"releasing all":         {deployment("spec: {replicas: 2}"), container("image: a"), deployment(""), []string{"/spec/replicas: 2 -> (none)"}},
		"an autoscaler's count": {deployment("spec: {replicas: 2}"), deployment("spec: {replicas: 5}"), deployment("spec: {}"), nil},
		"their item stays":      {env("{name: A}"), env("{name: X}"), container("env: []"), []string{firstContainer + `/env/0: {"name":"A"} -> (none)`}},
		"a shared item stays":   {env("{name: A}, {name: B}"), env("{name: B}"), env("{name: A}"), nil},
		"an atomic map": {
			service("spec: {selector: {a: x, b: x}}"), nil, service("spec: {selector: {a: x}}"), []string{`/spec/selector/b: "x" -> (none)`},
		},
		"TCP beside UDP": {
			service("spec: {ports: [{name: t, port: 53}, {name: u, port: 53, protocol: UDP}]}"), nil, service("spec: {ports: [{name: t, port: 53}]}"),
			[]string{`/spec/ports/1: {"name":"u","port":53,"protocol":"UDP","targetPort":0} -> (none)`},
		},
		"stringData": {secret("stringData: {a: x, b: x}"), nil, secret("stringData: {a: x}"), []string{"/data/b: " + shortMask + " -> (none)"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			if c.ours != nil {
				s.sync(c.ours)
			}
			if c.theirs != nil {
				s.apply("them", c.theirs)
			}
			merge := s.merge(c.desired)
			assert.Equal(t, c.want, lines(merge), "locally")
			require.NoError(t, merge.Confirm(t.Context(), s))
			assert.Equal(t, c.want, lines(merge), "by the server")
			s.sync(c.desired)
		})
	}
}

func TestMigrationTakesOverOnlyTheNamedManager(t *testing.T) {
	old, desired := configMap("data: {a: x, b: x}"), configMap("data: {a: x}")
	for name, c := range map[string]struct {
		manager  string
		created  *object
		migrates bool
	}{
		"kubectl":          {"kubectl", recorded(t, old, old), true},
		"ourselves":        {"us", recorded(t, old, old), true},
		"without a record": {"kubectl", old, true},
		"a stranger":       {"stranger", recorded(t, old, old), false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			s.create(c.manager, c.created)
			s.apply("them", configMap("metadata: {annotations: {theirs: x}}"))
			merge := s.merge(desired)
			require.NoError(t, merge.Confirm(t.Context(), s))
			assert.Equal(t, c.migrates, merge.Result().Modified())
			assert.Equal(t, c.migrates, writeOf(t, merge).Migrate != nil)

			s.sync(desired)
			assert.Equal(t, c.migrates, len(s.live.Object["data"].(map[string]any)) == 1)
			assert.Equal(t, "x", s.live.GetAnnotations()["theirs"])
		})
	}
}

func TestMigrationAlsoWithdrawsWhatWasAppliedServerSide(t *testing.T) {
	s, desired := newServer(t), configMap("data: {a: x}")
	s.sync(configMap("data: {a: x, b: x}"))
	s.send("kubectl", desired, types.MergePatchType, encode(t, recorded(t, desired, desired).Object))
	assert.Equal(t, []string{`/data/b: "x" -> (none)`}, lines(s.merge(desired)))
}

func TestRepairClearsWhatAnApplyCannot(t *testing.T) {
	s, desired := newServer(t), deployment("spec: {strategy: {type: Recreate}}")
	s.create("defaults", deployment("spec: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}}"))
	merge := s.merge(desired)
	invalid := apierrors.NewInvalid(schema.GroupKind{Kind: "Deployment"}, "web", nil)
	refusing := answering(invalid, desired)
	require.NoError(t, merge.Confirm(t.Context(), refusing))
	assert.Equal(t, types.ApplyPatchType, refusing.requests[0].Type)
	assert.Contains(t, string(refusing.requests[0].Patch), s.live.GetUID())
	assert.JSONEq(t, `{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}`, string(refusing.requests[1].Patch))

	s.send("us", desired, types.MergePatchType, writeOf(t, merge).Repair)
	assert.Empty(t, lines(s.merge(desired)))
	s.sync(desired)

	plain := s.merge(deployment("spec: {replicas: 2, strategy: {type: Recreate}}"))
	require.ErrorIs(t, plain.Confirm(t.Context(), answering(invalid)), invalid)
	assert.Nil(t, writeOf(t, plain).Repair)
}

func TestDefaultsInsideWhatWeOwnNeedNoWrite(t *testing.T) {
	binding := kind("rbac.authorization.k8s.io/v1", "RoleBinding")
	for name, c := range map[string]struct {
		desired, live *object
		owned         string
	}{
		"an atomic struct":  {binding("roleRef: {name: a}"), binding("roleRef: {name: a, apiGroup: rbac.authorization.k8s.io}"), "{'f:roleRef': {}}"},
		"an empty strategy": {deployment("spec: {strategy: {}}"), deployment("spec: {strategy: {type: RollingUpdate}}"), "{'f:spec': {'f:strategy': {}}}"},
		"a key of an item": {
			widget("list: [{name: a}]"), widget("list: [{name: a, zone: any}]"), `{'f:list': {'k:{"name":"a","zone":"any"}': {.: {}, 'f:name': {}}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			entry := parse("{manager: us, operation: Apply, fieldsV1: " + c.owned + "}")
			c.live.Object["metadata"].(map[string]any)["managedFields"] = []any{entry.Object}
			merge, err := diff.ServerSide(diff.Input{Desired: c.desired, Live: c.live, Manager: "us"})
			require.NoError(t, err)
			assert.Empty(t, lines(merge))
			assert.True(t, writeOf(t, merge).IsEmpty())
		})
	}
}

func TestThreeWayAfterServerSideRemovesOnlyOurFields(t *testing.T) {
	s := newServer(t)
	s.sync(configMap("data: {a: x}"))
	s.apply("them", configMap("data: {b: x}"))
	merge := threeWay(t, diff.Input{Desired: configMap(""), Live: s.live, Manager: "us", Marks: marks})
	assert.Equal(t, []string{`/data/a: "x" -> (none)`}, lines(merge))
}
