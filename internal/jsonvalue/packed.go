package jsonvalue

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"
)

// Packed is an object as one string, which takes a fraction of the memory of its maps and gives the garbage collector
// nothing to scan. Equal objects give equal strings. The format is never stored.
type Packed string

// A packed value begins with a tag. The last five tags are followed by a number: the value itself, or the length of what
// follows.
const (
	tagNull = iota
	tagFalse
	tagTrue
	tagNilMap
	tagNilList
	tagInteger
	tagFloat
	tagString
	tagList
	tagMap
)

// largestBuffer is the largest buffer that is reused, so that one huge object does not keep its memory for good.
const largestBuffer = 1 << 20

type packer struct {
	text []byte
	// keys is a stack of the sorted keys of the maps that are being packed.
	keys []string
}

var packers = sync.Pool{New: func() any { return &packer{} }}

// Pack returns the object as one string. ok is false if it holds a type that decoding JSON does not give, or is nested too
// deeply.
func Pack(object map[string]any) (packed Packed, ok bool) {
	p := packers.Get().(*packer)
	if ok = p.value(object, 0); ok {
		packed = Packed(p.text)
	}
	if ok && cap(p.text) <= largestBuffer {
		p.text = p.text[:0]
		packers.Put(p)
	}
	return packed, ok
}

func (p *packer) head(tag byte, number uint64) {
	p.text = binary.AppendUvarint(append(p.text, tag), number)
}

func (p *packer) value(value any, depth int) bool {
	switch v := value.(type) {
	case nil:
		p.text = append(p.text, tagNull)
	case bool:
		p.text = append(p.text, tagFalse)
		if v {
			p.text[len(p.text)-1] = tagTrue
		}
	case int64:
		p.head(tagInteger, uint64(v)) // Unpacking converts it back.
	case float64:
		p.head(tagFloat, math.Float64bits(v))
	case string:
		p.head(tagString, uint64(len(v)))
		p.text = append(p.text, v...)
	case []any:
		return depth <= deepest && p.items(v, depth+1)
	case map[string]any:
		return depth <= deepest && p.fields(v, depth+1)
	default:
		return false
	}
	return true
}

func (p *packer) items(items []any, depth int) bool {
	if items == nil {
		p.text = append(p.text, tagNilList)
		return true
	}
	p.head(tagList, uint64(len(items)))
	return !slices.ContainsFunc(items, func(item any) bool { return !p.value(item, depth) })
}

func (p *packer) fields(fields map[string]any, depth int) bool {
	if fields == nil {
		p.text = append(p.text, tagNilMap)
		return true
	}
	p.head(tagMap, uint64(len(fields)))
	start := len(p.keys)
	for key := range fields {
		p.keys = append(p.keys, key)
	}
	slices.Sort(p.keys[start:])
	for i := range len(fields) {
		key := p.keys[start+i]
		p.text = append(binary.AppendUvarint(p.text, uint64(len(key))), key...)
		if !p.value(fields[key], depth) {
			return false
		}
	}
	clear(p.keys[start:])
	p.keys = p.keys[:start]
	return true
}

// Unpack returns the object, in maps and lists of the caller's own. Each of its strings keeps all of p in memory.
func (p Packed) Unpack() map[string]any {
	r := unpacker{string(p)}
	return r.value().(map[string]any)
}

// Holds reports whether packing an object would give p. It allocates nothing.
func (p Packed) Holds(object map[string]any) bool {
	r := unpacker{string(p)}
	return p != "" && r.holds(object)
}

type unpacker struct{ rest string }

func (r *unpacker) byte() byte {
	b := r.rest[0]
	r.rest = r.rest[1:]
	return b
}

func (r *unpacker) number() (number uint64) {
	for shift := 0; ; shift += 7 {
		b := r.byte()
		number |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return number
		}
	}
}

func (r *unpacker) text() string {
	length := r.number()
	text := r.rest[:length]
	r.rest = r.rest[length:]
	return text
}

func (r *unpacker) value() any {
	switch tag := r.byte(); tag {
	case tagFalse, tagTrue:
		return tag == tagTrue
	case tagNilMap:
		return map[string]any(nil)
	case tagNilList:
		return []any(nil)
	case tagInteger:
		return int64(r.number()) // The number was an int64 before it was packed.
	case tagFloat:
		return math.Float64frombits(r.number())
	case tagString:
		return r.text()
	case tagList:
		items := make([]any, r.number())
		for i := range items {
			items[i] = r.value()
		}
		return items
	case tagMap:
		count := r.number()
		fields := make(map[string]any, count)
		for range count {
			key := r.text()
			fields[key] = r.value()
		}
		return fields
	default:
		return nil
	}
}

func (r *unpacker) holds(value any) bool {
	tag := r.byte()
	switch v := value.(type) {
	case nil:
		return tag == tagNull
	case bool:
		return v && tag == tagTrue || !v && tag == tagFalse
	case int64:
		return tag == tagInteger && r.number() == uint64(v) // Pack converts it in the same way.
	case float64:
		return tag == tagFloat && r.number() == math.Float64bits(v)
	case string:
		return tag == tagString && r.text() == v
	case []any:
		if v == nil {
			return tag == tagNilList
		}
		return tag == tagList && r.number() == uint64(len(v)) && !slices.ContainsFunc(v, func(item any) bool { return !r.holds(item) })
	case map[string]any:
		if v == nil {
			return tag == tagNilMap
		}
		return tag == tagMap && r.number() == uint64(len(v)) && r.holdsFields(v)
	default:
		return false
	}
}

func (r *unpacker) holdsFields(fields map[string]any) bool {
	for range len(fields) {
		if field, present := fields[r.text()]; !present || !r.holds(field) {
			return false
		}
	}
	return true
}
