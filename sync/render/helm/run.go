package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/program"
	"github.com/syncline-io/syncline/sync/render"
)

// missingDependencies is part of Helm's message about missing dependencies, and of the message of checkOfDependencies.
const missingDependencies = "missing in charts/ directory"

// Render runs Helm.
func (j *job) Render(ctx context.Context, req render.Request) (render.Result, error) {
	output, err := j.output(ctx)
	if ctx.Err() != nil {
		return render.Result{}, ctx.Err()
	}
	if err != nil {
		return render.Result{}, fault(j.dir, err)
	}
	result, err := j.parse(ctx, output)
	if err != nil {
		return render.Result{}, err
	}
	result.Revision, result.Warnings = req.Revision, append(result.Warnings, j.droppedHooks...)
	if err := cmp.Or(j.noteRandomness(ctx, &result), ctx.Err()); err != nil {
		return render.Result{}, err
	}
	j.markCopies(result)
	return result, nil
}

func (j *job) templateArgs() []string {
	args := []string{"template", "--namespace=" + cmp.Or(j.opts.Namespace, "default")}
	if !j.opts.SkipCRDs {
		args = append(args, "--include-crds")
	}
	if j.opts.SkipTests {
		args = append(args, "--skip-tests")
	}
	if j.opts.SkipSchemaValidation {
		args = append(args, "--skip-schema-validation")
	}
	return slices.Concat(args, j.flags, []string{"--", cmp.Or(j.opts.ReleaseName, "release-name"), "./" + chartDir})
}

func (j *job) output(ctx context.Context) (output []byte, err error) {
	if !j.opts.SkipSchemaValidation {
		if err := j.eachFile(ctx, checkSchema); err != nil {
			return nil, err
		}
	}
	helm, err := exec.LookPath(j.opts.Program)
	if err == nil {
		helm, err = filepath.Abs(helm)
	}
	if err != nil {
		return nil, fmt.Errorf("a chart needs the helm program: install Helm 3 or 4, or give its path: %w", err)
	}
	files := j.files
	if j.answers != nil {
		if files, err = j.answers.givenTo(files, j.findCalls(ctx).lookupInText); err != nil {
			return nil, err
		}
	}
	err = files.InTempDir(func(dir string) error {
		for _, args := range append(slices.Clone(j.packages), j.templateArgs()) {
			if output, err = j.run(ctx, dir, helm, args); err != nil {
				return err
			}
		}
		return nil
	})
	return output, err
}

func (j *job) run(ctx context.Context, dir, helm string, args []string) ([]byte, error) {
	var asked question
	output, err := program.Call{
		Args: append([]string{helm}, args...), Dir: dir, Env: isolated(filepath.Join(dir, homeDir)),
		Timeout: j.opts.Timeout, MaxOutput: render.DefaultMaxFileSize, Remarks: j.noteDroppedHooks,
		Hide: func(message string) string {
			if match := questionInMessage.FindStringSubmatch(message); match != nil && j.answers != nil {
				asked = question(match[1])
				return ""
			}
			return j.explain(message)
		},
	}.Output(ctx)
	switch {
	case err == nil:
		return output, nil
	case asked != "":
		return nil, asked
	case len(j.supplies.unmet) > 0 && strings.Contains(err.Error(), missingDependencies):
		return nil, errors.Join(j.supplies.unmet...)
	case len(j.supplies.unmet) > 0: // A library chart that could not be had shows as a template that is not defined.
		return nil, fmt.Errorf("helm %s: %w; this may be why: %w", args[0], err, errors.Join(j.supplies.unmet...))
	default:
		return nil, fmt.Errorf("helm %s: %w", args[0], err)
	}
}

// isolated is an environment in which Helm finds no plugin, repository, credential or cluster.
func isolated(home string) []string {
	env := []string{"KUBECONFIG=" + filepath.Join(home, "kubeconfig")}
	for _, name := range []string{"HOME", "USERPROFILE", "TMPDIR", "TMP", "HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"} {
		env = append(env, name+"="+home)
	}
	return env
}

// explain makes Helm's message fit to show: without values, and with the user's names for files.
func (j *job) explain(message string) string {
	unvendored := j.opts.Fetch == nil && strings.Contains(message, missingDependencies)
	message = strings.ReplaceAll(message, "Use --debug flag to render out invalid YAML", "")
	message = tableInMessage.ReplaceAllString(dependencyCheckPlace.ReplaceAllString(message, ""), " | lookup")
	for file, name := range j.inputNames {
		message = strings.ReplaceAll(message, file, name)
	}
	message = strings.TrimSpace(j.hideValues(message))
	if unvendored {
		message += " (dependencies are not downloaded: run `helm dependency build` and commit the charts directory)"
	}
	return message
}

// parse reads Helm's output. Origins have no line, since a line of the output is not that line of the template.
func (j *job) parse(ctx context.Context, output []byte) (render.Result, error) {
	result, err := render.Bytes("", output).Render(ctx, render.Request{})
	sources := j.sourcesIn(output)
	for i, m := range result.Manifests {
		result.Manifests[i].Origin = render.Origin{File: sources.at(m.Origin.Line).file}
	}
	for i, warning := range result.Warnings {
		result.Warnings[i] = render.Warning{Origin: render.Origin{File: sources.at(warning.Origin.Line).file}, Message: j.hideSensitive(warning.Message)}
	}
	var joined interface{ Unwrap() []error }
	if !errors.As(err, &joined) {
		return result, err
	}
	for _, each := range joined.Unwrap() {
		if located, ok := errors.AsType[*render.Error](each); ok {
			from := sources.at(located.Origin.Line)
			located.Err = fmt.Errorf("%w (line %d of the rendered document)", j.withoutSecrets(located.Err), located.Origin.Line-from.line)
			located.Origin = render.Origin{File: from.file}
		}
	}
	return result, err
}

// source is a "# Source:" line of the output.
type source struct {
	line int
	file string
}

type sources []source

func (j *job) sourcesIn(output []byte) sources {
	found := sources{{file: j.dir}}
	number, afterSeparator := 0, false
	for line := range bytes.Lines(output) {
		number++
		line = bytes.TrimRight(line, "\r\n")
		if name, ok := bytes.CutPrefix(line, []byte("# Source: ")); ok && afterSeparator {
			// The first element is the chart's name, which need not be its directory's.
			_, inChart, _ := strings.Cut(string(name), "/")
			found = append(found, source{line: number, file: path.Join(j.dir, inChart)})
		}
		afterSeparator = string(line) == "---"
	}
	return found
}

func (s sources) at(line int) source {
	next, _ := slices.BinarySearchFunc(s, line+1, func(s source, line int) int { return s.line - line })
	return s[max(next-1, 0)]
}
