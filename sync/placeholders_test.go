package sync_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

func TestAPlaceholderReplacesNoLiveValue(t *testing.T) {
	password := func(annotations, entries string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: db, annotations: {%s}}, %s}", annotations, entries)
	}
	const option, drawn = "argocd.argoproj.io/sync-options: ", "stringData: {password: drawn}"
	encoded := base64.StdEncoding.EncodeToString([]byte("drawn"))
	for name, tt := range map[string]struct {
		manifest         string
		ignored, refused bool
	}{
		"in stringData":     {manifest: password("", drawn), refused: true},
		"in data":           {manifest: password("", "data: {password: "+encoded+"}"), refused: true},
		"by a replace":      {manifest: password(option+"Replace=true", drawn), refused: true},
		"in a hook":         {manifest: password("helm.sh/hook: pre-install", drawn), refused: true},
		"only ignored":      {manifest: password("", drawn), ignored: true, refused: true},
		"ignored, and kept": {manifest: password("a: b", drawn), ignored: true},
		"only created":      {manifest: password(option+"CreateOnly=true", drawn)},
		"under a new key":   {manifest: password("", "stringData: {password: first, token: drawn}")},
		"given by the user": {manifest: password("", "stringData: {password: chosen}")},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, password("", "stringData: {password: first}"))
			a.cfg.Renderer = render.Transform(a.cfg.Renderer, func(_ context.Context, _ render.Request, result *render.Result) error {
				result.Placeholders = []string{"first", "drawn", encoded}
				return nil
			})
			a.sync(sync.Request{})
			if tt.ignored {
				a.cfg.App.IgnoreDifferences = []diff.IgnoreRule{{Kind: "Secret", JSONPointers: []string{"/data/password"}}}
				a.options(fmt.Sprint("RespectIgnoreDifferences=", !tt.refused))
			}
			if a.desire(tt.manifest); !tt.refused {
				a.sync(sync.Request{})
				return
			}
			err := a.refusal(sync.Request{})
			assert.ErrorContains(t, err, `a random value would replace the live one of "password"`)
			assert.NotContains(t, err.Error(), "drawn")
		})
	}
}

func TestACopyOfASecretsValueStaysMaskedAfterItsManifestHasGone(t *testing.T) {
	a := newApp(t, configMap("other", ""), `{apiVersion: v1, kind: ConfigMap, data: {url: hunter2},
		metadata: {name: copy, annotations: {syncline.io/sensitive-fields: /data/url}}}`)
	a.sync(sync.Request{})
	for _, manifests := range [][]string{{configMap("other", ""), configMap("copy", "plain")}, {configMap("other", "")}} {
		status := a.desire(manifests...).compare()
		shown, err := json.Marshal(status)
		require.NoError(t, err)
		object, _ := status.Object(configMapKey("copy"))
		assert.Contains(t, object.Diff.Unified("copy"), "url: ++++++++")
		assert.NotContains(t, string(shown)+object.Diff.Unified("copy"), "hunter2")
	}
}
