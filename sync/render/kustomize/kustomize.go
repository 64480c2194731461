// Package kustomize renders kustomizations with Kustomize as a library, and so with the same objects as `kustomize build`.
package kustomize

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/syncline-io/syncline/internal/child"
	"github.com/syncline-io/syncline/sync/render"
)

// turn is a lock that is held during a build in this process, because Kustomize keeps the current build's OpenAPI schema
// in global variables.
var turn = make(chan struct{}, 1)

// New renders the kustomization in the directory dir of fsys, anew each time and within the default [render.Limits].
// It has no revisions.
//
// It reads only fsys, in which bases may be anywhere, and what [Options.Fetch] returns. It writes nothing. Plugins other
// than the built-in ones are errors. Without [Options.Isolate] the builds of a process run one at a time, and a
// cancelled one stops when it next reads a file.
//
// An object's origin names its file but no line, and finding it takes a second build. Messages have *** for whatever
// may be a Secret's value. A panic in Kustomize is an error, and so is a kustomization that patches the configuration
// of plugins.
//
// Deprecated fields work. Without Isolate, Kustomize itself warns on standard error of vars and of some deprecated
// patches.
func New(fsys fs.FS, dir string, opts Options) render.Renderer {
	dir = path.Clean(dir)
	return render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		switch {
		case fsys == nil:
			return render.Result{}, errors.Join(errorAt(dir, errors.New("the file system is nil")))
		case req.Revision != "":
			return render.Result{}, errors.Join(errorAt(dir,
				fmt.Errorf("revision %q was asked for, but this source has no revisions", req.Revision)))
		}
		j := &job{ctx: ctx, fsys: fsys, dir: dir, opts: opts}
		b, err := j.buildInTurn()
		if ctx.Err() != nil {
			return render.Result{}, ctx.Err()
		}
		if err != nil {
			return render.Result{}, errors.Join(err)
		}
		result, err := parse(ctx, b.documents)
		if err == nil {
			err = b.restoreOrigins(result.Manifests)
		}
		if err != nil {
			return render.Result{}, err
		}
		result.Empty, result.Warnings = b.empty, append(result.Warnings, b.warnings...)
		result.Placeholders, result.ReadsCluster = b.placeholders, b.readsCluster
		return result, nil
	})
}

func errorAt(file string, err error) error {
	return &render.Error{Origin: render.Origin{File: file}, Err: err}
}

// job is one render, which takes several builds.
type job struct {
	ctx  context.Context
	fsys fs.FS
	dir  string
	opts Options

	session *session
	// hasOwnSchema is set once a build has met a kustomization with an OpenAPI schema.
	hasOwnSchema bool

	repositories memo[Repository, fs.FS]
	files        memo[string, []byte]
	charts       memo[Chart, fs.FS]
	releases     memo[string, render.Result]
}

// buildInTurn runs the builds of one render, and returns the one that has the final objects. Without Isolate it first waits
// until no other render of the process is building.
func (j *job) buildInTurn() (b *build, err error) {
	if j.opts.Isolate == nil {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-j.ctx.Done():
			return nil, j.ctx.Err()
		}
	}
	if j.session, err = task.Open(j.ctx, (*child.Limits)(j.opts.Isolate)); err != nil {
		return nil, errorAt(j.dir, err)
	}
	defer j.session.Close()

	b = j.newBuild()
	// A child starts with no other build's schema.
	err = b.run()
	if j.hasOwnSchema && j.opts.Isolate == nil {
		b = j.newBuild()
		err = b.run()
	}
	var idle []string
	for b.idleReplica != "" {
		idle = append(idle, fmt.Sprintf("the replicas of %q change nothing: no workload has that name", b.idleReplica))
		j.opts.Replicas = slices.DeleteFunc(slices.Clone(j.opts.Replicas), func(r Replica) bool { return r.Name == b.idleReplica })
		b = j.newBuild()
		err = b.run()
	}
	if err != nil {
		return nil, err
	}
	tracking := j.newBuild()
	addOrigins(b.documents, tracking)
	for _, message := range slices.Concat(idle, b.idleImages(), tracking.idlePatches) {
		b.warnings = append(b.warnings, render.Warning{Origin: render.Origin{File: j.dir}, Message: message})
	}
	return b, nil
}

// addOrigins finds the file that each document comes from. It takes a separate build, because Kustomize tracks origins
// in annotations, which changes what some patches and replacements do. Where that build differs or fails, the origin
// stays the directory.
func addOrigins(documents []document, b *build) {
	b.forOrigins = true
	_ = b.run()
	for i := range documents {
		documents[i].file = b.dir
		if i < len(b.documents) && documents[i].ID == b.documents[i].ID && b.documents[i].Origin != nil {
			documents[i].file = b.fileOf(*b.documents[i].Origin)
		}
	}
}

// parse makes manifests of the documents, as `kustomize build` would print them. Origins have no line, since those of the
// output are not the source's.
func parse(ctx context.Context, documents []document) (render.Result, error) {
	var output []byte
	starts, line := make([]int, len(documents)), 1
	for i, d := range documents {
		output = append(append(output, "---\n"...), d.YAML...)
		starts[i] = line
		line += 1 + bytes.Count(d.YAML, []byte("\n"))
	}
	originAt := func(line int) render.Origin {
		next, _ := slices.BinarySearch(starts, line+1)
		return render.Origin{File: documents[max(next-1, 0)].file}
	}
	result, err := render.Bytes("", output).Render(ctx, render.Request{})
	for i, m := range result.Manifests {
		result.Manifests[i].Origin = originAt(m.Origin.Line)
	}
	for i, warning := range result.Warnings {
		result.Warnings[i].Origin = originAt(warning.Origin.Line)
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			if located, ok := errors.AsType[*render.Error](each); ok {
				located.Origin = originAt(located.Origin.Line)
			}
		}
	}
	return result, err
}
