// Package desired turns a render into what the engine works on: a checked [Source], and from that the [Set] of objects
// as they apply to one cluster and one request. Nothing in either changes once it is made.
package desired

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/dependson"
	"github.com/syncline-io/syncline/internal/jsonvalue"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/render"
)

// Source is a checked render. It does not depend on the cluster, so the steps of an operation can share it.
type Source struct {
	Manifests []*Manifest
	// Withheld are in the source, but neither applied nor pruned.
	Withheld []*Manifest
	Revision string
	Pins     string
	// Digest covers the revision and the objects' identities, waves and hook phases. It is a stored format.
	Digest     string
	ValidUntil time.Time
	Warnings   []fault.Warning
	// Placeholders are the random values that must not replace those of a live Secret.
	Placeholders map[string]bool
}

// Manifest is a rendered object with the meaning of its annotations.
type Manifest struct {
	Written *unstructured.Unstructured
	// Content is a packed copy of Written that can be compared between renders. It is zero unless a [Memory]
	// has checked the manifest.
	Content jsonvalue.Kept
	// WrittenKey is the identity before a namespace is filled in. A name that is to be generated ends in "*".
	WrittenKey cluster.Key
	Origin     render.Origin
	Spec       hooks.Spec
	// Own are the sync options in the manifest's annotation.
	Own options.Set
	// WrittenDependsOn are the dependencies before their namespaces are filled in.
	WrittenDependsOn []cluster.Key

	// slips describe the bad values in the annotations.
	slips []string
}

// Check reads a render. It returns all of its objects or every error in them.
func Check(result render.Result) (*Source, error) { return check(result, nil) }

// withoutManifests returns a Source with everything that a render says, except for its manifests.
func withoutManifests(result render.Result) *Source {
	s := &Source{Revision: result.Revision, Pins: result.Pins, ValidUntil: result.ValidUntil}
	if len(result.Placeholders) > 0 {
		s.Placeholders = map[string]bool{}
	}
	for _, value := range result.Placeholders {
		s.Placeholders[value] = true
	}
	for _, skipped := range result.Skipped {
		s.Warnings = append(s.Warnings, fault.Warning{Origin: render.Origin{File: skipped.File}, Message: "skipped: " + skipped.Reason})
	}
	for _, warning := range result.Warnings {
		s.Warnings = append(s.Warnings, fault.Warning{Origin: warning.Origin, Message: warning.Message})
	}
	return s
}

func check(result render.Result, earlier *precedent) (*Source, error) {
	s := withoutManifests(result)
	var errs []*fault.Error
	lastOfKind := map[string]map[string]any{}
	for _, rendered := range result.Manifests {
		m := earlier.find(len(s.Manifests), rendered)
		if m == nil {
			var err error
			if m, err = readManifest(rendered); err != nil {
				errs = append(errs, fault.All(err)...)
				continue
			}
			if earlier != nil {
				m.Content = jsonvalue.Keep(m.Written.Object)
			}
			jsonvalue.Share(m.Written.Object, lastOfKind[m.WrittenKey.Kind])
			lastOfKind[m.WrittenKey.Kind] = m.Written.Object
		}
		key := m.WrittenKey
		for _, message := range slices.Concat(m.slips, m.Own.Warnings()) {
			s.Warnings = append(s.Warnings, fault.Warning{Object: key, Origin: m.Origin, Message: message})
		}
		if object.IsExcluded(key.GroupKind()) {
			s.Warnings = append(s.Warnings, fault.Warning{Object: key, Origin: m.Origin, Message: "left out: objects of this kind are never synced"})
			continue
		}
		s.Manifests = append(s.Manifests, m)
	}
	if len(errs) > 0 {
		return nil, fault.Join(errs...)
	}
	for _, rendered := range result.Withheld {
		if m, err := readManifest(rendered); err == nil { // an invalid manifest has never been applied
			m.Spec, m.WrittenDependsOn = hooks.Spec{Skip: true}, nil
			s.Withheld = append(s.Withheld, m)
		}
	}
	s.Digest = earlier.digestOf(s)
	return s, nil
}

// OriginOf returns where an object's manifest is. It is zero for one that is not desired, and for a nil Source.
func (s *Source) OriginOf(key cluster.Key) render.Origin {
	if s == nil {
		return render.Origin{}
	}
	for _, m := range slices.Backward(s.Manifests) {
		if m.WrittenKey.Selects(key) {
			return m.Origin
		}
	}
	return render.Origin{}
}

// Invalid turns a Renderer's error into one InvalidInput error for each fault in the manifests.
func Invalid(err error) error {
	if faults := faultsIn(err); faults != nil {
		return fault.Join(faults...)
	}
	return fault.New(fault.Render, fault.InvalidInput, err)
}

// faultsIn returns a fault for each render.Error in err, or nil if err holds anything else. Taking any other error
// apart would lose its message.
func faultsIn(err error) (faults []*fault.Error) {
	switch err := err.(type) { // Wrapped errors are deliberately left whole.
	case *render.Error:
		return []*fault.Error{fault.New(fault.Render, fault.InvalidInput, err.Err).At(cluster.Key{}, err.Origin)}
	case interface{ Unwrap() []error }:
		for _, inner := range err.Unwrap() {
			found := faultsIn(inner)
			if found == nil {
				return nil
			}
			faults = append(faults, found...)
		}
	}
	return faults
}

func readManifest(rendered render.Manifest) (*Manifest, error) {
	obj, err := plainCopy(rendered.Object)
	if err != nil {
		return nil, fault.New(fault.Render, fault.InvalidInput, err).At(cluster.Key{}, rendered.Origin)
	}
	if err := (render.Manifest{Object: obj, Origin: rendered.Origin}).Validate(); err != nil {
		return nil, Invalid(err)
	}
	m := &Manifest{Written: obj, WrittenKey: keyAsWritten(obj), Origin: rendered.Origin}
	var errs []*fault.Error
	note := func(err error) {
		errs = append(errs, fault.New(fault.Render, fault.InvalidInput, err).At(m.WrittenKey, m.Origin))
	}
	m.readAnnotations()
	if m.WrittenDependsOn, err = dependson.Parse(object.Annotations(obj)[dependson.Annotation]); err != nil {
		note(err)
	}
	if obj.GetName() == "" && !m.Spec.Hook && !m.Spec.Skip {
		note(errors.New("only a hook may have generateName in place of a name"))
	}
	if diff.IsMasked(obj) {
		note(errors.New("its values are masks from a diff or a listing: use the real manifest"))
	}
	return m, fault.Join(errs...)
}

// plainCopy gives the engine an object of its own, made only of the types that decoding JSON gives.
func plainCopy(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if obj == nil {
		return nil, errors.New("the Renderer returned a nil object")
	}
	if fields, plain := jsonvalue.Copy(obj.Object); plain {
		return &unstructured.Unstructured{Object: fields}, nil
	}
	data, err := json.Marshal(obj.Object)
	if err != nil {
		return nil, err
	}
	plain := &unstructured.Unstructured{}
	return plain, utiljson.Unmarshal(data, &plain.Object)
}

func keyAsWritten(obj *unstructured.Unstructured) cluster.Key {
	key := cluster.KeyOf(obj)
	if key.Name == "" {
		key.Name = obj.GetGenerateName() + "*"
	}
	return key
}

// Matches reports whether an operation with a stored digest can go on with these manifests. In State of the first
// release, the digest does not cover Leases.
func (s *Source) Matches(digest string) bool {
	isNoLease := func(m *Manifest) bool { return m.WrittenKey.GroupKind() != object.Lease }
	return digest == s.Digest || digest == identityDigest(lists.Filter(s.Manifests, isNoLease), s.Revision)
}

func identityDigest(manifests []*Manifest, revision string) string {
	lines := make([]string, len(manifests))
	for i, m := range manifests {
		key := m.WrittenKey
		lines[i] = fmt.Sprintf("%q %q %q %q %d %t %t %v",
			key.Group, key.Kind, key.Namespace, key.Name, m.Spec.Wave, m.Spec.Hook, m.Spec.Skip, m.Spec.Phases)
	}
	slices.Sort(lines)
	return lists.Digest(append(lines, revision)...)
}
