package sync

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
)

// wait pauses the step for an object, whose changes in the given version are worth waking for.
func (s *step) wait(w Wait, version string) {
	s.paused, s.waits = true, append(s.waits, w)
	if version != "" {
		s.watches = append(s.watches, scopeOf(w.Object, version))
	}
}

// lookAgainBy asks for the next step no later than t.
func (s *step) lookAgainBy(t time.Time) {
	if s.lookAgain.IsZero() || t.Before(s.lookAgain) {
		s.lookAgain = t
	}
}

func deletionWait(obj *unstructured.Unstructured) *Wait {
	reason := "it is being deleted"
	if finalizers := obj.GetFinalizers(); len(finalizers) > 0 {
		reason = "it is held by the finalizers " + strings.Join(finalizers, ", ")
	}
	return &Wait{For: WaitForDeletion, Object: cluster.KeyOf(obj), Reason: reason}
}

// noteWaits stores the step's waits, and reports them if they are news.
func (s *step) noteWaits() {
	var news bool
	s.state.Waiting, news = s.firstWaits(s.state.Waiting, s.waits)
	switch {
	case len(s.waits) > 0:
		s.state.Message = clip(fmt.Sprintf("%s is waiting for %s", s.here(), describeWaits(s.waits)))
		if news {
			s.emitHere(Event{Type: EventWaiting, Message: s.state.Message, Waiting: slices.Clone(s.state.Waiting)})
		}
	case !s.state.Done():
		s.state.Message = "in " + s.here().String()
	}
}

// firstWaits returns the waits that are worth keeping, each since it began, and whether they differ from before.
func (sc *SyncContext) firstWaits(previous, current []Wait) (first []Wait, news bool) {
	for _, w := range current[:min(len(current), mostWaits)] {
		w.Reason, w.Since = clip(w.Reason), sc.now()
		if i := slices.IndexFunc(previous, func(old Wait) bool { return old.For == w.For && old.Object == w.Object }); i >= 0 {
			w.Since = previous[i].Since
		}
		first = append(first, w)
	}
	return first, !slices.Equal(previous, first)
}

func describeWaits(waits []Wait) string {
	if len(waits) == 1 {
		return waits[0].String()
	}
	return fmt.Sprintf("%s (and %d more)", waits[0], len(waits)-1)
}
