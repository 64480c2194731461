package windows

import (
	"errors"
	"fmt"
	"time"
)

var localLayouts = []string{time.DateOnly, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04"}

// dateRange is the timeline of a window that occurs once.
type dateRange struct{ start, end time.Time }

func compileRange(w Window, zone *time.Location) (timeline, []error) {
	var faults []error
	// If a clock change makes a local time occur twice, the range takes the widest meaning.
	start, _, err := parseBound("start", w.Start, zone)
	if err != nil {
		faults = append(faults, err)
	}
	_, end, err := parseBound("end", w.End, zone)
	if err != nil {
		faults = append(faults, err)
	}
	if len(faults) == 0 && !end.After(start) {
		faults = append(faults, errors.New("end is not after start (the end itself is outside the window)"))
	}
	return dateRange{start, end}, faults
}

// parseBound returns the first and the last instant that the text can mean.
func parseBound(field, text string, zone *time.Location) (first, last time.Time, err error) {
	if text == "" {
		return first, last, fmt.Errorf("%s is missing", field)
	}
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t, t, nil
	}
	for _, layout := range localLayouts {
		if shown, err := time.Parse(layout, text); err == nil {
			first, last = instants(shown, zone)
			return first, last, nil
		}
	}
	return first, last, fmt.Errorf("%s %q is not like 2030-12-24, 2030-12-24T18:00 or 2030-12-24T18:00:00+01:00", field, text)
}

func (r dateRange) stateAt(t time.Time) (active bool, until time.Time) {
	switch {
	case t.Before(r.start):
		return false, r.start
	case t.Before(r.end):
		return true, r.end
	default:
		return false, t.Add(Horizon + day)
	}
}

// shapeOfDay always reports false, as a day on which a date range starts or ends is like no other day.
func (dateRange) shapeOfDay(time.Time) (shape, bool) { return shape{}, false }
