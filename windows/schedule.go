package windows

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// unrestricted is the bit with which the cron parser marks a field written as "*" or "?".
const unrestricted = 1 << 63

// schedule is a cron expression in a zone. The cron library only parses it, because the library's search misses skipped
// hours, goes wrong after a half-hour shift, gives up after five years and cannot look back.
type schedule struct {
	minutes, hours, monthDays, months, weekdays uint64
	// eitherDay is set when both day fields are restricted, and then one suffices.
	eitherDay bool
	zone      *time.Location
}

func parseSchedule(text string, zone *time.Location) (*schedule, error) {
	// The parser would take a prefix as the zone, and panics on a bare one.
	if strings.ContainsAny(text, "@=") {
		return nil, errors.New("write five cron fields, without @ forms or a TZ= prefix; the zone goes in timeZone")
	}
	parsed, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(text)
	if err != nil {
		return nil, err
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, fmt.Errorf("the cron parser returned a %T", parsed)
	}
	s := &schedule{
		minutes:   spec.Minute &^ unrestricted,
		hours:     spec.Hour &^ unrestricted,
		monthDays: spec.Dom,
		months:    spec.Month,
		weekdays:  spec.Dow,
		eitherDay: (spec.Dom|spec.Dow)&unrestricted == 0,
		zone:      zone,
	}
	if s.minutes == 0 || s.hours == 0 || !anyDate(s.firesOn) {
		return nil, errors.New("it never fires")
	}
	return s, nil
}

// anyDate reports whether holds is true of any date. It tries 28 years, in which every date falls on every day of the week.
func anyDate(holds func(date time.Time) bool) bool {
	for date := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC); date.Year() < 2028; date = date.Add(day) {
		if holds(date) {
			return true
		}
	}
	return false
}

func has(set uint64, n int) bool { return set>>n&1 == 1 }

func (s *schedule) firesOn(date time.Time) bool {
	_, month, monthDay := date.Date()
	if !has(s.months, int(month)) {
		return false
	}
	byDate, byWeekday := has(s.monthDays, monthDay), has(s.weekdays, int(date.Weekday()))
	if s.eitherDay {
		return byDate || byWeekday
	}
	return byDate && byWeekday
}

// within reports whether other fires whenever s does.
func (s *schedule) within(other *schedule) bool {
	return s.minutes&^other.minutes == 0 && s.hours&^other.hours == 0 &&
		!anyDate(func(date time.Time) bool { return s.firesOn(date) && !other.firesOn(date) })
}

// nextReading returns the first matching clock reading at or after from.
func (s *schedule) nextReading(from time.Time) time.Time {
	from = from.Add(time.Minute - 1).Truncate(time.Minute)
	hour, minute, _ := from.Clock()
	for date := from.Truncate(day); ; date, hour, minute = date.Add(day), 0, 0 {
		if !s.firesOn(date) {
			continue
		}
		for ; hour < 24; hour, minute = hour+1, 0 {
			if left := s.minutes >> minute << minute; left != 0 && has(s.hours, hour) {
				return atClock(date, hour, bits.TrailingZeros64(left))
			}
		}
	}
}

// lastReading returns the last matching clock reading at or before from.
func (s *schedule) lastReading(from time.Time) time.Time {
	hour, minute, _ := from.Clock()
	for date := from.Truncate(day); ; date, hour, minute = date.Add(-day), 23, 59 {
		if !s.firesOn(date) {
			continue
		}
		for ; hour >= 0; hour, minute = hour-1, 59 {
			if left := s.minutes & (2<<minute - 1); left != 0 && has(s.hours, hour) {
				return atClock(date, hour, bits.Len64(left)-1)
			}
		}
	}
}

func atClock(date time.Time, hour, minute int) time.Time {
	return date.Add(time.Duration(hour*60+minute) * time.Minute)
}

// next returns the first firing after t.
func (s *schedule) next(t time.Time) time.Time {
	for t = t.Add(1); ; {
		due := s.nextReading(earliestReading(t, s.zone))
		firing := later(t, due.Add(-offsetAt(t, s.zone)))
		_, end := steadyPeriod(t, s.zone)
		if end.IsZero() || firing.Before(end) {
			return firing
		}
		t = end
	}
}

// last returns the last firing at or before t.
func (s *schedule) last(t time.Time) time.Time {
	for {
		due := s.lastReading(reading(t, s.zone))
		firing := due.Add(-offsetAt(t, s.zone))
		start, _ := steadyPeriod(t, s.zone)
		if start.IsZero() || !firing.Before(start) {
			return firing
		}
		if !due.Before(earliestReading(start, s.zone)) {
			return start
		}
		t = start.Add(-1)
	}
}
