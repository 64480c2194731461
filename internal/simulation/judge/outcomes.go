package judge

import (
	"maps"
	"slices"
	"time"
)

// Outcome is how an operation has ended.
type Outcome int

// The outcomes.
const (
	Success Outcome = iota
	// TakenOver is a failure that says that a later operation has taken over.
	TakenOver
	// OwnFailure is that of a hook which the simulation has made fail, or a termination.
	OwnFailure
	// TimedOut is a failure that says that the request's timeout has passed.
	TimedOut
	// OtherFailure is any other.
	OtherFailure
)

// Finish says that the operation of the process's call has ended. One whose last State is lost ends again.
func (j *Judge) Finish(p *Process, outcome Outcome, message string) {
	op := p.call.op
	j.Note(p.Holder, op.name+" ends as "+message)
	op.ended = true
	op.grow(p)
	switch outcome {
	case Success:
		j.Seen[Succeeded]++
		j.judgeSuccess(op)
	case TakenOver:
		j.Seen[Superseded]++
		if !slices.ContainsFunc(j.claims[op.found:], op.givesWayTo) {
			j.Violate("superseded by nothing", "%s has failed, although no later operation has written the inventory", op.name)
		}
	case OtherFailure:
		if !j.wasDisturbed(op) {
			j.Violate("failure without a cause", "%s has failed, although no other has written in its turn", op.name)
		}
	case TimedOut:
		if op.want.Timeout == 0 || op.age < op.want.Timeout {
			j.Violate("failure without a cause", "%s has timed out early", op.name)
		}
	case OwnFailure:
	}
}

// grow notes the operation's age by the clock of a process that steps it, which need not be the one that has started it.
func (o *operation) grow(p *Process) { o.age = max(o.age, time.Since(o.clock)+p.Skew) }

func (o *operation) givesWayTo(c claim) bool {
	untrusted := c.op.found == o.found && o.age > clockTrust
	return c.op != o && (!c.exists || c.op.isLaterThan(o) || untrusted)
}

// wasDisturbed reports whether another operation has written an object late, or after this one, since this one began.
func (j *Judge) wasDisturbed(op *operation) bool {
	for _, s := range j.states {
		for _, v := range s.objects {
			if v.moment > op.began && v.writer != op && (v.late || v.writer.isLaterThan(op) || v.writer.want.Delete && op.want.Delete) {
				return true
			}
		}
	}
	return false
}

// unmet returns the objects that are not as the operation wants them.
func (o *operation) unmet(objects map[string]version) (names []string) {
	all := slices.AppendSeq(slices.Collect(maps.Keys(objects)), maps.Keys(o.want.Values))
	slices.Sort(all)
	for _, name := range slices.Compact(all) {
		v := objects[name]
		value, desired := o.want.Values[name]
		switch {
		case len(o.want.Only) > 0 && !slices.Contains(o.want.Only, name):
		case desired && v.Value != value, !desired && v.exists() && (o.want.Delete || o.want.Prune && v.Run == ""):
			names = append(names, name)
		}
	}
	return names
}

// cannotSee holds for a late write that came after the operation began, or that has outlasted the inventory and so is
// recorded nowhere.
func (o *operation) cannotSee(v version) bool {
	return v.late && (v.moment > o.began || o.want.Delete && o.witness == nil)
}

// judgeSuccess looks for a moment at which the cluster was as the operation wanted it, but for writes that came late.
// That is no earlier than its last write of the claim, or than its start if it has made none.
func (j *Judge) judgeSuccess(op *operation) {
	until := j.now
	var missed []string
	for _, s := range slices.Backward(j.states) {
		missed = slices.DeleteFunc(op.unmet(s.objects), func(name string) bool { return op.cannotSee(s.objects[name]) })
		if len(missed) == 0 {
			op.fulfilled = until
			return
		}
		if until = s.since - 1; until < max(op.began, op.claimed) {
			break
		}
	}
	j.Violate("false success", "%s has succeeded, although %v were not as it wanted them", op.name, missed)
}

// End judges the cluster once every process has ended.
func (j *Judge) End() {
	var last *operation
	for _, op := range j.started {
		if op.fulfilled > 0 && (last == nil || op.fulfilled > last.fulfilled) {
			last = op
		}
	}
	objects := j.objects()
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		if v := objects[name]; v.Finalizer && (v.writer.ended || last != nil && last.began > v.moment && last.claimed > 0) {
			j.Violate("finalizer stays", "%s of %s still has it", name, v.writer.name)
		}
	}
	if last == nil {
		return
	}
	for _, name := range last.unmet(objects) {
		switch v := objects[name]; {
		case v.late:
			j.observe(LateLasts)
		case v.writer != nil && v.writer.fulfilled < v.moment && v.writer.isLaterThan(last):
			j.observe(Explained)
		case v.writer != nil && v.moment > last.fulfilled && (last.claimed == 0 || last.want.Delete):
			j.observe(Traceless)
		default:
			j.Violate("wrong end", "%s is not as %s wanted it, the last operation to succeed", name, last.name)
		}
	}
}

// Swept judges the cluster after a release of the hooks that killed operations have left. A paused one keeps its own.
func (j *Judge) Swept() {
	objects := j.objects()
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		if v := objects[name]; v.Finalizer && (j.claim.op != v.writer || j.claim.activity != "Paused") {
			j.Violate("finalizer stays", "%s of %s still has it after ReleaseHooks", name, v.writer.name)
		}
	}
}
