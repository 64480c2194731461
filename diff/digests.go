package diff

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/syncline-io/syncline/internal/secret"
)

// DigestsAnnotation is the annotation, and the prefix of any further ones, that records what a server-side apply last
// sent. Ownership cannot tell that once another manager has taken a field.
//
// Its value is "1.<depth>.<base64>": for each field and list item down to that depth, three bytes of a hash of its
// path and three of its value.
const DigestsAnnotation = "syncline.io/applied"

const (
	digestsFormat = "1"
	// mostDigests keeps the annotation under 1.3 KB. A larger manifest is recorded less deeply.
	mostDigests = 160
	digestBits  = 24
	entrySize   = 2 * digestBits / 8
)

// digest is a hash of digestBits bits.
type digest uint32

func digestFrom(data []byte) digest {
	return digest(data[0])<<16 | digest(data[1])<<8 | digest(data[2])
}

// digests is a decoded record.
type digests struct {
	depth  int
	values map[digest]digest
}

// hasher is the state of a 64-bit FNV-1a hash. Unlike that of hash/fnv it is a value, so that the hash of a path
// can be continued for each place below it.
type hasher uint64

const (
	newHasher hasher = 14695981039346656037
	fnvPrime  hasher = 1099511628211
)

// hashPart adds text and a zero byte.
func hashPart[T string | []byte](h hasher, text T) hasher {
	for i := range len(text) {
		h = (h ^ hasher(text[i])) * fnvPrime
	}
	return h * fnvPrime
}

func (h hasher) step(s step) hasher {
	return hashPart(hashPart(hashPart(h, s.field), s.key), strconv.Itoa(s.index))
}

func (h hasher) digest() digest { return digest(h^h>>24^h>>48) & (1<<digestBits - 1) }

func (p path) digest() digest {
	h := newHasher
	for _, s := range p {
		h = h.step(s)
	}
	return h.digest()
}

func saltOf(desired map[string]any) hasher {
	return hashPart(hashPart(newHasher, keyText(lookup(desired, "metadata", "namespace"))), keyText(lookup(desired, "metadata", "name")))
}

// valueDigest is salted, so that equal values in two objects or fields are not seen to be.
func valueDigest(salt hasher, at digest, value []byte) digest {
	return hashPart(hashPart(salt, []byte{byte(at >> 16), byte(at >> 8), byte(at)}), value).digest()
}

// parseDigests returns nil for a record that is missing or unusable.
func parseDigests(text string) *digests {
	parts := strings.Split(text, ".")
	if len(parts) != 3 || parts[0] != digestsFormat {
		return nil
	}
	depth, depthErr := strconv.Atoi(parts[1])
	data, err := base64.RawStdEncoding.DecodeString(parts[2])
	if depthErr != nil || depth < 1 || err != nil || len(data)%entrySize != 0 {
		return nil
	}
	record := &digests{depth: depth, values: make(map[digest]digest, len(data)/entrySize)}
	for entry := range slices.Chunk(data, entrySize) {
		record.values[digestFrom(entry)] = digestFrom(entry[entrySize/2:])
	}
	return record
}

// differsAt reports whether the manifest has changed at a path or, below the record's depth, near it.
func (d digests) differsAt(p path, desired map[string]any) bool {
	p = inTermsOf(desired, p[:min(len(p), d.depth)])
	value := p.in(desired)
	recorded, present := d.values[p.digest()]
	if value == nil {
		return present
	}
	return !present || recorded != valueDigest(saltOf(desired), p.digest(), toJSON(value))
}

// inTermsOf spells a path as it would be found in doc, whose lists may be keyed by other fields than the live ones.
func inTermsOf(doc any, p path) path {
	p = slices.Clone(p)
	for i, s := range p {
		items, inner := asItems(doc), s.in(doc)
		if s.isItem && inner != nil {
			p[i] = itemStep(keyField(items), items, slices.IndexFunc(items, func(item any) bool { return equal(item, inner) }))
		}
		doc = inner
	}
	return p
}

// recordDigests returns the annotation for this apply, or "". Even a short digest lets a guess at a Secret's value be
// tested, so a Secret has one only if a rule needs it.
func (m *Merge) recordDigests() string {
	needed := slices.ContainsFunc(m.rules, func(rule compiledRule) bool { return len(rule.ManagedFieldsManagers) > 0 })
	if m.in.Marks.Digests == "" || secret.Resembles(m.in.Desired) && !needed {
		return ""
	}
	return newRecord(m.desired)
}

func (m *Merge) liveDigests() *digests {
	if m.in.Live == nil {
		return nil
	}
	return parseDigests(keyText(lookup(m.in.Live.Object, "metadata", "annotations", m.in.Marks.Digests)))
}
