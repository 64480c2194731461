package sync

import (
	"context"
	"slices"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/render"
)

// Manifests returns the desired objects, hooks too, by wave and kind, with the values of Secrets masked. An object
// of a kind that the cluster does not serve has its namespace as written, and draws a warning.
func (sc *SyncContext) Manifests(ctx context.Context) ([]render.Manifest, []Warning, error) {
	p, err := sc.newPass(newID(), Request{}, sc.cfg.Clock.Now())
	if err == nil {
		err = p.loadDesired(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	objects := p.desired.objects
	for _, t := range filter(objects, func(t *target) bool { return !t.ordinary() }) {
		t.position = position{slices.Concat(t.spec.Phases, []hooks.Phase{hooks.Sync})[0], t.spec.Wave}
	}
	sortTargets(objects, sc.cfg.App.InventoryNamespace)
	manifests := make([]render.Manifest, len(objects))
	for i, t := range objects {
		obj := t.object
		if p.desired.unscoped[t.key.GroupKind()] {
			obj = t.written
			p.desired.warnings = append(p.desired.warnings, t.warning("%v", t.unserved.Err))
		}
		manifests[i] = render.Manifest{Object: diff.Mask(obj, sc.cfg.SensitiveAnnotations...).DeepCopy(), Origin: t.origin}
	}
	return manifests, p.desired.warnings, nil
}
