package render

import (
	"cmp"
	"errors"
	"fmt"
)

// The defaults of [Limits].
const (
	DefaultMaxFileSize  = 32 << 20
	DefaultMaxTotalSize = 256 << 20
	DefaultMaxAliasSize = 32 << 20
	DefaultMaxFiles     = 100_000
	DefaultMaxObjects   = 100_000
	DefaultMaxDepth     = 200
)

// Limits bounds the work of one render, which stops at the first limit that it exceeds.
// A field that is zero or negative has its default.
//
// Below the limits, the cost of a render is linear in its input.
type Limits struct {
	// MaxFileSize is the most bytes in one file.
	MaxFileSize int64
	// MaxTotalSize is the most bytes in all files that are read.
	MaxTotalSize int64
	// MaxAliasSize is the most bytes that YAML aliases add in all files. Each key and value that an alias
	// repeats counts as its length plus 32.
	MaxAliasSize int64
	// MaxFiles is the most directory entries that are looked at, manifests or not.
	MaxFiles int
	// MaxObjects is the most objects. Documents that are not manifests count too.
	MaxObjects int
	// MaxDepth is the most levels of nesting, in a document and of directories.
	MaxDepth int
}

func (l Limits) withDefaults() Limits {
	return Limits{
		MaxFileSize:  cmp.Or(max(l.MaxFileSize, 0), DefaultMaxFileSize),
		MaxTotalSize: cmp.Or(max(l.MaxTotalSize, 0), DefaultMaxTotalSize),
		MaxAliasSize: cmp.Or(max(l.MaxAliasSize, 0), DefaultMaxAliasSize),
		MaxFiles:     cmp.Or(max(l.MaxFiles, 0), DefaultMaxFiles),
		MaxObjects:   cmp.Or(max(l.MaxObjects, 0), DefaultMaxObjects),
		MaxDepth:     cmp.Or(max(l.MaxDepth, 0), DefaultMaxDepth),
	}
}

var errLimit = errors.New("limit exceeded")

func overLimit[T int | int64](name string, limit T, unit string) error {
	return fmt.Errorf("%w: more than %d %s (%s)", errLimit, limit, unit, name)
}

func (l Limits) checkFileSize(size int64) error {
	if size > l.MaxFileSize {
		return overLimit("MaxFileSize", l.MaxFileSize, "bytes in one file")
	}
	return nil
}

func (l Limits) checkDepth(depth int) error {
	if depth > l.MaxDepth {
		return overLimit("MaxDepth", l.MaxDepth, "levels of nesting")
	}
	return nil
}

// budget is how much of its limits a render has used.
type budget struct {
	Limits
	size, aliasSize int64
	files, objects  int
}

func (b *budget) spendSize(size int64) error {
	if b.size += size; b.size > b.MaxTotalSize {
		return overLimit("MaxTotalSize", b.MaxTotalSize, "bytes in all files")
	}
	return b.checkFileSize(size)
}

// aliasOverhead is the bytes that each repeated value counts for beside its text, since even an empty value takes memory.
const aliasOverhead = 32

func (b *budget) spendAlias(text string) error {
	if b.aliasSize += int64(len(text)) + aliasOverhead; b.aliasSize > b.MaxAliasSize {
		return overLimit("MaxAliasSize", b.MaxAliasSize, "bytes from expanding aliases")
	}
	return nil
}

// spendIfLeft counts both amounts against the limits and returns true, unless either would exceed its limit.
func (b *budget) spendIfLeft(objects int, aliasSize int64) bool {
	if b.objects+objects > b.MaxObjects || b.aliasSize+aliasSize > b.MaxAliasSize {
		return false
	}
	b.objects, b.aliasSize = b.objects+objects, b.aliasSize+aliasSize
	return true
}

func (b *budget) spendFile() error {
	b.files++
	if b.files > b.MaxFiles {
		return overLimit("MaxFiles", b.MaxFiles, "files")
	}
	return nil
}

func (b *budget) spendObject() error {
	b.objects++
	if b.objects > b.MaxObjects {
		return overLimit("MaxObjects", b.MaxObjects, "objects")
	}
	return nil
}
