package sync

import (
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/render"
)

// outdatedWrites finds the objects that earlier steps have written from manifests which have changed since. The State
// cannot tell: it holds no digest of contents, as those may be Secrets.
func (f finisher) outdatedWrites(ctx context.Context, members []*unstructured.Unstructured) ([]*fault.Error, error) {
	p := f.pass
	if p.rendersOnce || p.request.DryRun {
		return nil, nil
	}
	p.confirmAll = true
	earlier := lists.Filter(p.set.Targets, func(o *desired.Object) bool { return o.Ordinary() && !o.Implied && p.decisions[o] == nil })
	changed := lists.Filter(append(p.decide(ctx, earlier), f.compareHooks(ctx, members)...), func(d *decide.Decision) bool {
		return len(d.ManifestEdits()) > 0
	})
	if len(changed) == 0 {
		return nil, nil
	}
	// A manifest that is different in every render, as with a random password, has not been edited.
	result, err := p.render(ctx, false)
	if err != nil {
		return nil, err
	}
	result.Manifests = lists.Filter(result.Manifests, func(m render.Manifest) bool { return !m.Random })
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
				"its manifest changed after the operation had applied it (%s): start a new one", decide.DescribeChanges(d.ManifestEdits()))))
		}
	}
	return errs, nil
}

// compareHooks compares the hooks that earlier steps have run, and that are among the live objects, with their manifests.
func (f finisher) compareHooks(ctx context.Context, members []*unstructured.Unstructured) (compared []*decide.Decision) {
	p, ran := f.pass, map[cluster.Key]*unstructured.Unstructured{}
	for _, obj := range lists.Filter(members, func(obj *unstructured.Unstructured) bool { return decide.StartedBy(p.asked, obj) }) {
		ran[cluster.KeyOf(obj)] = obj
	}
	decider := p.newDecider(ctx)
	for _, o := range p.set.Targets {
		if obj := ran[o.Key]; obj != nil && o.Spec.Hook && p.decisions[o] == nil && decide.WrittenBy(p.asked, o, obj) {
			compared = append(compared, decider.CompareHook(ctx, o, obj))
		}
	}
	return compared
}
