package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	gosync "sync"
	"testing"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
)

// Made-up values. The last is a number, to stand where text must.
const (
	coreOldValue    = "old-opensesame"
	coreNewValue    = "new-abracadabra"
	coreNumberValue = "731948265017"
)

func coreBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// coreTranscript collects all that the engine lets out.
type coreTranscript struct {
	app   *testApp
	mu    gosync.Mutex
	lines []string
}

func newCoreTranscript(a *testApp) *coreTranscript {
	tr := &coreTranscript{app: a}
	a.config.Logger = funcr.New(func(_, line string) {
		assert.Contains(a.t, line, `"syncID"=`)
		tr.note(line)
	}, funcr.Options{Verbosity: 10})
	return tr
}

func (tr *coreTranscript) note(values ...any) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for _, value := range values {
		encoded, err := json.Marshal(value)
		assert.NoError(tr.app.t, err)
		tr.lines = append(tr.lines, string(encoded), fmt.Sprintf("%+v", value))
	}
}

// runEverything makes each kind of call, the sync last, and returns the sync's error.
func (tr *coreTranscript) runEverything() error {
	a := tr.app
	manifests, warnings, err := a.syncContext().Manifests(a.context())
	tr.note(manifests, warnings, err)
	status, err := a.tryCompare()
	tr.note(status, err)
	for _, object := range status.Objects {
		tr.note(object.Diff.Unified(object.Object.String()))
	}
	plan, err := a.tryPlan(sync.Request{Prune: true})
	tr.note(plan, err)
	for _, task := range plan.Changes() {
		tr.note(task.Diff.Unified(task.Object.String()))
	}
	for _, dryRun := range []bool{true, false} {
		var result sync.Result
		result, err = a.trySync(sync.Request{Prune: true, DryRun: dryRun})
		tr.note(result, result.State.Err(), err, a.eventsOf())
		for _, failure := range sync.Errors(err) {
			tr.note(failure.Err)
		}
	}
	return err
}

func (tr *coreTranscript) requireNoValue() {
	tr.app.t.Helper()
	for _, line := range tr.lines {
		for _, value := range []string{coreOldValue, coreNewValue, coreNumberValue} {
			require.NotContains(tr.app.t, line, value)
			require.NotContains(tr.app.t, line, strings.TrimRight(coreBase64(value), "="))
		}
	}
}

func TestSecretValuesStayHidden(t *testing.T) {
	t.Parallel()
	old := coreObject("v1 Secret", "login", "stringData: {password: "+coreOldValue+"}")
	changed := coreObject("v1 Secret", "login", "data: {password: "+coreBase64(coreNewValue)+"}")
	lastApplied := func(text string) func(*testApp) {
		return func(a *testApp) {
			a.edit(a.key("Secret", "login"), fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, coreLastApplied, text))
		}
	}
	for name, disturb := range map[string]func(*testApp){
		"applied by the engine": func(*testApp) {},
		"applied by kubectl":    func(a *testApp) { a.kubectl(old, "replace", "--force", "--save-config", "--filename=-") },
		"recorded by another tool": func(a *testApp) {
			record := `{"data":{"password":"` + coreBase64(coreOldValue) + `"}}`
			a.edit(a.key("Secret", "login"), fmt.Sprintf(`{"metadata": {"annotations": {"kapp.k14s.io/original": %q}}}`, record))
		},
		"last-applied is cut short":    lastApplied(`{"stringData": {"password": "` + coreOldValue),
		"last-applied is of odd shape": lastApplied(`{"data": ["` + coreOldValue + `"], "metadata": "` + coreOldValue + `"}`),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, old)
			key, transcript := a.key("Secret", "login"), newCoreTranscript(a)
			require.NoError(t, transcript.runEverything())
			a.requireSettled()
			disturb(a)

			a.setManifests(changed)
			assert.Equal(t, []string{"/data/password"}, coreChangedPaths(coreStatusOf(t, a.compare(), key)))
			require.NoError(t, transcript.runEverything())
			assert.Equal(t, coreBase64(coreNewValue), a.field(key, "data", "password"))
			a.requireSettled()

			a.setManifests(coreConfigMap("settings", 0, "x"))
			require.NoError(t, transcript.runEverything())
			transcript.requireNoValue()
		})
	}
}

func TestInvalidSecretIsRefusedWithoutItsValues(t *testing.T) {
	t.Parallel()
	valid := "stringData: {password: " + coreNewValue + "}\n"
	for name, body := range map[string]string{
		"not base64":            "data: {password: " + coreNewValue + "}",
		"a number":              "stringData: {pin: " + coreNumberValue + ", password: " + coreNewValue + "}",
		"a map":                 "stringData: {password: {inner: " + coreNewValue + "}}",
		"data is text":          "data: " + coreNewValue,
		"data is a list":        "stringData: [" + coreNewValue + "]",
		"a bad key":             "stringData: {'bad key': " + coreNewValue + "}",
		"a value in a key":      "stringData: {'password: " + coreNewValue + "': ''}",
		"a value as a key":      "stringData: {'" + coreNewValue + "/\"<': x}",
		"a value in a long key": "stringData: {" + strings.Repeat(coreNewValue, 20) + ": x}",
		"a bad docker config":   "type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: " + coreNewValue + "}",
		"another field's type":  valid + "immutable: maybe",
		"a required key":        valid + "type: kubernetes.io/tls",
		"broken YAML":           "stringData: {password: \"" + coreNewValue,
		"read as a YAML alias":  "stringData: {password: *" + coreNewValue + "}",
		"a tag that is not met": "stringData: {password: !!int " + coreNewValue + "}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, coreObject("v1 Secret", "existing", "stringData: {password: "+coreOldValue+"}"))
			a.sync(sync.Request{})
			transcript := newCoreTranscript(a)
			for _, options := range [][]string{nil, {"Validate=false"}, {"ServerSideApply=true"}, {"ServerSideApply=true", "Validate=false"}} {
				a.setOptions(options...)
				a.setManifests(coreObject("v1 Secret", "existing", body), coreObject("v1 Secret", "fresh", body))
				require.Error(t, transcript.runEverything(), options)
				transcript.requireNoValue()
			}
		})
	}
}
