package diff

import (
	"cmp"
	"context"
)

// prediction is what an apply would do, as far as that can be told without the server. It never changes once it is
// made. It holds only what the apply would change, so it takes little memory for an unchanged object.
type prediction struct {
	edit      edit
	algorithm algorithm
	// displaces is set if the apply has to remove values that this field manager never set, such as the rollingUpdate
	// of a Deployment that changes to Recreate.
	displaces bool
	warnings  []string

	// last is what the live object records of the previous apply.
	last lastApply
	// unrecorded is set if the last-applied annotation or, for a server-side apply, managedFields does not match the
	// manifest. The object then needs a write even if no value differs.
	unrecorded bool
	// digests is the value of the digests annotation that a server-side apply writes, or "".
	digests string
	// migration is the JSON patch of the change to managedFields that a server-side write needs, or nil.
	migration []byte
	history   history
}

// history is what earlier writes, as managedFields records them, mean for a server-side apply or a takeover of fields.
type history struct {
	// reasons say which fields of other managers the write takes, and why.
	reasons   []string
	leftovers []leftover
	// otherVersions is set if the server has to convert a custom object to another API version that managedFields names.
	otherVersions bool
	// beforeApply is the part of the migration that must precede an apply.
	beforeApply []byte
	// afterEmptying is the managedFields to send with a change that empties a map or list, which takes a patch and not an
	// apply. It is nil for any other change.
	afterEmptying []any
}

// algorithm says how the manifest was merged into the live object.
type algorithm uint8

const (
	// local is this package's [merger].
	local algorithm = iota
	// localForLackOfSchema is this package's [merger], used in place of structured-merge-diff because no schema fits the
	// object.
	localForLackOfSchema
	// structured is structured-merge-diff, which the server runs, or a merge that is known to give the same.
	structured
)

// edit is how an apply changes the content of an object. The zero edit changes nothing.
type edit struct {
	// live and merged are the normalised object before and after the apply. live is nil if the apply creates it.
	live, merged map[string]any
	// before and after are the canonical forms of live and merged. In after, the hidden fields have their live values.
	before, after map[string]any
	// spared are the fields that keep their live values even without an ignore rule. hidden adds those that ignore rules
	// select.
	spared, hidden *selection
	// write and dryRun are what the two requests are to do. A dry run leaves all hidden fields as they are. The write
	// leaves the ignored ones only with RespectIgnore.
	write, dryRun intent
	// reverts is set if the edit removes fields that were added by hand, which no server-side apply can.
	reverts bool
}

// isVisible reports whether the edit changes an existing object in a field that is not hidden.
func (e edit) isVisible() bool { return e.live != nil && !equalFields(e.before, e.after) }

// patch returns the JSON merge patch that carries out one of the edit's intents.
func (e edit) patch(of intent) map[string]any { return mergePatch(e.live, of.merged) }

// labelsPatch returns the JSON merge patch of only the given labels, or nil if the edit changes none of them.
func (e edit) labelsPatch(keys []string) (patch map[string]any) {
	for _, key := range keys {
		path := []string{"metadata", "labels", key}
		if value := lookup(e.merged, path...); !equal(value, lookup(e.live, path...)) {
			patch = with(patch, value, path...)
		}
	}
	return patch
}

// intent is what a request is to do, given that it leaves some fields at their live values.
type intent struct {
	// merged is the content of the object after the request.
	merged map[string]any
	// A server-side apply leaves a field as it is by omitting it, or by repeating its live value. These select the fields
	// for each.
	omitted, repeated *selection
}

// applied returns what a server-side apply sends in place of the normalised manifest.
func (i intent) applied(desired map[string]any) map[string]any {
	return asFields(i.omitted.removeFrom(i.repeated.restore(i.merged, desired)))
}

// predict merges the manifest into the live object, and gives the verdict that needs no server.
func (in *input) predict(ctx context.Context) (prediction, verdict, error) {
	d, err := in.normalize()
	d.ctx = ctx
	switch {
	case err != nil:
		return prediction{}, verdict{}, err
	case in.Desired == nil:
		c, err := d.compare(lastApply{})
		if err != nil {
			return prediction{}, verdict{}, err
		}
		return prediction{}, verdict{result: c.result(nil, nil)}, nil
	case in.serverSide:
		return d.predictServerSide()
	default:
		return d.predictClientSide()
	}
}

// assess turns the outcome of a merge into the edit that it makes, and the local verdict on that edit.
func (d documents) assess(m merging, last lastApply) (edit, verdict, error) {
	m, reverts, err := d.revertManual(m, last)
	if err != nil {
		return edit{}, verdict{}, err
	}
	if m = d.withoutStaleNone(m); d.live != nil && equalFields(m.merged, d.live) {
		return edit{}, verdict{}, nil
	}
	d.live = d.withoutOrphanedBundle(m.merged)
	c, err := d.compare(last)
	if err = cmp.Or(err, context.Cause(d.ctx)); err != nil {
		return edit{}, verdict{}, err
	}
	e := edit{live: d.live, merged: m.merged, before: c.before, write: intent{merged: m.merged}, dryRun: intent{merged: m.merged}, reverts: reverts}
	if e.after, err = d.normalizer.canonical(m.merged); err != nil {
		return edit{}, verdict{}, err
	}
	if !e.isVisible() { // the object is new, or differs only in spelling
		return e, verdict{result: c.result(e.after, nil)}, nil
	}
	likely := e.after
	if guessed := m.guessDefaults(); !equalFields(guessed, m.merged) {
		if likely, err = d.normalizer.canonical(guessed); err != nil {
			return edit{}, verdict{}, err
		}
	}
	if e, err = c.hide(e); err != nil {
		return edit{}, verdict{}, err
	}
	return e, c.judge(e, c.withKnownDefaults(likely)), nil
}

// compare prepares a further comparison with the live object, which must exist. after is the canonical form of what
// the apply makes of it.
func (p prediction) compare(in *input) (c comparison, after map[string]any, err error) {
	d, err := in.normalize()
	if err != nil {
		return comparison{}, nil, err
	}
	if p.edit.before == nil { // the apply changes nothing
		c, err = d.compare(p.last)
		return c, c.before, err
	}
	return comparison{documents: d, before: p.edit.before, last: p.last}, p.edit.after, nil
}
