package sync

import (
	"errors"
	"fmt"

	"github.com/syncline-io/syncline/options"
)

// checkLive refuses a decision that the policy or the live object forbids.
func (p *pass) checkLive(t *target, d *decision) {
	p.checkRival(t, d)
	if d.action != ActionUnchanged {
		if denial := p.forbidsWrite(CheckRequest{Object: t.key, Action: d.action, Desired: t.object, Live: t.live}); denial != nil {
			d.refusal = t.fault(denial)
			return
		}
	}
	if d.action != ActionRecreate || specOf(t.live).Hook {
		return // an earlier run's object is there to be replaced
	}
	own, _ := options.ParseResource(annotationsOf(t.live))
	live := options.Effective{Resource: own}
	if d.clearsHook && (keptByHelm(t.live) || !live.Get(options.Prune).IsTrue() || !live.Get(options.Delete).IsTrue()) {
		d.refusal = t.fault(newError(LayerHook, ErrNotOwned, errors.New(
			"an object that is protected from deletion has the hook's name: rename the hook or delete the object")))
	}
	if !own.Understood() {
		d.refusal = t.fault(newError(LayerOptions, ErrInvalidInput, errors.New(
			"it would have to be deleted, but the live object's options hold something unknown or invalid, which may be meant to protect it: correct them")))
	}
}

// checkRival looks at whose the live object is. Another application's may be taken over, but is never deleted.
func (p *pass) checkRival(t *target, d *decision) {
	if t.current() == nil || d.patched || t.implied || p.owner.Owns(t.live) {
		return
	}
	refuse := func(format string, args ...any) {
		d.refusal = t.fault(newError(LayerSharedResource, ErrNotOwned, fmt.Errorf(format, args...)))
	}
	rival, failOnShared := p.owner.Rival(t.live), p.appOption(options.FailOnSharedResource)
	switch {
	case rival != "" && failOnShared.IsTrue():
		refuse("it belongs to %s (%s): remove it from one of the two", rival, failOnShared)
	case rival != "" && d.action == ActionRecreate:
		refuse("it belongs to %s, and would have to be deleted: remove it from one of the two", rival)
	case rival != "":
		d.warnings = append(d.warnings, t.warning("it belongs to %s; a sync takes it over", rival))
	case d.clearsHook && !specOf(t.live).Hook:
		refuse("an object that is neither a hook nor this application's has the hook's name: rename the hook or delete the object")
	}
}
