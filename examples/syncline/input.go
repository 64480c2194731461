package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/syncline-io/syncline/internal/renderscope"
	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

const stdinName = "stdin"

func (s *session) inputName() string {
	if s.flags.path == "-" {
		return stdinName
	}
	return cmp.Or(s.flags.path, "the repository")
}

// readInput renders the source once, so that a pipe will do and every step sees the same revision and objects.
func (s *session) readInput(ctx context.Context, revision string) error {
	if s.flags.path == "" && !s.flags.isRemote() {
		return nil
	}
	renderer, err := s.renderer(ctx)
	if err != nil {
		return err
	}
	result, err := renderer.Render(renderscope.With(ctx, s.renderScope()), render.Request{Revision: revision, Pins: s.pins, Time: s.env.clock.Now()})
	if ctx.Err() != nil {
		return abandoned(ctx, s.inputName())
	}
	if err != nil {
		return renderFailure(err)
	}
	s.desired = forEngine(result)
	s.asUpgrade = renderOnceAsUpgrade(renderer, result.Revision, result.Pins)
	for _, skipped := range result.Skipped {
		s.warn(sync.Warning{Origin: render.Origin{File: skipped.File}, Message: "skipped: " + skipped.Reason})
	}
	if len(result.Manifests) == 0 {
		s.warn(sync.Warning{Message: "no manifests found in " + s.inputName()})
	}
	s.warnOfMembers()
	return nil
}

// renderFailure gives a source's error, unless it is nil, a layer and a code.
func renderFailure(err error) error {
	if err == nil {
		return nil
	}
	if _, denied := errors.AsType[*permissions.Denial](err); denied {
		return &sync.Error{Layer: sync.LayerPermission, Code: sync.ErrNotPermitted, Err: err}
	}
	return &sync.Error{Layer: sync.LayerRender, Code: sync.ErrInvalidInput, Err: err}
}

// forEngine returns a render without its skipped files, which the tool warns of itself, and without the
// fields that only the loop uses.
func forEngine(result render.Result) render.Result {
	result.Skipped, result.Empty, result.ValidUntil = nil, nil, time.Time{}
	return result
}

// renderOnceAsUpgrade returns a function that renders the revision as a Helm upgrade, and caches the result. It is for
// HelmHooks=helm, under which only the engine knows whether a chart is installed or upgraded.
func renderOnceAsUpgrade(renderer render.Renderer, revision, pins string) render.Func {
	var kept *render.Result
	return func(ctx context.Context, req render.Request) (render.Result, error) {
		if kept == nil {
			result, err := renderer.Render(ctx, render.Request{Revision: revision, Pins: pins, Time: req.Time, Upgrade: true})
			if err != nil {
				return render.Result{}, err
			}
			kept = new(forEngine(result))
		}
		return *kept, nil
	}
}

// unlessCancelled abandons the wait for read when ctx ends, as neither opening nor reading a pipe can be cancelled.
func unlessCancelled[T any](ctx context.Context, read func() (T, error)) (value T, err error) {
	type reading struct {
		value T
		err   error
	}
	done := make(chan reading, 1)
	go func() {
		value, err := read()
		done <- reading{value, err}
	}()
	select {
	case got := <-done:
		return got.value, got.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

func abandoned(ctx context.Context, name string) error {
	return &sync.Error{Layer: sync.LayerRender, Code: sync.ErrUnavailable, Err: fmt.Errorf("reading %s: %w", name, ctx.Err())}
}

// readManifests reads a file, or standard input for "-".
func readManifests(path string, stdin io.Reader) ([]byte, error) {
	name, from := stdinName, stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		name, from = path, file
	}
	// One byte over the limit is enough for the renderer to refuse it.
	data, err := io.ReadAll(io.LimitReader(from, render.DefaultMaxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return data, nil
}

func isDirectory(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func isRegular(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// readFileUpTo reads a file of at most limit bytes. Its errors do not name the file, so the caller must.
func readFileUpTo(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(err)
	}
	defer file.Close()
	return readUpTo(file, limit)
}

func readUpTo(from io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, limit+1))
	if err != nil {
		return nil, unreadable(err)
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d bytes", limit)
	}
	return data, nil
}

func unreadable(err error) error {
	if located, ok := errors.AsType[*fs.PathError](err); ok {
		err = located.Err
	}
	return fmt.Errorf("cannot be read: %w", err)
}
