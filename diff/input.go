package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/secret"
)

// Input is one object to compare. Desired and Live must have the same API version, and hold only the Go types that
// decoding JSON gives. A [Merge] refers to them, so they must not be changed while it is in use.
type Input struct {
	// Desired is the manifest, or nil for an object that is to be deleted.
	Desired *unstructured.Unstructured
	// Live is the object in the cluster, or nil if it does not exist.
	Live  *unstructured.Unstructured
	Marks Marks
	// Manager is the field manager of the write. [ServerSide] requires it.
	Manager string
	// MigrateFrom names the field managers whose fields [ServerSide] takes over if they were written client-side.
	// It always takes over those that Manager wrote client-side.
	MigrateFrom []string
	// TakeFieldsFrom names the field managers whose fields become Manager's however they were written, so that they are
	// removed if the manifest lacks them. [ThreeWay] takes them over only with Manager's first client-side apply. The
	// finalizers that those managers have added by an update stay theirs.
	TakeFieldsFrom []string
	// FormerManagers names field managers whose shared ownership does not keep a field alive: a field that Manager owns too
	// is removed once it has left the manifest. Their other fields stay theirs. A manager that has applied only such
	// fields, without changing a value, has taken them on purpose and keeps them.
	FormerManagers []string
	// ClearLeftovers removes a block that has left the manifest together with the fields that other managers own in it. It
	// does so if those are only an injected caBundle, or if [Merge.Unblock] finds the object invalid with them.
	ClearLeftovers bool
	// RevertManual removes the fields that the manifest lacks and only kubectl's field managers own. See [ManualFields].
	RevertManual bool
	// SensitiveAnnotations are the keys of annotations whose values are masked on Secrets.
	SensitiveAnnotations []string

	// Ignore hides differences in an existing object. The write still sets those fields, unless RespectIgnore is set.
	Ignore        *Ignore
	RespectIgnore bool
	// KnownTypes and Schemas describe the fields of the object's kind. See [Merge.WantsSchemas].
	KnownTypes []KnownType
	Schemas    *Schemas
}

// input is an [Input] together with whether the apply is server-side, and the normalizer and ignore rules for its object.
// It never changes once it is made.
type input struct {
	Input
	serverSide bool
	normalizer normalizer
	rules      []*compiledRule
	remedy     remedy
}

func newInput(in Input, serverSide bool) (input, error) {
	obj := cmp.Or(in.Desired, in.Live)
	if obj == nil {
		return input{}, errors.New("nothing to compare: the desired and the live object are both nil")
	}
	return input{Input: in, serverSide: serverSide, normalizer: newNormalizer(obj.GroupVersionKind(), in), rules: in.Ignore.rulesFor(obj)}, nil
}

// redact removes the text of an error that repeats a value of a Secret.
func (in *input) redact(err error) error {
	annotations := secret.AnnotationsOf(in.SensitiveAnnotations, in.Desired, in.Live)
	return append(secret.ValuesOf(in.Desired, in.Live), annotations...).Redact(err)
}

// liveAnnotation returns an annotation of the live object, or nil if the object or the annotation does not exist.
func (in *input) liveAnnotation(key string) any {
	if in.Live == nil {
		return nil
	}
	return lookup(in.Live.Object, "metadata", "annotations", key)
}

// documents are the manifest and the live object of an input, normalised. Each is nil if the input has none.
//
// They are quick to make but take a few KB, and an application may have thousands of objects. So a [Merge] does not
// keep them: each call that needs them normalises the input.
type documents struct {
	*input
	desired, live map[string]any

	// ctx and find are valid only during the call that made these documents.
	ctx  context.Context
	find *finder
}

func (in *input) normalize() (d documents, err error) {
	d.input, d.ctx, d.find = in, context.Background(), &finder{}
	if in.Live != nil {
		if d.live, err = in.normalizer.content(in.Live.Object); err != nil {
			return documents{}, fmt.Errorf("live object: %w", err)
		}
	}
	if in.Desired != nil {
		d.desired, err = in.normalizer.manifest(in.Desired.Object)
	}
	return d, err
}

// comparison has what it takes to compare the live object with any prediction of it, and to explain the differences.
type comparison struct {
	documents
	// before is the canonical form of the live object, or nil if there is none.
	before map[string]any
	last   lastApply
}

// compare makes the canonical form of the live object. That is the slow part of a diff, so it is left until a
// difference is suspected.
func (d documents) compare(last lastApply) (c comparison, err error) {
	c = comparison{documents: d, last: last}
	if d.live != nil {
		if c.before, err = d.normalizer.canonical(d.live); err != nil {
			return comparison{}, fmt.Errorf("live object: %w", err)
		}
	}
	return c, nil
}
