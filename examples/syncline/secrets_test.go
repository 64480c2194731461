package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
)

// planted matches the value that the tests plant, as it is and in base64.
const planted = "zq8w|enE4d2"

// everyOutput runs each verb on a directory, and returns all that is printed or stored outside Secrets.
func (x *tool) everyOutput(dir string) string {
	var all strings.Builder
	state := filepath.Join(x.t.TempDir(), "state.json")
	for _, verb := range []string{"manifests", "diff", "status", "plan --prune", "sync --prune --dry-run", "sync --prune --state " + state, "history"} {
		for _, format := range []string{"text", "json"} {
			got := x.run("", verb+" "+dir+" --app shop -v -o "+format)
			stored, _ := os.ReadFile(state) // There is none before a sync has started.
			fmt.Fprintln(&all, got.stdout, got.stderr, string(stored))
		}
	}
	loop := x.start(dir + " --prune")
	pass(time.Second)
	fmt.Fprintln(&all, loop.stop())
	records, err := x.fake.List(x.ctx, cluster.ListRequest{GVK: schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, Namespace: "shop"})
	require.NoError(x.t, err)
	require.NotEmpty(x.t, records.Items)
	fmt.Fprintln(&all, records.Items)
	return all.String()
}

func TestNoVerbShowsAValueThatSlippedIntoAKey(t *testing.T) {
	generated := func(env string) map[string]string {
		return map[string]string{"kustomization.yaml": "secretGenerator: [{name: login, envs: [db.env], options: {disableNameSuffixHash: true}}]", "db.env": env}
	}
	written := func(fields string) map[string]string {
		return map[string]string{"a.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: login" + fields + "}"}
	}
	for name, source := range map[string]map[string]string{
		"a colon in an env file":  generated("password: zq8wkx"),
		"base64 alone on a line":  generated("zq8wkx+a/b=="),
		"a value of many lines":   generated("key=-----BEGIN KEY-----\nzq8wkx\nzq8wkxy==\n-----END KEY-----"),
		"no space after a colon":  written("}, stringData: {password:zq8wkx}"),
		"a key twice":             written("}, stringData: {a zq8wkx: x, a zq8wkx: z}"),
		"a key outside the data":  written("}, password=zq8wkx: x"),
		"a key among annotations": written(", annotations: {password:zq8wkx}}"),
		"a key among labels":      written(", labels: {password zq8wkx: x}}"),
	} {
		for _, before := range []string{configMap("a"), secret("old")} {
			synctest.Test(t, func(t *testing.T) {
				x := newTool(t)
				x.expect(0, before, "sync")
				output := x.everyOutput(writeFiles(t, source))
				assert.NotRegexp(t, planted, output, name)
				assert.Regexp(t, `error: .*\.yaml(:\d+)?: Secret[ /](shop/)?login: `, output, name)
			})
		}
	}
}

func TestNoVerbShowsAnotherToolsRecordOfAnOldValue(t *testing.T) {
	key := cluster.Key{Kind: "Secret", Namespace: "shop", Name: "login"}
	rewritten := strings.Replace(secret("third"), "name: login", "name: login, annotations: {kapp.k14s.io/original: none}", 1)
	for _, next := range []string{rewritten, configMap("a")} {
		synctest.Test(t, func(t *testing.T) {
			x := newTool(t)
			x.expect(0, secret("second"), "sync")
			require.NoError(t, x.fake.Edit(key, "kapp", func(obj *unstructured.Unstructured) {
				annotations := obj.GetAnnotations()
				annotations["kapp.k14s.io/original"] = `{"data":{"password":"enE4d2t4"}}`
				obj.SetAnnotations(annotations)
			}))
			output := x.everyOutput(writeFiles(t, map[string]string{"a.yaml": next}))
			assert.NotRegexp(t, planted, output)
			assert.Contains(t, output, "kapp.k14s.io/original: ++++++++")
		})
	}
}
