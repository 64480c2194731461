package sync

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/schedule"
)

// awaited judges, for one step, the objects that others of the stage depend on. It pauses the step once for each that is not ready.
type awaited struct {
	crew
	isWritten     func(*desired.Object) bool
	degradedSince metav1.MicroTime

	ready map[cluster.Key]bool
	errs  []*fault.Error
}

func newAwaited(c crew, isWritten func(*desired.Object) bool) *awaited {
	return &awaited{crew: c, isWritten: isWritten, degradedSince: c.op.now(), ready: map[cluster.Key]bool{}}
}

// due returns the objects of a batch whose dependencies are met, and any transient errors from reading the dependencies.
func (w *awaited) due(ctx context.Context, batch []*desired.Object) ([]*desired.Object, error) {
	unwritten := func(o *desired.Object) bool { return !w.isWritten(o) }
	var ordinary []*desired.Object
	for _, o := range batch {
		if d := w.dependenciesOf(o); d != nil {
			ordinary = append(ordinary, lists.Filter(d.Ready, func(o *desired.Object) bool { return o.Ordinary() && w.isWritten(o) })...)
		}
	}
	w.pass.reader.Observe(ctx, w.pass.set, ordinary) // all at once, which takes fewer requests
	w.errs = nil
	due := lists.Filter(batch, func(o *desired.Object) bool {
		d := w.dependenciesOf(o)
		return d == nil || !slices.ContainsFunc(d.Ready, unwritten) && !slices.ContainsFunc(d.Written, unwritten) && w.areReady(ctx, o, d)
	})
	return due, fault.Join(w.errs...)
}

func (w *awaited) areReady(ctx context.Context, dependent *desired.Object, d *schedule.Dependencies) bool {
	all := true
	judge := func(key cluster.Key, isReady func() bool) {
		ready, judged := w.ready[key]
		if waits := len(w.op.waits); !judged {
			ready = isReady()
			for i := range w.op.waits[waits:] {
				wait := &w.op.waits[waits+i]
				wait.For, wait.Reason = WaitForDependency, fmt.Sprintf("%s; %s depends on it", wait.Reason, dependent.Key)
			}
		}
		w.ready[key], all = ready, all && ready
	}
	for _, o := range d.Ready {
		judge(o.Key, func() bool { return w.isOwnReady(ctx, o) })
	}
	for _, key := range d.Outside {
		judge(key, func() bool { return w.isOutsideReady(ctx, dependent, key) })
	}
	return all
}

// isOwnReady reports whether a dependency that the operation has written is ready. Like the stage's gate,
// it may fail the stage.
func (w *awaited) isOwnReady(ctx context.Context, o *desired.Object) bool {
	if o.Spec.Hook {
		return w.hasSucceeded(o)
	}
	seen, _ := w.pass.reader.Observed(o)
	seen = w.pass.asLastSeen(ctx, o, seen)
	if _, err := gate(w.crew).requirePresent([]*desired.Object{o}, []live.Observation{seen}, true); err != nil || seen.Live == nil {
		w.errs = append(w.errs, fault.All(err)...)
		return false
	}
	judge := readiness{pass: w.pass, changedBy: w.op.clock.Now(), relapse: w.op.state.Cursor.Relapse}
	return gate(w.crew).judgeHealth(ctx, judge, o, seen.Live, w.degradedSince, true)
}

// hasSucceeded reports whether a hook has succeeded, or had no need to run. It pauses the step for one that is running.
func (w *awaited) hasSucceeded(hook *desired.Object) bool {
	runs := hookRunner(w.crew).runsWhere(func(run HookRun) bool { return run.Object == hook.Key && run.Phase == hook.Phase })
	if len(runs) == 0 || !isRunning(*runs[0]) {
		return len(runs) == 0 || runs[0].Outcome == HookSucceeded
	}
	if w.pass.decisions[hook] != nil {
		w.op.lookAgainBy(w.op.clock.Now()) // this step has started the hook, which may end at once
	}
	w.op.wait(Wait{Object: hook.Key, Reason: "the hook is running"}, hook.GVK().Version)
	return false
}

// isOutsideReady reports whether a dependency that the operation does not write is ready. It never fails the stage for
// that object's health, which is someone else's to repair.
func (w *awaited) isOutsideReady(ctx context.Context, dependent *desired.Object, key cluster.Key) bool {
	obj, version, err := w.pass.readOutside(ctx, key)
	switch {
	case err != nil && err.Transient():
		w.errs = append(w.errs, err.For(key))
		return false
	case err != nil:
		w.op.record(dependent.Fault(err))
		return false
	case version == "":
		w.op.wait(Wait{Object: key, Reason: "the cluster does not serve its kind"}, "")
		return false
	case obj == nil:
		w.op.waitForForeign(Wait{Object: key, Reason: "it does not exist"}, version)
		return false
	}
	judged := w.judgeForeign(ctx, obj)
	if judged.Status != health.Healthy {
		w.op.waitForForeign(Wait{Object: key, Reason: w.explain(ctx, obj, judged)}, version)
	}
	return judged.Status == health.Healthy
}

// judgeForeign judges an object whose manifest is not known.
func (c crew) judgeForeign(ctx context.Context, obj *unstructured.Unstructured) ready {
	return readiness{pass: c.pass, changedBy: c.op.clock.Now()}.ofObject(ctx, obj, obj, c.pass.sc.cfg.Health.Assess(obj))
}

// readOutside reads a dependency that the operation does not write. The version is empty if its kind is not served.
func (p *pass) readOutside(ctx context.Context, key cluster.Key) (obj *unstructured.Unstructured, version string, _ *fault.Error) {
	resource, unserved := p.reader.Kinds.Find(ctx, key.GroupKind().WithVersion(""))
	switch denial := p.sc.policy.forbids(key); {
	case denial != nil:
		return nil, "", fault.Newf(denial.Layer, denial.Code, "it depends on %s, which the project does not allow: %w", key, denial.Err)
	case unserved != nil && unserved.Code == fault.KindNotServed:
		return nil, "", nil
	case unserved != nil:
		return nil, "", unserved
	}
	obj, err := p.reader.Get(ctx, key, resource.GVK.Version)
	if err != nil {
		return nil, "", fault.OfRequest(fault.Observe, fmt.Errorf("reading the dependency %s: %w", key, err))
	}
	return p.orExpired(ctx, key, obj), resource.GVK.Version, nil
}

// checkOutside refuses the dependencies that could never be read, and warns of those that do not exist.
func (pl planner) checkOutside(ctx context.Context) (refusals []*fault.Error, warnings []fault.Warning) {
	p, dependents := pl.pass, map[cluster.Key]*desired.Object{}
	var keys []cluster.Key
	for _, o := range p.schedule.AllWrites() {
		if d := p.schedule.Dependencies(o); d != nil {
			for _, key := range lists.Filter(d.Outside, func(key cluster.Key) bool { return dependents[key] == nil }) {
				dependents[key], keys = o, append(keys, key)
			}
		}
	}
	type reading struct {
		missing bool
		err     *fault.Error
	}
	for i, r := range lists.InParallel(p.sc.cfg.Concurrency, keys, func(key cluster.Key) reading {
		obj, _, err := p.readOutside(ctx, key)
		return reading{obj == nil && err == nil, err}
	}) {
		if o := dependents[keys[i]]; r.missing {
			warnings = append(warnings, o.Warning("it depends on %s, which does not exist and is not written by this operation, so it waits for that", keys[i]))
		} else if r.err != nil && !r.err.Transient() && !fault.LacksRight(r.err) { // an earlier write may grant the right
			refusals = append(refusals, o.Fault(r.err))
		}
	}
	return refusals, warnings
}
