package diff

import (
	"cmp"
	"slices"
)

// verdict is the difference to show, and whether a dry run should confirm it. It holds no value of a Secret.
type verdict struct {
	result   Result
	doubtful bool
}

// needsContent reports whether a write has to send the manifest's content. It does for ignored differences too,
// unless the ignore rules are respected.
func (v verdict) needsContent(respectIgnore bool) bool {
	return v.result.Modified() || len(v.result.Ignored) > 0 && !respectIgnore
}

// judge gives the local verdict on an edit. likely is the canonical object that the server will probably store. The
// verdict is doubtful if it counts on a default, or removes a field that the server may fill in again.
func (c comparison) judge(e edit, likely map[string]any) verdict {
	var ignored []Change
	shown := e.hidden.restore(c.before, likely)
	if unhidden := e.spared.restore(c.before, likely); !equalFields(unhidden, shown) {
		hiddenByRules := selectionOf(differing(nil, shown, unhidden))
		ignored, _, _ = c.describe(hiddenByRules.restore(unhidden, c.before))
	}
	result := c.result(shown, ignored)
	removes := slices.ContainsFunc(result.Changes, func(change Change) bool { return change.Type == Removed })
	return verdict{result: result, doubtful: removes || !equalFields(shown, e.after)}
}

// result returns the difference between the live object and after, which is canonical, or nil for a deletion.
func (c comparison) result(after map[string]any, ignored []Change) Result {
	changes, maskedBefore, maskedAfter := c.describe(after)
	if len(changes) == 0 {
		return Result{Ignored: ignored}
	}
	return Result{Changes: changes, Ignored: ignored, Advice: c.advise(changes), before: maskedBefore, after: maskedAfter}
}

// describe lists the changes from the live object to after. Every value that is shown passes through it, so this is
// where Secrets are masked.
func (c comparison) describe(after map[string]any) (changes []Change, maskedBefore, maskedAfter map[string]any) {
	if c.before != nil && after != nil && equalFields(c.before, after) {
		return nil, nil, nil
	}
	masker := newMasker(c.SensitiveAnnotations, c.Desired, c.Live)
	maskedBefore, maskedAfter = masker.mask(cmp.Or(c.Desired, c.Live), c.before, after)
	switch {
	case c.before == nil:
		changes = []Change{{Type: Added}}
	case after == nil:
		changes = []Change{{Type: Removed}}
	default:
		changes = fieldChanges("", maskedBefore, maskedAfter)
		c.attribute(changes, after)
		c.attributeHiddenKeys(changes)
	}
	return changes, maskedBefore, maskedAfter
}
