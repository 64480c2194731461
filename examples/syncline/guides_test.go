package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestTheREADMEShowsWhatTheToolPrints(t *testing.T) {
	t.Chdir("../..")
	follow(t, readFile(t, "README.md"))
}

func TestTheGuideToSyncingARepository(t *testing.T) {
	needs(t, "git")
	page := readFile(t, "../../docs/guides/sync-a-repository.md")
	t.Chdir(t.TempDir())
	follow(t, page)
}

// instruction finds what a page asks of its reader: to write a file, to edit one, or to run commands.
var instruction = regexp.MustCompile("(?s)`([\\w/.]+)`:\n\n```yaml\n(.*?)```" +
	"|In `([\\w/.]+)`, replace `([^`]+)` with `([^`]+)`" +
	"|```console\n(.*?)```")

// follow does what a page says, in the current directory and on an empty cluster, and checks the output that it shows.
func follow(t *testing.T, page string) {
	steps := instruction.FindAllStringSubmatch(strings.ReplaceAll(page, "\r\n", "\n"), -1)
	require.NotEmpty(t, steps)
	synctest.Test(t, func(t *testing.T) {
		x := newTool(t).withVariables(map[string]string{"NO_COLOR": "1", "USER": "ada"})
		x.fake = fake.New(fake.Config{Strict: true})
		x.env.destination = func(string, string) destination { return fixedDestination{target: x.fake} }
		for _, step := range steps {
			switch newFile, editedFile := step[1], step[3]; {
			case newFile != "":
				require.NoError(t, os.MkdirAll(filepath.Dir(newFile), 0o700))
				require.NoError(t, os.WriteFile(newFile, []byte(step[2]), 0o600))
			case editedFile != "":
				require.NoError(t, os.WriteFile(editedFile, []byte(strings.ReplaceAll(readFile(t, editedFile), step[4], step[5])), 0o600))
			default:
				for _, exchange := range strings.Split("\n"+step[6], "\n$ ")[1:] {
					command, shown, _ := strings.Cut(exchange, "\n")
					x.try(command, shown)
				}
			}
		}
	})
}

var argument = regexp.MustCompile(`"[^"]*"|\S+`)

// try runs a command of git or of the tool, and checks that it prints what a page shows. A line "..." stands for any lines.
func (x *tool) try(command, shown string) {
	args := argument.FindAllString(command, -1)
	for i := range args {
		args[i] = strings.Trim(args[i], `"`)
	}
	var printed string
	if args[0] == "git" {
		git := exec.CommandContext(x.ctx, "git", slices.Concat([]string{"-c", "user.name=Ada", "-c", "user.email=ada@example.com"}, args[1:])...)
		git.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")} // A hook's GIT_DIR must not lead elsewhere.
		output, err := git.CombinedOutput()
		require.NoError(x.t, err, "%s\n%s", command, output)
		printed = string(output)
	} else {
		require.Equal(x.t, "syncline", args[0])
		printed = x.onScreen(args[1:])
	}
	want, got := stableLines(shown), stableLines(printed)
	if at := slices.Index(want, "..."); at >= 0 && len(got) >= len(want) {
		got = slices.Replace(got, at, at+1+len(got)-len(want), "...")
	}
	if slices.Contains(args, "--all") && slices.Contains([]string{"sync", "run"}, args[1]) { // The applications run side by side.
		slices.Sort(want)
		slices.Sort(got)
	}
	assert.Equal(x.t, want, got, "$ %s\n%s", command, printed)
}

// onScreen returns what stays on a terminal after the tool has run. If it is still running after a minute, Ctrl-C is pressed.
func (x *tool) onScreen(args []string) string {
	ctx, interrupt := context.WithCancelCause(x.ctx)
	defer interrupt(nil)
	defer time.AfterFunc(time.Minute, func() { interrupt(errInterrupted) }).Stop()
	screen, env := &running{}, x.env
	env.stdout = stream{screen, func() (int, int) { return 120, 50 }}
	env.stderr = env.stdout
	code := run(ctx, args, env)
	assert.Equal(x.t, choose(0, 1, args[0] == "plan" || args[0] == "diff"), code, "the pages show only plans and diffs that find changes: %v", args)
	lines, _ := replay(screen.log())
	return strings.Join(lines, "\n")
}

// varying matches times, commit ids and digests.
var varying = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]+Z|\b[0-9a-f]{7,}\b`)

func stableLines(text string) []string {
	return strings.Split(varying.ReplaceAllString(strings.TrimSpace(text), "*"), "\n")
}
