package jsonvalue

import (
	"hash/maphash"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
)

const (
	// generationSize is about how many bytes of values a Pool takes in before it forgets those that did not recur.
	generationSize = 4 << 20
	// These are about what a map, and each part of a map or list, take beside their text.
	mapSize, partSize = 300, 32
)

// Pool makes copies that share their equal parts with the copies it has made lately. It holds on to a bounded amount
// of memory. The zero Pool is ready, and it is safe for concurrent use.
type Pool struct {
	mu              sync.Mutex
	recent, earlier map[uint64]any
	size            int
	// parts is a stack of the members of the maps and lists that are being copied.
	parts []part
}

type part struct {
	key   string
	value any
}

var seed = maphash.MakeSeed()

// Copy returns a deep copy of a decoded object. Nobody may change the copy.
func (p *Pool) Copy(object map[string]any) map[string]any {
	p.mu.Lock()
	defer p.mu.Unlock()
	copied, _, _ := p.copyFields(object)
	return copied.(map[string]any)
}

// CopyList is [Pool.Copy] for a list.
func (p *Pool) CopyList(items []any) []any {
	p.mu.Lock()
	defer p.mu.Unlock()
	copied, _, _ := p.copyItems(items)
	return copied.([]any)
}

// copy returns the pool's form of a value, its hash, and about how much memory it would take unshared.
func (p *Pool) copy(value any) (copied any, hash uint64, size int) {
	switch v := value.(type) {
	case map[string]any:
		return p.copyFields(v)
	case []any:
		return p.copyItems(v)
	case string:
		hash, size = maphash.String(seed, v), len(v)
		known := p.find(hash, size)
		if known != value {
			known = p.keep(hash, strings.Clone(v), size)
		}
		return known, hash, size
	case int64:
		return value, maphash.Comparable(seed, v), 0
	case float64:
		return value, math.Float64bits(v), 0
	case bool:
		return value, maphash.Comparable(seed, v), 0
	default:
		return value, 0, 0
	}
}

func (p *Pool) copyFields(fields map[string]any) (copied any, hash uint64, size int) {
	start := len(p.parts)
	defer p.pop(start)
	hash, size = 1, mapSize
	for key, field := range fields {
		value, valueHash, valueSize := p.copy(field)
		p.parts = append(p.parts, part{key, value})
		hash += mix(maphash.String(seed, key), valueHash) // a sum does not depend on the order
		size += partSize + valueSize
	}
	parts := p.parts[start:]
	known := p.find(hash, size)
	if like, ok := known.(map[string]any); ok && len(like) == len(parts) && !slices.ContainsFunc(parts, func(f part) bool {
		other, present := like[f.key]
		return !present || !identical(f.value, other)
	}) {
		return known, hash, size
	}
	own := make(map[string]any, len(parts))
	for _, f := range parts {
		key, _, _ := p.copy(f.key)
		own[key.(string)] = f.value
	}
	return p.keep(hash, own, size), hash, size
}

func (p *Pool) copyItems(items []any) (copied any, hash uint64, size int) {
	start := len(p.parts)
	defer p.pop(start)
	hash = 2
	for _, item := range items {
		value, valueHash, valueSize := p.copy(item)
		p.parts = append(p.parts, part{value: value})
		hash, size = mix(hash, valueHash), size+partSize+valueSize
	}
	parts := p.parts[start:]
	known := p.find(hash, size)
	if like, ok := known.([]any); ok && slices.EqualFunc(parts, like, func(f part, other any) bool { return identical(f.value, other) }) {
		return known, hash, size
	}
	own := make([]any, len(parts))
	for i, f := range parts {
		own[i] = f.value
	}
	return p.keep(hash, own, size), hash, size
}

func (p *Pool) pop(start int) {
	clear(p.parts[start:])
	p.parts = p.parts[:start]
}

func mix(a, b uint64) uint64 { return maphash.Comparable(seed, [2]uint64{a, b}) }

// identical compares two of the pool's values. Maps and lists are the same only if their memory is.
func identical(a, b any) bool {
	switch v := a.(type) {
	case map[string]any:
		other, ok := b.(map[string]any)
		return ok && reflect.ValueOf(v).UnsafePointer() == reflect.ValueOf(other).UnsafePointer()
	case []any:
		other, ok := b.([]any)
		return ok && len(v) == len(other) && (len(v) == 0 || &v[0] == &other[0])
	case nil, string, bool, int64, float64:
		return a == b
	default:
		return false
	}
}

func (p *Pool) find(hash uint64, size int) any {
	if value, ok := p.recent[hash]; ok {
		return value
	}
	if value, ok := p.earlier[hash]; ok {
		return p.keep(hash, value, size)
	}
	return nil
}

func (p *Pool) keep(hash uint64, value any, size int) any {
	if size > generationSize {
		return value
	}
	if p.size += partSize + size; p.recent == nil || p.size > generationSize {
		p.recent, p.earlier, p.size = make(map[uint64]any, len(p.recent)), p.recent, partSize+size
	}
	p.recent[hash] = value
	return value
}
