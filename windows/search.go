package windows

import (
	"slices"
	"time"
)

// Horizon is how far ahead a NextChange is looked for: 400 days, which takes in any yearly window.
const Horizon = 400 * day

// timeline says when one window is active.
type timeline interface {
	// stateAt gives the state at t, and a later time before which it cannot change.
	stateAt(t time.Time) (active bool, until time.Time)
	// shapeOfDay describes the 24 hours after from. It reports false if they cannot be compared with other days.
	shapeOfDay(from time.Time) (shape, bool)
}

// shape holds all that determines a timeline for 24 hours. On two days that begin at the same time of day in UTC and have
// equal shapes, the window is active at the same times.
type shape struct {
	// steady marks a day without any change, for which only activeFor is set.
	steady bool
	// activeFor is how long the occurrence under way at the beginning goes on.
	activeFor time.Duration
	offset    time.Duration
	// startsOn and endsOn say which of the two local dates the schedules fire on.
	startsOn, endsOn [2]bool
}

// cursor follows a window forward in time.
type cursor struct {
	window *compiled
	active bool
	until  time.Time
}

type cursors []cursor

func cursorsAt(windows []*compiled, t time.Time) cursors {
	all := make(cursors, len(windows))
	for i, w := range windows {
		all[i].window = w
		all[i].active, all[i].until = w.timeline.stateAt(t)
	}
	return all
}

func (all cursors) advance(t time.Time) {
	for i := range all {
		if c := &all[i]; !t.Before(c.until) {
			c.active, c.until = c.window.timeline.stateAt(t)
		}
	}
}

// firstWhen moves the cursors, which stand at from, to the first time within
// the Horizon at which found holds, and returns it in from's location, or zero.
//
// Windows that fire every minute may never change the answer, so a day is searched only if no day of the
// same shape has been searched already.
func (all cursors) firstWhen(from time.Time, found func() bool) time.Time {
	var walked [][]shape
	shapes := make([]shape, len(all))
	for begin, limit := from, from.Add(Horizon); begin.Before(limit); begin = begin.Add(day) {
		all.advance(begin)
		if all.describeDay(begin, shapes) {
			if slices.ContainsFunc(walked, func(w []shape) bool { return slices.Equal(w, shapes) }) {
				continue
			}
			walked = append(walked, slices.Clone(shapes))
		}
		for t, end := begin, begin.Add(day); t.Before(end); t = all.nextEdge(end) {
			all.advance(t)
			if found() {
				return t.In(from.Location())
			}
		}
	}
	return time.Time{}
}

// describeDay fills in each window's shape, and reports whether all have one.
func (all cursors) describeDay(begin time.Time, shapes []shape) bool {
	for i, c := range all {
		ok := true
		switch {
		case c.until.Before(begin.Add(day)):
			shapes[i], ok = c.window.timeline.shapeOfDay(begin)
		case c.active:
			shapes[i] = shape{steady: true, activeFor: day}
		default:
			shapes[i] = shape{steady: true}
		}
		if !ok {
			return false
		}
	}
	return true
}

func (all cursors) nextEdge(limit time.Time) time.Time {
	for _, c := range all {
		limit = earlier(limit, c.until)
	}
	return limit
}
