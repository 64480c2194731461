package windows

import (
	"fmt"
	"strings"
	"time"
)

// Query asks whether a sync may run.
type Query struct {
	// Target is what would be synced.
	Target Target
	// At is the time in question.
	At time.Time
	// Manual is set when a person asked for the sync.
	Manual bool
	// StartedAt is when the running operation began, for SyncOverrun. It is zero if none is running.
	StartedAt time.Time
}

// Decision answers a Query.
type Decision struct {
	// Allowed says whether the sync may run.
	Allowed bool
	// Reason is a sentence that names the deciding windows. It has no capital
	// and no full stop, so that it can be part of an error.
	Reason string
	// Windows has the windows that decided: the active deny windows, or else the active allow windows, or
	// else the inactive allow windows.
	Windows []Window
	// NextChange is when Allowed next flips for the same query, in the location
	// of Query.At. It is zero if that is not within the Horizon.
	NextChange time.Time
}

// Status is the state of one window at a given time.
type Status struct {
	// Number is the window's place in the list given to Compile, from 1.
	Number int
	// Window is the window as it was given.
	Window Window
	// Active says whether the time is inside the window.
	Active bool
	// NextChange is the window's end if it is active, and else its next start.
	// Occurrences that overlap or touch count as one. It is zero if not within the Horizon.
	NextChange time.Time
}

// Matching lists the windows that apply to the target, in their order, with their state at a time.
func (s *Set) Matching(target Target, at time.Time) []Status {
	var list []Status
	for _, w := range s.matching(target) {
		own := cursorsAt([]*compiled{w}, at)
		active := own[0].active
		next := own.firstWhen(at, func() bool { return own[0].active != active })
		list = append(list, Status{Number: w.number, Window: w.clone(), Active: active, NextChange: next})
	}
	return list
}

// Decide says whether the sync may run, why, and until when.
func (s *Set) Decide(q Query) Decision {
	matching := s.matching(q.Target)
	if len(matching) == 0 {
		return Decision{Allowed: true, Reason: "no sync window applies"}
	}
	ask := asker{manual: q.Manual}
	if !q.StartedAt.IsZero() {
		ask.startedAllowed = ask.verdict(cursorsAt(matching, q.StartedAt)).allowed()
	}
	state := cursorsAt(matching, q.At)
	now := ask.verdict(state)
	decision := Decision{Allowed: now.allowed()}
	var names []string
	for _, c := range state {
		if now.situation.restsOn(c) {
			decision.Windows = append(decision.Windows, c.window.clone())
			names = append(names, c.window.nameAndDescription())
		}
	}
	decision.Reason = now.reason(strings.Join(names, " and "))
	decision.NextChange = state.firstWhen(q.At, func() bool { return ask.verdict(state).allowed() != decision.Allowed })
	return decision
}

// situation is the state of the matching windows taken together. If windows differ, the lowest value applies.
type situation int

const (
	insideDeny situation = iota
	insideAllow
	outsideAllows
	unconstrained
)

func situationOf(c cursor) situation {
	switch {
	case c.active && c.window.Kind == Deny:
		return insideDeny
	case c.active:
		return insideAllow
	case c.window.Kind == Allow:
		return outsideAllows
	default:
		return unconstrained
	}
}

func (s situation) restsOn(c cursor) bool { return s != unconstrained && s == situationOf(c) }

// asker is the part of a query that stays the same as time passes.
type asker struct{ manual, startedAllowed bool }

type verdict struct {
	situation situation
	// byManualSync and byOverrun are the exemptions that every deciding window grants.
	byManualSync, byOverrun bool
}

func (a asker) verdict(state cursors) verdict {
	v := verdict{situation: unconstrained, byManualSync: a.manual, byOverrun: a.startedAllowed}
	for _, c := range state {
		v.situation = min(v.situation, situationOf(c))
	}
	for _, c := range state {
		if v.situation.restsOn(c) {
			v.byManualSync = v.byManualSync && c.window.ManualSync
			v.byOverrun = v.byOverrun && c.window.SyncOverrun
		}
	}
	return v
}

func (v verdict) allowed() bool {
	return v.situation == insideAllow || v.situation == unconstrained || v.byManualSync || v.byOverrun
}

func (v verdict) reason(names string) string {
	where := "inside " + names
	if v.situation == outsideAllows {
		where = "outside " + names
	}
	switch {
	case v.situation == unconstrained:
		return "no deny window is active"
	case v.situation == insideAllow:
		return "syncs are allowed " + where
	case v.byManualSync:
		return "manualSync allows a manual sync " + where
	case v.byOverrun:
		return "syncOverrun lets the running operation go on " + where
	default:
		return "syncs are blocked " + where
	}
}

func (c *compiled) nameAndDescription() string {
	if c.Description == "" {
		return c.name()
	}
	return fmt.Sprintf("window %d (%s, %q)", c.number, c.Window, c.Description)
}
