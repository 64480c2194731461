package diff

import (
	"encoding/base64"
	"fmt"
	"hash/fnv"
	"maps"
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
)

type digest [3]byte

// digests is a decoded record.
type digests struct {
	depth  int
	values map[digest]digest
}

func digestOf(text ...string) digest {
	hash := fnv.New64a()
	for _, part := range text {
		hash.Write([]byte(part))
		hash.Write([]byte{0})
	}
	sum := hash.Sum64()
	sum ^= sum>>24 ^ sum>>48
	return digest{byte(sum >> 16), byte(sum >> 8), byte(sum)}
}

func (p path) digest() digest {
	parts := make([]string, 0, 3*len(p))
	for _, s := range p {
		parts = append(parts, s.field, s.key, strconv.Itoa(s.index))
	}
	return digestOf(parts...)
}

// valueDigest is salted, so that equal values in two objects or fields are not seen to be.
func valueDigest(desired map[string]any, p path, value any) digest {
	at := p.digest()
	return digestOf(keyText(lookup(desired, "metadata", "namespace")), keyText(lookup(desired, "metadata", "name")),
		string(at[:]), string(toJSON(value)))
}

// newDigests records as many whole levels of a manifest as fit.
func newDigests(desired map[string]any) digests {
	type place struct {
		path  path
		value any
	}
	record := digests{values: map[digest]digest{}}
	level := []place{{value: without(without(withoutIdentity(desired), "apiVersion"), "kind")}}
	for {
		var next []place
		for _, at := range level {
			for name, value := range asFields(at.value) {
				if value != nil {
					next = append(next, place{at.path.then(step{field: name}), value})
				}
			}
			items := asItems(at.value)
			field := keyField(items)
			for i, item := range items {
				next = append(next, place{at.path.then(itemStep(field, items, i)), item})
			}
		}
		if len(next) == 0 || len(record.values)+len(next) > mostDigests {
			return record
		}
		for _, at := range next {
			record.add(at.path.digest(), valueDigest(desired, at.path, at.value))
		}
		record.depth, level = record.depth+1, next
	}
}

// add gives the same record in any order, even if two paths have one hash.
func (d digests) add(at, value digest) {
	if old, taken := d.values[at]; !taken || compareDigests(value, old) < 0 {
		d.values[at] = value
	}
}

func compareDigests(a, b digest) int { return slices.Compare(a[:], b[:]) }

func (d digests) String() string {
	data := make([]byte, 0, 6*len(d.values))
	for _, at := range slices.SortedFunc(maps.Keys(d.values), compareDigests) {
		value := d.values[at]
		data = append(append(data, at[:]...), value[:]...)
	}
	return fmt.Sprintf("%s.%d.%s", digestsFormat, d.depth, base64.RawStdEncoding.EncodeToString(data))
}

// parseDigests returns nil for a record that is missing or unusable.
func parseDigests(text string) *digests {
	parts := strings.Split(text, ".")
	if len(parts) != 3 || parts[0] != digestsFormat {
		return nil
	}
	depth, depthErr := strconv.Atoi(parts[1])
	data, err := base64.RawStdEncoding.DecodeString(parts[2])
	if depthErr != nil || depth < 1 || err != nil || len(data)%6 != 0 {
		return nil
	}
	record := &digests{depth: depth, values: map[digest]digest{}}
	for entry := range slices.Chunk(data, 6) {
		record.values[digest(entry[:3])] = digest(entry[3:])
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
	return !present || recorded != valueDigest(desired, p, value)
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
	return newDigests(m.desired).String()
}

func (m *Merge) liveDigests() *digests {
	if m.in.Live == nil {
		return nil
	}
	return parseDigests(keyText(lookup(m.in.Live.Object, "metadata", "annotations", m.in.Marks.Digests)))
}
