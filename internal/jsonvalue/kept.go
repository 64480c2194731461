package jsonvalue

import (
	"fmt"
	"hash/maphash"
	"math"
	"unique"
)

// Kept is a packed object that is interned: a process holds one copy, however many keep it. Two are equal if their objects
// are.
type Kept struct{ handle unique.Handle[Packed] }

// Keep packs and interns an object. It returns the zero Kept for an object that cannot be packed.
func Keep(object map[string]any) Kept {
	packed, ok := Pack(object)
	if !ok {
		return Kept{}
	}
	return Kept{unique.Make(packed)}
}

// IsZero reports whether there is no object.
func (k Kept) IsZero() bool { return k == Kept{} }

// Unpack is [Packed.Unpack]. The Kept must not be zero.
func (k Kept) Unpack() map[string]any { return k.handle.Value().Unpack() }

// Holds is [Packed.Holds].
func (k Kept) Holds(object map[string]any) bool { return !k.IsZero() && k.handle.Value().Holds(object) }

// Hash returns a hash of a decoded value. It is valid only within one process.
func Hash(value any) (hash uint64) {
	switch v := value.(type) {
	case map[string]any:
		for key, field := range v {
			hash += mix(maphash.String(seed, key), Hash(field)) // a sum does not depend on the order
		}
		return mix(tagMap, hash)
	case []any:
		for _, item := range v {
			hash = mix(hash, Hash(item))
		}
		return mix(tagList, hash)
	case string:
		return maphash.String(seed, v)
	case int64:
		return maphash.Comparable(seed, v)
	case float64:
		return mix(tagFloat, math.Float64bits(v))
	case nil, bool:
		return mix(tagNull, maphash.Comparable(seed, [2]bool{v == true, v == false}))
	default:
		return maphash.String(seed, fmt.Sprintf("%#v", v))
	}
}
