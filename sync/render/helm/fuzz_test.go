package helm

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/semver/v3"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/helmvalue"
	"github.com/syncline-io/syncline/internal/tree"
)

// The text is read in turn as an index, as Chart.yaml, as a template and as a parameter.
func FuzzIndexesLocksTemplatesAndParameters(f *testing.F) {
	f.Add("entries:\n  shop:\n  - {version: 1.2.0, urls: [shop.tgz]}\n  - {version: v1.10.0+b, urls: ['//other.invalid/a.tgz'], digest: 'sha256:00'}\n  - null", "^1.0")
	f.Add(`{"entries": {"shop": [{"version": "2.0.0-rc.1", "urls": ["HTTPS://Charts.invalid:443/a"]}]}}`, "2.0.0-rc.1")
	f.Add("dependencies:\n- {name: db, version: 1.x, repository: \"oci://a\\tb\", tags: [a], import-values: [{child: a, parent: b}], alias: c}", "dependencies: [{name: db}]\ndigest: a")
	f.Add("{{- /* lookup }} */ -}}{{ range $k, $v := (lookup \"v1\" `}}` '\"' (print \"\\\")\")).items | list -}}\n{{ .lookup }}{{ end }} lookup", "")
	f.Add(`{a\,b,c\}}`, "")
	f.Fuzz(func(t *testing.T, text, other string) {
		checkIndex(t, text, other)
		checkLock(t, text, other)
		checkTemplate(t, text)
		checkParameter(t, text)
	})
}

// indexServer answers every request with the index, from memory.
type indexServer struct {
	t     *testing.T
	index string
}

func (s indexServer) RoundTrip(req *http.Request) (*http.Response, error) {
	if _, password, _ := req.BasicAuth(); password == "correct-horse-battery" {
		require.Equal(s.t, "https://charts.invalid", req.URL.Scheme+"://"+strings.ToLower(req.URL.Hostname()))
		require.Contains(s.t, []string{"", "443"}, req.URL.Port())
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(s.index))}, nil
}

// checkIndex wants the very version or else the highest in the range, and no credentials sent to another server.
func checkIndex(t *testing.T, text, wanted string) {
	repo := Repository{URL: "https://charts.invalid/stable", Username: "me", Password: "correct-horse-battery", Transport: indexServer{t, text}}
	index, _ := repo.Index(t.Context())
	found, err := index.Find("shop", wanted)
	if err != nil {
		return
	}
	require.Contains(t, index["shop"], found)
	if within, err := semver.NewConstraint(wanted); err == nil && found.Version != wanted {
		best := semver.MustParse(found.Version)
		require.True(t, within.Check(best))
		for _, listed := range index["shop"] {
			version, err := semver.NewVersion(listed.Version)
			require.False(t, err == nil && within.Check(version) && version.GreaterThan(best), listed.Version)
		}
	}
	if data, err := repo.Download(t.Context(), found); err == nil {
		require.Equal(t, text, string(data))
	}
}

// checkLock wants a lock to change nothing but versions, and one that is made for the dependencies to be accepted.
func checkLock(t *testing.T, described, lock string) {
	files := tree.Files{"Chart.yaml": {Data: []byte(described)}}
	c := chartAt(files, ".", nil)
	listed, err := c.lockedDependencies()
	require.NoError(t, err)
	made := lockFile{Dependencies: make([]dependency, len(listed))}
	for i, dep := range listed {
		made.Dependencies[i] = dependency{Name: dep.Name, Repository: dep.Repository, Version: "1.2.3"}
	}
	made.Digest = digestOf([]any{listed, made.Dependencies})
	fitting, err := json.Marshal(made)
	require.NoError(t, err)
	for _, lock := range []string{lock, string(fitting)} {
		files["Chart.lock"] = tree.File{Data: []byte(lock)}
		locked, err := c.lockedDependencies()
		if err != nil {
			require.NotEqual(t, string(fitting), lock, err)
			require.ErrorContains(t, err, "Chart.lock")
			continue
		}
		for i := range locked {
			require.True(t, locked[i].locked)
			locked[i].Version, locked[i].locked = listed[i].Version, false
		}
		require.Equal(t, listed, locked)
	}
}

// checkTemplate has Go's own parser confirm that a rewritten template is still one, and has no call of lookup left.
func checkTemplate(t *testing.T, text string) {
	parse := func(text, function string) error {
		_, err := template.New("").Funcs(template.FuncMap{"list": strings.Fields, function: strings.Fields}).Parse(text)
		return err
	}
	rewritten := redirect(text, map[string]string{"lookup": " | answer"})
	require.Equal(t, strings.Count(text, "\n"), strings.Count(rewritten, "\n"))
	if parse(text, "lookup") == nil && !strings.Contains(text, "lookup.") { // Without arguments, it fails anyway.
		require.NoError(t, parse(rewritten, "answer"), rewritten)
	}
}

// checkParameter wants an escaped text to read back, on its own and as an item of a list.
func checkParameter(t *testing.T, text string) {
	value, want := helmvalue.Escape(text, true), text
	if !strings.HasPrefix(text, "{") {
		want = strings.ReplaceAll(text, `\,`, ",")
	}
	require.Equal(t, want, helmvalue.Text(value))
	_, isList := helmvalue.List(value)
	require.False(t, isList)
	items, _ := helmvalue.List("{a" + strings.NewReplacer(`\`, `\\`, ",", `\,`, "}", `\}`).Replace(text) + ",b}")
	require.Equal(t, []string{"a" + text, "b"}, items)
}
