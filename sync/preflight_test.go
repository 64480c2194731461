package sync_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestWhatTheServerIsSureToRefuseIsFoundFirst(t *testing.T) {
	half := strings.Repeat("x", 600_000)
	for says, doc := range map[string]string{
		"its name is not valid":          configMap("Upper", ""),
		"must be no more than 52":        manifest("batch/v1", "CronJob", strings.Repeat("x", 53), nil, ""),
		"its namespace is not valid":     configMap("a.b/x", ""),
		`label key "a b"`:                "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x, labels: {a b: c}}",
		`value of the label "app"`:       strings.ReplaceAll(deployment("web", 1), "app: web", "app: 1.0+build"),
		`annotation key "a/b/c"`:         configMap("x", "", "a/b/c: d"),
		`the name "Web" in containers`:   strings.Replace(deployment("web", 1), "name: web, image", "name: Web, image", 1),
		`key of data that begins with "`: manifest("v1", "ConfigMap", "x", nil, "data: {a/b: c}"),
		"its values have 1200000 bytes":  manifest("v1", "Secret", "x", []string{opts("ServerSideApply=true")}, "stringData: {a: "+half+", b: "+half+"}"),
	} {
		t.Run(says, func(t *testing.T) {
			a := newApp(t, configMap("old", ""))
			a.sync(prune)
			err := a.options("Validate=false").desire(doc).refusal(prune)
			require.ErrorIs(t, err, sync.ErrInvalidInput)
			assert.ErrorContains(t, err, says)
			assert.ErrorContains(t, err, "app.yaml:")
		})
	}
}

func TestAHookIsNotDeletedIfItsNextRunCannotBeWritten(t *testing.T) {
	a := newApp(t, stays, configMap("h", "", hook("PreSync")))
	a.sync(prune)
	assert.ErrorContains(t, a.desire(stays, configMap("h", strings.Repeat("x", 270_000), hook("PreSync"))).refusal(prune), "ServerSideApply=true")
}

func TestAnInvalidKeyOfASecretIsNotShown(t *testing.T) {
	err := newApp(t, manifest("v1", "Secret", "s", nil, `stringData: {"TOKEN: hunter2": ""}`)).refusal(prune)
	assert.Regexp(t, `app.yaml:\d+: Secret \w+/s: a key of stringData .* is not valid: a valid config key`, err)
	assert.NotRegexp(t, "TOKEN|hunter2", err)
}

func TestAFieldThatThisServerLacksIsFoundFirst(t *testing.T) {
	var docs []string
	for i := range 30 {
		docs = append(docs, strings.Replace(using("resources: {}"), "name: web,", fmt.Sprintf("name: d%d,", i), 1))
	}
	a := newApp(t, append(docs, using("hostnameOverride: new"))...)
	a.fail(fake.VerbCreate, deploymentKey("web"), apierrors.NewBadRequest(`strict decoding error: unknown field "spec.template.spec.hostnameOverride"`))
	assert.ErrorContains(t, a.refusal(prune), "hostnameOverride")
	assert.Equal(t, 2, strings.Count(fmt.Sprint(a.cluster.Requests()), "dry run"), "only an object with a field not seen before is tried")
}

func TestAChangeThatTheServerRefusesIsFoundBeforeEarlierTasksRun(t *testing.T) {
	empowered := strings.Replace(job("h", "v1", hook("PreSync")), "restartPolicy", "serviceAccountName: admin, restartPolicy", 1)
	for name, tt := range map[string]struct {
		beside  string
		request sync.Request
		refused bool
	}{
		"a prune":                        {stays, prune, true},
		"an earlier wave":                {configMap("first", "", wave(-1)), sync.Request{}, true},
		"a hook":                         {job("h", "v1", hook("PreSync")), sync.Request{}, true},
		"a hook that may delete the old": {empowered, sync.Request{}, false},
		"Force":                          {stays, sync.Request{Prune: true, Force: true}, false},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, job("j", "v1"), configMap("old", ""))
			a.sync(prune)
			_, planErr := a.desire(job("j", "v2"), tt.beside).context().Plan(t.Context(), tt.request)
			_, err := a.context().Start(t.Context(), tt.request)
			assert.Equal(t, tt.refused, errors.Is(err, sync.ErrRefused), err)
			assert.Equal(t, fmt.Sprint(err), fmt.Sprint(planErr))
		})
	}
}

func TestARefusalThatAnEarlierTaskMayCureStopsNothing(t *testing.T) {
	overQuota := apierrors.NewForbidden(schema.GroupResource{}, "web", errors.New("exceeded quota: q"))
	denied := apierrors.NewBadRequest(`admission webhook "policy" denied the request`)
	for name, tt := range map[string]struct {
		refusal error
		beside  string
		refused bool
	}{
		"a webhook, with nothing before":   {denied, stays, true},
		"a webhook, after another write":   {denied, configMap("params", ""), false},
		"a quota, after unrelated tasks":   {overQuota, configMap("params", ""), true},
		"a quota that is changed first":    {overQuota, manifest("v1", "ResourceQuota", "q", nil, ""), false},
		"a namespace that nothing creates": {apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "typo"), stays, true},
		"a server that cannot be asked":    {errDown, stays, false},
		"an invalid object, after a write": {apierrors.NewInvalid(deploymentKey("").GroupKind(), "web", nil), configMap("params", ""), true},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, stays, configMap("old", ""))
			a.sync(prune)
			a.fail(fake.VerbCreate, deploymentKey("web"), tt.refusal)
			_, err := a.desire(stays, tt.beside, deployment("web", 1)).context().Start(t.Context(), prune)
			assert.Equal(t, tt.refused, err != nil, err)
		})
	}
}

func TestAWorkloadIsNotUpdatedToUseWhatTheServerWillRefuse(t *testing.T) {
	for _, request := range []sync.Request{{}, prune} {
		a := rolledOut(t)
		a.fail(fake.VerbCreate, configMapKey("new"), apierrors.NewInvalid(configMapKey("").GroupKind(), "new", nil))
		assert.ErrorIs(t, a.refusal(request), sync.ErrRefused)
	}
}

func TestMissingRightsComeInOneMessage(t *testing.T) {
	limited := func(t *testing.T, docs ...string) *app {
		a := newApp(t, stays, deployment("old", 1))
		a.sync(prune)
		a.cluster.Forbid(fake.VerbDelete, deploymentKey("").GroupKind(), "shop")
		a.cluster.Forbid(fake.VerbCreate, jobKey("").GroupKind(), "")
		a.cluster.Forbid(fake.VerbUpdate, inventoryKey.GroupKind(), "")
		return a.desire(append(docs, stays)...)
	}
	t.Run("for an operation that deletes", func(t *testing.T) {
		err := limited(t, job("j", "v1")).refusal(prune)
		require.Len(t, sync.Errors(err), 1)
		assert.Regexp(t, `cannot create resource "jobs.batch" .* cannot delete resource "deployments.apps" .* cannot update resource "configmaps"`, err.Error())
		assert.True(t, errors.Is(err, sync.ErrRefused) && apierrors.IsForbidden(err))
	})
	t.Run("for one of several stages", func(t *testing.T) {
		assert.ErrorContains(t, limited(t, configMap("a", ""), job("j", "v1", wave(1))).refusal(sync.Request{}), `create resource "jobs.batch"`)
	})
	t.Run("not for rights that it does not need", func(t *testing.T) {
		limited(t, configMap("a", ""), next).sync(sync.Request{})
	})
	t.Run("not for a single stage", func(t *testing.T) {
		a := limited(t, configMap("a", ""), job("j", "v1"))
		a.start(sync.Request{})
		assert.NotContains(t, fmt.Sprint(a.cluster.Requests()), fake.VerbAuthorize)
	})
	t.Run("not where the server cannot be asked", func(t *testing.T) {
		a := limited(t)
		a.cfg.Cluster = struct{ cluster.Cluster }{a.cluster}
		a.failed(a.run(prune), sync.ErrRefused)
	})
}
