package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/syncline-io/syncline/internal/mask"
	"github.com/syncline-io/syncline/internal/program"
	"github.com/syncline-io/syncline/internal/tree"
)

// CommandOptions says what [Command] runs.
type CommandOptions struct {
	// Args is the program and its arguments, which no shell reads. A bare name is looked up in this process's PATH,
	// and a relative path starts at Dir.
	Args []string
	// Dir is the working directory: a path in FS if there is one, else on disk.
	Dir string
	// FS, unless nil, is copied to a temporary directory for each run, so the program cannot change it. A symbolic
	// link that leads outside it is an error.
	FS fs.FS
	// Env is the environment, as "NAME=value". Of this process's own, only PATH is passed on. The values are hidden
	// where an error would quote them.
	Env []string
	// Resolve, unless nil, gives the source revisions, as [Resolver] does. The program must then render the one in
	// SYNCLINE_REVISION.
	Resolve func(ctx context.Context, req Request) (string, error)
	// Timeout ends the program and its children. The default is 90 seconds.
	Timeout time.Duration
	// Limits bounds the copy of FS, and the output, which counts as one file.
	Limits
}

// Command renders the YAML or JSON that a program prints. The program finds the request in its environment:
// SYNCLINE_REVISION, SYNCLINE_TIME (RFC 3339 in UTC; empty if the request has none) and SYNCLINE_HARD_REFRESH
// ("true" or "false"). It runs with this process's rights: it is no sandbox.
//
// Output counts only if the program exits with status 0. Otherwise the error quotes the last 4 KiB of standard
// error, and wraps an [*os/exec.ExitError] that has them and the status.
//
// After the Timeout, too much output or a cancellation, the program is killed with its children. On Unix those are its
// process group.
func Command(opts CommandOptions) Renderer {
	opts.Args, opts.Env, opts.Limits = slices.Clone(opts.Args), slices.Clone(opts.Env), opts.withDefaults()
	c := command{opts}
	if opts.Resolve != nil {
		return resolving{c, opts.Resolve}
	}
	return c
}

type command struct{ opts CommandOptions }

func (c command) Render(ctx context.Context, req Request) (Result, error) {
	err := c.validate()
	if err != nil {
		return Result{}, errors.Join(&Error{Err: err})
	}
	name := filepath.Base(c.opts.Args[0])
	if c.opts.Resolve == nil {
		err = refuseRevision(name, req)
	} else {
		req.Revision, err = c.opts.Resolve(ctx, req)
	}
	if err != nil {
		return Result{}, err
	}
	l := newLoader(c.opts.Limits)
	output, err := c.output(ctx, req)
	if err != nil {
		l.fail(Origin{File: name}, err)
		return l.finish(ctx)
	}
	l.loadAll(ctx, "output of "+name, output)
	l.result.Revision = req.Revision
	return l.finish(ctx)
}

func (c command) validate() error {
	if len(c.opts.Args) == 0 || c.opts.Args[0] == "" {
		return errors.New("the command names no program: set Args")
	}
	for i, variable := range c.opts.Env {
		if strings.Index(variable, "=") < 1 {
			return fmt.Errorf("the command's Env[%d] is not of the form NAME=value", i)
		}
	}
	return nil
}

func (c command) output(ctx context.Context, req Request) (output []byte, err error) {
	call := program.Call{
		Args: c.opts.Args, Dir: c.opts.Dir, Env: slices.Concat(c.opts.Env, requestEnv(req)),
		Timeout: c.opts.Timeout, MaxOutput: c.opts.MaxFileSize, Hide: c.hideEnv,
	}
	if c.opts.FS == nil {
		return call.Output(ctx)
	}
	files, dir := tree.Files{}, path.Clean(cmp.Or(c.opts.Dir, "."))
	reader := tree.Reader{
		MaxFileSize: c.opts.MaxFileSize, MaxTotalSize: c.opts.MaxTotalSize,
		MaxFiles: c.opts.MaxFiles, MaxDepth: c.opts.MaxDepth,
	}
	if err := reader.ReadDir(ctx, c.opts.FS, ".", files, "."); err != nil {
		return nil, err
	}
	if !files[dir].Mode.IsDir() {
		return nil, fmt.Errorf("the source has no directory %q", dir)
	}
	err = files.InTempDir(func(root string) error {
		call.Dir = filepath.Join(root, filepath.FromSlash(dir))
		output, err = call.Output(ctx)
		return err
	})
	return output, err
}

func requestEnv(req Request) []string {
	var at string
	if !req.Time.IsZero() {
		at = req.Time.UTC().Format(time.RFC3339)
	}
	return []string{
		"SYNCLINE_REVISION=" + req.Revision,
		"SYNCLINE_TIME=" + at,
		"SYNCLINE_HARD_REFRESH=" + strconv.FormatBool(req.HardRefresh),
	}
}

func (c command) hideEnv(text string) string {
	var values mask.Set
	for _, variable := range c.opts.Env {
		_, value, _ := strings.Cut(variable, "=")
		values.Add(value)
	}
	return values.Hide(text)
}
