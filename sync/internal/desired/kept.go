package desired

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/jsonvalue"
	"github.com/syncline-io/syncline/sync/render"
)

// KeptRender is a render.Result that is packed to take little memory. It never changes. The zero KeptRender
// stands for the zero Result.
type KeptRender struct {
	// Result has no Manifests.
	render.Result
	manifests []keptManifest
}

type keptManifest struct {
	origin  render.Origin
	content jsonvalue.Kept
	// loose is the Renderer's object, if that cannot be packed.
	loose *unstructured.Unstructured
}

func (k keptManifest) holds(m render.Manifest) bool {
	return k.origin == m.Origin && m.Object != nil && k.content.Holds(m.Object.Object)
}

// Next returns result as a KeptRender. It reuses k's packed manifests, and packs only those that have changed or moved.
func (k KeptRender) Next(result render.Result) KeptRender {
	next := KeptRender{Result: result, manifests: k.manifests}
	next.Manifests, next.Skipped, next.Warnings = nil, slices.Clone(result.Skipped), slices.Clone(result.Warnings)
	if slices.EqualFunc(k.manifests, result.Manifests, keptManifest.holds) {
		return next
	}
	next.manifests = make([]keptManifest, len(result.Manifests))
	for i, m := range result.Manifests {
		if i < len(k.manifests) && k.manifests[i].holds(m) {
			next.manifests[i] = k.manifests[i]
			continue
		}
		kept := keptManifest{origin: m.Origin}
		if m.Object != nil {
			kept.content = jsonvalue.Keep(m.Object.Object)
		}
		if kept.content.IsZero() {
			kept.loose = m.Object
		}
		next.manifests[i] = kept
	}
	return next
}

// Unpack returns the whole Result.
func (k KeptRender) Unpack() render.Result {
	result := k.Result
	for _, kept := range k.manifests {
		m := render.Manifest{Object: kept.loose, Origin: kept.origin}
		if !kept.content.IsZero() {
			m.Object = &unstructured.Unstructured{Object: kept.content.Unpack()}
		}
		result.Manifests = append(result.Manifests, m)
	}
	return result
}

// HasObjectsOf reports whether two renders have the same objects in the same order, wherever those are written.
func (k KeptRender) HasObjectsOf(other KeptRender) bool {
	return slices.EqualFunc(k.manifests, other.manifests, func(a, b keptManifest) bool {
		return a.content == b.content && (a.loose == b.loose || reflect.DeepEqual(a.loose, b.loose))
	})
}

// Is reports whether result equals the kept render in every field. It is false where that cannot be told cheaply.
func (k KeptRender) Is(result render.Result) bool {
	manifests := result.Manifests
	result.Manifests = nil
	return len(result.Withheld) == 0 && reflect.DeepEqual(k.Result, result) && slices.EqualFunc(k.manifests, manifests, keptManifest.holds)
}
