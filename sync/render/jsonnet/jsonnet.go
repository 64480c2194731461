// Package jsonnet renders a directory of Jsonnet files and plain manifests, as Argo CD does.
package jsonnet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/syncline-io/syncline/internal/child"
	"github.com/syncline-io/syncline/internal/tree"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/isolate"
)

// Options says which files are read, and what Jsonnet is given. Every field is optional.
type Options struct {
	// Dir selects the files. Its Limits also bound what they import and yield. Its Name is ignored.
	Dir render.DirOptions
	// ExtVars are what std.extVar returns. TLAs are the arguments of a file that is a function.
	ExtVars, TLAs []Variable
	// Libs are directories, from the root of the file system. An import is looked for beside the importing file, then in
	// Libs from last to first, and then in the directory that is rendered.
	Libs []string
	// Isolate, unless nil, has Jsonnet run in a child process within these limits. It needs [isolate.Main]. Without it,
	// nothing bounds the time or memory of an evaluation, and a cancelled one stops only when it next imports a file.
	Isolate *isolate.Limits
}

// Variable is an external variable or a top-level argument. Of two with one name, the later wins.
type Variable struct {
	Name, Value string
	// Code has Value read as Jsonnet, and not as a string.
	Code bool
}

// New renders the directory dir of fsys as [render.Dir] does, but evaluates each .jsonnet file, which must yield an
// object or an array of objects. Null stands for none. Imports may be anywhere in fsys, and nowhere else. It reads anew
// each time, and has no revisions.
//
// An error names file and line. It has *** for variables, imported data, and the strings of a file that mentions a
// secret, password or token. Calls of std.trace print nothing.
func New(fsys fs.FS, dir string, opts Options) render.Renderer {
	dir = path.Clean(dir)
	opts.Dir.Name = dir
	opts.ExtVars, opts.TLAs, opts.Libs = slices.Clone(opts.ExtVars), slices.Clone(opts.TLAs), slices.Clone(opts.Libs)
	return render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		if fsys == nil {
			return render.Result{}, errors.Join(errorAt(dir, 0, errors.New("the file system is nil")))
		}
		imports, err := newImports(fsys, dir, opts)
		if err != nil {
			return render.Result{}, errors.Join(errorAt(dir, 0, err))
		}
		files, err := fs.Sub(fsys, dir)
		if err != nil {
			return render.Result{}, errors.Join(errorAt(dir, 0, err))
		}
		j := job{dir: dir, opts: opts, imports: imports}
		defer j.close()
		result, err := render.Dir(tree.Evaluating{Part: tree.Part{FS: files, Whole: fsys, Dir: dir}, Evaluate: j.evaluate}, opts.Dir).Render(ctx, req)
		if err == nil {
			result.Empty = append(result.Empty, imports.blank...)
		}
		return result, err
	})
}

func errorAt(file string, line int, err error) error {
	return &render.Error{Origin: render.Origin{File: file, Line: line}, Err: err}
}

// job is one render.
type job struct {
	dir     string
	opts    Options
	imports *imports
	// session is opened for the first Jsonnet file, and ended says why it is of no more use.
	session *child.Session[order, question, answer, outcome]
	ended   error
}

func (j *job) close() {
	if j.session != nil {
		j.session.Close()
	}
}

func (j *job) evaluate(ctx context.Context, file string) (_ []byte, err error) {
	file = path.Join(j.dir, file)
	if j.session == nil && j.ended == nil {
		if j.session, err = task.Open(ctx, (*child.Limits)(j.opts.Isolate)); err != nil {
			j.ended = errorAt(file, 0, fmt.Errorf("evaluating Jsonnet: %w", err))
		}
	}
	if j.ended != nil {
		return nil, j.ended
	}
	o := order{File: file, ExtVars: j.opts.ExtVars, TLAs: j.opts.TLAs, MaxOutput: j.imports.reader.MaxFileSize}
	result, err := j.session.Run(o, func(q question) answer {
		if err := ctx.Err(); err != nil {
			return answer{Error: err.Error()}
		}
		return j.imports.answer(q)
	})
	switch {
	case err != nil:
		j.ended = errorAt(file, 0, fmt.Errorf("evaluating Jsonnet: %w", err))
		return nil, j.ended
	case result.Error != "":
		return nil, j.explain(file, result)
	}
	return result.Objects, nil
}
