package sync

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
)

// adoptions returns the strays that are members by the survey's judgement and that the request covers.
func (p *pass) adoptions(removals removalSet) []*unstructured.Unstructured {
	if p.scan == nil {
		return nil
	}
	members := map[types.UID]bool{}
	for _, obj := range removals.members {
		members[obj.GetUID()] = true
	}
	return filter(p.scan.strays, func(obj *unstructured.Unstructured) bool {
		return members[obj.GetUID()] && p.request.selects(cluster.KeyOf(obj))
	})
}

func adoptionTask(obj *unstructured.Unstructured) Task {
	return Task{Object: cluster.KeyOf(obj), Action: ActionMark, Reason: "adopted: it has an older mark of this application's"}
}

// adopt begins an operation by recording and marking the strays. From then on they are members like any other.
func (s *step) adopt(ctx context.Context) error {
	removals, err := s.findRemovals(ctx)
	if err != nil {
		return err
	}
	strays := s.adoptions(removals)
	var places inventory.Contents
	for _, obj := range strays {
		places.Pairs = append(places.Pairs, inventory.PairOf(cluster.KeyOf(obj)))
	}
	if err := s.recordPlaces(ctx, places); err != nil || s.state.Cursor.Activity != adopting {
		return err
	}
	var passing []*Error
	for i, failure := range inParallel(s.cfg.Concurrency, strays, func(obj *unstructured.Unstructured) *Error { return s.mark(ctx, obj) }) {
		switch task := adoptionTask(strays[i]); {
		case failure == nil:
			s.report(task, OutcomeDone, task.Reason)
		case failure.mayPass():
			passing = append(passing, failure)
		default:
			s.failTask(task, failure)
		}
	}
	if s.state.Cursor.Failed {
		s.giveUp()
	} else if len(passing) == 0 {
		s.begin()
	}
	s.adopts, s.scan, s.listings = false, nil, map[listScope]listing{}
	return join(passing)
}

func (p *pass) forbidsAdoption(stray *unstructured.Unstructured) *Error {
	return p.forbidsWrite(CheckRequest{Object: cluster.KeyOf(stray), Action: ActionMark, Live: stray})
}

func (p *pass) mark(ctx context.Context, stray *unstructured.Unstructured) *Error {
	key := cluster.KeyOf(stray)
	if denial := p.forbidsAdoption(stray); denial != nil {
		return denial
	}
	err := p.withLatest(ctx, key, stray.GroupVersionKind().Version, stray.GetUID(), func(ctx context.Context, obj *unstructured.Unstructured) error {
		if !p.isStray(obj) || p.owner.Owns(obj) {
			return nil
		}
		patch, err := json.Marshal(map[string]map[string]any{"metadata": {
			"resourceVersion": obj.GetResourceVersion(),
			"labels":          map[string]string{tracking.SetLabel: p.owner.Set},
			"annotations":     map[string]string{tracking.IDAnnotation: p.owner.ID(key)},
		}})
		if err == nil {
			_, err = p.writerOn(obj).patch(ctx, types.MergePatchType, patch)
		}
		return err
	})
	if err == nil {
		return nil
	}
	return requestError(LayerApply, err).on(key)
}
