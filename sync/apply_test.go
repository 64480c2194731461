package sync_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var (
	errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "", fmt.Errorf("not for you"))
	errDown      = apierrors.NewServiceUnavailable("down")
)

func TestDriftIsNamedAndRepaired(t *testing.T) {
	for _, option := range []string{"ServerSideApply=false", "ServerSideApply=true"} {
		t.Run(option, func(t *testing.T) {
			a := newApp(t, deployment("web", 3), configMap("settings", "a")).options(option)
			before := a.compare()
			assert.Equal(t, sync.OutOfSync, before.Sync)
			assert.Equal(t, health.Missing, before.Health)

			assert.Equal(t, sync.Counts{Created: 2}, a.sync(prune).Counts)
			assert.Equal(t, sync.Synced, a.compare().Sync)
			assert.Equal(t, sync.Counts{Unchanged: 2}, a.sync(prune).Counts)
			assert.Empty(t, a.cluster.Writes())

			a.set(deploymentKey("web"), int64(5), "spec", "replicas")
			a.set(deploymentKey("web"), int64(9), "spec", "minReadySeconds")
			web, _ := a.compare().Object(deploymentKey("web"))
			require.Len(t, web.Diff.Changes, 1)
			assert.Equal(t, "/spec/replicas: 5 -> 3", web.Diff.Changes[0].String())

			assert.Equal(t, sync.Counts{Updated: 1, Unchanged: 1}, a.sync(prune).Counts)
			assert.EqualValues(t, 3, a.field(deploymentKey("web"), "spec", "replicas"))
			assert.EqualValues(t, 9, a.field(deploymentKey("web"), "spec", "minReadySeconds"))
		})
	}
}

func TestAMissingMarkIsRestoredWithoutBeingDrift(t *testing.T) {
	a := newApp(t, deployment("web", 1))
	a.sync(prune)
	assert.Equal(t, "shop:apps/Deployment:shop/web",
		a.field(deploymentKey("web"), "metadata", "annotations", "argocd.argoproj.io/tracking-id"))
	require.NoError(t, a.cluster.Edit(deploymentKey("web"), "editor", func(obj *unstructured.Unstructured) { obj.SetLabels(nil) }))

	assert.Equal(t, sync.Synced, a.compare().Sync)
	assert.Equal(t, sync.ActionMark, a.plan(prune).Changes()[0].Action)
	a.sync(prune)
	require.Equal(t, []string{"patch web"}, a.writes())
	assert.Regexp(t, `^\{"metadata":\{"labels":\{"applyset.kubernetes.io/part-of":"[^"]+"\},"resourceVersion":"\d+"\}\}$`,
		a.cluster.Writes()[1].Patch)
}

func TestObjectsAreWrittenByWaveKindAndName(t *testing.T) {
	a := newApp(t,
		widget("w", "{size: 1}"), deployment("web", 1), configMap("b", ""), configMap("a", ""),
		configMap("late", "", wave(2)), deployment("early", 1, wave(-1)), configMap("new/inside", "", wave(1)),
		widgetCRD("Namespaced", wave(5)), namespace("new", wave(9)),
	)
	a.cfg.Concurrency = 1
	a.sync(prune)
	assert.Equal(t, []string{
		"create early", "create a", "create b", "create widgets.example.com", "create web", "create w",
		"create new", "create inside", "create late",
	}, a.writes())
}

func TestTheInventoryIsWrittenAfterItsNamespaceAndBeforeTheRest(t *testing.T) {
	for name, a := range map[string]*app{
		"from a manifest":    newApp(t, configMap("other/first", "", wave(-5)), namespace("aaa", wave(-5)), namespace("fresh", wave(3))),
		"by CreateNamespace": newApp(t, job("other/first", "v1", hook("PreSync"))).options("CreateNamespace=true"),
		"alone":              newApp(t, namespace("fresh")),
	} {
		t.Run(name, func(t *testing.T) {
			a.t, a.cfg.App.Namespace = t, "fresh"
			a.sync(sync.Request{})
			assert.Equal(t, namespaceKey("fresh"), a.cluster.Writes()[0].Key)
			assert.Equal(t, "create ConfigMap fresh/syncline-shop", a.cluster.Writes()[1].String())
		})
	}
}

func TestAMissingDestinationFailsBeforeAnyObjectIsWritten(t *testing.T) {
	a := newApp(t, configMap("other/a", ""))
	a.cfg.App.Namespace = "absent"
	assert.Contains(t, a.plan(prune).String(), "Namespace absent: does not exist")
	state := a.run(prune)
	a.failed(state, sync.ErrRefused)
	assert.Contains(t, state.Message, "CreateNamespace=true")
	assert.Empty(t, a.writes())
}

func TestAFailedApplyStopsLaterWavesButNotItsOwn(t *testing.T) {
	a := newApp(t, configMap("bad", ""), deployment("web", 1), configMap("next", "", wave(1)))
	a.fail(fake.VerbCreate, configMapKey("bad"), errForbidden)
	result, err := a.context().Sync(t.Context(), prune)

	require.ErrorIs(t, err, sync.ErrRefused)
	assert.True(t, apierrors.IsForbidden(err))
	assert.ErrorContains(t, err, "apply: app.yaml:1: ConfigMap shop/bad: ")
	assert.Equal(t, sync.Counts{Created: 1, Failed: 1}, result.State.Counts)
	assert.True(t, a.exists(deploymentKey("web")))
	assert.False(t, a.exists(configMapKey("next")))

	a.desire(configMap("next", "")).sync(prune)
	assert.False(t, a.exists(deploymentKey("web")), "what a failed sync created is not orphaned")
}

func TestAnErrorThatMayPassMeansCallAgain(t *testing.T) {
	a := newApp(t, configMap("a", ""), configMap("b", ""))
	state := a.start(prune)
	stop := a.fail(fake.VerbCreate, configMapKey("b"), errDown)
	result, err := a.context().Step(t.Context(), state)
	require.ErrorIs(t, err, sync.ErrUnavailable)
	assert.Equal(t, sync.Running, result.State.Phase)

	stop()
	assert.Equal(t, sync.Counts{Created: 2}, a.succeeded(a.advance(result.State)).Counts)
}

func TestAnObjectThatChangesBeforeItsWriteIsReadAgain(t *testing.T) {
	key := configMapKey("a")
	for name, interfere := range map[string]func(*app){
		"edited":  func(a *app) { a.set(key, "theirs", "data", "extra") },
		"deleted": func(a *app) { require.NoError(t, a.cluster.Remove(key)) },
		"replaced": func(a *app) {
			require.NoError(t, a.cluster.Remove(key))
			a.add(configMap("a", "theirs"))
		},
	} {
		for _, option := range []string{"ServerSideApply=false", "ServerSideApply=true"} {
			t.Run(name+" "+option, func(t *testing.T) {
				a := newApp(t, configMap("a", "1")).options(option)
				a.sync(prune)
				a.before(fake.VerbPatch, key, func() { interfere(a) })
				a.desire(configMap("a", "2")).sync(prune)
				assert.Equal(t, "2", a.field(key, "data", "value"))
				assert.Empty(t, a.plan(prune).Changes())
			})
		}
	}
}

func TestATerminatingObjectIsAwaitedAndCreatedAnew(t *testing.T) {
	a := newApp(t, configMap("a", ""), configMap("b", ""))
	a.sync(prune)
	a.pin(configMapKey("a"))
	require.NoError(t, a.cluster.Remove(configMapKey("a")))
	assert.Equal(t, sync.OutOfSync, a.compare().Sync)

	state := a.advance(a.run(prune))
	assert.Contains(t, a.waiting(state, sync.WaitForDeletion, configMapKey("a")).Reason, "example.com/pin")
	a.unpin(configMapKey("a"))
	assert.Equal(t, sync.Counts{Created: 1, Unchanged: 1}, a.succeeded(a.advance(state)).Counts)
}

func TestObjectsWaitForTheirCRDToBeEstablished(t *testing.T) {
	a := newApp(t, widgetCRD("Cluster"), widget("w", "{size: 1}"))
	key := cluster.Key{Group: "example.com", Kind: "Widget", Name: "w"}
	a.cluster.Hold(widgetCRDKey)
	state := a.run(prune)
	assert.Contains(t, a.waiting(state, sync.WaitForKind, key).Reason, "not Established")

	a.cluster.Release(widgetCRDKey)
	a.succeeded(a.advance(state))
	assert.True(t, a.exists(key))
}

func TestBadInputIsRefusedWholeBeforeAnyWrite(t *testing.T) {
	secret := func(body string) string { return manifest("v1", "Secret", "s", nil, body) }
	for _, tt := range []struct {
		doc, says string
		layer     sync.Layer
	}{
		{"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: x\n bad: 1", "app.yaml:", sync.LayerRender},
		{configMap("x", "", "enabled: true"), "enabled", sync.LayerRender},
		{configMap("x-", ""), "generateName", sync.LayerRender},
		{configMap("syncline-shop", ""), "reserved", sync.LayerInventory},
		{configMap("x", strings.Repeat("x", 270_000)), "ServerSideApply=true", sync.LayerValidation},
		{manifest("v1", "ConfigMap", "x", nil, "dta: {a: b}"), `unknown field "dta"`, sync.LayerValidation},
		{manifest("apps/v1", "Deployment", "x", nil, "spec: {replicas: three}"), "spec.replicas", sync.LayerValidation},
		{widget("x", "{}"), "does not serve", sync.LayerObserve},
		{widgetCRD("Namespaced") + "\n---\n" + widget("x", "{colour: red}"), "spec.colour", sync.LayerValidation},
		{widgetCRD("Namespaced") + "\n---\n" + widget("x", "{size: big}"), "spec.size", sync.LayerValidation},
		{secret("data: {a: '++++++++'}"), "masks", sync.LayerRender},
		{secret("data: {a: '%%%%'}"), `data["a"]`, sync.LayerValidation},
	} {
		t.Run(tt.says, func(t *testing.T) {
			a := newApp(t, configMap("old", ""))
			a.sync(prune)
			err := a.desire(configMap("good", "", wave(-1)), tt.doc).refusal(prune)
			require.ErrorContains(t, err, tt.says)
			assert.ErrorContains(t, err, "app.yaml:")
			assert.Equal(t, tt.layer, sync.Errors(err)[0].Layer)
		})
	}
}

func TestAllRefusalsComeAtOnce(t *testing.T) {
	err := newApp(t, widget("a", "{}"), manifest("v1", "ConfigMap", "b", nil, "dta: {a: b}")).refusal(prune)
	assert.Len(t, sync.Errors(err), 2)
}

func TestWhatIsOddButHarmlessIsAWarning(t *testing.T) {
	a := newApp(t,
		configMap("twice", "first"), configMap("shop/twice", "last"), configMap("x", "", opts("Prunne=false")),
		manifest("v1", "Event", "e", nil, ""),
	).options("createnamespace=true")
	text := a.plan(prune).String()
	for _, want := range []string{"more than once", "the nearest is Prune=false", "never synced", "read as CreateNamespace=true"} {
		assert.Contains(t, text, want)
	}
	assert.Equal(t, sync.Counts{Created: 2}, a.sync(prune).Counts)
	assert.Equal(t, "last", a.field(configMapKey("twice"), "data", "value"))
}

func TestObservingCostsRequestsByKindNotByObject(t *testing.T) {
	var docs []string
	for i := range 200 {
		docs = append(docs, configMap(fmt.Sprint("c", i), ""))
	}
	a := newApp(t, docs...)
	a.add(configMap("c7", "theirs"))
	_, err := a.context().Sync(t.Context(), prune)
	require.NoError(t, err)
	assert.Less(t, len(a.cluster.Requests()), 200+10)
	assert.Equal(t, "", a.field(configMapKey("c7"), "data", "value"), "an unmarked object is found and adopted")

	a.cluster.ResetRequests()
	_, err = a.context().Sync(t.Context(), prune)
	require.NoError(t, err)
	assert.Equal(t, "[discover get ConfigMap shop/syncline-shop list ConfigMap shop]", fmt.Sprint(a.cluster.Requests()))
}

func TestAForeignConfigMapIsNeverTakenForTheInventory(t *testing.T) {
	a := newApp(t, configMap("a", ""))
	a.add(configMap("syncline-shop", "theirs"))
	assert.ErrorIs(t, a.refusal(prune), sync.ErrNotOwned)
}

func TestALostInventoryIsRebuilt(t *testing.T) {
	a := newApp(t, configMap("a", ""), configMap("b", ""))
	a.sync(prune)
	require.NoError(t, a.cluster.Remove(inventoryKey))
	a.desire(configMap("a", "")).sync(prune)
	assert.False(t, a.exists(configMapKey("b")))
	assert.Contains(t, a.inventory(), "ConfigMap")
}

func TestAPlanDoesNotHoldTheOldSchemaAgainstAnObject(t *testing.T) {
	a := newApp(t, widgetCRD("Namespaced"), widget("w", "{size: 1}"))
	a.sync(prune)
	a.desire(strings.Replace(widgetCRD("Namespaced"), "size:", "colour: {type: string}, size:", 1), widget("w", "{size: 1, colour: red}"))
	assert.Empty(t, a.plan(prune).Warnings)
	a.sync(prune)
	assert.Equal(t, "red", a.field(widgetKey("w"), "spec", "colour"))
}

func TestAPodThatOutrunsAdmissionIsTriedOnceMore(t *testing.T) {
	for name, catchesUp := range map[string]bool{"admission catches up": true, "it goes on refusing": false} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t,
				manifest("scheduling.k8s.io/v1", "PriorityClass", "high", nil, "value: 1"),
				manifest("v1", "Pod", "p", nil, "spec: {priorityClassName: high, containers: [{name: c, image: c}]}"),
			)
			state, pod := a.start(prune), keyIn("", "Pod")("p")
			stop := a.fail(fake.VerbCreate, pod, apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "p", errors.New("no such class")))
			result, err := a.context().Step(t.Context(), state)
			require.ErrorIs(t, err, sync.ErrUnavailable)
			if !catchesUp {
				a.failed(a.advance(result.State), sync.ErrRefused)
				return
			}
			stop()
			a.succeeded(a.advance(result.State))
		})
	}
}
