package render

import (
	"context"
	"crypto/sha256"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/jsonvalue"
)

// parsedFiles holds the faultless files of one render by name, so that the next parses only those that have changed.
// It does not change once that render has ended.
type parsedFiles map[string]*parsedFile

type parsedFile struct {
	sum       [sha256.Size]byte
	manifests []keptManifest
	warnings  []Warning
	found     contents
	// objects and aliasSize are what the file counts against MaxObjects and MaxAliasSize.
	objects   int
	aliasSize int64
}

type keptManifest struct {
	object jsonvalue.Kept
	origin Origin
}

// fileMemo lets a render reuse the files that the previous render parsed, and collects its own for the next.
type fileMemo struct {
	previous, current parsedFiles
}

// load is [loader.load], for a file that the render before may have parsed.
func (m *fileMemo) load(ctx context.Context, l *loader, file string, text []byte) contents {
	sum := sha256.Sum256(text)
	parsed := m.previous[file]
	if parsed != nil && parsed.sum == sum && l.budget.spendIfLeft(parsed.objects, parsed.aliasSize) {
		m.current[file] = parsed
		for _, kept := range parsed.manifests {
			l.result.Manifests = append(l.result.Manifests, Manifest{Object: &unstructured.Unstructured{Object: kept.object.Unpack()}, Origin: kept.origin})
		}
		l.result.Warnings = append(l.result.Warnings, parsed.warnings...)
		return parsed.found
	}
	before, first, warned := l.budget, len(l.result.Manifests), len(l.result.Warnings)
	found := l.load(ctx, file, text)
	if len(l.errs) > 0 || ctx.Err() != nil {
		return found
	}
	parsed = &parsedFile{
		sum: sum, manifests: keep(l.result.Manifests[first:]), found: found, warnings: slices.Clone(l.result.Warnings[warned:]),
		objects: l.budget.objects - before.objects, aliasSize: l.budget.aliasSize - before.aliasSize,
	}
	if slices.ContainsFunc(parsed.manifests, func(kept keptManifest) bool { return kept.object.IsZero() }) {
		parsed.sum = [sha256.Size]byte{} // an object could not be packed, so parse the file again next time
	}
	m.current[file] = parsed
	return found
}

func keep(manifests []Manifest) []keptManifest {
	kept := make([]keptManifest, len(manifests))
	for i, manifest := range manifests {
		kept[i] = keptManifest{jsonvalue.Keep(manifest.Object.Object), manifest.Origin}
	}
	return kept
}
