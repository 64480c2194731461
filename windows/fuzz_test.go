package windows_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/windows"
)

func FuzzAWindowChangesWhenItSays(f *testing.F) {
	f.Add("30 2 * * *", "1h30m", "", "", "", "Europe/Berlin", "sh*", uint32(1774740000))
	f.Add("0 22 * * FRI", "", "*/15 6-8 1,15 JAN-MAR ?", "", "", "Australia/Lord_Howe", "{shop,[a-c]?}", uint32(1800000000))
	f.Add("", "", "", "2026-12-24", "2027-01-02T08:00:00+01:00", "", "*", uint32(1798000000))
	f.Add("0 0 30 2 *", "-1h", "", "", "", "Local", "[", uint32(0))
	f.Add("TZ=UTC", "2562047h", "", "", "", "UTC", "", uint32(0))
	f.Fuzz(func(t *testing.T, schedule, duration, endSchedule, start, end, zone, pattern string, seconds uint32) {
		set, err := windows.Compile([]windows.Window{{
			Kind: windows.Deny, Schedule: schedule, Duration: duration, EndSchedule: endSchedule, Start: start, End: end,
			TimeZone: zone, Applications: []string{pattern, "shop"},
		}})
		if err != nil {
			require.Nil(t, set)
			require.ErrorContains(t, err, "window 1 (")
			return
		}
		decide := func(at time.Time) windows.Decision {
			return set.Decide(windows.Query{Target: windows.Target{Application: "shop"}, At: at})
		}
		at := time.Unix(int64(seconds), 0).UTC()
		now := decide(at)
		require.NotEmpty(t, now.Reason)
		if now.NextChange.IsZero() {
			require.Equal(t, now.Allowed, decide(at.Add(100*time.Hour)).Allowed)
			return
		}
		require.True(t, now.NextChange.After(at))
		require.Equal(t, now.Allowed, decide(at.Add(now.NextChange.Sub(at)/2)).Allowed)
		require.Equal(t, now.Allowed, decide(now.NextChange.Add(-time.Nanosecond)).Allowed)
		require.NotEqual(t, now.Allowed, decide(now.NextChange).Allowed)
	})
}
