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
type parsedFiles map[string]parsedFile

type parsedFile struct {
	sum       [sha256.Size]byte
	manifests []Manifest
	warnings  []Warning
	found     contents
	// What the file takes of the limits.
	objects   int
	aliasSize int64
}

// fileMemo is a render's use of the one before.
type fileMemo struct {
	previous, current parsedFiles
}

// load is [loader.load], for a file that the render before may have parsed.
func (m *fileMemo) load(ctx context.Context, l *loader, file string, text []byte) contents {
	sum := sha256.Sum256(text)
	parsed := m.previous[file]
	if parsed.sum == sum && l.budget.spendIfLeft(parsed.objects, parsed.aliasSize) {
		m.current[file] = parsed
		for _, kept := range parsed.manifests {
			l.result.Manifests = append(l.result.Manifests, Manifest{Object: kept.Object.DeepCopy(), Origin: kept.Origin})
		}
		l.result.Warnings = append(l.result.Warnings, parsed.warnings...)
		return parsed.found
	}
	before, first, warned := l.budget, len(l.result.Manifests), len(l.result.Warnings)
	found := l.load(ctx, file, text)
	if len(l.errs) == 0 && ctx.Err() == nil {
		m.current[file] = parsedFile{
			sum: sum, manifests: compactCopies(l.result.Manifests[first:]), found: found, warnings: slices.Clone(l.result.Warnings[warned:]),
			objects: l.budget.objects - before.objects, aliasSize: l.budget.aliasSize - before.aliasSize,
		}
	}
	return found
}

func compactCopies(manifests []Manifest) []Manifest {
	copies := make([]Manifest, len(manifests))
	for i, manifest := range manifests {
		copies[i] = Manifest{Object: &unstructured.Unstructured{Object: jsonvalue.Manifests.Copy(manifest.Object.Object)}, Origin: manifest.Origin}
	}
	return copies
}
