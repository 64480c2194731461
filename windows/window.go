// Package windows answers whether a sync may run at a given time and, if not,
// when it may. It reads no clock: every question carries its own time.
//
// Schedules follow the wall clock of their zone, and durations are elapsed
// time. A start is inside its window and an end is outside. A time that the
// clock skips fires at the jump, and one that it repeats fires both times.
package windows

import (
	"fmt"
	"slices"
	"strings"
)

// Kind says whether a window permits or forbids syncs.
type Kind string

const (
	// Allow confines the syncs of matching targets to their allow windows.
	Allow Kind = "allow"
	// Deny blocks syncs while it is active, whatever the allow windows say.
	Deny Kind = "deny"
)

// Window is an entry of an AppProject's syncWindows. Its times are given in one
// of three ways: Schedule and Duration, Schedule and EndSchedule, or Start and End.
//
// A schedule's fields are minute, hour, day of the month, month and weekday (0 to 6 from Sunday, or names). If both
// day fields are restricted, either suffices. "@daily" and a "TZ=" prefix are errors. Occurrences that overlap or
// touch merge.
//
// When the clocks change, as in Berlin from 02:00 to 03:00 and back:
//
//   - Duration is elapsed time, so 20:00 for 11h ends at 08:00 in spring and at 06:00 in autumn. EndSchedule follows
//     the clock.
//   - A skipped start or end happens at the jump, so 02:30 for 1h is 03:00 to 04:00. An occurrence that is skipped
//     whole keeps its length, unless EndSchedule fires sooner.
//   - A repeated time in a schedule fires both times. In a date range, Start means the first and End the second.
type Window struct {
	// Kind is Allow or Deny.
	Kind Kind `json:"kind,omitempty"`
	// Schedule says when each occurrence starts, in five cron fields.
	Schedule string `json:"schedule,omitempty"`
	// Duration is the length of an occurrence in elapsed time, such as "1h30m".
	Duration string `json:"duration,omitempty"`
	// EndSchedule ends an occurrence the first time it fires after the start.
	EndSchedule string `json:"endSchedule,omitempty"`
	// Start opens a date range: RFC 3339, or a date or local time in TimeZone.
	Start string `json:"start,omitempty"`
	// End is the first instant after the range. A date means the midnight that begins it.
	End string `json:"end,omitempty"`
	// TimeZone is an IANA name such as "Europe/Berlin". Empty means UTC.
	TimeZone string `json:"timeZone,omitempty"`

	// Applications holds globs for the application's name.
	Applications []string `json:"applications,omitempty"`
	// Namespaces holds globs for the destination namespace.
	Namespaces []string `json:"namespaces,omitempty"`
	// Clusters holds globs for the destination cluster's name or server.
	Clusters []string `json:"clusters,omitempty"`
	// AndOperator requires every non-empty list to match, rather than any one.
	AndOperator bool `json:"andOperator,omitempty"`

	// ManualSync lets manual syncs through when this window would block them.
	ManualSync bool `json:"manualSync,omitempty"`
	// SyncOverrun lets an operation that was allowed to start run on when this window would block it.
	SyncOverrun bool `json:"syncOverrun,omitempty"`
	// Description is free text, repeated in the reason for a decision.
	Description string `json:"description,omitempty"`
}

// String gives the window's kind and times, such as `deny "0 22 * * *" for 8h in Europe/Berlin`.
func (w Window) String() string {
	var parts []string
	for _, part := range []struct{ format, value string }{
		{"%s", string(w.Kind)},
		{"%q", w.Schedule},
		{"for %s", w.Duration},
		{"until %q", w.EndSchedule},
		{"from %s", w.Start},
		{"to %s", w.End},
		{"in %s", w.TimeZone},
	} {
		if part.value != "" {
			parts = append(parts, fmt.Sprintf(part.format, part.value))
		}
	}
	return strings.Join(parts, " ")
}

func (w Window) clone() Window {
	w.Applications = slices.Clone(w.Applications)
	w.Namespaces = slices.Clone(w.Namespaces)
	w.Clusters = slices.Clone(w.Clusters)
	return w
}
