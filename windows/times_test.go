package windows_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/windows"
)

const (
	berlin   = "Europe/Berlin"
	lordHowe = "Australia/Lord_Howe"
)

func TestWhenADenyStartsAndEnds(t *testing.T) {
	weeknights := in(berlin, deny("59 19 * * 1-5", "11h2m"))
	for _, tt := range []struct {
		name             string
		window           windows.Window
		from, start, end string
	}{
		{"a winter night", weeknights, "2026-01-14T12:00Z", "2026-01-14T19:59+01:00", "2026-01-15T07:01+01:00"},
		{"a summer night", weeknights, "2026-07-17T12:00Z", "2026-07-17T19:59+02:00", "2026-07-18T07:01+02:00"},
		{"a free weekend with a clock change", weeknights, "2026-03-28T12:00Z", "2026-03-30T19:59+02:00", "2026-03-31T07:01+02:00"},
		{"a duration is elapsed time", in(berlin, deny("0 20 * * *", "11h")), "2026-03-28T12:00Z", "2026-03-28T20:00+01:00", "2026-03-29T08:00+02:00"},
		{"an end schedule is wall-clock time", in(berlin, denyUntil("0 20 * * *", "0 7 * * *")), "2026-03-28T12:00Z", "2026-03-28T20:00+01:00", "2026-03-29T07:00+02:00"},
		{"a skipped start", in(berlin, deny("30 2 * * *", "1h")), "2026-03-28T12:00Z", "2026-03-29T03:00+02:00", "2026-03-29T04:00+02:00"},
		{"a skipped end", in(berlin, denyUntil("0 20 * * *", "30 2 * * *")), "2026-03-28T12:00Z", "2026-03-28T20:00+01:00", "2026-03-29T03:00+02:00"},
		{"a skipped start and end", in(berlin, denyUntil("15 2 * * *", "45 2 * * *")), "2026-03-28T12:00Z", "2026-03-29T03:00+02:00", "2026-03-29T03:30+02:00"},
		{"a skipped start that ends at the jump", in(berlin, denyUntil("0 2 * * *", "0 3 * * *")), "2026-03-28T12:00Z", "2026-03-29T03:00+02:00", "2026-03-29T04:00+02:00"},
		{"a repeated start, first time", in(berlin, deny("30 2 * * *", "10m")), "2026-10-24T12:00Z", "2026-10-25T02:30+02:00", "2026-10-25T02:40+02:00"},
		{"a repeated start, second time", in(berlin, deny("30 2 * * *", "10m")), "2026-10-25T02:50+02:00", "2026-10-25T02:30+01:00", "2026-10-25T02:40+01:00"},
		{"a repeated end", in(berlin, denyUntil("0 20 * * *", "30 2 * * *")), "2026-10-24T12:00Z", "2026-10-24T20:00+02:00", "2026-10-25T02:30+02:00"},
		{"a skipped half hour", in(lordHowe, deny("15 2 * * *", "1h")), "2026-10-03T00:00Z", "2026-10-04T02:30+11:00", "2026-10-04T03:30+11:00"},
		{"after a half-hour shift forward", in(lordHowe, deny("0 3 * * *", "1h")), "2026-10-03T00:00Z", "2026-10-04T03:00+11:00", "2026-10-04T04:00+11:00"},
		{"after a half-hour shift back", in(lordHowe, deny("0 3 * * *", "1h")), "2026-04-04T00:00Z", "2026-04-05T03:00+10:30", "2026-04-05T04:00+10:30"},
		{"a skipped midnight", in("America/Santiago", deny("0 0 * * sun", "1h")), "2026-09-05T00:00Z", "2026-09-06T01:00-03:00", "2026-09-06T02:00-03:00"},
		{"the last day of a leap year", in(berlin, deny("0 20 * * *", "11h")), "2040-12-31T12:00Z", "2040-12-31T20:00+01:00", "2041-01-01T07:00+01:00"},
		{"29 February", deny("0 0 29 2 *", "24h"), "2027-06-01T00:00Z", "2028-02-29T00:00Z", "2028-03-01T00:00Z"},
		{"29 February after eight years", deny("0 0 29 2 *", "24h"), "2103-06-01T00:00Z", "2104-02-29T00:00Z", "2104-03-01T00:00Z"},
		{"a date or a weekday", deny("0 0 15 * FRI", "24h"), "2026-01-14T12:00Z", "2026-01-15T00:00Z", "2026-01-17T00:00Z"},
		{"touching occurrences", deny("0 9-16 * * *", "1h"), "2026-01-14T00:00Z", "2026-01-14T09:00Z", "2026-01-14T17:00Z"},
		{"overlapping occurrences", deny("* * * 3 *", "90m"), "2026-01-14T00:00Z", "2026-03-01T00:00Z", "2026-04-01T01:29Z"},
		{"an end in the minute of the start", denyUntil("0 20 * * *", "0 * * * *"), "2026-01-14T00:00Z", "2026-01-14T20:00Z", "2026-01-14T21:00Z"},
		{"dates", in(berlin, freeze("2026-12-24", "2027-01-04")), "2026-01-14T00:00Z", "2026-12-24T00:00+01:00", "2027-01-04T00:00+01:00"},
		{"local times", in("Asia/Kolkata", freeze("2026-02-01T18:00", "2026-02-02 06:00:00")), "2026-01-14T00:00Z", "2026-02-01T18:00+05:30", "2026-02-02T06:00+05:30"},
		{"an offset beats the zone", in(berlin, freeze("2026-02-01T18:00:00-05:00", "2026-02-03T00:00:00Z")), "2026-01-14T00:00Z", "2026-02-01T23:00Z", "2026-02-03T00:00Z"},
		{"a range from a skipped time", in(berlin, freeze("2026-03-29T02:30", "2026-03-29T05:00")), "2026-01-14T00:00Z", "2026-03-29T03:00+02:00", "2026-03-29T05:00+02:00"},
		{"a range in a repeated hour", in(berlin, freeze("2026-10-25T02:15", "2026-10-25T02:45")), "2026-01-14T00:00Z", "2026-10-25T02:15+02:00", "2026-10-25T02:45+01:00"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			set, start, end := compile(t, tt.window), at(t, tt.start), at(t, tt.end)
			expect := func(when time.Time, allowed bool, next time.Time) {
				d := set.Decide(windows.Query{Target: shop, At: when})
				assert.Equal(t, allowed, d.Allowed, "at %v", when)
				assert.Equal(t, next, d.NextChange, "at %v", when)
			}
			expect(at(t, tt.from), true, start)
			expect(start.Add(-1), true, start)
			expect(start, false, end)
			expect(end.Add(-1), false, end)
			assert.True(t, set.Decide(windows.Query{Target: shop, At: end}).Allowed)
		})
	}
}

func TestNightlyDenyBlocksAllNightUnlessManualSyncIsSet(t *testing.T) {
	night := in(berlin, deny("59 19 * * 1-5", "11h2m"))
	strict, lenient := compile(t, night), compile(t, manual(night))
	for now := at(t, "2026-01-14T19:59+01:00"); now.Before(at(t, "2026-01-15T07:01+01:00")); now = now.Add(time.Minute) {
		automated, byHand := windows.Query{Target: shop, At: now}, windows.Query{Target: shop, At: now, Manual: true}
		require.False(t, strict.Decide(automated).Allowed, now)
		require.False(t, strict.Decide(byHand).Allowed, now)
		require.False(t, lenient.Decide(automated).Allowed, now)
		require.True(t, lenient.Decide(byHand).Allowed, now)
	}
}

// unchanging holds sets that are busy but never change their answer.
var unchanging = map[string]list{
	"every minute for a year":   {in(berlin, deny("* * * * *", "8760h"))},
	"every minute for a minute": {in(berlin, deny("* * * * *", "1m"))},
	"taking turns":              {in(berlin, allow("*/2 * * * *", "1m")), in(lordHowe, allow("1/2 * * * *", "1m"))},
	"an allow under a deny":     {in(berlin, allow("0 9 * * 1-5", "8h")), in(berlin, deny("0 8 * * *", "10h"))},
	"a leap day too far off":    {in(berlin, allow("0 0 29 2 *", "1h"))},
}

func TestNoNextChangeWithinTheHorizon(t *testing.T) {
	for name, all := range unchanging {
		assert.Zero(t, compile(t, all...).Decide(windows.Query{Target: shop, At: at(t, "2026-01-14T12:00Z")}).NextChange, name)
	}
}

func TestOneOddDayAmongLikeDaysIsFound(t *testing.T) {
	for want, all := range map[string]list{
		"2026-10-25T23:00+01:00": {in(berlin, deny("0 0 * * *", "24h"))},
		"2026-05-31T00:00Z":      {deny("* * 1-30 * *", "1m"), deny("0 0 31 1,3 *", "24h")},
		"2026-11-02T12:01Z":      {allow("*/2 * * * *", "1m"), allow("1/2 * * * *", "1m"), freeze("2026-11-02T12:01", "2026-11-02T12:02")},
	} {
		// The search counts its days from the time of the query.
		for _, from := range []string{"2026-02-01T12:00Z", "2026-02-01T23:30Z"} {
			assert.Equal(t, at(t, want), compile(t, all...).Decide(windows.Query{Target: shop, At: at(t, from)}).NextChange, from)
		}
	}
}

func TestHorizonIsExact(t *testing.T) {
	set, start := compile(t, freeze("2030-01-01", "2030-01-02")), at(t, "2030-01-01T00:00Z")
	assert.Zero(t, set.Decide(windows.Query{Target: shop, At: start.Add(-windows.Horizon)}).NextChange)
	assert.Equal(t, start, set.Decide(windows.Query{Target: shop, At: start.Add(1 - windows.Horizon)}).NextChange)
}

func BenchmarkDecide(b *testing.B) {
	run := func(name string, all list) {
		b.Run(name, func(b *testing.B) {
			set, q := compile(b, all...), windows.Query{Target: shop, At: at(b, "2026-01-14T12:00Z")}
			for b.Loop() {
				set.Decide(q)
			}
		})
	}
	run("weeknights", list{in(berlin, deny("59 19 * * 1-5", "11h2m"))})
	for name, all := range unchanging {
		run(name, all)
	}
}
