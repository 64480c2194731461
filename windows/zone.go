package windows

import (
	"fmt"
	"time"
)

const day = 24 * time.Hour

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	// The host's own zone would make the answer depend on where it is asked.
	if err != nil || name == "Local" || name == "localtime" {
		return nil, fmt.Errorf("timeZone %q is not an IANA name such as Europe/Berlin, or the host lacks zone files and the program time/tzdata", name)
	}
	return zone, nil
}

func offsetAt(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// reading is what the zone's clock shows at t. Readings are kept as times in
// UTC, where the calendar has no gaps and no repeats.
func reading(t time.Time, zone *time.Location) time.Time {
	return t.UTC().Add(offsetAt(t, zone))
}

// earliestReading returns what the zone's clock shows at t or, if the clock jumps forward at t, the first
// time that it skips.
func earliestReading(t time.Time, zone *time.Location) time.Time {
	return t.UTC().Add(min(offsetAt(t, zone), offsetAt(t.Add(-1), zone)))
}

// steadyPeriod returns bounds around t between which the zone's offset does not
// change. A zero bound is open.
func steadyPeriod(t time.Time, zone *time.Location) (start, end time.Time) {
	start, end = t.In(zone).ZoneBounds()
	// Where a zone is given by a rule, ZoneBounds takes every year to have 365
	// days, so on the last day of a leap year its end has already passed.
	if !end.IsZero() && !end.After(t) {
		end = end.Add(day)
	}
	return start, end
}

// instants returns the first and last time at which the zone's clock shows the
// reading. For a skipped reading both are the time of the jump.
func instants(shown time.Time, zone *time.Location) (first, last time.Time) {
	first = shown.Add(-offsetAt(shown.Add(-day), zone))
	last = shown.Add(-offsetAt(shown.Add(day), zone))
	firstShows, lastShows := reading(first, zone).Equal(shown), reading(last, zone).Equal(shown)
	switch {
	case firstShows && lastShows:
		return first, last
	case firstShows:
		return first, first
	case lastShows:
		return last, last
	default:
		jump, _ := steadyPeriod(first, zone)
		return jump, jump
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
