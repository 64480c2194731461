package helm_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render/helm"
)

type entry struct {
	kind       byte
	name, text string
}

// packed makes archives that `helm package` would not, and Helm reads all the same.
func packed(t *testing.T, entries ...entry) string {
	t.Helper()
	var data bytes.Buffer
	zipper := gzip.NewWriter(&data)
	writer := tar.NewWriter(zipper)
	for _, e := range append(entries, entry{tar.TypeReg, "sub/Chart.yaml", chartYAML("sub")}) {
		require.NoError(t, writer.WriteHeader(&tar.Header{Typeflag: e.kind, Name: e.name, Size: int64(len(e.text))}))
		_, err := writer.Write([]byte(e.text))
		require.NoError(t, err)
	}
	require.NoError(t, errors.Join(writer.Close(), zipper.Close()))
	return data.String()
}

func TestSchemaMayReferOnlyToItself(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer server.Close()
	remote := `{"allOf": [{"$ref": "` + server.URL + `/a.json"}]}`
	for _, more := range []files{
		{"charts/app/values.schema.json": remote},
		{"charts/app/values.schema.json": `{"$schema": "` + server.URL + `"}`},
		{"charts/app/values.schema.json": `{"$ref": "file://` + t.TempDir() + `/a.json"}`},
		{"charts/app/charts/shop-1.0.0.tgz": string(archive(t, "1.0.0", files{"shop/values.schema.json": remote}))},
		{"charts/app/charts/sub.tgz": packed(t, entry{tar.TypeCont, "sub/values.schema.json", remote})},
		{"charts/app/charts/sub.tgz": packed(t,
			entry{tar.TypeReg, "sub/charts/a.tgz", packed(t, entry{tar.TypeReg, "sub/values.schema.json", remote})},
			entry{tar.TypeReg, "sub/charts/a.tgz", packed(t)})},
		{
			"charts/app/Chart.yaml": chartYAML("shop") + "dependencies: [{name: sub, version: 1.0.0, repository: 'file://../sub'}]",
			"charts/sub/Chart.yaml": chartYAML("sub"), "charts/sub/values.schema.json": "\ufeff\ufeff" + remote,
		},
	} {
		assert.Contains(t, failure(t, app(probe("1", more), helm.Options{})), "values.schema.json: refers to another document")
	}
	own := `{"$ref": "#/definitions/a", "definitions": {"a": {"type": "object"}}}`
	identified := `{"$schema": "http://json-schema.org/schema#", "$id": "` + server.URL + `/a.json",` + own[1:]
	for schema, skip := range map[string]bool{own: false, identified: false, remote: true} {
		source := probe("1", files{"charts/app/values.schema.json": schema})
		assert.Equal(t, int64(1), shownBy(t, app(source, helm.Options{SkipSchemaValidation: skip})))
	}
}
