package preflight

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/schedule"
)

// trial is the result of the dry run of a write with fields that not every server has.
type trial struct {
	answer   error
	warnings []fault.Warning
}

// clears reports whether the dry run of o has shown that the server has its fields, so that other objects with the same
// fields need no dry run.
func (t trial) clears(o *desired.Object) bool {
	return isStrict(o) && len(t.warnings) == 0 && !namesUnknownField(t.answer) && !fault.LacksRight(t.answer)
}

// isStrict reports whether the server refuses the write of an object for an unknown field.
func isStrict(o *desired.Object) bool {
	return o.Is(options.Validate) || o.Is(options.ServerSideApply) && !o.Is(options.Replace)
}

// tryDoubtfulFields asks the server about the fields that not every server has. Of the tasks with the indexes in open, it
// first tries only enough to cover each such field once, and then the others that have a field which is still in doubt.
func (c Checker) tryDoubtfulFields(ctx context.Context, tasks []schedule.Task, open []int, course *Course) map[int]trial {
	if course.changes < 2 && len(open) < 2 && !c.Previews { // a single write fails just as its dry run would
		return nil
	}
	uses, trials := map[int]builtin.Uses{}, map[int]trial{}
	covered, cleared := builtin.Uses{}, builtin.Uses{}
	var first, others []int
	for _, i := range lists.Filter(open, func(i int) bool { return c.Previews || isStrict(tasks[i].Decision.Object) }) {
		if uses[i] = newDoubtfulFields(tasks[i].Decision); hasAll(covered, uses[i]) {
			others = append(others, i)
		} else {
			first = append(first, i)
			maps.Copy(covered, uses[i])
		}
	}
	for _, round := range [][]int{first, others} {
		round = lists.Filter(round, func(i int) bool { return !hasAll(cleared, uses[i]) })
		for n, t := range lists.InParallel(c.Concurrency, round, func(i int) trial { return c.try(ctx, tasks[i].Decision) }) {
			trials[round[n]] = t
			if t.clears(tasks[round[n]].Decision.Object) {
				maps.Copy(cleared, uses[round[n]])
			}
		}
	}
	return trials
}

// newDoubtfulFields returns the fields that a write sends, that not every server has, and that the live
// object does not have yet.
func newDoubtfulFields(d *decide.Decision) builtin.Uses {
	if d.Action == decide.Mark || d.Unserved != nil || d.Object.Definition != nil {
		return nil
	}
	uses := builtin.Doubtful(d.Object.Body)
	if len(uses) > 0 && d.Live != nil {
		for use := range builtin.Doubtful(d.Live) {
			delete(uses, use)
		}
	}
	return uses
}

func hasAll(set, uses builtin.Uses) bool {
	for use := range uses {
		if _, has := set[use]; !has {
			return false
		}
	}
	return true
}

func (c Checker) try(ctx context.Context, d *decide.Decision) trial {
	stored, err := c.Writer.Preview(ctx, d)
	if err != nil || !c.Previews || !d.Diff().Modified() {
		return trial{answer: err}
	}
	return trial{warnings: DroppedFields(d, stored)}
}

// undeclared is how the server refuses an unknown field in a server-side apply, whether validation is strict or not.
const undeclared = "field not declared in schema"

func namesUnknownField(err error) bool {
	if !fault.IsRefusal(err) {
		return false
	}
	text := err.Error()
	return strings.Contains(text, "strict decoding error") && strings.Contains(text, "unknown field") ||
		strings.Contains(text, "failed to create typed patch object") && strings.Contains(text, undeclared)
}

func unknownFieldFault(o *desired.Object, answer error) *fault.Error {
	advice := "correct the manifest for this cluster's version"
	if !strings.Contains(answer.Error(), undeclared) {
		advice += ", or set Validate=false"
	}
	return o.Fault(fault.Newf(fault.Validation, fault.InvalidInput, "%w: %s", answer, advice))
}

// DroppedFields warns of the manifest's fields that the server has accepted and left out of the stored object, which may
// be nil. They are no difference, since no sync can set them. It is silent about a field whose difference is ignored.
func DroppedFields(d *decide.Decision, stored *unstructured.Unstructured) []fault.Warning {
	if stored == nil || stored == d.Live && d.StoredWhole {
		return nil
	}
	paths := slices.DeleteFunc(builtin.Dropped(d.Object.Body, stored), func(path string) bool {
		return slices.ContainsFunc(d.Diff().Ignored, func(ignored diff.Change) bool { return overlaps(ignored.Path, path) })
	})
	if len(paths) == 0 {
		return nil
	}
	return []fault.Warning{d.Object.Warning(
		"the server does not store %s, which therefore has no effect: remove it from the manifest, or turn on its feature gate",
		message.Clip(strings.Join(paths, ", ")))}
}

var listIndex = regexp.MustCompile(`/\d+\b`)

// overlaps reports whether a JSON pointer leads to, above or below a path that has * for list items.
func overlaps(pointer, path string) bool {
	pointer, path = listIndex.ReplaceAllString(pointer, "/*")+"/", path+"/"
	return strings.HasPrefix(pointer, path) || strings.HasPrefix(path, pointer)
}
