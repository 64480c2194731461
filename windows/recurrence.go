package windows

import (
	"errors"
	"fmt"
	"time"
)

// recurrence is the timeline of a window with a schedule. Either duration or the schedule ends says when an occurrence ends.
type recurrence struct {
	starts   *schedule
	duration time.Duration
	ends     *schedule
}

func compileRecurrence(w Window, zone *time.Location) (timeline, []error) {
	var (
		r      recurrence
		faults []error
		err    error
	)
	if w.Schedule == "" {
		faults = append(faults, errors.New("schedule is missing"))
	} else if r.starts, err = parseSchedule(w.Schedule, zone); err != nil {
		faults = append(faults, fmt.Errorf("schedule: %w", err))
	}
	if (w.Duration == "") == (w.EndSchedule == "") {
		faults = append(faults, errors.New("give exactly one of duration and endSchedule"))
	}
	if w.Duration != "" {
		if r.duration, err = time.ParseDuration(w.Duration); err != nil || r.duration <= 0 {
			faults = append(faults, fmt.Errorf("duration %q is not a positive length in h, m or s, such as 1h30m", w.Duration))
		}
	}
	if w.EndSchedule != "" {
		if r.ends, err = parseSchedule(w.EndSchedule, zone); err != nil {
			faults = append(faults, fmt.Errorf("endSchedule: %w", err))
		}
	}
	if r.starts != nil && r.ends != nil && r.ends.within(r.starts) {
		faults = append(faults, errors.New("endSchedule fires only when schedule does, so the window would never end"))
	}
	return &r, faults
}

// stateAt implements [timeline]. It looks only at the latest occurrence, as no earlier occurrence ends later.
func (r *recurrence) stateAt(t time.Time) (active bool, until time.Time) {
	if end := r.endOf(r.starts.last(t)); end.After(t) {
		return true, end
	}
	return false, r.starts.next(t)
}

func (r *recurrence) endOf(start time.Time) time.Time {
	if r.ends == nil {
		return start.Add(r.duration)
	}
	end := r.ends.next(start)
	shown := reading(start, r.starts.zone)
	due := r.starts.lastReading(shown)
	if dueEnd := r.ends.nextReading(due.Add(1)); !dueEnd.After(shown) {
		// A clock change skipped the whole occurrence. The occurrence keeps its length, rather than vanishing or lasting
		// until the next day's end.
		return earlier(end, start.Add(dueEnd.Sub(due)))
	}
	return end
}

func (r *recurrence) shapeOfDay(from time.Time) (shape, bool) {
	zone := r.starts.zone
	if start, end := steadyPeriod(from, zone); start.Equal(from) || !end.IsZero() && end.Before(from.Add(day)) {
		return shape{}, false
	}
	s := shape{offset: offsetAt(from, zone)}
	if active, until := r.stateAt(from); active {
		s.activeFor = min(until.Sub(from), day)
	}
	today := reading(from, zone)
	for i, date := range []time.Time{today, today.Add(day)} {
		s.startsOn[i] = r.starts.firesOn(date)
		s.endsOn[i] = r.ends != nil && r.ends.firesOn(date)
	}
	return s, true
}
