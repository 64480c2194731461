package sync

import (
	"context"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync/internal/schedule"
	"github.com/syncline-io/syncline/sync/render"
)

// Manifests returns the desired objects, hooks too, by wave and kind, with the values of Secrets masked. An object
// of a kind that the cluster does not serve has its namespace as written, and draws a warning.
func (sc *SyncContext) Manifests(ctx context.Context) ([]render.Manifest, []Warning, error) {
	p, err := sc.newPass(newID(), Request{}, sc.cfg.Clock.Now())
	if err == nil {
		err = p.loadSet(ctx)
	}
	if err != nil {
		return nil, nil, publish(err)
	}
	warnings := p.set.Warnings
	manifests := make([]render.Manifest, len(p.set.Objects))
	for i, o := range schedule.Sort(p.set, p.set.Objects, sc.cfg.App.InventoryNamespace) {
		obj := o.Body
		if o.Unscoped != nil {
			obj, warnings = o.Written, append(warnings, o.Warning("%v", o.Unscoped.Err))
		}
		manifests[i] = render.Manifest{Object: diff.Mask(obj, sc.cfg.SensitiveAnnotations...).DeepCopy(), Origin: o.Origin}
	}
	return manifests, publishWarnings(warnings), nil
}
