package helm_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/sync/render/helm"
)

func TestSchemaMayReferOnlyToItself(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer server.Close()
	remote := `{"allOf": [{"$ref": "` + server.URL + `/a.json"}]}`
	for _, more := range []files{
		{"charts/app/values.schema.json": remote},
		{"charts/app/values.schema.json": `{"$schema": "` + server.URL + `"}`},
		{"charts/app/values.schema.json": `{"$ref": "file://` + t.TempDir() + `/a.json"}`},
		{"charts/app/charts/shop-1.0.0.tgz": string(archive(t, "1.0.0", files{"shop/values.schema.json": remote}))},
	} {
		assert.Contains(t, failure(t, app(probe("1", more), helm.Options{})), "values.schema.json: refers to another document")
	}
	own := `{"$ref": "#/definitions/a", "definitions": {"a": {"type": "object"}}}`
	for schema, skip := range map[string]bool{own: false, remote: true} {
		source := probe("1", files{"charts/app/values.schema.json": schema})
		assert.Equal(t, int64(1), shownBy(t, app(source, helm.Options{SkipSchemaValidation: skip})))
	}
}
