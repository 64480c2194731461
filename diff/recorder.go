package diff

import (
	"encoding/base64"
	"slices"
	"strconv"
	"sync"
)

// recorder encodes a manifest as JSON once, and notes where the value of each field and list item lies in that text, so
// that each can be hashed.
type recorder struct {
	text   []byte
	places []place
}

// recorders reuses the buffers, which would otherwise be a third of what comparing an unchanged object allocates.
var recorders = sync.Pool{New: func() any { return &recorder{} }}

// place is a field or a list item, and the span of its value in the text. Top-level fields have depth 1.
type place struct {
	path              hasher
	depth, start, end int32
}

// entry is the digest of a path followed by the digest of its value. Entries thus sort by path, as the annotation has them.
type entry uint64

// newRecord returns the digests annotation, with as many whole levels of a manifest as fit.
func newRecord(desired map[string]any) string {
	r := recorders.Get().(*recorder)
	defer recorders.Put(r)
	*r = recorder{text: r.text[:0], places: r.places[:0]}
	r.walk(newHasher, 0, ownable(desired))

	salt, entries, depth := saltOf(desired), make([]entry, 0, mostDigests), int32(0)
	for {
		size := r.sizeOfLevel(depth + 1)
		if len(entries)+size > mostDigests {
			entries = distinctPaths(entries)
		}
		if size == 0 || len(entries)+size > mostDigests {
			return formatRecord(int(depth), distinctPaths(entries))
		}
		depth++
		for _, at := range r.places {
			if at.depth == depth {
				path := at.path.digest()
				entries = append(entries, entry(path)<<digestBits|entry(valueDigest(salt, path, r.text[at.start:at.end])))
			}
		}
	}
}

func (r *recorder) walk(path hasher, depth int32, value any) {
	switch fields, items := asFields(value), asItems(value); {
	case fields != nil:
		r.text = append(r.text, '{')
		for i, name := range sortedNames(make([]string, 0, fewItems), fields) {
			r.text = appendName(r.text, i, name)
			if inner := fields[name]; inner != nil {
				r.note(path.step(step{field: name}), depth+1, inner)
			} else {
				r.text = append(r.text, "null"...)
			}
		}
		r.text = append(r.text, '}')
	case items != nil:
		r.text = append(r.text, '[')
		field := keyField(items)
		for i, item := range items {
			r.text = appendComma(r.text, i)
			r.note(path.step(itemStep(field, items, i)), depth+1, item)
		}
		r.text = append(r.text, ']')
	default:
		r.text = appendJSON(r.text, value)
	}
}

func (r *recorder) note(path hasher, depth int32, value any) {
	start := len(r.text)
	r.walk(path, depth, value)
	if value == nil {
		start = len(r.text) // a null item is hashed as no text
	}
	r.places = append(r.places, place{path: path, depth: depth, start: int32(start), end: int32(len(r.text))})
}

func (r *recorder) sizeOfLevel(depth int32) (size int) {
	for _, at := range r.places {
		if at.depth == depth {
			size++
		}
	}
	return size
}

// distinctPaths sorts the entries. If two paths have the same digest it keeps the lower entry, so that the result does
// not depend on their order.
func distinctPaths(entries []entry) []entry {
	slices.Sort(entries)
	return slices.CompactFunc(entries, func(a, b entry) bool { return a>>digestBits == b>>digestBits })
}

func formatRecord(depth int, entries []entry) string {
	data := make([]byte, 0, entrySize*mostDigests)
	for _, e := range entries {
		data = append(data, byte(e>>40), byte(e>>32), byte(e>>24), byte(e>>16), byte(e>>8), byte(e))
	}
	record := append(make([]byte, 0, longestDigests), digestsFormat+"."+strconv.Itoa(depth)+"."...)
	return string(base64.RawStdEncoding.AppendEncode(record, data))
}
