package judge

import "time"

// claim is the last write of the inventory. After a deletion, op is the operation that has deleted it.
type claim struct {
	exists           bool
	op               *operation
	holder, activity string
	moment           moment
	at               time.Time
}

func (c claim) isLive() bool { return c.activity == "Running" && time.Since(c.at) < lapse }

// sight is what the server has told a process of the inventory.
type sight struct {
	moment moment
	at     time.Time
	claim  claim
	live   bool
	// writes counts those of the inventory so far.
	writes int
}

func (j *Judge) serveInventory(p *Process, r Request) {
	c := &p.call
	wrote := r.Before != r.After
	if wrote {
		j.judgeClaim(p)
		j.claim = claim{exists: r.After.exists(), op: c.op, holder: p.Holder, activity: r.After.Activity, moment: j.now, at: time.Now()}
		j.claims, c.op.claimed = append(j.claims, j.claim), j.now
	}
	switch {
	case r.Broken:
		c.unwritable = c.unwritable || r.Verb != "get" && !r.DryRun
	case r.DryRun: // it asks for the claim's age
		c.check.live = j.claim.isLive()
	case wrote || r.Verb == "get":
		c.check, c.sent = sight{moment: j.now, at: time.Now(), claim: j.claim, live: j.claim.isLive(), writes: len(j.claims)}, 0
		if j.claim.exists {
			c.op.witness, c.op.sawDeletion = p, j.claim.op.want.Delete && j.claim.op != c.op
		}
	}
}

// judgeClaim judges a write of the inventory, given the claim that it replaces.
func (j *Judge) judgeClaim(p *Process) {
	op, old := p.call.op, j.claim
	if !op.started {
		j.Violate("claim without an operation", "%s has written the inventory", p.Holder)
	}
	if old.op == nil || old.op == op {
		return
	}
	switch {
	case old.op.isLaterThan(op) && !old.exists && !op.remembers && op.witness != p:
		j.observe(Traceless)
	case old.op.isLaterThan(op) && !old.exists && op.sawDeletion:
		j.observe(OtherDeletion)
	case old.op.isLaterThan(op):
		j.Violate("claim taken from a later operation", "%s has taken it from %s", op.name, old.op.name)
	case op.found == old.op.found && op.began < old.op.began:
		j.observe(ByClocks)
	}
	switch {
	case old.activity == "Paused":
		j.observe(Yielded)
	case old.activity != "Running":
	case !old.isLive():
		j.observe(Lapsed)
	case op.want.Preempt || old.holder == p.Holder:
		j.observe(Preempted)
	default:
		j.Violate("live claim taken", "%s has taken it from %s, which renewed it %s ago", op.name, old.op.name, time.Since(old.at))
	}
}

// entitles reports whether an operation may write under a claim. A deletion needs none while there is no inventory.
func (c claim) entitles(op *operation) bool {
	if !c.exists {
		return op.want.Delete
	}
	return c.op == op && c.activity == "Running"
}
