package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

const stdinName = "stdin"

func (s *session) inputName() string {
	if s.flags.path == "-" {
		return stdinName
	}
	return s.flags.path
}

// readInput renders PATH once, so that a pipe will do and every step sees the same objects.
func (s *session) readInput(ctx context.Context) error {
	if s.flags.path == "" {
		return nil
	}
	type reading struct {
		result render.Result
		err    error
	}
	// Neither opening nor reading a pipe can be cancelled, so the wait for it is abandoned instead.
	done := make(chan reading, 1)
	go func() {
		result, err := renderPath(ctx, s.flags.path, s.flags.dir, s.env.stdin)
		done <- reading{result, err}
	}()
	var read reading
	select {
	case read = <-done:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return &sync.Error{Layer: sync.LayerRender, Code: sync.ErrUnavailable, Err: fmt.Errorf("reading %s: %w", s.inputName(), ctx.Err())}
	}
	if read.err != nil {
		return &sync.Error{Layer: sync.LayerRender, Code: sync.ErrInvalidInput, Err: read.err}
	}
	s.desired = read.result.Manifests
	for _, skipped := range read.result.Skipped {
		s.warn(sync.Warning{Origin: render.Origin{File: skipped.File}, Message: "skipped: " + skipped.Reason})
	}
	if len(s.desired) == 0 {
		s.warn(sync.Warning{Message: "no manifests found in " + s.inputName()})
	}
	return nil
}

func renderPath(ctx context.Context, path string, dir render.DirOptions, stdin io.Reader) (render.Result, error) {
	if path == "-" {
		return renderStream(ctx, stdinName, stdin)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		root, err := os.OpenRoot(path)
		if err != nil {
			return render.Result{}, err
		}
		defer root.Close()
		dir.Name = path
		return render.Dir(root.FS(), dir).Render(ctx, render.Request{})
	}
	file, err := os.Open(path)
	if err != nil {
		return render.Result{}, err
	}
	defer file.Close()
	return renderStream(ctx, path, file)
}

func renderStream(ctx context.Context, name string, from io.Reader) (render.Result, error) {
	// One byte over the limit is enough for the renderer to refuse it.
	data, err := io.ReadAll(io.LimitReader(from, render.DefaultMaxFileSize+1))
	if err != nil {
		return render.Result{}, fmt.Errorf("reading %s: %w", name, err)
	}
	return render.Bytes(name, data).Render(ctx, render.Request{})
}
