package main

import (
	"slices"
	"time"

	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
)

// The tool's own types of line, beside the loop's.
const (
	lineStarted   autosync.EventType = "Started"
	lineListening autosync.EventType = "Listening"
	linePushed    autosync.EventType = "Pushed"
	lineStopped   autosync.EventType = "Stopped"
)

var lineStyles = map[autosync.EventType]style{autosync.EventDecided: cyan, autosync.EventFight: yellow, autosync.EventError: boldRed}

// logLine is one line of what run prints. Its JSON is API: see docs/cli.md.
type logLine struct {
	Time        time.Time          `json:"time"`
	Type        autosync.EventType `json:"type"`
	Application string             `json:"application,omitempty"`
	Message     string             `json:"message"`
	Revision    string             `json:"revision,omitempty"`
	Sync        sync.Verdict       `json:"sync,omitempty"`
	Health      health.Status      `json:"health,omitempty"`
	Decision    decisionLine       `json:"decision,omitzero"`
	State       sync.State         `json:"state,omitzero"`
	Fight       *autosync.Fight    `json:"fight,omitempty"`
	Address     string             `json:"address,omitempty"`
	Warnings    []sync.Warning     `json:"warnings,omitempty"`
	Errors      []problem          `json:"errors,omitempty"`
}

// decisionLine is the loop's decision in the log. Its Reason is called "code", as "reason" is free text in all other JSON.
type decisionLine struct {
	Action autosync.Action `json:"action"`
	Code   autosync.Reason `json:"code"`
	At     time.Time       `json:"at,omitzero"`
}

// loopLog prints what a loop sees and decides. Only write is safe for concurrent use.
type loopLog struct {
	console *console
	clock   clock.PassiveClock
	asJSON  bool
	// application names the application that the log is for. It is set only with --all.
	application string
	// compared is the last comparison that was printed, and failure the last error since.
	compared logLine
	failure  string
}

func (s *session) newLog(application string) *loopLog {
	return &loopLog{console: s.console, clock: s.env.clock, asJSON: s.flags.output == outputJSON, application: application}
}

func (l *loopLog) prefix() string { return choose("", l.application+": ", l.application != "") }

func (l *loopLog) show(event autosync.Event) {
	entry, status := logLine{Type: event.Type, Message: event.Message, Fight: event.Fight}, event.Status
	switch event.Type {
	case autosync.EventCompared:
		seen := status.Comparison
		entry.Revision, entry.Sync, entry.Health, entry.Warnings = seen.Revision, seen.Sync, seen.Health, seen.Warnings
		if !l.isNews(entry) {
			return
		}
		if entry.Revision != "" {
			entry.Message += " at " + entry.Revision
		}
	case autosync.EventDecided:
		entry.Revision = status.Comparison.Revision
		entry.Decision = decisionLine{Action: status.Decision.Action, Code: status.Decision.Reason, At: status.Decision.At.UTC()}
	case autosync.EventFinished:
		entry.State, entry.Errors, l.failure = withoutInternals(status.Operation), problemsOf(status.Operation.Err()), ""
	case autosync.EventError:
		if event.Message == l.failure {
			return
		}
		entry.Errors, l.failure = problemsOf(event.Err), event.Message
	}
	l.write(entry)
}

// isNews reports whether a comparison differs from the last one logged. If so, it remembers it and prints its new warnings.
func (l *loopLog) isNews(now logLine) bool {
	last := l.compared
	if now.Sync == last.Sync && now.Health == last.Health && now.Revision == last.Revision && slices.Equal(now.Warnings, last.Warnings) {
		return false
	}
	for _, warning := range now.Warnings {
		if !slices.Contains(last.Warnings, warning) {
			l.console.warn(l.prefix() + warning.String())
		}
	}
	l.compared, l.failure = now, ""
	return true
}

func (l *loopLog) write(entry logLine) {
	entry.Time, entry.Application = l.clock.Now().UTC(), l.application
	if l.asJSON {
		encoded, err := encode(entry, "")
		if err != nil {
			l.console.fail("printing a line: " + err.Error())
		}
		_ = l.console.result(nil, encoded) // The loop must not stop because nobody reads its log.
		return
	}
	title, messages := string(entry.Type), []string{entry.Message}
	if entry.Type == autosync.EventDecided {
		title += " " + string(entry.Decision.Action) + " (" + string(entry.Decision.Code) + ")"
	}
	if entry.Type == autosync.EventError {
		messages = nil
	}
	for _, p := range entry.Errors {
		messages = append(messages, p.String())
	}
	for _, message := range messages {
		l.console.write(l.console.stdout, line{{faint, timeText(entry.Time) + " "}, {bold, l.prefix()}, {lineStyles[entry.Type], title + ": "}, {plain, message}})
	}
}
