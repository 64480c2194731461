package diff

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/syncline-io/syncline/internal/secret"
)

// DigestsAnnotation is the annotation that records what a server-side apply last sent. Once another manager has taken
// over a field, managedFields cannot tell whether the manifest has changed it too. If several managers apply to one
// object, each adds a suffix to this key.
//
// The value is "1.<depth>.<base64>". For each field and list item down to that depth, it holds three bytes of a hash of
// the path and three of a hash of the value.
//
// The depth is as many whole levels as fit in 160 entries, and a deeper change counts for everything under the same
// recorded field. The entries are sorted, and the base64 has no padding. The hash is 64-bit FNV-1a folded to 24 bits, and a
// value's hash is salted with its path and the object's namespace and name. So one change in 16 million is attributed to
// the cluster instead of the manifest. A damaged record counts as none.
const DigestsAnnotation = "syncline.io/applied"

const (
	digestsFormat = "1"
	// mostDigests keeps the annotation under 1.3 KB. Of a larger manifest, fewer levels are recorded.
	mostDigests    = 160
	longestDigests = 1300 // bytes
	digestBits     = 24
	entrySize      = 2 * digestBits / 8
)

// digest is a hash of digestBits bits.
type digest uint32

// text returns the digest as the annotation has it. Three bytes are exactly four characters of base64.
func (d digest) text() string {
	return base64.RawStdEncoding.EncodeToString([]byte{byte(d >> 16), byte(d >> 8), byte(d)})
}

// digests is the digests annotation of a live object. The zero value stands for none.
type digests struct {
	depth int
	// entries is the base64 part. It is searched as it is, so that a prediction keeps no decoded copy.
	entries string
}

func (d digests) exist() bool { return d.depth > 0 }

// valueAt returns the text of the value's digest that is recorded for a path's digest, or "".
func (d digests) valueAt(path digest) string {
	key := path.text()
	for rest := d.entries; rest != ""; rest = rest[2*len(key):] {
		if strings.HasPrefix(rest, key) {
			return rest[len(key) : 2*len(key)]
		}
	}
	return ""
}

// hasher is the state of a 64-bit FNV-1a hash. Unlike the hashes of hash/fnv it can be copied, so that the hash of a
// path can be continued for each field below it.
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

func (p path) hash() hasher {
	h := newHasher
	for _, s := range p {
		h = h.step(s)
	}
	return h
}

func saltOf(desired map[string]any) hasher {
	return hashPart(hashPart(newHasher, keyText(lookup(desired, "metadata", "namespace"))), keyText(lookup(desired, "metadata", "name")))
}

// valueDigest hashes a field's value. It is salted, so that a reader cannot tell that two objects or fields have the same
// value.
func valueDigest(salt hasher, at digest, value []byte) digest {
	return hashPart(hashPart(salt, []byte{byte(at >> 16), byte(at >> 8), byte(at)}), value).digest()
}

// parseDigests reads a digests annotation. It returns the zero value if that is missing, damaged or in another format.
func parseDigests(text string) digests {
	parts := strings.Split(text, ".")
	if len(parts) != 3 || parts[0] != digestsFormat {
		return digests{}
	}
	entries := lineBreakRemover.Replace(parts[2])
	depth, depthErr := strconv.Atoi(parts[1])
	data, err := base64.RawStdEncoding.DecodeString(entries)
	if depthErr != nil || depth < 1 || err != nil || len(data)%entrySize != 0 {
		return digests{}
	}
	return digests{depth: depth, entries: entries}
}

// lineBreakRemover drops the characters that base64 allows between any two others.
var lineBreakRemover = strings.NewReplacer("\r", "", "\n", "")

// differAt reports whether the manifest has changed at a path since the digests were written. For a path that is deeper
// than the digests reach, it answers for the deepest parent that they record.
func (d digests) differAt(find *finder, p path, desired map[string]any) bool {
	p = find.inTermsOf(desired, p[:min(len(p), d.depth)])
	hash := p.hash()
	return remembered(&find.differs, hash, func() bool { // many changes may share one large parent
		value, recorded := find.at(desired, p...), d.valueAt(hash.digest())
		if value == nil {
			return recorded != ""
		}
		return recorded != valueDigest(saltOf(desired), hash.digest(), toJSON(value)).text()
	})
}

// inTermsOf rewrites a path of the live object for doc, whose list items may be keyed by other fields.
func (f *finder) inTermsOf(doc any, p path) path {
	p = slices.Clone(p)
	for i, s := range p {
		items, inner := asItems(doc), f.at(doc, s)
		if s.isItem && inner != nil {
			p[i] = f.stepTo(items, f.position(s, items))
		}
		doc = inner
	}
	return p
}

// digestsToWrite returns the digests annotation for this apply, or "". Even a short digest lets a reader test a guess at
// a Secret's value, so a Secret gets the annotation only if a managedFieldsManagers rule needs it.
func (d documents) digestsToWrite() string {
	needed := slices.ContainsFunc(d.rules, func(rule *compiledRule) bool { return len(rule.ManagedFieldsManagers) > 0 })
	if d.Marks.Digests == "" || secret.Resembles(d.Desired) && !needed {
		return ""
	}
	record := newRecord(d.desired)
	if live := keyText(d.liveAnnotation(d.Marks.Digests)); live == record {
		return live // reuse the live string, so that the prediction of an unchanged object keeps no copy
	}
	return record
}

func (in *input) liveDigests() digests {
	return parseDigests(keyText(in.liveAnnotation(in.Marks.Digests)))
}
