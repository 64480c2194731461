package model

import (
	"context"
	"maps"
	"slices"

	"github.com/syncline-io/syncline/internal/model/judge"
)

// Shrink takes from a history all that is not needed to break the rule on the fake, and returns the report of what
// is left. It reports false if the history does not break the rule there.
func Shrink(ctx context.Context, h History, rule string) (Report, bool) {
	breaks := func(h History) (Report, bool) {
		report, err := Play(ctx, Fake(), h)
		return report, err == nil && slices.ContainsFunc(report.Violations, func(v judge.Violation) bool { return v.Rule == rule })
	}
	best, broken := breaks(h)
	for shrunk := broken; shrunk; {
		shrunk = false
		for i, smaller := 0, h.smaller(); i < len(smaller); i++ {
			if report, still := breaks(smaller[i]); still {
				h, best, shrunk = smaller[i], report, true
				i, smaller = i-1, h.smaller()
			}
		}
	}
	return best, broken
}

// smaller returns the histories that lack one step, or one detail of a step.
func (h History) smaller() []History {
	var all []History
	for i := range h.steps {
		all = append(all, History{slices.Delete(slices.Clone(h.steps), i, i+1)})
	}
	for i, s := range h.steps {
		if s.operation == nil {
			continue
		}
		for _, simpler := range s.operation.smaller() {
			steps := slices.Clone(h.steps)
			steps[i].operation = simpler
			all = append(all, History{steps})
		}
	}
	return all
}

func (o *operation) smaller() []*operation {
	var all []*operation
	try := func(simplify func(*operation)) {
		simpler := *o
		simpler.manifests = slices.Clone(o.manifests)
		simplify(&simpler)
		if simpler.String() != o.String() {
			all = append(all, &simpler)
		}
	}
	for i := range o.manifests {
		try(func(o *operation) { o.manifests = slices.Delete(o.manifests, i, i+1) })
	}
	try(func(o *operation) { o.options = nil })
	try(func(o *operation) { o.only = nil })
	try(func(o *operation) { o.rehearsed = false })
	try(func(o *operation) { o.restarts = false })
	try(func(o *operation) { o.cutAfter, o.race, o.lostReply = 0, "", 0 })
	try(func(o *operation) { o.meanwhile = change{} })
	try(func(o *operation) { o.reviewed, o.meanwhile = false, change{} })
	try(func(o *operation) { o.rollsBack = false })
	try(func(o *operation) { o.awaits = false })
	try(func(o *operation) { o.request.Prune = false })
	try(func(o *operation) { o.request.Force = false })
	try(func(o *operation) { o.request.Wait = false })
	try(func(o *operation) { o.request.Confirmed = false })
	for i, manifest := range o.manifests {
		try(func(o *operation) { o.manifests[i].uses = nil })
		try(func(o *operation) { o.manifests[i].pods = podsWork })
		for _, key := range slices.Sorted(maps.Keys(manifest.annotations)) {
			try(func(o *operation) {
				o.manifests[i].annotations = maps.Clone(manifest.annotations)
				delete(o.manifests[i].annotations, key)
			})
		}
	}
	return all
}
