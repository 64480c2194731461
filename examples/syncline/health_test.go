package main

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	boundClaim = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\nstatus: {phase: Bound}\n"
	lostClaim  = `{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "status": {"phase": "Lost"}}`
)

// withoutCluster fails a test that looks for a kubeconfig.
func withoutCluster(t *testing.T) *tool {
	x := newTool(t)
	x.env.destination = nil
	return x
}

// column returns one field of each line that health printed.
func (o outcome) column(t *testing.T, index int) (values []string) {
	t.Helper()
	for row := range strings.Lines(o.stdout) {
		fields := strings.Split(row, "\t")
		require.Len(t, fields, 3, row)
		values = append(values, fields[index])
	}
	return values
}

func TestHealthReadsObjectsAsPeopleDumpThem(t *testing.T) {
	both := boundClaim + "---\n" + lostClaim
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(both)
	require.NoError(t, err)
	for name, tt := range map[string]struct{ dump, want, fault string }{
		"documents":         {dump: "# saved\n---\n" + both + "\n---\n", want: "Healthy Degraded"},
		"Windows":           {dump: "\uFEFF" + strings.ReplaceAll(both, "\n", "\r\n"), want: "Healthy Degraded"},
		"lone CRs":          {dump: strings.ReplaceAll(both, "\n", "\r"), want: "Healthy Degraded"},
		"JSON cut short":    {dump: lostClaim + lostClaim + lostClaim[:30], want: "Degraded Degraded", fault: "document 3: it is not valid"},
		"first JSON cut":    {dump: lostClaim[:30], fault: "document 1: it is not valid"},
		"second JSON cut":   {dump: lostClaim + "\n" + lostClaim[:30], want: "Degraded", fault: "document 2: it is not valid"},
		"PowerShell":        {dump: utf16, want: "Healthy Degraded"},
		"JSON values":       {dump: "\uFEFF" + lostClaim + "\n" + lostClaim, want: "Degraded Degraded"},
		"JSON, then YAML":   {dump: lostClaim + "\n---\n" + boundClaim, want: "Degraded Healthy"},
		"a bare list":       {dump: "[" + lostClaim + "]", want: "Degraded"},
		"a List":            {dump: "apiVersion: v1\nkind: List\nitems: [" + lostClaim + ", {apiVersion: v1, kind: Secret}]", want: "Degraded None"},
		"a typed List":      {dump: "{apiVersion: v1, kind: PersistentVolumeClaimList, items: [{status: {phase: Bound}}]}", want: "Healthy"},
		"an empty List":     {dump: "{apiVersion: v1, kind: List, items: []}"},
		"a kind like lists": {dump: "{apiVersion: a.io/v1, kind: AllowList, metadata: {name: a}, items: [x]}", want: "None"},
		"odd labels":        {dump: strings.Replace(boundClaim, "name: data", "labels: {a: 1, 2: true}", 1), want: "Healthy"},
		"a repeated key":    {dump: boundClaim + "status: {phase: Lost}\n", want: "Degraded"},
		"broken later":      {dump: boundClaim + "---\nkind: [\n---\n" + boundClaim, want: "Healthy", fault: "document 2: it is not valid YAML"},
		"no kind":           {dump: "apiVersion: v1", fault: "document 1: it has no kind"},
		"no apiVersion":     {dump: "[" + lostClaim + ", {kind: Pod}]", want: "Degraded", fault: "item 2: it has no apiVersion"},
		"a table":           {dump: "NAME READY\nweb 1/1\n", fault: "not a Kubernetes object"},
		"a value as alias":  {dump: secret("*hunter2"), fault: "not valid YAML"},
		"a value as number": {dump: secret("!!int hunter2"), fault: "not valid YAML"},
		"too large":         {dump: strings.Repeat(" ", render.DefaultMaxFileSize+1), fault: "larger than the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			got := withoutCluster(t).run(tt.dump, "health -")
			assert.Equal(t, tt.want, strings.Join(got.column(t, 1), " "))
			assert.Equal(t, map[bool]int{false: 0, true: 2}[tt.fault != ""], got.code, got.stderr)
			assert.Contains(t, got.stderr, tt.fault)
			assert.NotContains(t, got.stderr, "hunter2")
		})
	}
}

func TestHealthPrintsThreeFieldsOnOneLine(t *testing.T) {
	const widget = `{apiVersion: a.io/v1, kind: Widget, metadata: {name: w}, status: {says: "one\ttwo\r\n three\e"}}`
	rules := ruleFile(t, "- {apiVersion: a.io/v1, current: 'true', message: status.says}")
	const want = "-\tHealthy\tone two three\\x1b\n-\tNone\t\n"
	x := withoutCluster(t)
	assert.Equal(t, outcome{stdout: want}, x.run(widget+"\n"+configMap("a"), "health - --health-rules "+rules))

	assert.JSONEq(t, `{"warnings": [], "errors": [], "objects": [
		{"origin": {"file": "-"}, "object": {"group": "a.io", "kind": "Widget", "name": "w"}, "health": {"status": "Healthy", "message": "one\ttwo\r\n three\u001b"}},
		{"origin": {"file": "-"}, "object": {"kind": "ConfigMap", "name": "a"}}]}`,
		x.run(widget+"\n"+configMap("a"), "health - -o json --health-rules "+rules).stdout)

	assert.Contains(t, x.onTerminal(80, 24).run(widget, "health - -v --health-rules "+rules).stdout, "a.io/Widget w", "a terminal gets the name")
}

func TestHealthNamesFilesAsGiven(t *testing.T) {
	t.Chdir(writeFiles(t, map[string]string{
		"d/a.yaml": boundClaim, "d/b.JSON": lostClaim, "d/sub/c.yml": boundClaim, "d/values.yaml": "replicas: 2", "d/notes.txt": boundClaim,
		"d/ignore.yaml": "- {kind: Service, jsonPointers: [/spec]}",
	}))
	for arguments, want := range map[string]string{
		"./d/notes.txt - d//a.yaml":        "./d/notes.txt - d//a.yaml",
		"./d/":                             "./d/a.yaml ./d/b.JSON",
		"d -R":                             "d/a.yaml d/b.JSON d/sub/c.yml",
		"d -R --include *.y* --exclude a*": "d/sub/c.yml",
	} {
		got := withoutCluster(t).run(boundClaim, "health "+arguments)
		assert.Equal(t, 0, got.code, got.stderr)
		assert.Equal(t, want, strings.Join(got.column(t, 0), " "))
	}
}

func TestHealthGoesOnAfterAnUnreadableFile(t *testing.T) {
	t.Chdir(writeFiles(t, map[string]string{"good.yaml": boundClaim, "bad.yaml": "kind: ["}))
	const commandLine = "health missing.yaml bad.yaml - good.yaml"
	stdin := iotest.ErrReader(errors.New("broken"))
	got := withoutCluster(t).runFrom(stdin, commandLine)
	assert.Equal(t, 2, got.code)
	assert.Equal(t, []string{"good.yaml"}, got.column(t, 0))
	assert.Regexp(t, `^error: render: missing.yaml: .*\nerror: render: bad.yaml: .*\nerror: render: -: .*broken\n$`, got.stderr)

	doc := withoutCluster(t).runFrom(stdin, commandLine+" -o json").document(t)
	assert.Len(t, doc.Objects, 1)
	assert.Equal(t, []sync.Code{sync.ErrInvalidInput, sync.ErrInvalidInput, sync.ErrInvalidInput}, doc.codes())
}

func TestHealthMeetsTheLabelsOfTheCorpus(t *testing.T) {
	corpus := testkit.Corpus(t)
	t.Chdir(filepath.Join(corpus, "health"))
	_, table, _ := strings.Cut(readFile(t, "expected.tsv"), "\n")
	var files, labels []string
	for row := range strings.Lines(table) {
		file, label, _ := strings.Cut(strings.TrimSpace(row), "\t")
		files, labels = append(files, file), append(labels, label)
	}
	got := withoutCluster(t).run("", "health "+strings.Join(files, " "))
	require.Equal(t, 0, got.code, got.stderr)

	first, statuses := map[string]string{}, got.column(t, 1)
	for i, file := range got.column(t, 0) {
		first[file] = cmp.Or(first[file], statuses[i])
	}
	met := 0
	for i, file := range files {
		var obj unstructured.Unstructured
		require.NoError(t, yaml.NewYAMLToJSONDecoder(strings.NewReader(readFile(t, file))).Decode(&obj.Object))
		assert.EqualValues(t, cmp.Or(health.Assess(&obj).Status, "None"), first[file], "the library's verdict on %s", file)
		if first[file] == labels[i] {
			met++
		}
	}
	t.Logf("%d of %d labels are met", met, len(files))
	assert.GreaterOrEqual(t, float64(met)/float64(len(files)), 0.97)
}
