package main

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	testingclock "k8s.io/utils/clock/testing"
)

func nightly(t *testing.T, more string) string {
	return documentFlags(t, "", project(anywhere+`, syncWindows: [
  {kind: deny, schedule: '59 19 * * 1-5', duration: 11h2m, timeZone: Europe/Berlin, applications: [shop], `+more+`},
  {kind: deny, schedule: '* * * * *', duration: 1h, applications: [blog]}]`))
}

func TestANightlyWindowHoldsToItsEdges(t *testing.T) {
	type decision struct {
		Allowed    bool
		NextChange string
	}
	for _, tt := range []struct {
		at   string
		code int
		next string
	}{
		{"2026-01-05T19:58:59+01:00", 0, "2026-01-05T18:59:00Z"},
		{"2026-01-05T19:59:00+01:00", 1, "2026-01-06T06:01:00Z"},
		{"2026-01-06T07:00:59+01:00", 1, "2026-01-06T06:01:00Z"},
		{"2026-01-06T07:01:00+01:00", 0, "2026-01-06T18:59:00Z"},
		{"2026-01-10T06:00:59Z", 1, "2026-01-10T06:01:00Z"}, // Friday's ends on Saturday
		{"2026-03-28T22:00:00Z", 0, "2026-03-30T17:59:00Z"}, // summer time begins that weekend
	} {
		x := newTool(t)
		x.env.destination = nil
		got := x.run("", "windows --app shop -o json --at "+tt.at+nightly(t, "manualSync: true"))
		require.Equal(t, tt.code, got.code, tt.at)
		var doc struct {
			Windows           []struct{ Active bool }
			OtherWindows      int
			Automated, Manual decision
		}
		require.NoError(t, json.Unmarshal([]byte(got.stdout), &doc))
		assert.Equal(t, []struct{ Active bool }{{tt.code == 1}}, doc.Windows)
		assert.Equal(t, 1, doc.OtherWindows)
		assert.Equal(t, decision{tt.code == 0, tt.next}, doc.Automated)
		assert.Equal(t, decision{Allowed: true}, doc.Manual)

		at, err := time.Parse(time.RFC3339, tt.at)
		require.NoError(t, err)
		x.env.clock = testingclock.NewFakeClock(at)
		x.expect(tt.code, configMap("a"), "sync --offline --automated"+nightly(t, "manualSync: true"))
		x.expect(0, configMap("a"), "sync --offline"+nightly(t, "manualSync: true"))
		x.expect(tt.code, configMap("a"), "sync --offline"+nightly(t, ""))
	}
}

func TestWindowsAreShownInUTCWhateverTheClocksZone(t *testing.T) {
	x := newTool(t)
	x.env.clock = testingclock.NewFakeClock(time.Date(2026, 1, 6, 5, 30, 0, 0, time.FixedZone("", 5*3600+1800)))
	got := x.run("", "windows"+documentFlags(t, application(""), "")+nightly(t, ""))
	assert.Equal(t, 1, got.code)
	assert.Contains(t, got.stdout, `shop in namespace shop on in-cluster, at 2026-01-06T00:00:00Z
  1  deny "59 19 * * 1-5" for 11h2m in Europe/Berlin  active  until 2026-01-06T06:01:00Z
Windows of project default: 1 matching, 1 other
Automated sync: blocked until 2026-01-06T06:01:00Z: `)
}

func TestWindowsSaysWhenAMatchRestsOnADefault(t *testing.T) {
	for _, tt := range []struct{ selector, flags, want string }{
		{"namespaces: [prod]", "", "depends on the namespace"},
		{"namespaces: [default]", "", "depends on the namespace"},
		{"clusters: [prod]", "-n shop", "depends on the cluster"},
		{"namespaces: [prod], clusters: [prod], andOperator: true", "", "and on the cluster"},
		{"namespaces: [prod], clusters: [prod]", "-n shop --cluster-name test", ""},
		{"clusters: [prod]", "--cluster-server https://me:hunter2@prod.example", "give --cluster-name"},
		{"clusters: ['https://prod.example']", "--cluster-name prod", "give --cluster-server"},
		{"namespaces: ['*']", "", ""},
		{"namespaces: [prod], applications: [shop]", "", ""},
		{"namespaces: [prod], applications: [blog], andOperator: true", "", ""},
	} {
		flags := documentFlags(t, "", project(anywhere+", syncWindows: [{kind: deny, schedule: '0 0 * * *', duration: 1h, "+tt.selector+"}]"))
		got := newTool(t).run("", "windows --app shop "+tt.flags+flags)
		assert.Contains(t, got.stderr, tt.want)
		assert.NotContains(t, got.stdout, "hunter2")
		assert.Equal(t, tt.want == "", got.stderr == "", "%s: %s", tt.selector, got.stderr)
	}
}

func TestWindowsRefusesBadInput(t *testing.T) {
	for flags, want := range map[string]string{
		"--app shop":   "--project",
		nightly(t, ""): "--app",
		"--app shop --at 2026-01-05T20:00:00" + nightly(t, ""): "RFC 3339",
		"--app shop" + nightly(t, "endSchedule: never"):        "error: project: ",
	} {
		got := newTool(t).run("", "windows "+flags)
		assert.Equal(t, 2, got.code, flags)
		assert.Contains(t, got.stderr, want)
	}
}

func TestASyncThatAWindowPausesSaysUntilWhen(t *testing.T) {
	// The bubble's clock starts at midnight on 2000-01-01.
	flags := documentFlags(t, "", project(anywhere+", syncWindows: [{kind: deny, schedule: '1 0 * * *', duration: 5m, applications: [shop]}]"))
	for _, x := range []func(*testing.T) *tool{newTool, func(t *testing.T) *tool { return newTool(t).onTerminal(40, 20) }} {
		synctest.Test(t, func(t *testing.T) {
			x := x(t)
			x.fake.Hold(webKey)
			time.AfterFunc(90*time.Second, func() { x.fake.Release(webKey) })
			got := x.expect(0, web(1)+configMap("a", "sync-wave: '1'"), "sync"+flags)
			assert.Regexp(t, `waiting for a sync window: .* from 2000-01-01T00:06:00Z`, strings.Join(strings.Fields(got.stdout), " "))
		})
	}
}
