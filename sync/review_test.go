package sync_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

// reviewed returns the request, held to the plan that it has now.
func (a *app) reviewed(req sync.Request) sync.Request {
	a.t.Helper()
	req.ExpectPlan = a.plan(req).Digest
	require.NotEmpty(a.t, req.ExpectPlan)
	return req
}

// replace puts another object of the same name and marks in the place of a ConfigMap.
func (a *app) replace(key cluster.Key) {
	a.t.Helper()
	obj := a.cluster.Object(key)
	require.NoError(a.t, a.cluster.Delete(a.t.Context(), cluster.DeleteRequest{GVK: obj.GroupVersionKind(), Namespace: key.Namespace, Name: key.Name}))
	obj.SetUID("")
	obj.SetResourceVersion("")
	require.NoError(a.t, a.cluster.Add(obj))
}

// atRevision gives the application's renders a revision.
func (a *app) atRevision(revision string) {
	inner := a.cfg.Renderer
	a.cfg.Renderer = render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		req.Revision = ""
		result, err := inner.Render(ctx, req)
		result.Revision = revision
		return result, err
	})
}

func dbSecret(value string, annotations ...string) string {
	return manifest("v1", "Secret", "db", annotations, fmt.Sprintf("stringData: {password: %q}", value))
}

func TestAnOperationStartsOnlyAsItsPlanShowed(t *testing.T) {
	parts := []string{"the actions", "the content", "the live values", "the deletions"}
	const actions, content, live, deletions = 0, 1, 2, 3
	for name, tt := range map[string]struct {
		change func(*app, *sync.Request)
		differ []int
	}{
		"nothing":    {func(*app, *sync.Request) {}, nil},
		"a dry run":  {func(_ *app, req *sync.Request) { req.DryRun = true }, nil},
		"patience":   {func(_ *app, req *sync.Request) { req.Wait, req.Confirmed, req.Timeout = true, true, time.Hour }, nil},
		"file order": {func(a *app, _ *sync.Request) { a.docs[0], a.docs[3] = a.docs[3], a.docs[0] }, nil},
		"status and others' fields": {func(a *app, _ *sync.Request) {
			a.set(deploymentKey("web"), int64(7), "status", "collisionCount")
			a.set(configMapKey("a"), "x", "data", "theirs")
			a.set(configMapKey("old"), "x", "data", "theirs")
		}, nil},
		"a commit":           {func(a *app, _ *sync.Request) { a.atRevision("r2") }, nil},
		"a value":            {func(a *app, _ *sync.Request) { a.docs[0] = configMap("a", "3") }, []int{content}},
		"a hook's image":     {func(a *app, _ *sync.Request) { a.docs[3] = job("migrate-", "v9", hook("PreSync")) }, []int{content}},
		"a new object":       {func(a *app, _ *sync.Request) { a.docs = append(a.docs, configMap("b", "")) }, []int{actions, content}},
		"an option":          {func(a *app, _ *sync.Request) { a.options("PrunePropagationPolicy=orphan") }, []int{actions}},
		"a hotfix":           {func(a *app, _ *sync.Request) { a.set(configMapKey("a"), "fix", "data", "value") }, []int{live}},
		"drift elsewhere":    {func(a *app, _ *sync.Request) { a.set(deploymentKey("web"), int64(5), "spec", "replicas") }, []int{actions, content, live}},
		"no pruning":         {func(_ *app, req *sync.Request) { req.Prune = false }, []int{deletions}},
		"another UID":        {func(a *app, _ *sync.Request) { a.replace(configMapKey("old")) }, []int{deletions}},
		"one more to delete": {func(a *app, _ *sync.Request) { a.docs = append(a.docs[:1], a.docs[2:]...) }, []int{deletions}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, configMap("a", "1"), deployment("web", 1), configMap("old", ""), job("both", "v1", hook("PreSync,PostSync")))
			a.atRevision("r1")
			a.sync(prune)
			a.desire(configMap("a", "2"), deployment("web", 1), job("both", "v1", hook("PreSync,PostSync")),
				job("migrate-", "v1", hook("PreSync")), job("migrate-", "v2", hook("PreSync")))
			req := a.reviewed(prune)
			if tt.change(a, &req); tt.differ == nil {
				assert.Equal(t, req.ExpectPlan, a.plan(req).Digest)
				a.sync(req)
				assert.Equal(t, req.DryRun, a.exists(configMapKey("old")))
				return
			}
			err := a.refusal(req)
			require.ErrorIs(t, err, sync.ErrPlanChanged)
			var named []int
			for i, words := range parts {
				if strings.Contains(err.Error(), words) {
					named = append(named, i)
				}
			}
			assert.Equal(t, tt.differ, named, err.Error())
			_, err = a.context().Plan(t.Context(), req)
			assert.ErrorIs(t, err, sync.ErrPlanChanged)
		})
	}
}

func TestADigestCoversEveryLiveValueThatIsOverwritten(t *testing.T) {
	for name, tt := range map[string]struct {
		before, after string
		prepare, edit func(*app)
	}{
		"a Secret's": {
			password("1"), password("2"), func(*app) {}, func(a *app) { a.set(passwordKey, inBase64("rotated"), "data", "value") },
		},
		"a masked annotation's": {
			manifest("v1", "Secret", "password", []string{"example.com/token: one"}, ""),
			manifest("v1", "Secret", "password", []string{"example.com/token: two"}, ""),
			func(a *app) { a.cfg.SensitiveAnnotations = []string{"example.com/token"} },
			func(a *app) { a.set(secretKey("password"), "rotated", "metadata", "annotations", "example.com/token") },
		},
		"one that a replacement removes": {
			configMap("a", "1"), configMap("a", "2"),
			func(a *app) { a.options("Replace=true") }, func(a *app) { a.set(configMapKey("a"), "x", "data", "theirs") },
		},
		"an ignored one that is written back": {
			deployment("web", 1), deployment("web", 1, "a: b"),
			func(a *app) {
				a.cfg.App.IgnoreDifferences = []diff.IgnoreRule{{Group: "apps", Kind: "Deployment", JSONPointers: []string{"/spec/replicas"}}}
			},
			func(a *app) { a.set(deploymentKey("web"), int64(3), "spec", "replicas") },
		},
		"the size of a PVC": {
			claiming("1Gi"), claiming("2Gi"), func(a *app) { a.options("ExpandClaims=true").runDatabase() },
			func(a *app) { a.add(manifest("v1", "PersistentVolumeClaim", "data-db-3", nil, diskSpec("1Gi"))) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, tt.before)
			a.sync(prune)
			tt.prepare(a)
			req := a.desire(tt.after).reviewed(prune)
			assert.Equal(t, req.ExpectPlan, a.plan(req).Digest)
			tt.edit(a)
			assert.ErrorIs(t, a.refusal(req), sync.ErrPlanChanged)
		})
	}
}

func TestAPlanSaysWhoseFieldsAReplacementRemoves(t *testing.T) {
	a := newApp(t, configMap("a", "1")).options("Replace=true")
	a.sync(prune)
	assert.Equal(t, "in sync", a.plannedTask(prune, configMapKey("a")).Reason)
	a.set(configMapKey("a"), "x", "data", "theirs")
	assert.Contains(t, a.plannedTask(prune, configMapKey("a")).Reason, "removes any fields that were added by editor")
}

func TestAnExpectedPlanMustBeADigest(t *testing.T) {
	a := newApp(t, configMap("a", "1"))
	digest := a.plan(prune).Digest
	for _, text := range []string{"null", digest[:len(digest)-1], digest + "\n", "2" + digest[1:]} {
		assert.ErrorIs(t, a.refusal(sync.Request{ExpectPlan: text}), sync.ErrInvalidInput, text)
	}
	sameHints := digest[:len(digest)-32] + strings.Repeat("0", 32)
	assert.ErrorIs(t, a.refusal(sync.Request{ExpectPlan: sameHints}), sync.ErrPlanChanged)
	assert.ErrorIs(t, a.neighbour("blog", "other", a.docs...).refusal(sync.Request{ExpectPlan: digest}), sync.ErrPlanChanged)
}

func TestADigestCoversASecretAndCannotTestAGuess(t *testing.T) {
	forbidden := apierrors.NewForbidden(schema.GroupResource{Resource: "namespaces"}, "shop", errors.New("no"))
	for name, tt := range map[string]struct {
		prepare    func(*app)
		annotation []string
		anchor     cluster.Key
	}{
		"it exists":            {prepare: func(a *app) { a.desire(configMap("a", ""), dbSecret("old")).sync(prune) }, anchor: keyIn("", "Secret")("db")},
		"it is new":            {prepare: func(a *app) { a.desire(configMap("a", "")).sync(prune) }, anchor: configMapKey("a")},
		"the first sync":       {prepare: func(*app) {}, anchor: namespaceKey("shop")},
		"it is a hook":         {func(a *app) { a.desire(configMap("a", ""), dbSecret("old", hook("PreSync"))).sync(prune) }, []string{hook("PreSync")}, configMapKey("a")},
		"it is recreated":      {func(a *app) { a.desire(configMap("a", ""), dbSecret("old")).sync(prune) }, []string{opts("Replace=true,Force=true")}, configMapKey("a")},
		"the namespace is new": {prepare: func(a *app) { a.options("CreateNamespace=true").cfg.App.Namespace = "new" }, anchor: namespaceKey("default")},
		"a limited account": {prepare: func(a *app) {
			a.add(configMap("kube-root-ca.crt", ""))
			a.fail(fake.VerbGet, namespaceKey("shop"), forbidden)
		}, anchor: configMapKey("kube-root-ca.crt")},
	} {
		t.Run(name, func(t *testing.T) {
			docs := func(value string) []string { return []string{configMap("a", ""), dbSecret(value, tt.annotation...)} }
			a, guesser := newApp(t), newApp(t)
			tt.prepare(a)
			tt.prepare(guesser)
			req := a.desire(docs("hunter2")...).reviewed(prune)
			guess := guesser.desire(docs("hunter2")...).reviewed(prune)
			assert.NotEqual(t, req.ExpectPlan[6:10], guess.ExpectPlan[6:10], "the right guess gives the same hint of the content")
			assert.ErrorIs(t, a.desire(docs("hunter3")...).refusal(req), sync.ErrPlanChanged)

			state := a.desire(docs("hunter2")...).start(req)
			assert.Equal(t, tt.anchor, state.Review.Anchor)
			assert.NotEqual(t, state.Review.Manifests, guesser.start(guess).Review.Manifests)
			a.desire(docs("hunter3")...).failed(a.advance(state), sync.ErrPlanChanged)
			assert.Empty(t, a.writes())

			plan := a.desire(docs("hunter2")...).plan(prune)
			shown, err := json.Marshal([]any{plan, a.sync(req)})
			require.NoError(t, err)
			assert.NotContains(t, string(shown), string(a.cluster.Object(tt.anchor).GetUID()))
		})
	}
}

func TestAPlanHasNoDigestThatWouldExposeASecret(t *testing.T) {
	a := newApp(t, dbSecret("hunter2"))
	req := a.reviewed(prune)
	for _, name := range []string{"shop", "default"} {
		a.fail(fake.VerbGet, namespaceKey(name), apierrors.NewForbidden(schema.GroupResource{Resource: "namespaces"}, name, errors.New("no")))
	}
	assert.Empty(t, a.plan(prune).Digest)
	assert.ErrorContains(t, a.refusal(req), "has no digest")
}

func TestADigestCostsNoRequest(t *testing.T) {
	a := newApp(t, dbSecret("hunter2"))
	gets := func() (names []string) {
		a.cluster.ResetRequests()
		require.NotEmpty(t, a.plan(prune).Digest)
		for _, r := range a.cluster.Requests() {
			if r.Verb == fake.VerbGet {
				names = append(names, r.Key.Name)
			}
		}
		return names
	}
	assert.ElementsMatch(t, []string{"syncline-shop", "db", "shop"}, gets(), "the inventory, the missing object, and whether its namespace exists")
	a.sync(prune)
	a.desire(dbSecret("hunter3"))
	assert.Equal(t, []string{"syncline-shop"}, gets())
}

func TestAReviewedOperationRemovesNothingElse(t *testing.T) {
	spared := configMapKey("spared")
	for name, tt := range map[string]struct {
		meanwhile func(*app)
		request   sync.Request
		stays     cluster.Key
	}{
		"it loses its protection": {func(a *app) { a.set(spared, "", "metadata", "annotations", "argocd.argoproj.io/sync-options") }, prune, spared},
		"it is replaced":          {func(a *app) { a.replace(configMapKey("old")) }, prune, configMapKey("old")},
		"in a deletion":           {func(a *app) { a.replace(configMapKey("old")) }, deletion, configMapKey("old")},
		"a hook is replaced":      {func(a *app) { a.replace(configMapKey("helper")) }, prune, configMapKey("helper")},
		"it becomes immutable":    {func(a *app) { a.set(configMapKey("a"), true, "immutable") }, sync.Request{Force: true}, configMapKey("a")},
	} {
		t.Run(name, func(t *testing.T) {
			helper := configMap("helper", "", hook("PostSync"))
			a := newApp(t, configMap("a", "1"), configMap("old", ""), configMap("spared", "", opts("Prune=false")), helper)
			a.sync(prune)
			a.desire(configMap("a", "2"), helper, job("first", "v1", hook("PreSync,PreDelete")))
			a.cluster.Hold(jobKey("first"))
			state := a.run(a.reviewed(tt.request))
			a.waiting(state, sync.WaitForHook, jobKey("first"))
			tt.meanwhile(a)
			uid := a.field(tt.stays, "metadata", "uid")
			a.cluster.Release(jobKey("first"))
			state = a.advance(state)
			a.failed(state, sync.ErrPlanChanged)
			assert.Equal(t, tt.stays, state.Failures[0].Object)
			assert.Equal(t, uid, a.field(tt.stays, "metadata", "uid"))
		})
	}
}

func TestAReviewedOperationGoesOnAsItsOwnWritesChangeThePast(t *testing.T) {
	a := newApp(t).options("HelmHooks=helm", "RestartOnChange=true")
	for _, value := range []string{"one", "two", "two"} {
		a.desire(dbSecret(value), strings.Replace(deployment("web", 1, wave(1)), "image: web", "image: web, envFrom: [{secretRef: {name: db}}]", 1),
			job("install", "v1", "helm.sh/hook: pre-install"), job("upgrade", "v1", "helm.sh/hook: post-upgrade"),
			job("migrate-", value, hook("PreSync"), "syncline.io/hook-when: changed"))
		a.sync(a.reviewed(prune))
		require.Equal(t, sync.Synced, a.compare().Sync)
	}
}

func TestAQueuedOperationChecksItsPlanAgain(t *testing.T) {
	base := newApp(t, configMap("base", ""))
	a := base.neighbour("blog", "other", configMap("a", "1"), dbSecret("hunter2"))
	a.cfg.App.DependsOn = []sync.AppRef{{Namespace: "shop", Name: "shop"}}
	state := a.run(a.reviewed(prune))
	require.Equal(t, sync.WaitForApplication, state.Waiting[0].For)
	a.add(configMap("other/a", "theirs"))
	base.sync(prune)
	a.cluster.ResetRequests()
	a.failed(a.advance(state), sync.ErrPlanChanged)
	assert.Empty(t, a.cluster.Writes())
	a.sync(a.reviewed(prune))
}

func TestAReviewedOperationEndsTheSameWhereverItIsInterrupted(t *testing.T) {
	for name, tt := range map[string]struct {
		docs    []string
		request sync.Request
		queued  bool
	}{
		"a sync":     {docs: append([]string{dbSecret("hunter2")}, crashAfter...), request: prune},
		"queued":     {docs: []string{configMap("changed", "2"), binding("edit")}, request: prune, queued: true},
		"a deletion": {docs: crashDeleted, request: deletion},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plain := crashCase{docs: tt.docs, request: tt.request, phase: sync.Succeeded, prepare: func(a *app) {
				if tt.queued {
					a.neighbour("base", "other", widgetCRD("Namespaced")).sync(prune)
					a.cfg.App.DependsOn = []sync.AppRef{{Namespace: "other", Name: "base"}}
				}
			}}
			want, _ := runWithCrash(t, plain, crash{request: -1})
			require.Equal(t, sync.Succeeded, want.Phase)
			run := func(c crash) (ending, int) {
				return runWithCrashFrom(t, plain, c, func(a *app) sync.State { return a.start(a.reviewed(tt.request)) })
			}
			got, requests := run(crash{request: -1})
			require.Equal(t, want, got)
			for request := 0; request < requests; request += 5 {
				for _, c := range []crash{{request, false, false}, {request, true, true}} {
					got, _ := run(c)
					require.Equal(t, want, got, "%+v", c)
				}
			}
		})
	}
}

func TestReadingCallsCanBeAskedForARevision(t *testing.T) {
	a := newApp(t)
	a.cfg.Renderer = render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		revision := map[string]string{"": "v2", "v1": "v1", "v2": "v2"}[req.Revision]
		result, err := render.Bytes("app.yaml", []byte(configMap("a", revision))).Render(ctx, render.Request{})
		result.Revision = revision
		return result, err
	})
	latest := a.context()
	old := latest.At("v1")
	result, err := old.Sync(t.Context(), sync.Request{})
	require.NoError(t, err)
	assert.Equal(t, "v1", result.State.Request.Revision)

	for sc, want := range map[*sync.SyncContext]string{old: "v1 Synced", latest: "v2 OutOfSync", old.At(""): "v2 OutOfSync"} {
		status, err := sc.Compare(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, status.Revision+" "+string(status.Sync))
		manifests, _, err := sc.Manifests(t.Context())
		require.NoError(t, err)
		assert.Equal(t, map[string]any{"value": status.Revision}, manifests[0].Object.Object["data"])
	}
	status, err := old.Wait(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "v1", status.Revision)
	plan, err := old.Plan(t.Context(), sync.Request{Revision: "v2"})
	require.NoError(t, err)
	assert.Equal(t, "v2", plan.Revision)
}
