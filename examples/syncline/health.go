package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/installed"
	"github.com/syncline-io/syncline/sync/render"
)

// notAssessed is printed in place of the library's empty status.
const notAssessed health.Status = "None"

// health judges the objects in files. A fault in one file does not keep the others from being judged.
func (s *session) health(ctx context.Context) (report, error) {
	selects, err := fileFilter(s.flags.dir)
	if err != nil {
		return report{}, err
	}
	found := []assessment{}
	var errs []error
	for _, argument := range s.flags.files {
		files, err := s.filesOf(argument, selects)
		errs = append(errs, err)
		for _, file := range files {
			assessed, err := s.assessFile(ctx, file)
			found = append(found, assessed...)
			switch {
			case ctx.Err() != nil:
				return s.layout().health(found), errors.Join(append(errs, abandoned(ctx, file))...)
			case file != argument && len(assessed) == 0 && errors.Is(err, errNoObject):
				s.warn(sync.Warning{Origin: render.Origin{File: file}, Message: "skipped: " + err.Error()})
			case err != nil:
				errs = append(errs, badFile(file, err))
			case len(assessed) == 0:
				s.warn(sync.Warning{Message: "no objects found in " + file})
			}
		}
	}
	return s.layout().health(found), errors.Join(errs...)
}

// health formats the assessments. A pipe gets a line of tab-separated fields for each object. A terminal, or -q, gets the
// objects as status shows them.
func (l layout) health(found []assessment) report {
	var rows text
	objects, worst := make([]installed.Object, len(found)), health.Healthy
	for i, a := range found {
		a.Health.Message = strings.Join(strings.Fields(a.Health.Message), " ")
		status := cmp.Or(a.Health.Status, notAssessed)
		rows.add(span{plain, a.Origin.File}, tab, span{healthStyles[status], string(status)}, tab, span{plain, a.Health.Message})
		objects[i], worst = installed.Object{Object: a.Object, Health: a.Health}, health.Worst(worst, cmp.Or(a.Health.Status, health.Healthy))
	}
	if l.summed && len(found) > 0 {
		rows = append(l.liveObjects(objects), line{{bold, "Overall: "}, {healthStyles[worst], string(worst)}})
	}
	return report{document: &healthDocument{Objects: found}, text: rows}
}

func badFile(file string, err error) error {
	return &sync.Error{Layer: sync.LayerRender, Code: sync.ErrInvalidInput, Origin: render.Origin{File: file}, Err: err}
}

// assessFile judges the health of the objects in a file. With an error, it still returns the objects read before it.
func (s *session) assessFile(ctx context.Context, file string) ([]assessment, error) {
	return unlessCancelled(ctx, func() (found []assessment, err error) {
		var data []byte
		if file == "-" {
			data, err = readUpTo(s.env.stdin, render.DefaultMaxFileSize)
		} else {
			data, err = readFileUpTo(file, render.DefaultMaxFileSize)
		}
		if err != nil {
			return nil, err
		}
		objects, err := readDump(data)
		for _, obj := range objects {
			found = append(found, assessment{Object: cluster.KeyOf(obj), Origin: render.Origin{File: file}, Health: s.registry.Assess(obj)})
		}
		return found, err
	})
}

// filesOf returns a directory's files in lexical order, and any other argument as it is.
func (s *session) filesOf(argument string, selects func(string) bool) ([]string, error) {
	if !isDirectory(argument) || argument == "-" {
		return []string{argument}, nil
	}
	var files []string
	var errs []error
	prefix := strings.TrimSuffix(argument, "/") + "/"
	err := fs.WalkDir(os.DirFS(argument), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			errs = append(errs, badFile(path.Join(argument, name), unreadable(err)))
		case entry.IsDir() && name != "." && !s.flags.dir.Recurse:
			return fs.SkipDir
		case selects(name) && !isDirectory(prefix+name):
			files = append(files, prefix+name)
		}
		return nil
	})
	if len(files)+len(errs) == 0 {
		s.warn(sync.Warning{Message: "no .yaml, .yml or .json files chosen in " + argument + " (-R also reads subdirectories)"})
	}
	return files, errors.Join(append(errs, err)...)
}

// fileFilter chooses the files of a directory by the same rules as [render.Dir].
func fileFilter(dir render.DirOptions) (func(name string) bool, error) {
	include, err := glob.Compile(cmp.Or(dir.Include, "*"))
	if err != nil {
		return nil, usageError("--include %q: %w", dir.Include, err)
	}
	exclude, err := glob.Compile(dir.Exclude)
	if err != nil {
		return nil, usageError("--exclude %q: %w", dir.Exclude, err)
	}
	return func(name string) bool {
		return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))) &&
			include.Match(name) && !exclude.Match(name)
	}, nil
}
