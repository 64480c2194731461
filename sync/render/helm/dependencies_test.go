package helm_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/helm"
)

// published packs a chart whose object shows its version and values.
func published(t *testing.T, name, version, dependencies string) []byte {
	return archive(t, version, files{
		"shop/Chart.yaml":           fmt.Sprintf("{apiVersion: v2, name: %s, version: %s, dependencies: [%s]}", name, version, dependencies),
		"shop/values.yaml":          "exports: {data: {port: 5432}}",
		"shop/templates/probe.yaml": showing("{{ .Chart.Name }}", "list .Chart.Version .Values"),
	})
}

// shelf is a Fetch for archives by "name version", which records what it is asked.
type shelf struct {
	archives map[string][]byte
	asked    []string
}

func (s *shelf) fetch(_ context.Context, dep helm.Dependency) (helm.Archive, error) {
	s.asked = append(s.asked, dep.Name+" "+dep.Version)
	if data := s.archives[dep.Name+" "+dep.Version]; data != nil {
		return helm.Archive{Version: dep.Version, Data: data}, nil
	}
	return helm.Archive{}, errors.New("not on the shelf")
}

func needs(name, more string) string {
	return fmt.Sprintf("{name: %s, version: 1.0.0, repository: 'oci://127.0.0.1/charts', %s}", name, more)
}

func runHelm(t *testing.T, dir string, args ...string) []byte {
	t.Helper()
	needHelm(t)
	command := exec.CommandContext(t.Context(), "helm", args...)
	command.Dir, command.Env = dir, []string{"HOME=" + t.TempDir()}
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		require.NoError(t, err, string(exit.Stderr))
	}
	return output
}

func objectsOf(result render.Result) (objects []map[string]any) {
	for _, m := range result.Manifests {
		objects = append(objects, m.Object.Object)
	}
	return objects
}

func TestDependenciesEqualThoseThatTheProgramBuildsAndLocks(t *testing.T) {
	t.Parallel()
	served := files{"index.yaml": "apiVersion: v1\nentries:\n  db:\n"}
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0"} {
		served[version+".tgz"] = string(published(t, "db", version, ""))
		served["index.yaml"] += fmt.Sprintf("  - {name: db, version: %s, urls: [%[1]s.tgz]}\n", version)
	}
	repo := helm.Repository{URL: serve(t, "", served).URL}
	source := probe(".Values", files{
		topChart + "Chart.yaml": chartYAML("shop") + strings.ReplaceAll(`dependencies:
- {name: db, version: ">=1.0.0 <2", repository: URL, import-values: [data, {child: exports.data, parent: copied}]}
- {name: db, version: 2.x, repository: URL, alias: next, condition: "next.enabled,\tother"}
- {name: db, version: 2.x, repository: URL, alias: unused, tags: [extra]}
- {name: local, version: "*", repository: "file://../local"}`, "URL", repo.URL),
		topChart + "values.yaml":         "{tags: {extra: false}, next: {enabled: true}}",
		topChart + "charts/db-0.9.0.tgz": string(published(t, "db", "0.9.0", "")),
	})
	maps.Copy(source, chartIn("charts/local/", "local", "[]"))
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, source.fs()))
	runHelm(t, dir, "dependency", "update", topChart)
	want := objectsOf(mustRender(t, render.Bytes("", runHelm(t, dir, "template", topChart)), render.Request{}))
	require.Len(t, want, 4)

	var asked []string
	opts := helm.Options{Cache: &render.Cache{}, Fetch: func(ctx context.Context, dep helm.Dependency) (helm.Archive, error) {
		asked = append(asked, dep.Version)
		index, err := repo.Index(ctx)
		require.NoError(t, err)
		release, err := index.Find(dep.Name, dep.Version)
		require.NoError(t, err)
		data, err := repo.Download(ctx, release)
		return helm.Archive{Version: release.Version, Data: data}, err
	}}
	assert.Equal(t, want, objectsOf(mustRender(t, app(source, opts), render.Request{})))

	lock, err := os.ReadFile(filepath.Join(dir, topChart, "Chart.lock"))
	require.NoError(t, err)
	source[topChart+"Chart.lock"], asked = string(lock), nil
	assert.Equal(t, want, objectsOf(mustRender(t, app(source, opts), render.Request{})))
	assert.Subset(t, []string{"1.1.0", "2.0.0"}, asked)

	for file, edit := range map[string][2]string{
		topChart + "Chart.yaml": {"[extra]", "[more]"}, topChart + "Chart.lock": {"1.1.0", "1.0.0"}, "charts/local/Chart.yaml": {"1.0.0", "1.0.1"},
	} {
		edited := maps.Clone(source)
		edited[file] = strings.Replace(source[file], edit[0], edit[1], 1)
		assert.Contains(t, failure(t, app(edited, opts)), "run `helm dependency update`", file)
	}
}

func TestDependenciesAreFetchedAtAnyDepthUnlessTheyAreThere(t *testing.T) {
	t.Parallel()
	s := shelf{archives: map[string][]byte{
		"db 1.0.0":   published(t, "db", "1.0.0", needs("disk", "")+","+needs("gone", "condition: gone.enabled")+","+needs("common", "")),
		"disk 1.0.0": published(t, "disk", "1.0.0", ""), "low 1.0.0": published(t, "low", "1.0.0", ""),
	}}
	source := umbrella("["+needs("low", "")+"]", files{
		topChart + "requirements.yaml":        "dependencies: [" + needs("db", "") + "," + needs("mid", "") + "]",
		topChart + "charts/common/Chart.yaml": chartYAML("common") + "type: library",
	})
	result := mustRender(t, app(source, helm.Options{Fetch: s.fetch, Values: "db: {gone: {enabled: false}}"}), render.Request{})
	assert.ElementsMatch(t, []string{"db 1.0.0", "low 1.0.0", "disk 1.0.0", "gone 1.0.0"}, s.asked)
	assert.Len(t, result.Manifests, 5)
	assert.Contains(t, places(result), "disk@charts/app/charts/db/charts/disk/templates/probe.yaml")

	assert.Contains(t, failure(t, app(source, helm.Options{Fetch: s.fetch})), `subchart db: dependency "gone": not on the shelf`)
}

func TestASubchartMayLackWhatIsNotInUse(t *testing.T) {
	t.Parallel()
	const sub = topChart + "charts/sub/"
	opts := helm.Options{Fetch: (&shelf{}).fetch}
	for want, more := range map[string]files{
		"not on the shelf":              nil,
		"Chart.lock is out of sync":     {sub + "Chart.lock": "digest: sha256:00"},
		"this may be why: subchart sub": {sub + "templates/a.yaml": `{{ include "of the library" . }}`},
	} {
		source := chartIn(topChart, "shop", "[{name: sub, version: 1.0.0, condition: sub.enabled}]")
		maps.Copy(source, chartIn(sub, "sub", "["+needs("gone", "")+"]"))
		maps.Copy(source, more)
		assert.Contains(t, failure(t, app(source, opts)), want)
		source[topChart+"values.yaml"] = "sub: {enabled: false}"
		assert.Len(t, mustRender(t, app(source, opts), render.Request{}).Manifests, 1)
	}
}

func TestADependencyThatCannotBeHadIsAnError(t *testing.T) {
	s := shelf{archives: map[string][]byte{
		"egg 1.0.0": published(t, "egg", "1.0.0", needs("hen", "")), "hen 1.0.0": published(t, "hen", "1.0.0", needs("egg", "")),
		"liar 1.0.0": published(t, "other", "1.0.0", ""), "junk 1.0.0": []byte("junk"),
		"needy 1.0.0": published(t, "needy", "1.0.0", "{name: local, repository: 'file://../local'}"),
	}}
	for i := range 11 {
		s.archives[fmt.Sprintf("c%d 1.0.0", i)] = published(t, fmt.Sprint("c", i), "1.0.0", needs(fmt.Sprint("c", i+1), ""))
	}
	for dependency, want := range map[string]string{
		needs("db", "condition: no"):              `charts/app: dependency "db": not on the shelf`,
		needs("egg", ""):                          `dependency "egg": dependency "hen": dependency "egg": the chart depends on itself`,
		needs("c0", ""):                           "more than 10 charts within each other",
		needs("liar", ""):                         `holds another chart, "other"`,
		needs("junk", ""):                         "the archive of version 1.0.0: ",
		needs("../db", ""):                        "not the name of a chart",
		needs("needy", ""):                        "must bring its file:// dependencies",
		"{name: db, repository: '@stable'}":       "\"@stable\" is a name from `helm repo add`",
		"{name: db, repository: 'alias:stable'}":  "write its URL",
		"{name: db, repository: 's3://bucket/a'}": "must be an https://",
	} {
		assert.Contains(t, failure(t, app(chartIn(topChart, "shop", "["+dependency+"]"), helm.Options{Fetch: s.fetch})), want)
	}
}

func TestALockOfHelm2Holds(t *testing.T) {
	listed := `{"dependencies":[{"name":"db","version":"1.x","repository":"http://127.0.0.1"}]}`
	source := files{
		topChart + "Chart.yaml": "{name: shop, version: 1.0.0}", topChart + "requirements.yaml": listed,
		topChart + "requirements.lock": fmt.Sprintf("{digest: 'sha256:%x', dependencies: [{name: db, version: 1.2.3}]}", sha256.Sum256([]byte(listed))),
	}
	s := shelf{}
	assert.Contains(t, failure(t, app(source, helm.Options{Fetch: s.fetch})), "not on the shelf")
	assert.Equal(t, []string{"db 1.2.3"}, s.asked)
}
