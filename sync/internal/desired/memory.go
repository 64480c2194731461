package desired

import (
	"slices"
	"sync/atomic"

	"github.com/syncline-io/syncline/internal/jsonvalue"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

// manyManifests is the number of manifests from which a Memory keeps a Source. Fewer are quick to check again, and a
// process may have thousands of such small applications.
const manyManifests = 64

// Memory keeps a large application's latest Source, so that a manifest is checked once for as long as it is rendered the
// same. The zero Memory is empty, and it is safe for concurrent use.
type Memory struct{ latest atomic.Pointer[Source] }

// Check is like the function [Check], but reuses the unchanged manifests of the latest Source, and sets each Manifest's
// Content. A nil Memory only calls the function.
func (m *Memory) Check(result render.Result) (*Source, error) {
	if m == nil {
		return Check(result)
	}
	source, err := check(result, &precedent{source: m.latest.Load()})
	if err == nil && len(source.Manifests) >= manyManifests {
		m.latest.Store(source)
	} else if err == nil {
		m.latest.Store(nil)
	}
	return source, err
}

// precedent finds unchanged manifests in an earlier Source. Both the precedent and its Source may be nil.
type precedent struct {
	source *Source
	byKey  map[cluster.Key]*Manifest
}

// find returns the earlier Manifest that equals a rendered one, or nil. It tries the same index first, and then the same key.
func (p *precedent) find(place int, rendered render.Manifest) *Manifest {
	if p == nil || p.source == nil || rendered.Object == nil {
		return nil
	}
	earlier := p.source.Manifests
	same := func(m *Manifest) bool {
		return m != nil && m.Origin == rendered.Origin && jsonvalue.Equal(m.Written.Object, rendered.Object.Object)
	}
	if place < len(earlier) && same(earlier[place]) {
		return earlier[place]
	}
	if p.byKey == nil {
		p.byKey = make(map[cluster.Key]*Manifest, len(earlier))
		for _, m := range earlier {
			p.byKey[m.WrittenKey] = m
		}
	}
	if m := p.byKey[keyAsWritten(rendered.Object)]; same(m) {
		return m
	}
	return nil
}

func (p *precedent) digestOf(s *Source) string {
	if p != nil && p.source != nil && p.source.Revision == s.Revision && slices.Equal(p.source.Manifests, s.Manifests) {
		return p.source.Digest
	}
	return identityDigest(s.Manifests, s.Revision)
}
