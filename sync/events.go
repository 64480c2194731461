package sync

import (
	"time"

	"github.com/go-logr/logr"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/cluster"
)

// EventType says what an [Event] reports. Later releases may add types.
type EventType string

// The types of event. A replayed step reports its events again.
const (
	EventStarted      EventType = "Started"
	EventWarning      EventType = "Warning"
	EventWaveStarted  EventType = "WaveStarted"
	EventObject       EventType = "Object"
	EventHookFinished EventType = "HookFinished"
	// EventWaiting is sent when a wait begins and whenever its reasons change.
	EventWaiting EventType = "Waiting"
	// EventRetrying is sent by Sync and Resume when a step will be tried again.
	EventRetrying     EventType = "Retrying"
	EventWaveFinished EventType = "WaveFinished"
	EventFinished     EventType = "Finished"
)

// Event is a piece of progress.
type Event struct {
	Type   EventType `json:"type"`
	SyncID string    `json:"syncID"`
	Time   time.Time `json:"time"`
	// Phase and Wave say where the operation is.
	Phase hooks.Phase `json:"phase,omitempty"`
	Wave  int         `json:"wave"`
	// Message is the event in a line for people.
	Message string `json:"message"`

	// Object is set for EventObject, Hook for EventHookFinished and Waiting for EventWaiting.
	Object  *ObjectResult `json:"object,omitempty"`
	Hook    *HookRun      `json:"hook,omitempty"`
	Waiting []Wait        `json:"waiting,omitempty"`
}

// Outcome says whether a task was carried out.
type Outcome string

// The outcomes of a task.
const (
	OutcomeDone   Outcome = "Done"
	OutcomeFailed Outcome = "Failed"
	// OutcomeUnverified is a write that a dry run could not try.
	OutcomeUnverified Outcome = "Unverified"
)

// ObjectResult is what an operation did with one object.
type ObjectResult struct {
	Object  cluster.Key `json:"object"`
	Phase   hooks.Phase `json:"phase,omitempty"`
	Wave    int         `json:"wave"`
	Hook    bool        `json:"hook,omitempty"`
	Action  Action      `json:"action"`
	Outcome Outcome     `json:"outcome"`
	// Message is the reason for the action, or why it failed or is unverified.
	Message string `json:"message,omitempty"`
}

// String returns a line such as "Create apps/Deployment shop/web: missing".
func (r ObjectResult) String() string {
	text := string(r.Action) + " " + r.Object.String()
	if r.Hook {
		text += " (hook)"
	}
	switch r.Outcome {
	case OutcomeFailed:
		text += " failed"
	case OutcomeUnverified:
		text += " is unverified"
	}
	if r.Message != "" {
		text += ": " + r.Message
	}
	return text
}

// emitter sends the events of one call.
type emitter struct {
	sc  *SyncContext
	id  string
	log logr.Logger
}

func (sc *SyncContext) newEmitter(id string) emitter {
	return emitter{sc: sc, id: id, log: sc.cfg.Logger.WithValues("syncID", id, "app", sc.cfg.App.Name)}
}

// emit logs an event and hands it to the caller.
func (e emitter) emit(event Event) {
	event.SyncID, event.Time = e.id, e.sc.cfg.Clock.Now()
	log := e.log
	if event.Type == EventWaveFinished || event.Object != nil && event.Object.Action == ActionUnchanged {
		log = log.V(1)
	}
	log.Info(event.Message, "event", event.Type, "phase", event.Phase, "wave", event.Wave)
	if e.sc.cfg.OnEvent != nil {
		e.sc.eventMu.Lock()
		defer e.sc.eventMu.Unlock()
		e.sc.cfg.OnEvent(event)
	}
}
