package desired

import (
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/jsonvalue"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

// Memory keeps an application's latest Source, so that a manifest is checked once for as long as it is rendered the
// same. The zero Memory is empty, and it is safe for concurrent use.
type Memory struct{ latest atomic.Pointer[Source] }

// Check is the function [Check], with the very Manifests of the last call for the objects that have not changed. A nil
// Memory remembers nothing.
func (m *Memory) Check(result render.Result) (*Source, error) {
	if m == nil {
		return Check(result)
	}
	source, err := check(result, &precedent{source: m.latest.Load()})
	if err == nil {
		m.latest.Store(source)
	}
	return source, err
}

// Compact returns copies of the manifests that share memory with those of a [Memory], for a caller that keeps a render.
func Compact(manifests []render.Manifest) []render.Manifest {
	compacted := make([]render.Manifest, len(manifests))
	for i, m := range manifests {
		if m.Object != nil {
			if fields, plain := jsonvalue.Copy(m.Object.Object); plain {
				m.Object = &unstructured.Unstructured{Object: jsonvalue.Manifests.Copy(fields)}
			}
		}
		compacted[i] = m
	}
	return compacted
}

// precedent finds manifests in an earlier Source. Both it and the Source may be nil.
type precedent struct {
	source *Source
	byKey  map[cluster.Key]*Manifest
}

// find looks first at the place that a manifest has if no other has come or gone.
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
