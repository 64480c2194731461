package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// configMaps has the ConfigMaps map-00 and so on, all with one colour.
func configMaps(count int, colour string) (manifests string) {
	for i := range count {
		manifests += strings.Replace(configMap(fmt.Sprintf("map-%02d", i)), "red", colour, 1)
	}
	return manifests
}

const twentyNames = "    20 ConfigMap  map-00, map-01, map-02, map-03, map-04, map-05, map-06, map-07, map-08 and 11 more\n"

func TestTheShortFormFoldsWhatIsRepeated(t *testing.T) {
	x, red, blue := newTool(t), configMaps(20, "red"), configMaps(20, "blue")
	const flags = " --quiet --option ServerSideApply=true"
	assert.Equal(t, `Writes are by server-side apply unless stated
Option ServerSideApply=true on the application
Sync wave 0
  Create 20 objects: missing
`+twentyNames+"Plan: 20 to create\n", x.expect(1, red, "plan"+flags).stdout)
	assert.Equal(t, "  Create 20 objects: missing\n"+twentyNames+"-v also prints the objects that are created or deleted\nDiff: 20 to create\n", x.expect(1, red, "diff"+flags).stdout)
	assert.Equal(t, "OutOfSync  Missing      20 objects: missing\n"+twentyNames+"Overall: OutOfSync, Missing\n", x.expect(1, red, "status"+flags).stdout)
	assert.Regexp(t, `^Sync wave 0\n  Create 20 objects: missing\n    20 ConfigMap .*\nSucceeded: 20 created\n$`, x.expect(0, red, "sync"+flags).stdout)

	assert.Contains(t, x.expect(1, blue, "plan"+flags).stdout, "  Update 20 objects\n"+twentyNames+"      /data/colour: \"red\" -> \"blue\"\nPlan: 20 to update\n")
	assert.Equal(t, 1, strings.Count(x.expect(1, blue, "diff"+flags).stdout, "+  colour: blue"))
}

func TestTheShortFormHidesNoChangeAndNoDeletion(t *testing.T) {
	x, long := newTool(t), strings.Repeat("x", 200)
	x.expect(0, configMaps(30, long), "sync")
	desired := configMaps(15, long)
	for i := range 6 {
		desired = strings.Replace(desired, long+"}", fmt.Sprint(long, "-shade", i, "}"), 1)
	}
	for _, verb := range []string{"plan", "diff", "status"} {
		got := x.expect(1, desired, verb+" -q --prune").stdout
		for i := range 6 {
			assert.Contains(t, got, fmt.Sprint("-shade", i), verb)
		}
		assert.NotContains(t, got, "map-06", verb)
		assert.Regexp(t, `9 (unchanged|other objects)`, got, verb)
	}
	for _, verb := range []string{"plan", "diff", "sync"} {
		assert.Equal(t, 15, strings.Count(x.run(desired, verb+" - --app shop -q --prune").stdout, "! Delete ConfigMap shop/map-"), verb)
	}
}

func TestOnlyATerminalOrQuietFolds(t *testing.T) {
	piped, manifests := newTool(t), configMaps(20, "red")
	piped.expect(0, manifests+web(1), "sync")
	terminal := *piped
	terminal.onTerminal(100, 40)
	for verb, code := range map[string]int{"plan": 1, "status": 1, "sync --dry-run": 0} {
		assert.Contains(t, piped.expect(code, manifests+web(2), verb).stdout, "map-19", verb)
		assert.Contains(t, terminal.expect(code, manifests+web(2), verb+" -v").stdout, "map-19", verb)
		screen, _ := replay(terminal.expect(code, manifests+web(2), verb).stdout)
		assert.Equal(t, piped.expect(code, manifests+web(2), verb+" -q").stdout, strings.Join(screen, "\n")+"\n", verb)
		assert.Less(t, len(screen), 7, verb)
	}
	assert.Empty(t, piped.expect(0, manifests+web(1), "diff").stdout)
	assert.Contains(t, terminal.expect(0, manifests+web(1), "diff").stdout, "Diff: no changes, 21 unchanged")
	assert.Equal(t, piped.expect(1, manifests+web(2), "status -o json").stdout, terminal.expect(1, manifests+web(2), "status -o json -q").stdout)
}

func TestARepeatedWarningIsGivenOnce(t *testing.T) {
	manifests := strings.ReplaceAll(configMaps(5, "red"), "annotations: {}", "annotations: {argocd.argoproj.io/sync-options: Bogus=true}")
	x := newTool(t)
	assert.Equal(t, 5, strings.Count(x.expect(1, manifests, "diff").stderr, "warning: "))
	assert.Regexp(t, `^warning: .*Bogus.* \(and 4 more like it\)\n$`, x.expect(1, manifests, "diff -q").stderr)
	assert.Regexp(t, `^(warning: .*map-0.*\n){2}warning: 3 more objects: .*Bogus.*\n$`, x.expect(0, manifests, "sync -q").stderr)
	assert.Equal(t, 5, strings.Count(x.onTerminal(100, 24).expect(0, manifests, "sync").stderr, "warning: "), "standard error is a pipe")
}

func TestARepeatedErrorIsGivenOnceWithAllItsObjects(t *testing.T) {
	x, manifests := newTool(t), strings.ReplaceAll(configMaps(4, "red"), "v1\nkind: ConfigMap", "a.io/v1\nkind: Cache")
	assert.Equal(t, 4, strings.Count(x.expect(1, manifests, "plan").stderr, "error: "))
	short := x.expect(1, manifests, "plan -q").stderr
	assert.Regexp(t, `^error: .*map-00.*; likewise Cache shop/map-01, Cache shop/map-02, Cache shop/map-03\n$`, short)

	x.env.stderr.size = func() (int, int) { return 50, 24 }
	screen, _ := replay(x.expect(1, manifests, "plan").stderr)
	assert.Equal(t, strings.Fields(short), strings.Fields(strings.Join(screen, " ")))
	for _, row := range screen {
		assert.LessOrEqual(t, columnsOf(row), 50)
	}
}

func TestTheShortFormOfAllHasOnlyWhatNeedsAttention(t *testing.T) {
	w := newWholeRepository(t)
	files := map[string]string{}
	for i := range few {
		name := fmt.Sprint("app-", i)
		files["root/"+name+".yaml"], files[name+"/c.yaml"] = memberApplication(w.repo.URL(), name, "east", 0), configMap(name)
	}
	w.repo.Commit(files)
	w.all(0, "sync")
	w.repo.Commit(map[string]string{"app-3/d.yaml": configMap("new")})
	assert.Regexp(t, `^APPLICATION .*\napp-3 .*\nSynced and Healthy: 12 other applications\n13 applications: `, w.all(1, "status -q").stdout)
	assert.Regexp(t, `^app-3: Succeeded: .*\n13 applications: 13 succeeded\n$`, w.all(0, "sync -q").stdout)
	assert.Equal(t, "13 applications: 13 Synced\n", w.all(0, "diff -q").stdout)
	w.east.Intercept(func(fake.Request) error { return errors.New("connection refused") })
	assert.Regexp(t, `^error: .*connection refused; likewise .*app-9.*\n$`, w.all(2, "diff -q").stderr)
}

func TestTheShortFormTellsNamesakesApart(t *testing.T) {
	manifests := configMaps(10, "red") + strings.Replace(configMap("map-00"), "name: map-00", "name: map-00, namespace: default", 1)
	assert.Regexp(t, `11 ConfigMap .*default/map-00`, newTool(t).expect(1, manifests, "diff -q").stdout)
}

func TestDayTwoFitsATerminal(t *testing.T) {
	repo, x := gittest.New(t), newTool(t)
	long := strings.Repeat("a", 60)
	repo.Commit(map[string]string{"a.yaml": configMap(long)})
	from := " --app shop --repo " + repo.URL()
	require.Equal(t, 0, x.run("", "sync ."+from).code)
	repo.Commit(map[string]string{"a.yaml": configMap("b")})
	x.fake.Intercept(func(r fake.Request) error {
		return choose[error](nil, apierrors.NewBadRequest(strings.Repeat("not today, ", 30)), r.Key.Name == "b" && r.Verb != fake.VerbGet)
	})
	require.NotEqual(t, 0, x.run("", "sync ."+from).code)
	x.onTerminal(100, 24)
	for verb, want := range map[string]string{"history": repo.URL(), "status": "not today"} {
		screen, _ := replay(x.run("", verb+" --app shop").stdout)
		assert.Contains(t, strings.Join(screen, "\n"), want)
		for _, row := range screen {
			assert.LessOrEqual(t, columnsOf(row), 100, row)
		}
	}
	screen, _ := replay(x.run("", "delete --app shop").stdout)
	assert.Contains(t, screen, "! Delete ConfigMap shop/"+long)
}

func TestHealthNamesObjectsInTheShortForm(t *testing.T) {
	got := newTool(t).run(web(1)+configMaps(20, "red"), "health - -q").stdout
	assert.Regexp(t, `(?s)^Progressing +apps/Deployment web: .*\nHealthy +20 other objects\nOverall: Progressing\n$`, got)
}
