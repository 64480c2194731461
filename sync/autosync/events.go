package autosync

import (
	"slices"
	"time"

	"github.com/syncline-io/syncline/sync"
)

// Status is what a [Loop] last knew. It is shared with the loop, so treat it as read-only.
type Status struct {
	// Comparison is the latest, made at ComparedAt. Both are zero before the first.
	Comparison sync.Status `json:"comparison,omitzero"`
	ComparedAt time.Time   `json:"comparedAt,omitzero"`
	// Err says why the comparison is Unknown, or why the history cannot be read or written.
	Err error `json:"-"`
	// Decision is the latest, with the fights that are going on.
	Decision Decision `json:"decision,omitzero"`
	// Operation is the running one, or else the last that this Loop ran.
	Operation sync.State `json:"operation,omitzero"`
}

// EventType says what an [Event] reports. Later releases may add types.
type EventType string

// The types of event.
const (
	// EventCompared follows every comparison.
	EventCompared EventType = "Compared"
	// EventDecided is sent for each decision to sync, roll back or terminate, and when the reason to wait changes.
	EventDecided EventType = "Decided"
	// EventFinished is sent when an operation has ended, either way, and has been recorded.
	EventFinished EventType = "Finished"
	// EventFight is sent each time that a field which is fought over is taken back.
	EventFight EventType = "Fight"
	// EventError is a comparison, a start, a step or a use of the history that failed.
	EventError EventType = "Error"
)

// Event is something that a [Loop] has seen or decided.
type Event struct {
	Type EventType `json:"type"`
	Time time.Time `json:"time"`
	// Message is the event in a line for people.
	Message string `json:"message"`
	// Status is the loop's at that moment. JSON leaves it out, as it grows with the application.
	Status Status `json:"-"`
	// Fight is set for EventFight, and Err for EventError.
	Fight *Fight `json:"fight,omitempty"`
	Err   error  `json:"-"`
}

func (r *run) emit(event Event) {
	event.Time, event.Status = r.now(), r.publish()
	log := r.cfg.Sync.Logger.WithValues("app", r.cfg.Sync.App.Name, "event", event.Type)
	if event.Type == EventCompared {
		log = log.V(1)
	}
	log.Info(event.Message)
	if r.cfg.OnEvent != nil {
		r.cfg.OnEvent(event)
	}
}

func (r *run) emitError(err error) { r.emit(Event{Type: EventError, Message: err.Error(), Err: err}) }

// announce stores a decision as the latest, and emits events for what is new in it.
func (r *run) announce(decision Decision) {
	before := r.decision
	r.decision = decision
	// During an outage or a running operation the message changes with each comparison, which deserves no event.
	moved := decision.Reason != ReasonUnknown && decision.Reason != ReasonRunning && decision.Message != before.Message
	if decision.Action != ActionWait || decision.Action != before.Action || decision.Reason != before.Reason || moved {
		r.emit(Event{Type: EventDecided, Message: decision.Message})
	}
	for _, fight := range decision.Fights {
		if !slices.ContainsFunc(before.Fights, func(f Fight) bool { return f.String() == fight.String() }) {
			r.emit(Event{Type: EventFight, Message: fight.String(), Fight: &fight})
		}
	}
}
