package sync

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
)

// adopter begins an operation by recording and marking the objects that the scan of [App.Adopt] has found. From then on
// they are the application's like any other.
type adopter crew

func (a adopter) run(ctx context.Context) (transition, error) {
	p, op := a.pass, a.op
	removals, _, err := p.findRemovals(ctx)
	if err != nil {
		return stay, err
	}
	strays := p.strays(removals)
	var places inventory.Contents
	for _, stray := range strays {
		places.Pairs = append(places.Pairs, inventory.PairOf(cluster.KeyOf(stray)))
	}
	if err := bookkeeper(a).record(ctx, places); err != nil {
		return stay, err
	}
	var transient []*fault.Error
	for i, err := range lists.InParallel(p.sc.cfg.Concurrency, strays, func(stray *unstructured.Unstructured) *fault.Error {
		if refusal := p.sc.app.RefusesToAdopt(p.asked, stray); refusal != nil {
			return refusal
		}
		return p.writer.Adopt(ctx, stray)
	}) {
		switch task := adoptionTask(strays[i]); {
		case err == nil:
			op.done(task)
		case err.Transient():
			transient = append(transient, err)
		default:
			op.failTask(task, err)
		}
	}
	p.asked.Adopt = false
	p.reader.RelistAll()
	switch {
	case op.stageHasFailed():
		return toGivingUp, nil
	case len(transient) > 0:
		return stay, fault.Join(transient...)
	default:
		return toFirstStage, nil
	}
}
