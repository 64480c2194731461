package sync

import (
	"context"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
)

// outdatedWrites finds the objects that earlier steps have written from manifests which have changed since. The State
// cannot tell: it holds no digest of contents, as those may be Secrets.
func (f finisher) outdatedWrites(ctx context.Context) ([]*fault.Error, error) {
	p := f.pass
	if p.rendersOnce || p.request.DryRun {
		return nil, nil
	}
	p.confirmAll = true
	earlier := lists.Filter(p.set.Targets, func(o *desired.Object) bool { return o.Ordinary() && !o.Implied && p.decisions[o] == nil })
	changed := lists.Filter(p.decide(ctx, earlier), func(d *decide.Decision) bool {
		return d.Current() != nil && slices.ContainsFunc(d.Diff().Changes, func(c diff.Change) bool {
			return c.Cause == diff.CauseManifest && (c.Owner == nil || c.Owner.Manager == d.Manager)
		})
	})
	if len(changed) == 0 {
		return nil, nil
	}
	// A manifest that is different in every render, as with a random password, has not been edited.
	result, err := p.render(ctx, false)
	if err != nil {
		return nil, err
	}
	again, err := desired.Check(result)
	if err != nil {
		return nil, err
	}
	rendered := map[cluster.Key]*unstructured.Unstructured{}
	for _, m := range again.Manifests {
		rendered[m.WrittenKey] = m.Written
	}
	var errs []*fault.Error
	for _, d := range changed {
		if o := d.Object; reflect.DeepEqual(rendered[o.WrittenKey], o.Written) {
			errs = append(errs, o.Fault(fault.Newf(fault.Render, fault.InputChanged,
				"its manifest changed after the operation had applied it (%s): start a new one", decide.DescribeChanges(d.Diff().Changes))))
		}
	}
	return errs, nil
}
