package fake_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var configMaps = schema.GroupKind{Kind: "ConfigMap"}

func TestForbidBindsRequestsAndAuthorizeAlike(t *testing.T) {
	for _, tt := range []struct {
		verb             fake.Verb
		kind             schema.GroupKind
		forbidden, asked string
		allowed          bool
	}{
		{fake.VerbList, configMaps, "shop", "shop", false},
		{fake.VerbList, configMaps, "", "shop", false},
		{fake.VerbList, configMaps, "shop", "", false},
		{fake.VerbList, configMaps, "shop", "default", true},
		{fake.VerbGet, configMaps, "shop", "shop", true},
		{fake.VerbList, schema.GroupKind{Kind: "Secret"}, "shop", "shop", true},
	} {
		c := fake.New(fake.Config{})
		ann, err := c.Impersonate(cluster.ImpersonateRequest{User: "ann"})
		require.NoError(t, err)
		expect := func(want bool) {
			for _, user := range []cluster.Cluster{c, ann} {
				allowed, err := user.(cluster.Authorizer).Authorize(t.Context(), cluster.AuthorizeRequest{Verb: "list", Resource: "configmaps", Namespace: tt.asked})
				require.NoError(t, err)
				assert.Equal(t, want, allowed, tt)
				_, err = user.List(t.Context(), cluster.ListRequest{GVK: configMaps.WithVersion("v1"), Namespace: tt.asked})
				assert.Equal(t, !want, apierrors.IsForbidden(err), tt)
			}
		}
		restore := c.Forbid(tt.verb, tt.kind, tt.forbidden)
		expect(tt.allowed)
		restore()
		expect(true)
	}
}

func TestApplyNeedsTheRightToCreateOnlyForANewObject(t *testing.T) {
	c := fake.New(fake.Config{})
	create(t, c, configMap(t, "old"))
	c.Forbid(fake.VerbCreate, configMaps, "default")
	apply(t, c, configMap(t, "old"))
	_, err := patch(t, c, configMap(t, "new"), types.ApplyPatchType, `{apiVersion: v1, kind: ConfigMap, metadata: {name: new}}`)
	assert.True(t, apierrors.IsForbidden(err), err)
	assert.Nil(t, c.Object(cluster.KeyOf(configMap(t, "new"))))
}

func TestAuthorizeIsNoWriteAndIgnoresInjectedFaults(t *testing.T) {
	c := fake.New(fake.Config{})
	c.Intercept(func(fake.Request) error { return errInjected })
	c.InterceptReply(func(fake.Request) error { return errInjected })
	c.BreakGroup("example.com", nil)
	c.Forbid(fake.VerbDelete, schema.GroupKind{Group: "example.com", Kind: "Widget"}, "")
	for verb, want := range map[string]bool{"create": true, "delete": false} {
		allowed, err := c.Authorize(t.Context(), cluster.AuthorizeRequest{Verb: verb, Group: "example.com", Resource: "widgets"})
		require.NoError(t, err)
		assert.Equal(t, want, allowed, verb)
	}
	assert.Equal(t, "[authorize authorize]", fmt.Sprint(c.Requests()))
	assert.Empty(t, c.Writes())
}
