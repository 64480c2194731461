package render

import (
	"context"
	"errors"
	"slices"

	"github.com/syncline-io/syncline/internal/tree"
)

// loadJsonnet adds the objects of a Jsonnet file. It fails if Jsonnet is not switched on, since skipping the file would
// prune them.
func (w *walker) loadJsonnet(ctx context.Context, file string) {
	dir, ok := w.fsys.(tree.Evaluating)
	if !ok {
		w.failAt(file, errors.New("this is Jsonnet, not a plain manifest: switch Jsonnet on, render it first, or exclude this file"))
		return
	}
	output, err := dir.Evaluate(ctx, file)
	if located, ok := errors.AsType[*Error](err); ok {
		// An error in a library recurs for every file that imports it, so report it once.
		if !slices.ContainsFunc(w.errs, func(known *Error) bool { return known.Error() == located.Error() }) {
			w.fail(located.Origin, located.Err)
		}
		return
	} else if err != nil {
		w.failAt(file, err)
		return
	}
	// Line numbers in the output do not match the Jsonnet file, so the origins name only the file.
	origin := Origin{File: w.displayName(file)}
	manifests, warnings, errs := len(w.result.Manifests), len(w.result.Warnings), len(w.errs)
	w.loadAll(ctx, origin.File, output)
	for i := manifests; i < len(w.result.Manifests); i++ {
		w.result.Manifests[i].Origin = origin
	}
	for i := warnings; i < len(w.result.Warnings); i++ {
		w.result.Warnings[i].Origin = origin
	}
	for _, err := range w.errs[errs:] {
		err.Origin = origin
	}
	w.memo.current[origin.File] = &parsedFile{} // Mark the file as rendered, with nothing to reuse.
}
