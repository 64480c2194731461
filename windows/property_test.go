package windows_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/windows"
)

const (
	setsPerZone   = 12
	queriesPerSet = 40
)

var anyValue = field{text: "*"}

func drawField(t *rapid.T, low, high int) field {
	a := rapid.IntRange(low, high).Draw(t, "a")
	b := rapid.IntRange(a, high).Draw(t, "b")
	step := rapid.IntRange(2, 7).Draw(t, "step")
	series := func(from, to, step int) (values []int) {
		for n := from; n <= to; n += step {
			values = append(values, n)
		}
		return values
	}
	return rapid.SampledFrom([]field{
		{fmt.Sprint(a), []int{a}},
		{fmt.Sprint(b), []int{b}},
		{fmt.Sprintf("%d,%d", a, b), []int{a, b}},
		{fmt.Sprintf("%d-%d", a, b), series(a, b, 1)},
		{fmt.Sprintf("*/%d", step), series(low, high, step)},
		anyValue,
	}).Draw(t, "field")
}

func drawCron(t *rapid.T, everyMonth bool) *cronModel {
	s := cronModel{drawField(t, 0, 59), drawField(t, 0, 23), anyValue, anyValue, anyValue}
	if rapid.Bool().Draw(t, "when clocks change") {
		s.hour = drawField(t, 1, 3)
	}
	if s.hour.text == "*" || strings.HasPrefix(s.hour.text, "*/") {
		s.hour = rapid.SampledFrom([]field{anyValue, {"*/12", []int{0, 12}}, {"0,23", []int{0, 23}}}).Draw(t, "hours")
	}
	rarely := rapid.SampledFrom([]bool{false, false, false, true})
	if rarely.Draw(t, "by date") {
		s.day = drawField(t, 1, 31)
	}
	if rarely.Draw(t, "by weekday") {
		s.weekday = drawField(t, 0, 6)
	}
	if !everyMonth && rarely.Draw(t, "by month") {
		s.month = drawField(t, 1, 12)
	}
	return &s
}

func drawWindow(t *rapid.T, zone string, clock *wallClock) windowModel {
	w := windowModel{Window: windows.Window{
		Kind:         rapid.SampledFrom([]windows.Kind{windows.Allow, windows.Deny}).Draw(t, "kind"),
		TimeZone:     zone,
		Applications: []string{"*"},
		ManualSync:   rapid.Bool().Draw(t, "manualSync"),
		SyncOverrun:  rapid.Bool().Draw(t, "syncOverrun"),
	}}
	w.length = rapid.SampledFrom([]int{1, 30, 60, 2, 90, 662, 1380, 1440, 1500, 7 * 1440, 40 * 1440}).Draw(t, "length")
	switch rapid.SampledFrom([]string{"duration", "end", "duration", "end", "range"}).Draw(t, "form") {
	case "duration":
		w.starts = drawCron(t, false)
		w.Schedule, w.Duration = w.starts.String(), fmt.Sprintf("%dm", w.length)
	case "end":
		w.starts, w.ends = drawCron(t, false), drawCron(t, true)
		w.Schedule, w.EndSchedule = w.starts.String(), w.ends.String()
	default:
		w.from = rapid.IntRange(leadIn, yearEnd).Draw(t, "from")
		w.to = w.from + w.length
		w.Start, w.End = clock.time(w.from).Format(time.RFC3339), clock.time(w.to).Format(time.RFC3339)
	}
	return w
}

type probe struct {
	minute, runningFor int
	intoMinute         time.Duration
	manual             bool
}

func drawProbe(t *rapid.T, clock *wallClock) probe {
	p := probe{
		minute:     leadIn + rapid.IntRange(0, 365).Draw(t, "day")*minutesPerDay + rapid.IntRange(0, minutesPerDay-1).Draw(t, "minute"),
		runningFor: rapid.SampledFrom([]int{0, 0, 1, 45, 600, 3000}).Draw(t, "running for"),
		intoMinute: rapid.SampledFrom([]time.Duration{0, 1, time.Minute - 1}).Draw(t, "into the minute"),
		manual:     rapid.Bool().Draw(t, "manual"),
	}
	if len(clock.shifts) > 0 && rapid.Bool().Draw(t, "near a shift") {
		p.minute = rapid.SampledFrom(clock.shifts).Draw(t, "shift") + rapid.IntRange(-180, 180).Draw(t, "distance")
	}
	return p
}

func TestAgreesWithAMinuteByMinuteModel(t *testing.T) {
	// 2040 is a leap year beyond the tables of every zone file, where a rule takes over.
	for i, place := range []struct {
		zone string
		year int
	}{
		{"Europe/Berlin", 2040},
		{"America/St_Johns", 2026},
		{"Australia/Lord_Howe", 2028},
		{"Asia/Kolkata", 2026},
		{"America/Santiago", 2026}, // skips midnight
		{"Pacific/Chatham", 2040},
		{"Antarctica/Troll", 2026}, // shifts by two hours
		{"Pacific/Apia", 2011},     // skipped a whole day
	} {
		t.Run(place.zone, func(t *testing.T) {
			t.Parallel()
			zone, err := time.LoadLocation(place.zone)
			require.NoError(t, err)
			clock := newWallClock(zone, place.year)
			window := rapid.Custom(func(t *rapid.T) windowModel { return drawWindow(t, place.zone, clock) }).
				Filter(firesAndEnds)
			probes := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) probe { return drawProbe(t, clock) }), queriesPerSet, queriesPerSet)
			for n := range setsPerZone {
				seed := 1000*i + n
				holdAgainstModel(t, clock, rapid.SliceOfN(window, 1+n%4, 1+n%4).Example(seed), probes.Example(seed))
			}
		})
	}
}

// firesAndEnds drops the generated windows that are rightly refused, and no others.
func firesAndEnds(w windowModel) bool {
	_, err := windows.Compile([]windows.Window{w.Window})
	return err == nil || !strings.Contains(err.Error(), "never")
}

func holdAgainstModel(t *testing.T, clock *wallClock, models []windowModel, probes []probe) {
	t.Helper()
	var list []windows.Window
	for _, w := range models {
		list = append(list, w.Window)
	}
	h := record(clock, models)
	set := compile(t, list...)
	// An unrelated zone shows that the location of a query plays no part.
	elsewhere := time.FixedZone("elsewhere", -(7*3600 + 20*60))
	for _, p := range probes {
		q := windows.Query{Target: shop, At: clock.time(p.minute).Add(p.intoMinute).In(elsewhere), Manual: p.manual}
		startedAllowed := false
		if p.runningFor > 0 {
			q.StartedAt = clock.time(p.minute - p.runningFor)
			startedAllowed = allowedBy(models, h.states[p.minute-p.runningFor], p.manual, false)
		}
		var answers [16]bool
		for state := range answers {
			answers[state] = allowedBy(models, uint8(state), p.manual, startedAllowed)
		}
		got := set.Decide(q)
		require.Equal(t, answers[h.states[p.minute]], got.Allowed, "%v at %v, %+v", list, q.At.UTC(), p)
		require.Equal(t, h.nextFlip(p.minute, answers), got.NextChange.UTC(), "%v at %v, %+v", list, q.At.UTC(), p)

		for i, status := range set.Matching(shop, q.At) {
			for state := range answers {
				answers[state] = state&(1<<i) != 0
			}
			require.Equal(t, answers[h.states[p.minute]], status.Active, "%v at %v", list[i], q.At.UTC())
			require.Equal(t, h.nextFlip(p.minute, answers), status.NextChange.UTC(), "%v at %v", list[i], q.At.UTC())
		}
	}
	followTheYear(t, h, set, models)
}

// followTheYear hops from one change to the next, as a waiting caller does. It
// leaves out half a day after each sixth hop to get through busy schedules.
func followTheYear(t *testing.T, h history, set *windows.Set, models []windowModel) {
	t.Helper()
	var answers [16]bool
	for state := range answers {
		answers[state] = allowedBy(models, uint8(state), false, false)
	}
	for m, hops := leadIn, 1; m < yearEnd; hops++ {
		got, want := set.Decide(windows.Query{Target: shop, At: h.time(m)}), h.nextFlip(m, answers)
		require.Equal(t, answers[h.states[m]], got.Allowed, "%v at %v", models, h.time(m))
		require.Equal(t, want, got.NextChange, "%v at %v", models, h.time(m))
		if want.IsZero() {
			return
		}
		m = int(want.Sub(h.origin) / time.Minute)
		if hops%6 == 0 {
			m += minutesPerDay / 2
		}
	}
}
