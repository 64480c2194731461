package decide

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/internal/jsonvalue"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/render"
)

// Memory keeps an application's decisions from call to call, so that an object is not compared again while it and its
// manifest stay as they are. The zero Memory is empty, and it is safe for concurrent use.
type Memory struct {
	mu   sync.RWMutex
	kept map[cluster.Key]*remembered
}

// Terms are the settings of a call on which its decisions depend.
type Terms struct {
	// Options are the application's sync options, as text.
	Options string
	// OnlyShown is set for decisions that are never carried out.
	OnlyShown bool
}

// remembered is a decision without the live object and the merge, which take far more memory.
type remembered struct {
	question
	// custom is a hash of the live object if its kind is custom. The CRD can change what is read while the resource version stays.
	custom uint64
	// confirmed is set if the call had the server confirm every difference, which may have shown one to be none.
	confirmed bool

	action          Action
	reason, manager string
	migrateFrom     []string
	patched, whole  bool
	warnings        []fault.Warning
	// difference is nil for an object that needs no write. If it is set, the decision can be shown but not carried out.
	difference *diff.Result
}

// question identifies the inputs of a decision: the manifest, its CRD, the live object's version and the options. The
// origin is among them, as warnings name it.
type question struct {
	manifest, definition jsonvalue.Kept
	origin               render.Origin
	uid                  types.UID
	resourceVersion      string
	options              string
}

func (c Decider) questionOf(o *desired.Object, seen live.Observation) question {
	q := question{manifest: o.Content, origin: o.Origin, uid: seen.Live.GetUID(), resourceVersion: seen.Live.GetResourceVersion(), options: c.Terms.Options}
	if o.Definition != nil {
		q.definition = o.Definition.Content
	}
	return q
}

// standsAlone reports whether the decision on an object can be remembered, because it depends only on what questionOf
// returns: not on the operation, on other objects, or on a verdict.
func (c Decider) standsAlone(o *desired.Object, seen live.Observation) bool {
	d := Decision{Object: o}
	followsContents := c.App.Owner.Controller != nil && object.IsContainer(o.Key.GroupKind()) // contents decide its ownerReference
	return c.Memory != nil && !followsContents && seen.Current() != nil && seen.Unserved == nil && seen.Live.GetResourceVersion() != "" &&
		!o.Content.IsZero() && (o.Definition == nil || !o.Definition.Content.IsZero()) &&
		o.Ordinary() && !o.Implied && !o.CreateOnly() && o.RestartsFor() == nil && !c.forces(&d) && !c.waits(&d)
}

// Recall returns what [Decider.Decide] would, if an earlier call has decided on the same inputs. Otherwise it is nil.
func (c Decider) Recall(o *desired.Object, seen live.Observation) *Decision {
	if !c.standsAlone(o, seen) {
		return nil
	}
	c.Memory.mu.RLock()
	known := c.Memory.kept[o.Key]
	c.Memory.mu.RUnlock()
	if known == nil || known.question != c.questionOf(o, seen) || known.confirmed && !c.ConfirmAll ||
		known.difference != nil && !c.Terms.OnlyShown || known.custom != 0 && known.custom != jsonvalue.Hash(seen.Live.Object) {
		return nil
	}
	return &Decision{
		Object: o, Observation: seen, Action: known.action, Reason: known.reason, Manager: known.manager, Patched: known.patched,
		MigrateFrom: known.migrateFrom, Warnings: slices.Clip(known.warnings), StoredWhole: known.whole, shown: copyOf(known.difference),
	}
}

// copyOf copies a difference, so that the caller of a comparison may sort or filter what it gets.
func copyOf(result *diff.Result) *diff.Result {
	if result == nil {
		return nil
	}
	own := *result
	own.Changes, own.Ignored, own.Advice = slices.Clone(own.Changes), slices.Clone(own.Ignored), slices.Clone(own.Advice)
	return &own
}

// remember stores a decision in the Memory, unless the decision may be due to a temporary failure.
func (c Decider) remember(d *Decision) {
	if !c.standsAlone(d.Object, d.Observation) || d.Blocker() != nil || d.Deletion != nil || d.DryRun.Refusal != nil || d.DryRun.failed {
		return
	}
	known := &remembered{
		question: c.questionOf(d.Object, d.Observation), confirmed: c.ConfirmAll,
		action: d.Action, reason: d.Reason, manager: d.Manager, migrateFrom: slices.Clip(d.MigrateFrom),
		patched: d.Patched, warnings: slices.Clone(d.Warnings),
	}
	if d.Merge != nil {
		if !c.Terms.OnlyShown {
			return
		}
		known.difference = copyOf(new(d.Diff()))
	}
	if builtin.IsCustom(d.Object.GVK()) {
		known.custom = jsonvalue.Hash(d.Live.Object)
	}
	// These strings are cloned, as a string of a cached object would keep the whole object in memory.
	known.uid, known.resourceVersion = types.UID(strings.Clone(string(known.uid))), strings.Clone(known.resourceVersion)
	d.StoredWhole = len(builtin.Dropped(d.Object.Body, d.Live)) == 0
	known.whole = d.StoredWhole
	c.Memory.mu.Lock()
	defer c.Memory.mu.Unlock()
	if c.Memory.kept == nil {
		c.Memory.kept = map[cluster.Key]*remembered{}
	}
	c.Memory.kept[d.Object.Key] = known
}

// Drop forgets the decisions on the objects that are obsolete. A nil Memory has none.
func (m *Memory) Drop(obsolete func(cluster.Key) bool) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.kept, func(key cluster.Key, _ *remembered) bool { return obsolete(key) })
}
