package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/syncline-io/syncline/sync/render"
)

// trailID is the cache key for the list of dependencies that a render fetched: the source's key and its revision.
type trailID struct{ key, revision string }

// renderKept renders through the cache, under a key that covers all but the revision and the dependencies.
//
// What a source depends on is known only once its tool has run. So the cache remembers the dependencies of each render, and
// the next render resolves them again: if all are permitted and unchanged, the result is the same.
func (j *job) renderKept(ctx context.Context, req render.Request, key string) (render.Result, error) {
	cache, asked := j.opts.Cache.ready(), trailID{key, j.revision + j.dependencies.String()}
	remembered, _ := cache.trails.Get(asked)
	steps, known := remembered.([]step)
	produce := render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		req.Revision = "" // The job's files or chart are of its revision already.
		result, err := j.run(ctx, req)
		if err != nil {
			return render.Result{}, err
		}
		steps = j.gate.steps()
		result.Revision = j.revision + pinsOf(steps).String()
		if j.opts.FetchDependencies {
			cache.trails.Add(asked, steps)
			cache.trails.Add(trailID{key, result.Revision}, steps)
		}
		return result, nil
	})
	if !j.opts.FetchDependencies {
		steps = nil
	} else if !known || !j.gate.retrace(ctx, steps) {
		result, err := produce(ctx, req)
		if err != nil {
			return render.Result{}, err
		}
		produce = func(context.Context, render.Request) (render.Result, error) { return result, nil }
	}
	req.Revision = j.revision + pinsOf(steps).String()
	result, err := cache.renders.Wrap(key+digestOfSteps(steps), produce).Render(ctx, req)
	if err == nil {
		result.Warnings = slices.Concat(result.Warnings, j.gate.warningsOf(steps))
	}
	return result, err
}

// renderLocal renders local files, and fails if a dependency differs from its pin in the request. Local files have no
// revision, so nothing else would stop the running operation from applying changed content.
func (j *job) renderLocal(ctx context.Context, req render.Request) (render.Result, error) {
	result, err := j.run(ctx, req)
	if err != nil {
		return render.Result{}, err
	}
	steps := j.gate.steps()
	for _, s := range steps {
		if pinned, isPinned := j.gate.pinned[s.pinKey()]; isPinned && pinned != s.meaning {
			return render.Result{}, fmt.Errorf("%s has changed while the operation ran: terminate the operation, and start a new one", s.need)
		}
	}
	result.Pins = pinsOf(steps).String()
	return result, nil
}

func digestOfSteps(steps []step) string {
	hash := sha256.New()
	for _, s := range steps {
		fmt.Fprintf(hash, "%q %q %q %q\n", s.access, s.name, s.version, s.meaning)
	}
	return fmt.Sprintf(" %x", hash.Sum(nil))
}

// resolvePinned returns the job's revision with the pins of its dependencies. That takes a render, unless one is cached. A
// source that cannot be rendered gives its revision without pins and no error, since a rollback needs it just then.
func (j *job) resolvePinned(ctx context.Context, req render.Request) (render.Result, error) {
	req.HardRefresh = false // Dependencies are still resolved anew, but a chart keeps its random values.
	mayFloat := func() bool { return !j.spec.onlyRef() && j.spec.Plugin == nil && j.spec.Directory == nil }
	if mayFloat() && j.load(ctx, req) == nil && mayFloat() { // The files may choose the tool.
		if result, err := j.renderLoaded(ctx, req); err == nil {
			return render.Result{Revision: result.Revision}, nil
		}
	}
	return render.Result{Revision: j.revision}, ctx.Err()
}
