package windows_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/windows"
)

type list = []windows.Window

var shop = windows.Target{Application: "shop", Namespace: "store", ClusterName: "prod", ClusterServer: "https://prod.example/k8s"}

func compile(t testing.TB, all ...windows.Window) *windows.Set {
	t.Helper()
	set, err := windows.Compile(all)
	require.NoError(t, err)
	return set
}

// at reads a time such as "2026-01-14T12:00Z". Empty is the zero time.
func at(t testing.TB, text string) time.Time {
	t.Helper()
	if text == "" {
		return time.Time{}
	}
	parsed, err := time.Parse("2006-01-02T15:04Z07:00", text)
	require.NoError(t, err)
	return parsed.UTC()
}

func allow(schedule, duration string) windows.Window {
	return windows.Window{Kind: windows.Allow, Schedule: schedule, Duration: duration, Applications: []string{"*"}}
}

func deny(schedule, duration string) windows.Window {
	return windows.Window{Kind: windows.Deny, Schedule: schedule, Duration: duration, Applications: []string{"*"}}
}

func denyUntil(schedule, end string) windows.Window {
	return windows.Window{Kind: windows.Deny, Schedule: schedule, EndSchedule: end, Applications: []string{"*"}}
}

func freeze(start, end string) windows.Window {
	return windows.Window{Kind: windows.Deny, Start: start, End: end, Applications: []string{"*"}}
}

func manual(w windows.Window) windows.Window  { w.ManualSync = true; return w }
func overrun(w windows.Window) windows.Window { w.SyncOverrun = true; return w }

func in(zone string, w windows.Window) windows.Window { w.TimeZone = zone; return w }

func TestTruthTable(t *testing.T) {
	// It is 12:30, and the running operations began at 11:30.
	now, began := at(t, "2026-01-14T12:30Z"), at(t, "2026-01-14T11:30Z")
	var (
		denyNow, denyAllAlong, denyLater = deny("0 12 * * *", "1h"), deny("0 11 * * *", "2h"), deny("0 20 * * *", "1h")
		allowNow, allowEnded, allowLater = allow("0 12 * * *", "1h"), allow("0 11 * * *", "1h"), allow("0 20 * * *", "1h")
	)
	type answers struct{ automated, manual, runningAutomated, runningManual bool }
	all, none := answers{true, true, true, true}, answers{}
	byHand, running := answers{manual: true, runningManual: true}, answers{runningAutomated: true, runningManual: true}
	for _, tt := range []struct {
		name     string
		windows  list
		want     answers
		deciding []int
	}{
		{"no windows", nil, all, nil},
		{"an inactive deny", list{denyLater}, all, nil},
		{"an active deny", list{denyNow}, none, []int{0}},
		{"a deny beats an allow", list{overrun(manual(allowNow)), denyNow}, none, []int{1}},
		{"manualSync on all active denies", list{manual(denyNow), manual(denyAllAlong), denyLater}, byHand, []int{0, 1}},
		{"manualSync on one active deny of two", list{manual(denyNow), denyAllAlong}, none, []int{0, 1}},
		{"an active deny hides inactive allows", list{manual(denyNow), allowLater}, byHand, []int{0}},
		{"overrun on all active denies", list{overrun(denyNow), denyLater}, running, []int{0}},
		{"overrun on one active deny of two", list{overrun(denyNow), denyNow}, none, []int{0, 1}},
		{"overrun after a start inside the deny", list{overrun(denyAllAlong)}, none, []int{0}},
		{"overrun after a start outside the allows", list{overrun(denyNow), allowLater}, none, []int{0}},
		{"overrun after a start that only manualSync allowed", list{overrun(denyNow), manual(allowLater)}, answers{runningManual: true}, []int{0}},
		{"an active allow", list{allowNow, denyLater}, all, []int{0}},
		{"one active allow of two", list{allowLater, allowNow}, all, []int{1}},
		{"only inactive allows", list{allowEnded, allowLater, denyLater}, none, []int{0, 1}},
		{"manualSync on all allows", list{manual(allowEnded), manual(allowLater)}, byHand, []int{0, 1}},
		{"manualSync on one allow of two", list{manual(allowEnded), allowLater}, none, []int{0, 1}},
		{"overrun on all allows", list{overrun(allowEnded), overrun(allowLater)}, running, []int{0, 1}},
		{"overrun on one allow of two", list{overrun(allowEnded), allowLater}, none, []int{0, 1}},
		{"overrun on an allow that was not open at the start", list{overrun(allowLater)}, none, []int{0}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			set := compile(t, tt.windows...)
			var deciding list
			for _, i := range tt.deciding {
				deciding = append(deciding, tt.windows[i])
			}
			ask := func(manual bool, startedAt time.Time) bool {
				d := set.Decide(windows.Query{Target: shop, At: now, Manual: manual, StartedAt: startedAt})
				assert.Equal(t, deciding, d.Windows)
				return d.Allowed
			}
			assert.Equal(t, tt.want, answers{ask(false, time.Time{}), ask(true, time.Time{}), ask(false, began), ask(true, began)})
		})
	}
}

func TestNilSetAllowsEverything(t *testing.T) {
	var set *windows.Set
	assert.Equal(t, windows.Decision{Allowed: true, Reason: "no sync window applies"}, set.Decide(windows.Query{Target: shop}))
	assert.Empty(t, set.Matching(shop, time.Time{}))
	assert.Empty(t, set.Warnings())
}

func TestOperationStartedJustBeforeTheWindowCloses(t *testing.T) {
	closes, office := at(t, "2026-01-14T17:00Z"), allow("0 9 * * *", "8h")
	q := windows.Query{Target: shop, At: closes, StartedAt: closes.Add(-30 * time.Second)}

	paused := compile(t, office).Decide(q)
	assert.False(t, paused.Allowed)
	assert.Equal(t, at(t, "2026-01-15T09:00Z"), paused.NextChange)

	goesOn := compile(t, overrun(office), deny("0 22 * * *", "1h")).Decide(q)
	assert.True(t, goesOn.Allowed)
	assert.Equal(t, at(t, "2026-01-14T22:00Z"), goesOn.NextChange)
}

func TestReasonNamesTheDecidingWindows(t *testing.T) {
	holidays := freeze("2026-01-01", "2026-02-01")
	holidays.Description = "stock-taking"
	q := windows.Query{Target: shop, At: at(t, "2026-01-14T12:30Z"), Manual: true, StartedAt: at(t, "2026-01-14T11:30Z")}
	for want, all := range map[string]list{
		`no deny window is active`:                                                                {deny("0 20 * * *", "1h")},
		`syncs are allowed inside window 1 (allow "0 12 * * *" for 1h)`:                           {allow("0 12 * * *", "1h")},
		`manualSync allows a manual sync outside window 1 (allow "0 9 * * *" for 1h)`:             {manual(allow("0 9 * * *", "1h"))},
		`syncOverrun lets the running operation go on inside window 1 (deny "0 12 * * *" for 1h)`: {overrun(deny("0 12 * * *", "1h"))},
		`syncs are blocked inside window 2 (deny from 2026-01-01 to 2026-02-01, "stock-taking") and window 3 (deny "0 12 * * *" for 1h)`: {
			allow("0 12 * * *", "1h"), holidays, deny("0 12 * * *", "1h"),
		},
	} {
		assert.Equal(t, want, compile(t, all...).Decide(q).Reason)
	}
}

func TestWhichTargetsAWindowMatches(t *testing.T) {
	type globs = []string
	for _, tt := range []struct {
		name                       string
		apps, namespaces, clusters globs
		and, want                  bool
	}{
		{name: "no lists"},
		{name: "no lists with andOperator", and: true},
		{name: "application", apps: globs{"blog", "sh*"}, want: true},
		{name: "part of a name", apps: globs{"sho"}},
		{name: "namespace", namespaces: globs{"{store,depot}"}, want: true},
		{name: "cluster by name", clusters: globs{"prod"}, want: true},
		{name: "cluster by server, across slashes", clusters: globs{"https://*k8s"}, want: true},
		{name: "no negation", apps: globs{"!blog"}},
		{name: "one list of two", apps: globs{"blog"}, clusters: globs{"prod"}, want: true},
		{name: "one list of two with andOperator", apps: globs{"blog"}, clusters: globs{"prod"}, and: true},
		{name: "andOperator passes over an empty list", apps: globs{"shop"}, clusters: globs{"prod"}, and: true, want: true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := deny("* * * * *", "1h")
			w.Applications, w.Namespaces, w.Clusters, w.AndOperator = tt.apps, tt.namespaces, tt.clusters, tt.and
			assert.Equal(t, tt.want, !compile(t, w).Decide(windows.Query{Target: shop, At: at(t, "2026-01-14T12:30Z")}).Allowed)
		})
	}
}

func TestPartlyKnownClusters(t *testing.T) {
	matches := func(pattern string, target windows.Target) bool {
		w := windows.Window{Kind: windows.Deny, Schedule: "0 0 * * *", Duration: "1h", Clusters: []string{pattern}}
		return len(compile(t, w).Matching(target, at(t, "2026-01-14T12:30Z"))) == 1
	}
	assert.True(t, matches("*", windows.Target{}))
	assert.True(t, matches("prod", windows.Target{ClusterName: "prod"}))
	assert.True(t, matches("https://*", windows.Target{ClusterServer: "https://prod.example"}))
	assert.False(t, matches("", windows.Target{ClusterServer: "https://prod.example"}))
}

func TestMatchingListsEachWindowsOwnNextChange(t *testing.T) {
	other, night, past := deny("0 0 * * *", "1h"), deny("0 20 * * *", "8h"), freeze("2020-01-01", "2020-01-02")
	other.Applications = []string{"blog"}
	office := allow("0 9-16 * * *", "1h")
	assert.Equal(t, []windows.Status{
		{Number: 2, Window: office, Active: true, NextChange: at(t, "2026-01-14T17:00Z")},
		{Number: 3, Window: night, NextChange: at(t, "2026-01-14T20:00Z")},
		{Number: 4, Window: past},
	}, compile(t, other, office, night, past).Matching(shop, at(t, "2026-01-14T12:30Z")))
}

func TestSetSharesNoMemoryWithItsCallers(t *testing.T) {
	given := deny("* * * * *", "1h")
	set, q := compile(t, given), windows.Query{Target: shop, At: at(t, "2026-01-14T12:30Z")}
	given.Applications[0] = "changed"
	set.Decide(q).Windows[0].Applications[0] = "changed"
	set.Matching(shop, q.At)[0].Window.Applications[0] = "changed"
	assert.Equal(t, list{deny("* * * * *", "1h")}, set.Decide(q).Windows)
}
