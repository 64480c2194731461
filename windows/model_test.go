package windows_test

import (
	"slices"
	"time"

	"github.com/syncline-io/syncline/windows"
)

// The model ticks through every minute and shares no code with the package,
// not even the cron parser. Times are counted in minutes from its origin. Its
// long loops touch no shared memory, and are spared the race detector for speed.
const (
	minutesPerDay = 24 * 60
	// leadIn is longer than any generated occurrence.
	leadIn       = 70 * minutesPerDay
	yearEnd      = leadIn + 366*minutesPerDay
	horizon      = int(windows.Horizon / time.Minute)
	modelMinutes = yearEnd + horizon
)

type date struct{ month, day, weekday int }

// wallClock holds what a zone's clock shows at every minute of the model.
type wallClock struct {
	origin time.Time
	// shown counts minutes from midnight of dates[0].
	shown []int
	dates []date
	// shifts are the minutes of the modelled year at which the clock is reset.
	shifts []int
}

//go:norace
func newWallClock(zone *time.Location, year int) *wallClock {
	c := &wallClock{origin: time.Date(year, time.January, 1, 0, -leadIn, 0, 0, time.UTC), shown: make([]int, modelMinutes)}
	for d := -1; d <= modelMinutes/minutesPerDay+1; d++ {
		t := c.origin.AddDate(0, 0, d)
		c.dates = append(c.dates, date{int(t.Month()), t.Day(), int(t.Weekday())})
	}
	offset := 0
	for m := range c.shown {
		if m%15 == 0 {
			_, offset = c.time(m).In(zone).Zone()
		}
		c.shown[m] = minutesPerDay + m + offset/60
		if m > leadIn && m < yearEnd && c.shown[m] != c.shown[m-1]+1 {
			c.shifts = append(c.shifts, m)
		}
	}
	return c
}

func (c *wallClock) time(minute int) time.Time {
	return c.origin.Add(time.Duration(minute) * time.Minute)
}

// field is a cron field with the values that it stands for; nil is all.
type field struct {
	text   string
	values []int
}

func (f field) has(n int) bool { return f.values == nil || slices.Contains(f.values, n) }

type cronModel struct{ minute, hour, day, month, weekday field }

func (s cronModel) String() string {
	return s.minute.text + " " + s.hour.text + " " + s.day.text + " " + s.month.text + " " + s.weekday.text
}

// firings says for every reading of the clock whether the schedule names it.
func (s cronModel) firings(c *wallClock) []bool {
	var daily [minutesPerDay]bool
	for m := range daily {
		daily[m] = s.hour.has(m/60) && s.minute.has(m%60)
	}
	fires := make([]bool, len(c.dates)*minutesPerDay)
	for i, d := range c.dates {
		dayFits := s.day.has(d.day) && s.weekday.has(d.weekday)
		if s.day.values != nil && s.weekday.values != nil {
			dayFits = s.day.has(d.day) || s.weekday.has(d.weekday)
		}
		if dayFits && s.month.has(d.month) {
			copy(fires[i*minutesPerDay:], daily[:])
		}
	}
	return fires
}

type windowModel struct {
	windows.Window
	starts, ends *cronModel
	length       int
	from, to     int
}

//go:norace
func (w windowModel) activity(c *wallClock) []bool {
	active := make([]bool, modelMinutes)
	if w.starts == nil {
		for m := w.from; m < w.to; m++ {
			active[m] = true
		}
		return active
	}
	starts, ends, length := w.starts.firings(c), make([]bool, len(c.dates)*minutesPerDay), w.length
	if w.ends != nil {
		ends, length = w.ends.firings(c), modelMinutes
	}
	left := 0
	for m := 1; m < modelMinutes; m++ {
		began := -1
		for r := min(c.shown[m-1]+1, c.shown[m]); r <= c.shown[m]; r++ {
			switch {
			case starts[r]:
				began, left = r, length
			case ends[r] && began >= 0:
				left = min(left, r-began)
			case ends[r]:
				left = 0
			}
		}
		active[m] = left > 0
		left--
	}
	return active
}

// allowedBy is the truth table. Bit i of active is the state of window i.
func allowedBy(list []windowModel, active uint8, manual, startedAllowed bool) bool {
	var denying, allows []windows.Window
	allowing := false
	for i, w := range list {
		on := active&(1<<i) != 0
		if w.Kind == windows.Allow {
			allows, allowing = append(allows, w.Window), allowing || on
		} else if on {
			denying = append(denying, w.Window)
		}
	}
	blocking := denying
	if len(denying) == 0 && !allowing {
		blocking = allows
	}
	return len(blocking) == 0 ||
		manual && !slices.ContainsFunc(blocking, func(w windows.Window) bool { return !w.ManualSync }) ||
		startedAllowed && !slices.ContainsFunc(blocking, func(w windows.Window) bool { return !w.SyncOverrun })
}

// history is the state of up to four windows at every minute, one bit each.
type history struct {
	*wallClock
	states []uint8
	// changes are the minutes whose state differs from the one before.
	changes []int
}

//go:norace
func record(c *wallClock, list []windowModel) history {
	h := history{wallClock: c, states: make([]uint8, modelMinutes)}
	for i, w := range list {
		for m, active := range w.activity(c) {
			if active {
				h.states[m] |= 1 << i
			}
		}
	}
	for m := 1; m < modelMinutes; m++ {
		if h.states[m] != h.states[m-1] {
			h.changes = append(h.changes, m)
		}
	}
	return h
}

// nextFlip is the first time after a minute at which the answer differs, or zero.
func (h history) nextFlip(from int, answers [16]bool) time.Time {
	first, _ := slices.BinarySearch(h.changes, from)
	for _, m := range h.changes[first:] {
		if m < from+horizon && answers[h.states[m]] != answers[h.states[from]] {
			return h.time(m)
		}
	}
	return time.Time{}
}
