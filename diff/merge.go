package diff

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/secret"
)

// Input is one object to compare. Both documents hold only what decoding JSON gives, and have the same API version.
type Input struct {
	// Desired is nil for an object that is to be removed.
	Desired *unstructured.Unstructured
	// Live is nil for an object that does not exist.
	Live  *unstructured.Unstructured
	Marks Marks
	// Manager is the field manager of the write. [ServerSide] requires it.
	Manager string
	// MigrateFrom names the managers whose client-side writes [ServerSide] takes over, beside Manager's own.
	MigrateFrom []string
	// SensitiveAnnotations are masked on Secrets.
	SensitiveAnnotations []string

	// Ignore hides differences in an existing object. The write still sets those fields, unless RespectIgnore is set.
	Ignore        *Ignore
	RespectIgnore bool
	// KnownTypes and Schemas tell more of the object's kind. See [Merge.WantsSchemas].
	KnownTypes []KnownType
	Schemas    *Schemas
}

// Marks are the caller's own bookkeeping on an object. They are written to its metadata and never make a
// difference. They stay out of the last-applied annotation, so that kubectl apply leaves them alone.
type Marks struct {
	// Labels and Annotations are written whenever the live object lacks them.
	Labels      map[string]string
	Annotations map[string]string
	// Stamps are annotations that go along with a write of a difference and never cause one. An empty value is
	// not written.
	Stamps map[string]string
	// IgnoredLabels make no difference either, but are written or removed as the manifest has it.
	IgnoredLabels []string
	// Digests is the annotation in which a server-side apply records what it sent: [DigestsAnnotation], with a suffix
	// if several managers apply to one object. Without it no [Cause] is known later.
	Digests string
}

// Merge is the outcome of an apply, worked out in advance. It holds the real values of Secrets; only its
// [Merge.Result] and [Merge.Warnings] are fit to show.
type Merge struct {
	in         Input
	normalizer normalizer
	// dormant is the strategy of a Merge that has nothing to show or write, and so has let go of its documents.
	dormant func(*Merge) error

	// desired is the normalised manifest. live and merged are the content before and after the apply.
	desired, live, merged map[string]any
	// before and after are the comparable forms of live and merged. They may be nil if those are equal.
	before, after map[string]any
	// unrecorded is set if the live object's record of our last apply is not of this manifest.
	unrecorded bool
	// displaced is set if values that were never ours have to go.
	displaced bool

	serverSide bool
	// migration is the JSON patch that must precede a server-side apply, if any.
	migration []byte
	// structured is set if merged is what the server's own algorithm gives, and schemaMissed if that lacked a schema.
	structured, schemaMissed bool

	// last or digests, if either is set, is the record of the last apply. record is the digests of this one.
	last    map[string]any
	digests *digests
	record  string

	// rules are those that match the object. hidden is what they select and what is spared without them.
	rules          []compiledRule
	hidden, spared *selection
	ignored        []Change
	// intent is for the write. trial is for a dry run, which leaves hidden fields alone whatever the write does.
	intent, trial intent

	result   Result
	doubtful bool
	warnings []string
}

// Result returns the difference, with Secrets masked.
func (m *Merge) Result() Result { return m.result }

// Warnings describes what is accepted in the manifest but is probably a mistake.
func (m *Merge) Warnings() []string { return m.warnings }

// Format prints the changes for every verb, so that logging a Merge cannot show a Secret.
func (m Merge) Format(f fmt.State, _ rune) { fmt.Fprint(f, m.result.Changes) }

// newMerge keeps next to nothing of an unchanged object, as an application may hold thousands of those.
func newMerge(in Input, strategy func(*Merge) error) (*Merge, error) {
	m, err := compute(in, strategy)
	if err == nil && m.live != nil && m.before == nil && !m.unrecorded && !m.lacksMarks() {
		*m = Merge{in: in, dormant: strategy, warnings: m.warnings, schemaMissed: m.schemaMissed}
	}
	return m, err
}

// awake returns m with its documents, which are worked out again if it is dormant.
func (m *Merge) awake() (*Merge, error) {
	if m.dormant == nil {
		return m, nil
	}
	return compute(m.in, m.dormant)
}

// compute normalises the input and, if an object is desired, runs a strategy on it.
func compute(in Input, strategy func(*Merge) error) (*Merge, error) {
	obj := cmp.Or(in.Desired, in.Live)
	if obj == nil {
		return nil, errors.New("nothing to compare: the desired and the live object are both nil")
	}
	m := &Merge{in: in, rules: in.Ignore.rulesFor(obj), normalizer: newNormalizer(obj.GroupVersionKind(), in)}
	err := m.normalize()
	switch {
	case err != nil:
	case in.Desired == nil:
		if err = m.spellLive(); err == nil {
			m.conclude(nil)
		}
	default:
		err = strategy(m)
	}
	if err != nil {
		return nil, m.redact(err)
	}
	return m, nil
}

func (m *Merge) redact(err error) error {
	annotations := secret.AnnotationsOf(m.in.SensitiveAnnotations, m.in.Desired, m.in.Live)
	return append(secret.ValuesOf(m.in.Desired, m.in.Live), annotations...).Redact(err)
}

func (m *Merge) normalize() (err error) {
	if m.in.Live != nil {
		if m.live, err = m.normalizer.content(m.in.Live.Object); err != nil {
			return fmt.Errorf("live object: %w", err)
		}
	}
	if m.in.Desired != nil {
		m.desired, err = m.normalizer.manifest(m.in.Desired.Object)
	}
	return err
}

// spellLive sets before. It is the costly part of a comparison, which an untouched object can do without.
func (m *Merge) spellLive() (err error) {
	if m.live == nil || m.before != nil {
		return nil
	}
	if m.before, err = m.normalizer.comparable(m.live); err != nil {
		return fmt.Errorf("live object: %w", err)
	}
	m.after = m.before
	return nil
}

// mergeLocally sets merged, given the fields that are ours to remove unless they are theirs too. It returns a function
// that guesses what the server makes of that.
func (m *Merge) mergeLocally(last map[string]any, theirs fieldSet) (guess func() map[string]any) {
	root, strict := m.normalizer.root(), merger{}
	root.theirs = theirs
	m.setMerged(strict.fields(root, last, m.desired, m.live))
	slices.Sort(strict.repeats)
	m.warnings, m.displaced = slices.Compact(strict.repeats), strict.displaced
	return func() map[string]any { return (&merger{lenient: true}).fields(root, last, m.desired, m.live) }
}

func (m *Merge) setMerged(merged map[string]any) {
	m.merged = merged
	m.intent = intent{merged: merged, applied: m.desired}
	m.trial = m.intent
}

// predict compares merged with the live object. It is doubtful if the server may refill what the apply clears.
func (m *Merge) predict(guess func() map[string]any) (err error) {
	if m.live != nil && equalFields(m.merged, m.live) {
		return nil
	}
	if err := m.spellLive(); err != nil {
		return err
	}
	if m.after, err = m.normalizer.comparable(m.merged); err != nil {
		return err
	}
	if m.live == nil || !m.touches() {
		m.conclude(m.after)
		return nil
	}
	likely := m.after
	if guessed := guess(); !equalFields(guessed, m.merged) {
		if likely, err = m.normalizer.comparable(guessed); err != nil {
			return err
		}
	}
	likely = m.withKnownDefaults(likely)
	if err := m.hide(); err != nil {
		return err
	}
	shown := m.hidden.restore(m.before, likely)
	if unhidden := m.spared.restore(m.before, likely); !equalFields(unhidden, shown) {
		hiddenPlaces := (*selection)(nil).addAll(differing(nil, shown, unhidden))
		m.ignored, _, _ = m.describe(hiddenPlaces.restore(unhidden, m.before))
	}
	m.conclude(shown)
	m.doubtful = !equalFields(shown, m.after) ||
		slices.ContainsFunc(m.result.Changes, func(c Change) bool { return c.Type == Removed })
	return nil
}

// touches reports whether the apply changes an existing object where no rule hides it, before the server has had its
// say.
func (m *Merge) touches() bool { return m.live != nil && !equalFields(m.before, m.after) }

// conclude sets the result.
func (m *Merge) conclude(after map[string]any) {
	m.result = Result{Ignored: m.ignored}
	if changes, maskedBefore, maskedAfter := m.describe(after); len(changes) > 0 {
		m.result.Changes, m.result.Advice = changes, m.advise(changes)
		m.result.before, m.result.after = maskedBefore, maskedAfter
	}
}

// describe compares a prediction with the live object. It is the only way from real values to output, so it masks.
func (m *Merge) describe(after map[string]any) (changes []Change, maskedBefore, maskedAfter map[string]any) {
	if m.before != nil && after != nil && equalFields(m.before, after) {
		return nil, nil, nil
	}
	masker := newMasker(m.in.SensitiveAnnotations, m.in.Desired, m.in.Live)
	maskedBefore, maskedAfter = masker.mask(cmp.Or(m.in.Desired, m.in.Live), m.before, after)
	switch {
	case m.before == nil:
		changes = []Change{{Type: Added}}
	case after == nil:
		changes = []Change{{Type: Removed}}
	default:
		changes = fieldChanges("", maskedBefore, maskedAfter)
		m.attribute(changes, after)
	}
	return changes, maskedBefore, maskedAfter
}

// withoutIdentity drops the name and namespace, which no apply can change or remove.
func withoutIdentity(obj map[string]any) map[string]any { return draftWithoutIdentity(obj).fields }

// ownable drops what no field manager owns: the identity and the type.
func ownable(obj map[string]any) map[string]any {
	out := draftWithoutIdentity(obj)
	out.remove("apiVersion")
	out.remove("kind")
	return out.fields
}

func draftWithoutIdentity(obj map[string]any) draft {
	out, metadata := draft{fields: obj}, draft{fields: asFields(obj["metadata"])}
	metadata.remove("name")
	if metadata.remove("namespace"); metadata.copied {
		out.set("metadata", metadata.fields)
	}
	return out
}
