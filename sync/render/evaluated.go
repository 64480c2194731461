package render

import (
	"context"
	"errors"
	"slices"

	"github.com/syncline-io/syncline/internal/tree"
)

// loadJsonnet adds the objects of a Jsonnet file. Where nothing evaluates it, it fails: its objects would be pruned.
func (w *walker) loadJsonnet(ctx context.Context, file string) {
	dir, ok := w.fsys.(tree.Evaluating)
	if !ok {
		w.failAt(file, errors.New("this is Jsonnet, not a plain manifest: switch Jsonnet on, render it first, or exclude this file"))
		return
	}
	output, err := dir.Evaluate(ctx, file)
	if located, ok := errors.AsType[*Error](err); ok {
		// A fault in a library is that of every file that imports it.
		if !slices.ContainsFunc(w.errs, func(known *Error) bool { return known.Error() == located.Error() }) {
			w.fail(located.Origin, located.Err)
		}
		return
	} else if err != nil {
		w.failAt(file, err)
		return
	}
	// The lines of the output are not those of the file.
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
	w.memo.current[origin.File] = &parsedFile{} // It has been rendered, and there is nothing to keep.
}
