//go:build unix

package render_test

import (
	"context"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render"
)

func script(body string, args ...string) []string {
	return append([]string{"sh", "-c", body, "plugin"}, args...)
}

// printNote is a script that prints a ConfigMap with the annotation "note".
func printNote(note string) string {
	return `printf 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  annotations:\n    note: |-\n      %s\n' "` + note + `"`
}

func noteOf(result render.Result) string { return result.Manifests[0].Object.GetAnnotations()["note"] }

func TestCommandGetsItsArgumentsAsTextAndOnlyTheEnvironmentGiven(t *testing.T) {
	t.Setenv("CLOUD_TOKEN", "of the process")
	result := mustRender(t, render.Command(render.CommandOptions{
		Args: script(printNote("$1|$GIVEN|$CLOUD_TOKEN|$HOME"), "$(id); * 'x'"), Env: []string{"GIVEN=a=b"},
	}))
	assert.Equal(t, "$(id); * 'x'|a=b||", noteOf(result))
	assert.Equal(t, []string{"a@output of sh:1"}, places(result))
}

func TestCommandIsToldTheRequest(t *testing.T) {
	opts := render.CommandOptions{Args: script(printNote("$SYNCLINE_REVISION|$SYNCLINE_TIME|$SYNCLINE_HARD_REFRESH"))}
	req := render.Request{Revision: "main", Time: time.Date(2030, 1, 2, 4, 0, 0, 0, time.FixedZone("", 3600)), HardRefresh: true}
	_, err := render.Command(opts).Render(t.Context(), req)
	require.ErrorContains(t, err, "has no revisions")
	assert.NotImplements(t, (*render.Resolver)(nil), render.Command(opts))

	opts.Resolve = func(_ context.Context, req render.Request) (string, error) { return req.Revision + "-1", nil }
	result, err := render.Command(opts).Render(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, "main-1|2030-01-02T03:00:00Z|true", noteOf(result))
	assert.Equal(t, "main-1", result.Revision)
	assert.Implements(t, (*render.Resolver)(nil), render.Command(opts))
}

func TestCommandRunsInACopyThatIsThenRemoved(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	fsys := fstest.MapFS{
		"app/generate": {Data: []byte("#!/bin/sh\n" + printNote("$(cat link)") + "; rm -r ../shared"), Mode: 0o555},
		"app/link":     {Data: []byte("../shared/note"), Mode: fs.ModeSymlink},
		"shared/note":  {Data: []byte("hello")},
	}
	r := render.Command(render.CommandOptions{Args: []string{"./generate"}, FS: fsys, Dir: "app"})
	assert.Equal(t, "hello", noteOf(mustRender(t, r)))
	assert.Equal(t, "hello", noteOf(mustRender(t, r)))
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestCommandFailsWithoutAPartialResult(t *testing.T) {
	good := printNote("x") + "; "
	for want, opts := range map[string]render.CommandOptions{
		"names no program":                {},
		"executable file not found":       {Args: []string{"no-such-program"}},
		"Env[0] is not of the form":       {Args: script(good), Env: []string{"hunter2"}},
		"sh: exit status 3: bad *** here": {Args: script(good + "echo bad $TOKEN here >&2; exit 3"), Env: []string{"TOKEN=hunter2"}},
		"signal: killed":                  {Args: script(good + "kill -9 $$")},
		"output of sh:9":                  {Args: script(good + "echo ---; echo Done.")},
		"more than 1000 bytes of output":  {Args: script("while :; do " + good + "done"), Limits: render.Limits{MaxFileSize: 1000}},
		"did not finish within 50ms":      {Args: script(good + "sleep 600"), Timeout: 50 * time.Millisecond},
		`no directory "../.."`:            {Args: script(good), FS: files{"a": ""}.fs(), Dir: "../.."},
		"(MaxFiles)":                      {Args: script(good), FS: files{"a": "", "b": ""}.fs(), Limits: render.Limits{MaxFiles: 2}},
	} {
		t.Run(want, func(t *testing.T) {
			message := mustFail(t, render.Command(opts))
			assert.Contains(t, message, want)
			assert.NotContains(t, message, "hunter2")
		})
	}
}

func TestCommandFailureCarriesTheStatusAndTheEndOfStandardError(t *testing.T) {
	_, err := render.Command(render.CommandOptions{Args: script("yes noise | head -n 50000 >&2; echo the cause >&2; exit 7")}).
		Render(t.Context(), render.Request{})
	var exit *exec.ExitError
	require.ErrorAs(t, err, &exit)
	assert.Equal(t, 7, exit.ExitCode())
	assert.True(t, strings.HasSuffix(string(exit.Stderr), "noise\nthe cause"))
	assert.Less(t, len(err.Error()), 4200)
}

func TestCommandLeavesNoChildRunning(t *testing.T) {
	for name, cancelled := range map[string]bool{"cancelled": true, "finished": false} {
		t.Run(name, func(t *testing.T) {
			// The child holds a pipe open, whose reader sees the end only when the child is gone.
			pipe := filepath.Join(t.TempDir(), "pipe")
			require.NoError(t, syscall.Mkfifo(pipe, 0o600))
			body := `exec 3>"$1"; sleep 3600 >/dev/null 2>&1 & echo started >&3; `
			if cancelled {
				body += "wait"
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			ended := make(chan error)
			go func() {
				_, err := render.Command(render.CommandOptions{Args: script(body, pipe)}).Render(ctx, render.Request{})
				ended <- err
			}()
			held, err := os.Open(pipe)
			require.NoError(t, err)
			defer held.Close()
			_, err = io.ReadFull(held, make([]byte, len("started\n")))
			require.NoError(t, err)
			if cancelled {
				cancel()
				require.ErrorIs(t, <-ended, context.Canceled)
			} else {
				require.NoError(t, <-ended)
			}
			_, err = io.ReadAll(held)
			require.NoError(t, err)
		})
	}
}
