// Package judge decides whether operations that overlap on one application have kept the guarantees. It is told of
// every request and its effect, and imports nothing of the engine.
package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// The documented times: a claim is renewed after renewal and lapses after lapse, and clocks are trusted for clockTrust.
const (
	renewal    = 10 * time.Second
	lapse      = 30 * time.Second
	clockTrust = time.Minute
)

// Observation is something that is allowed, and is counted.
type Observation string

// What operations do to each other in the ordinary course.
const (
	Succeeded  Observation = "an operation succeeds"
	Superseded Observation = "an operation is superseded"
	Lapsed     Observation = "a claim that has lapsed is taken over"
	Preempted  Observation = "a live claim is preempted"
	Yielded    Observation = "a paused claim is taken over"
	Released   Observation = "an unfinished operation's hook is released by another"
	Explained  Observation = "the cluster ends as a later operation left it, which failed or was killed"
)

// The documented limits of the guarantees.
const (
	ByClocks        Observation = "limit: clocks put an operation after one that started later"
	LateCreate      Observation = "limit: a checked creation arrives after a takeover"
	LateChange      Observation = "limit: a checked change arrives after a takeover"
	LateApply       Observation = "limit: a checked server-side apply of a missing object overwrites a later operation's"
	LateDelete      Observation = "limit: a checked deletion arrives after a takeover"
	LateRelease     Observation = "limit: a checked release of a hook arrives after its claim is renewed"
	LateLasts       Observation = "limit: the cluster ends with the effect of a late write"
	Unclaimed       Observation = "limit: an object is applied while the inventory cannot be written"
	UnclaimedUndone Observation = "limit: an older operation undoes what was applied without a claim"
	Traceless       Observation = "limit: an operation runs after a later one that left no claim"
	OtherDeletion   Observation = "limit: a sync that waits for a deletion takes a later one for it"
)

// Process is one life of a program that runs operations.
type Process struct {
	Holder string
	Skew   time.Duration

	call call
}

// call is what a process has done since it entered Start, Step or another method of the engine.
type call struct {
	op *operation
	// check is its last sight of the inventory, and sent counts its writes since.
	check sight
	sent  int
	// read has the moment at which an object, or a whole kind, was last read.
	read map[string]moment
	// unwritable is set once a write of the inventory has met a server error.
	unwritable bool
}

// moment orders what the judge is told.
type moment int

// Want is what an operation is asked to do.
type Want struct {
	// Values has the value of each desired object that is no hook.
	Values map[string]string
	// Only, unless empty, limits the operation to these objects.
	Only                   []string
	Prune, Delete, Preempt bool
	Timeout                time.Duration
}

type operation struct {
	name string
	want Want
	// began is when Start was called, and clock the time of that by the process's clock.
	began moment
	clock time.Time
	// age is the greatest that any process has taken it to have.
	age time.Duration
	// found counts the writes of the inventory before the operation read it in Start.
	found   int
	started bool
	// witness is the last process to have seen an inventory for it. remembers is set once that has stored its State.
	witness   *Process
	remembers bool
	// sawDeletion is set if the last claim that it has seen was that of another operation, which deletes.
	sawDeletion bool
	// claimed is its last write of the inventory.
	claimed  moment
	hookRuns map[string]int

	ended bool
	// fulfilled, for one that has succeeded, is the last moment at which the cluster was as it wanted.
	fulfilled moment
}

// isLaterThan is the documented order of operations.
func (o *operation) isLaterThan(other *operation) bool {
	if o.found != other.found {
		return o.found > other.found
	}
	return o.clock.After(other.clock)
}

// Judge follows one application. It is not safe for concurrent use.
type Judge struct {
	// Violations has a line for each broken guarantee, which begins with the name of its rule.
	Violations []string
	Seen       map[Observation]int

	epoch      time.Time
	now        moment
	trace      []string
	operations map[string]*operation
	started    []*operation
	claim      claim
	// claims has every write of the inventory, and states the objects after every write of one.
	claims []claim
	states []state
}

// New returns the judge of an application that does not exist yet.
func New() *Judge {
	return &Judge{Seen: map[Observation]int{}, epoch: time.Now(), operations: map[string]*operation{}, states: []state{{}}}
}

// Note adds a line to the trace.
func (j *Judge) Note(who, text string) {
	j.now++
	j.trace = append(j.trace, fmt.Sprintf("%8.3fs %-4s %s", time.Since(j.epoch).Seconds(), who, text))
}

// Trace returns all that has happened, with each operation's random ID replaced by its number.
func (j *Judge) Trace() string {
	var names []string
	for id, op := range j.operations {
		if op.started {
			names = append(names, id, op.name)
		}
	}
	return strings.NewReplacer(names...).Replace(strings.Join(j.trace, "\n"))
}

// Violate records a broken guarantee.
func (j *Judge) Violate(rule, format string, args ...any) {
	text := rule + ": " + fmt.Sprintf(format, args...)
	j.Violations = append(j.Violations, text)
	j.Note("!!!", text)
}

func (j *Judge) observe(what Observation) {
	j.Seen[what]++
	j.Note("", "("+string(what)+")")
}

// Enter says that a process has called the engine, for the operation or comparison with the given ID.
func (j *Judge) Enter(p *Process, id string) {
	j.now++
	if j.operations[id] == nil {
		j.operations[id] = &operation{name: "no operation", began: j.now, clock: time.Now().Add(p.Skew), hookRuns: map[string]int{}}
	}
	p.call = call{op: j.operations[id], read: map[string]moment{}}
}

// Start says that the process's call has planned an operation.
func (j *Judge) Start(p *Process) {
	op := p.call.op
	op.name, op.started, op.found = fmt.Sprint("op", len(j.started)), true, p.call.check.writes
	j.started = append(j.started, op)
	j.Note(p.Holder, fmt.Sprintf("%s has started, after write %d of the claim, at %s by its clock", op.name, op.found, op.clock.Sub(j.epoch)))
}

// Store says that a process has stored an operation's State, and what that wants. It must precede the first write.
func (j *Judge) Store(p *Process, id string, want Want) {
	op := j.operations[id]
	if op.want.Values == nil {
		j.Note("", fmt.Sprintf("%s wants %+v", op.name, want))
	}
	op.want, op.remembers = want, op.remembers || op.witness == p
}

// Object is as much of a live object as the guarantees speak of.
type Object struct {
	UID, Value string
	// Run is the mark of the operation and phase that have started a hook.
	Run                    string
	Finalizer, Terminating bool
	// Activity is that of the inventory's claim.
	Activity string
}

func (o Object) exists() bool { return o.UID != "" }

// Request is a request that the server has been sent.
type Request struct {
	// Verb is "get", "list", "create", "update", "patch", "apply" or "delete".
	// Object is "Kind/name", or "Kind" for a list.
	Verb, Object string
	Inventory    bool
	DryRun       bool
	SentAt       time.Time
	// Before and After are the object of a write. They are zero where it does not exist.
	Before, After Object
	// Refusal is the reason of the server's error. Broken is set if the process got no answer of the server's.
	Refusal string
	Broken  bool
}

// Serve judges a request that has just taken effect, or has failed.
func (j *Judge) Serve(p *Process, r Request) {
	j.Note(p.Holder, r.describe(p.call.op))
	p.call.op.grow(p)
	switch {
	case r.Inventory:
		j.serveInventory(p, r)
	case r.Verb == "get" || r.Verb == "list":
		p.call.read[r.Object] = j.now
	case !r.DryRun:
		if r.Before != r.After {
			j.judgeWrite(p, r)
		}
		p.call.sent++
	}
}

func (r Request) describe(op *operation) string {
	words := []string{op.name + ":", r.Verb, r.Object, r.Refusal}
	if r.DryRun {
		words = append(words, "(dry run)")
	}
	if r.Before != r.After {
		words = append(words, r.Before.describe(), "->", r.After.describe())
	}
	if r.Broken {
		words = append(words, "(no answer)")
	}
	return joinWords(words)
}

func (o Object) describe() string {
	if !o.exists() {
		return "nothing"
	}
	words := []string{o.Value, o.Run, o.Activity}
	if o.Finalizer {
		words = append(words, "finalizer")
	}
	if o.Terminating {
		words = append(words, "terminating")
	}
	return "[" + joinWords(words) + "]"
}

func joinWords(words []string) string {
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}
