package desired

import (
	"weak"

	"github.com/syncline-io/syncline/internal/jsonvalue"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/render"
)

// Repeats reports whether a render has the Source's revision and objects. It copies nothing.
func (s *Source) Repeats(result render.Result) bool {
	if len(s.Withheld)+len(result.Withheld) > 0 { // withheld manifests are too rare to be worth comparing
		return false
	}
	rest := s.Manifests
	for _, m := range result.Manifests {
		switch {
		case m.Object == nil:
			return false
		case len(rest) > 0 && rest[0].Origin == m.Origin && jsonvalue.Equal(rest[0].Written.Object, m.Object.Object):
			rest = rest[1:]
		case !object.IsExcluded(object.KindOf(m.Object)):
			return false
		}
	}
	return len(rest) == 0 && s.Revision == result.Revision && s.Pins == result.Pins
}

// Receipt identifies a render.Result, so that it is recognised when a caching Renderer returns it again. It does not
// keep the objects in memory. The zero Receipt matches no Result.
type Receipt struct {
	revision string
	first    weak.Pointer[render.Manifest]
	count    int
}

// ReceiptFor returns the Receipt of a Result. It is zero if the Result has no revision, since only a revision promises
// the same objects again.
func ReceiptFor(result render.Result) Receipt {
	if result.Revision == "" || len(result.Manifests) == 0 {
		return Receipt{}
	}
	return Receipt{revision: result.Revision, first: weak.Make(&result.Manifests[0]), count: len(result.Manifests)}
}

// IsFor reports whether result has the same revision, and the very same slice of manifests.
func (r Receipt) IsFor(result render.Result) bool {
	return r.count > 0 && r.count == len(result.Manifests) && r.revision == result.Revision && r.first.Value() == &result.Manifests[0]
}
