package lists

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"slices"
)

// A Bloom has 32 bits or more for each item, within these sizes in bytes.
const (
	smallestBloom = 32
	largestBloom  = 8 << 10
	mostProbes    = sha256.Size / 2
)

// Bloom is a Bloom filter: a set of bounded size that may also claim to have an item which it was never given. Up to
// 2,000 items that happens less than once in a million times, and with 5,000 once in 500. The nil Bloom is empty.
//
// Its first byte says how many bits stand for an item, and the rest are the bits. That is a stored format.
type Bloom []byte

// NewBloom returns the filter that has the items.
func NewBloom(items []string) Bloom {
	if len(items) == 0 {
		return nil
	}
	size := smallestBloom
	for size < 4*len(items) && size < largestBloom {
		size *= 2
	}
	b := make(Bloom, 1+size)
	b[0] = byte(min(max(size*8*7/10/len(items), 1), mostProbes)) // the best number is ln 2 times the bits for an item
	for _, item := range items {
		for _, bit := range b.bitsOf(item) {
			b[1+bit/8] |= 1 << (bit % 8)
		}
	}
	return b
}

// ParseBloom reads what [Bloom.String] has written. Any other text gives the empty filter.
func ParseBloom(text string) Bloom {
	b, err := base64.RawStdEncoding.DecodeString(text)
	if err != nil || len(b) <= smallestBloom || b[0] == 0 || b[0] > mostProbes {
		return nil
	}
	return b
}

// String returns the filter in base64.
func (b Bloom) String() string { return base64.RawStdEncoding.EncodeToString(b) }

// Has reports whether the filter may contain an item. It is always true for an item that the filter was given.
func (b Bloom) Has(item string) bool {
	return b != nil && !slices.ContainsFunc(b.bitsOf(item), func(bit int) bool { return b[1+bit/8]&(1<<(bit%8)) == 0 })
}

func (b Bloom) bitsOf(item string) []int {
	sum, bits := sha256.Sum256([]byte(item)), make([]int, b[0])
	for i := range bits {
		bits[i] = int(binary.BigEndian.Uint16(sum[2*i:])) % (8 * (len(b) - 1))
	}
	return bits
}
