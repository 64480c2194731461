package judge

import (
	"maps"
	"strings"
)

// version is an object as a write has left it. It is kept for one that has been deleted, too.
type version struct {
	Object
	writer *operation
	moment moment
	// late is set if the writer had lost its claim, or could not write one.
	late bool
}

// state is the application's objects from a moment on.
type state struct {
	since   moment
	objects map[string]version
}

func (j *Judge) objects() map[string]version { return j.states[len(j.states)-1].objects }

func (j *Judge) objectsAt(m moment) map[string]version {
	i := len(j.states) - 1
	for j.states[i].since > m {
		i--
	}
	return j.states[i].objects
}

func (j *Judge) store(name string, v version) {
	objects := map[string]version{}
	maps.Copy(objects, j.objects())
	objects[name] = v
	j.states = append(j.states, state{since: j.now, objects: objects})
}

// judgeWrite judges a request that has changed one of the application's objects.
func (j *Judge) judgeWrite(p *Process, r Request) {
	op, old := p.call.op, j.objects()[r.Object]
	if r.onlyReleases() {
		j.judgeRelease(p, r, old.writer)
		old.Object = r.After
		j.store(r.Object, old)
		return
	}
	switch {
	case !r.Before.exists() || old.writer == op:
	case old.writer.isLaterThan(op) && r.Verb == "apply" && !r.Before.Finalizer && !j.objectsAt(p.call.lastRead(r.Object))[r.Object].exists():
		j.observe(LateApply) // Kubernetes has no precondition for it
	case old.writer.isLaterThan(op) && old.writer.claimed == 0 && old.writer.fulfilled == 0 && old.Run == "" && !old.writer.want.Delete:
		j.observe(UnclaimedUndone)
	case old.writer.isLaterThan(op):
		j.Violate("newer object changed", "%s has sent the %s of %s, which %s had written", op.name, r.Verb, r.Object, old.writer.name)
	case r.Before.Finalizer && j.isAnothersLiveHook(op, old.writer):
		j.Violate("live hook killed", "%s has sent the %s of %s, which %s is running", op.name, r.Verb, r.Object, old.writer.name)
	}
	if r.After.Run != "" && r.After.Run != r.Before.Run {
		op.hookRuns[r.Object]++
		if op.hookRuns[r.Object] > 1 {
			j.Violate("hook repeated", "%s has started %s again", op.name, r.Object)
		}
	}
	late := !j.claim.entitles(op)
	if late {
		j.judgeWithoutClaim(p, r)
	}
	afterLaterDeletion := !j.claim.exists && j.claim.op != nil && j.claim.op.isLaterThan(op)
	j.store(r.Object, version{Object: r.After, writer: op, moment: j.now, late: late || afterLaterDeletion})
}

func (r Request) onlyReleases() bool {
	released := r.Before
	released.Finalizer = false
	return r.Before.Finalizer && r.Verb != "delete" && (r.After == released || r.Before.Terminating && !r.After.exists())
}

func (j *Judge) isAnothersLiveHook(op, starter *operation) bool {
	return starter != op && j.claim.op == starter && j.claim.isLive()
}

// judgeRelease judges the removal of a hook's finalizer, which takes no claim.
func (j *Judge) judgeRelease(p *Process, r Request, starter *operation) {
	c := p.call
	switch checked := c.check.moment > c.lastRead(r.Object) && (c.check.claim.op != starter || !c.check.live); {
	case starter == c.op:
	case !j.isAnothersLiveHook(c.op, starter):
		j.observe(Released)
	case checked:
		j.observe(LateRelease)
	default:
		j.Violate("live hook released", "%s has removed the finalizer of %s, which %s is running", p.Holder, r.Object, starter.name)
	}
}

func (c call) lastRead(object string) moment {
	kind, _, _ := strings.Cut(object, "/")
	return max(c.read[object], c.read[kind])
}

// judgeWithoutClaim allows a write that was checked: in this step, after its object was read, and with no later news
// of the inventory. Only the first write after a check may leave once a renewal is due, as after a freeze between the two.
func (j *Judge) judgeWithoutClaim(p *Process, r Request) {
	c := p.call
	var flaw string
	switch {
	case c.check.moment == 0:
		flaw = "it has not read the inventory in this step"
	case r.Before.exists() && c.lastRead(r.Object) > c.check.moment:
		flaw = "it has read the object since its check"
	case c.unwritable && r.Verb != "delete" && r.After.Run == "" && p.mayGoOnUnclaimed():
		j.observe(Unclaimed)
		return
	case !c.check.claim.entitles(c.op):
		flaw = "its check did not show that it has the claim"
	case c.sent > 0 && r.SentAt.Sub(c.check.at) > renewal:
		flaw = "its check is " + r.SentAt.Sub(c.check.at).String() + " old"
	}
	switch {
	case flaw != "":
		j.Violate("write without the claim", "%s has sent the %s of %s, although %s", c.op.name, r.Verb, r.Object, flaw)
	case !r.Before.exists():
		j.observe(LateCreate)
	case r.Verb == "delete":
		j.observe(LateDelete)
	default:
		j.observe(LateChange)
	}
}

// mayGoOnUnclaimed holds if the claim that was checked is the operation's own, or one that it may take.
func (p *Process) mayGoOnUnclaimed() bool {
	c, seen := p.call, p.call.check.claim
	return seen.op == nil || seen.op == c.op || c.op.isLaterThan(seen.op) && (!c.check.live || c.op.want.Preempt || seen.holder == p.Holder)
}
