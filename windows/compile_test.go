package windows_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/windows"
)

func TestFaultsNameTheirWindow(t *testing.T) {
	both, mixed := denyUntil("0 20 * * *", "0 7 * * *"), freeze("2026-01-01", "2026-01-02")
	both.Duration, mixed.Schedule = "1h", "0 0 * * *"
	for _, tt := range []struct {
		window windows.Window
		want   string
	}{
		{deny("0 7-24 * * *", "1h"), `window 2 (deny "0 7-24 * * *" for 1h): schedule: end of range (24) above maximum (23)`},
		{deny("0 0 * * 7", "1h"), "above maximum (6)"},
		{deny("0 0 0 * * *", "1h"), "expected exactly 5 fields"},
		{deny("@daily", "1h"), "five cron fields"},
		{deny("TZ=UTC", "1h"), "five cron fields"},
		{deny("CRON_TZ=UTC 0 0 * * *", "1h"), "five cron fields"},
		{deny("0 0 30 2 *", "1h"), "never fires"},
		{deny("0 0 31 4,6 *", "1h"), "never fires"},
		{deny(", 0 * * *", "1h"), "never fires"},
		{deny("0 , * * *", "1h"), "never fires"},
		{deny("", "1h"), "schedule is missing"},
		{deny("0 0 * * *", "60"), `duration "60"`},
		{deny("0 0 * * *", "1d"), `duration "1d"`},
		{deny("0 0 * * *", "0s"), `duration "0s"`},
		{deny("0 0 * * *", "-1h"), `duration "-1h"`},
		{deny("0 0 * * *", ""), "exactly one of duration and endSchedule"},
		{both, "exactly one of duration and endSchedule"},
		{denyUntil("0 0 * * *", "0 0 30 2 *"), "endSchedule: it never fires"},
		{denyUntil("0 * * * *", "0 7 * * 1"), "would never end"},
		{in("Europe/Atlantis", deny("0 0 * * *", "1h")), `timeZone "Europe/Atlantis"`},
		{in("Local", deny("0 0 * * *", "1h")), `timeZone "Local"`},
		{mixed, "give either"},
		{deny("", ""), "give either"},
		{freeze("2026-01-01", ""), "end is missing"},
		{freeze("2026-02-30", "2026-03-05"), `start "2026-02-30"`},
		{freeze("2026-01-01", "2026-01-01"), "end is not after start"},
		{windows.Window{Kind: "Deny", Schedule: "0 0 * * *", Duration: "1h"}, `kind "Deny"`},
		{windows.Window{Kind: windows.Deny, Schedule: "0 0 * * *", Duration: "1h", Clusters: []string{"[a"}}, `clusters: "[a"`},
	} {
		t.Run(tt.window.String(), func(t *testing.T) {
			set, err := windows.Compile(list{allow("0 9 * * *", "8h"), tt.window})
			assert.Nil(t, set)
			assert.ErrorContains(t, err, "window 2 ("+tt.window.String()+"): ")
			assert.ErrorContains(t, err, tt.want)
		})
	}
}

func TestAllFaultsComeAtOnce(t *testing.T) {
	_, err := windows.Compile(list{
		{Kind: "block", Schedule: "often", Duration: "long", TimeZone: "Moon", Namespaces: []string{"[", "ok", "[!"}},
		freeze("soon", "later"),
	})
	require.Error(t, err)
	assert.Equal(t, 6, strings.Count(err.Error(), "window 1 "))
	assert.Equal(t, 2, strings.Count(err.Error(), "window 2 "))
}

func TestAnyScheduleIsRefusedOrAnswered(t *testing.T) {
	word := rapid.SampledFrom([]string{"*", "1", "2", "?", "*/2", "1-5", "30", "31", ",", "-", "/", "*/0", "1/9223372036854775807", "feb", "TZ=", "\t"})
	text := rapid.Map(rapid.SliceOfN(word, 5, 6), func(words []string) string { return strings.Join(words, " ") })
	now, accepted := at(t, "2026-01-14T12:00Z"), 0
	for seed := range 2000 {
		w := in(berlin, deny(text.Example(seed), "1h"))
		set, err := windows.Compile(list{w})
		if err != nil {
			require.ErrorContains(t, err, w.String())
			continue
		}
		accepted++
		next := set.Decide(windows.Query{Target: shop, At: now}).NextChange
		require.True(t, next.IsZero() || next.After(now), w)
	}
	assert.Greater(t, accepted, 50)
}

func TestWarnings(t *testing.T) {
	sound, unlisted, negated, wordy := deny("0 1 * * *", "1h"), deny("0 2 * * *", "1h"), deny("0 3 * * *", "1h"), deny("0 1 * * *", "1h")
	unlisted.Applications, negated.Namespaces, wordy.Description = nil, []string{"!dev"}, strings.Repeat("x", 256)
	assert.Equal(t, []string{
		`window 2 (deny "0 2 * * *" for 1h): it matches nothing: list applications, namespaces or clusters ("*" for all)`,
		`window 3 (deny "0 3 * * *" for 1h): "!dev" is no negation: in a window "!" is an ordinary character`,
		`window 4 (deny "0 1 * * *" for 1h): Argo CD refuses a description of more than 255 bytes`,
		`window 4 (deny "0 1 * * *" for 1h): it repeats window 1`,
	}, compile(t, sound, unlisted, negated, wordy).Warnings())
}

func TestFieldNamesAreThoseOfAnAppProject(t *testing.T) {
	var got windows.Window
	require.NoError(t, yaml.UnmarshalStrict([]byte(`{kind: deny, schedule: a, duration: b, endSchedule: c, start: 2026-12-24, end: e,
  timeZone: f, applications: [g], namespaces: [h], clusters: [i], andOperator: true, manualSync: true, syncOverrun: true, description: j}`), &got))
	assert.Equal(t, windows.Window{
		Kind: windows.Deny, Schedule: "a", Duration: "b", EndSchedule: "c", Start: "2026-12-24", End: "e", TimeZone: "f",
		Applications: []string{"g"}, Namespaces: []string{"h"}, Clusters: []string{"i"},
		AndOperator: true, ManualSync: true, SyncOverrun: true, Description: "j",
	}, got)
}
