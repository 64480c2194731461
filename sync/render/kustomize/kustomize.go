// Package kustomize renders kustomizations in process, with the same objects as `kustomize build`.
package kustomize

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/syncline-io/syncline/sync/render"
)

// turn is held during a build, because Kustomize keeps the OpenAPI schema of the current one in global variables.
var turn = make(chan struct{}, 1)

// New renders the kustomization in the directory dir of fsys, anew each time and within the default [render.Limits].
// It has no revisions.
//
// It reads only fsys, in which bases may be anywhere, and writes nothing. Remote bases, URLs, helmCharts and plugins
// other than the built-in ones are errors. The builds of a process run one at a time, and a cancelled one stops when
// it next reads a file.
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
		documents, notes, err := buildInTurn(ctx, opts, func(opts Options) *build { return newBuild(ctx, fsys, dir, opts) })
		if ctx.Err() != nil {
			return render.Result{}, ctx.Err()
		}
		if err != nil {
			return render.Result{}, errors.Join(err)
		}
		result, err := parse(ctx, documents)
		if err == nil {
			result.Empty, result.Warnings = notes.Empty, append(result.Warnings, notes.Warnings...)
		}
		return result, err
	})
}

func errorAt(file string, err error) error {
	return &render.Error{Origin: render.Origin{File: file}, Err: err}
}

// document is one built object.
type document struct {
	id   string
	file string
	yaml []byte
}

// buildInTurn also returns the files that were blank and the warnings, in a Result that has nothing else.
func buildInTurn(ctx context.Context, opts Options, begin func(Options) *build) (documents []document, notes render.Result, err error) {
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return nil, notes, ctx.Err()
	}
	b := begin(opts)
	documents, err = b.run()
	// A schema of the kustomization's own must mix with no other build's. Parsing the usual one takes too long to
	// start every build afresh.
	if b.hasOwnSchema {
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
		b = begin(opts)
		documents, err = b.run()
	}
	var idle []string
	for b.idleReplica != "" {
		idle = append(idle, fmt.Sprintf("the replicas of %q change nothing: no workload has that name", b.idleReplica))
		opts.Replicas = slices.DeleteFunc(slices.Clone(opts.Replicas), func(r Replica) bool { return r.Name == b.idleReplica })
		b = begin(opts)
		documents, err = b.run()
	}
	if err != nil {
		return nil, notes, err
	}
	tracking := begin(opts)
	addOrigins(documents, tracking)
	for _, message := range slices.Concat(idle, b.idleImages(documents), tracking.idlePatches) {
		notes.Warnings = append(notes.Warnings, render.Warning{Origin: render.Origin{File: b.dir}, Message: message})
	}
	notes.Empty = b.empty
	return documents, notes, nil
}

// addOrigins learns them from a build of their own, because Kustomize tracks them in annotations, which changes what
// some patches and replacements do. Where that build differs or fails, the origin stays the directory.
func addOrigins(documents []document, b *build) {
	b.forOrigins = true
	tracked, _ := b.run()
	for i := range min(len(documents), len(tracked)) {
		if documents[i].id == tracked[i].id {
			documents[i].file = tracked[i].file
		}
	}
}

func (b *build) run() (documents []document, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			openapi.ResetOpenAPI()
			documents, err = nil, fmt.Errorf("kustomize panicked on this input: %v", cause)
		}
		// Kustomize passes over some errors of reading, and buries the others.
		if b.refusal != nil {
			documents, err = nil, b.refusal
		} else if err != nil {
			b.noteIdleReplica(err)
			err = errorAt(b.dir, errors.New(b.explain(err.Error())))
		}
	}()
	if err := b.findRoot(); err != nil {
		return nil, b.refuse(b.dir, err)
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified // as the program has it
	built, err := krusty.MakeKustomizer(options).Run(files{b}, mounted(b.root))
	if err != nil {
		return nil, err
	}
	if b.forOrigins {
		b.noteIdlePatches(built)
	}
	return b.documentsOf(built)
}

func (b *build) documentsOf(built resmap.ResMap) ([]document, error) {
	documents := make([]document, built.Size())
	for i, resource := range built.Resources() {
		documents[i] = document{id: resource.CurId().String(), file: b.dir}
		origin, err := resource.GetOrigin()
		if b.forOrigins {
			if err == nil && origin != nil {
				documents[i].file = path.Join(b.root, filepath.ToSlash(origin.Path), filepath.ToSlash(origin.ConfiguredIn))
			}
			continue
		}
		if documents[i].yaml, err = resource.AsYAML(); err != nil {
			return nil, fmt.Errorf("%s/%s: %w", resource.GetKind(), resource.GetName(), err)
		}
	}
	return documents, nil
}

// parse reads what the program would print. Origins have no line, since those of the output are not the source's.
func parse(ctx context.Context, documents []document) (render.Result, error) {
	var output []byte
	starts, line := make([]int, len(documents)), 1
	for i, d := range documents {
		output = append(append(output, "---\n"...), d.yaml...)
		starts[i] = line
		line += 1 + bytes.Count(d.yaml, []byte("\n"))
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
