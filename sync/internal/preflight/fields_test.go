package preflight_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/fixture"
	"github.com/syncline-io/syncline/sync/internal/object"
)

const gated = "; pod.hostUsers: false"

func dryRuns(e *fixture.Engine) (names texts) {
	for _, request := range e.Cluster.Requests() {
		if request.DryRun {
			names = append(names, request.Key.Name)
		}
	}
	return names
}

func TestOneObjectIsTriedForEachDoubtfulField(t *testing.T) {
	for name, c := range map[string]struct {
		desired, ours, want texts
	}{
		"old fields":         {desired: texts{"Deployment a", "Deployment b"}},
		"the same field":     {desired: texts{"Deployment a" + gated, "Deployment b" + gated}, want: texts{"a"}},
		"another field":      {desired: texts{"Deployment a" + gated, "Deployment b; pod.hostnameOverride: h"}, want: texts{"a", "b"}},
		"one that it has":    {desired: texts{"Deployment a; spec.paused: true" + gated, "Deployment b"}, ours: texts{"Deployment a" + gated}},
		"not validated":      {desired: texts{"Deployment a; options: Validate=false" + gated, "Deployment b" + gated}, want: texts{"b"}},
		"the only write":     {desired: texts{"Deployment a" + gated}},
		"a hook for failure": {desired: texts{"Deployment a", "Job b; hook: SyncFail" + gated}, want: texts{"b"}},
	} {
		e := fixture.Scene{Desired: c.desired, Ours: c.ours}.Open()
		tasks := e.Tasks()
		e.Cluster.ResetRequests()
		reasons, _ := checker(e).Check(t.Context(), tasks, false)
		require.Empty(t, reasons, name)
		assert.Equal(t, c.want, dryRuns(e), name)
	}
}

func TestEveryObjectWithAFieldThatTheServerLacksIsNamed(t *testing.T) {
	e := fixture.Scene{Desired: texts{"Deployment a" + gated, "Deployment b", "Deployment c" + gated}}.Open()
	e.Cluster.Intercept(func(r fake.Request) error {
		if r.DryRun {
			return apierrors.NewBadRequest(`strict decoding error: unknown field "spec.template.spec.hostUsers"`)
		}
		return nil
	})
	var named texts
	for _, refusal := range fault.All(refusals(t, e)) {
		assert.ErrorContains(t, refusal, "this cluster's version")
		named = append(named, refusal.Object.Name)
	}
	assert.Equal(t, texts{"a", "c"}, named)
}

// otherVersion is a server whose types are not the compiled-in ones. It answers each creation with a function.
type otherVersion struct {
	cluster.Cluster
	create func(*unstructured.Unstructured) error
}

func (v otherVersion) Create(_ context.Context, req cluster.CreateRequest) (*unstructured.Unstructured, error) {
	stored := req.Object.DeepCopy()
	return stored, v.create(stored)
}

func TestAFieldThatOnlyTheLibraryLacksIsLeftToTheServer(t *testing.T) {
	for name, c := range map[string]struct {
		answer error
		want   string
	}{
		"the server has both": {},
		"it has one":          {apierrors.NewBadRequest(`strict decoding error: unknown field "spec.two"`), `: unknown field "spec.two": correct`},
		"another fault":       {apierrors.NewInvalid(object.Service, "web", nil), "is invalid"},
	} {
		e := fixture.Scene{Desired: texts{"Secret s", "Service web; spec.one: 1; spec.two: 2"}}.Open()
		e.Writer.Cluster = otherVersion{e.Cluster, func(*unstructured.Unstructured) error { return c.answer }}
		if err := refusals(t, e); c.want == "" {
			assert.NoError(t, err, name)
		} else if assert.ErrorContains(t, err, c.want, name) {
			assert.NotContains(t, err.Error(), "spec.one", name)
		}
	}
}

func TestAPreviewWarnsOfEachObjectThatLosesAField(t *testing.T) {
	e := fixture.Scene{Desired: texts{"Deployment a" + gated, "Deployment b", "Deployment c" + gated}}.Open()
	e.Writer.Cluster = otherVersion{e.Cluster, func(obj *unstructured.Unstructured) error {
		unstructured.RemoveNestedField(obj.Object, "spec", "template", "spec", "hostUsers")
		return nil
	}}
	preview := checker(e)
	preview.Previews = true
	reasons, warnings := preview.Check(t.Context(), e.Tasks(), false)
	require.Empty(t, reasons)
	var named texts
	for _, warning := range warnings {
		assert.Contains(t, warning.Message, "does not store /spec/template/spec/hostUsers,")
		named = append(named, warning.Object.Name)
	}
	assert.Equal(t, texts{"a", "c"}, named)
}
