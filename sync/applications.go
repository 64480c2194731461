package sync

import (
	"cmp"
	"context"
	"fmt"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// AppRef names another application on the same cluster.
type AppRef struct {
	// Namespace is its destination. The default is that of the application which names it.
	Namespace string `json:"namespace"`
	// Name is like "Database.example.com/orders" for an application with an owner: its kind and group come first.
	Name string `json:"name"`
	// InventoryNamespace holds its inventory. By default that is looked for in its destination, and then beside the
	// inventory of the application which names it.
	InventoryNamespace string `json:"inventoryNamespace,omitempty"`
}

// String returns "namespace/name".
func (r AppRef) String() string { return r.Namespace + "/" + r.Name }

// awaitedApps returns the applications that the request waits for before it begins. A heal restores what was there before,
// so it waits for none.
func (p *pass) awaitedApps() []AppRef {
	if p.request.Delete || p.request.heals() {
		return nil
	}
	return p.sc.cfg.App.DependsOn
}

// awaitApps pauses the step for each application that is not ready, unless the operation has the claim already.
func (q queuer) awaitApps(ctx context.Context) error {
	if q.op.state.Turn.Begun {
		return nil
	}
	var errs []*fault.Error
	for _, ref := range q.pass.awaitedApps() {
		if err := q.awaitApp(ctx, ref); err != nil {
			errs = append(errs, fault.Newf(err.Layer, err.Code, "reading the application %s, on which this one depends: %w", ref, err.Err))
		}
	}
	if turn := q.pass.writer.Turn; len(q.op.waits) > 0 && turn.Look(ctx) != nil { // it may have been superseded meanwhile
		turn.StayQueued()
	}
	return fault.Join(errs...)
}

func (q queuer) awaitApp(ctx context.Context, ref AppRef) *fault.Error {
	other, recorded, err := q.findApp(ctx, ref)
	if err != nil {
		return err
	}
	wait := func(format string, args ...any) {
		q.op.waitForForeign(Wait{For: WaitForApplication, Object: other.Store.Key(), Reason: ref.String() + " " + fmt.Sprintf(format, args...)}, "v1")
	}
	switch claim := recorded.Claim; {
	case !recorded.Exists():
		wait("has never been synced")
	case claim.Incomplete && claim.Unfinished():
		wait("has not finished its operation %s", claim.Operation)
	case claim.Incomplete:
		wait("has not succeeded in its last sync")
	default:
		return q.awaitObjectsOf(ctx, other, wait)
	}
	return nil
}

func (q queuer) awaitObjectsOf(ctx context.Context, other live.Config, wait func(string, ...any)) *fault.Error {
	snapshot, err := q.pass.reader.For(other).Snapshot(ctx, nil)
	if err != nil {
		return err
	}
	if len(snapshot.Gaps) > 0 {
		return snapshot.Gaps[0].Err
	}
	for _, obj := range snapshot.Members {
		if object.HookSpec(obj).Hook || object.IsTerminating(obj) {
			continue
		}
		if judged := crew(q).judgeForeign(ctx, obj); judged.Status != health.Healthy {
			key := cluster.KeyOf(obj)
			wait("is not ready: %s: %s", key, crew(q).explain(ctx, obj, judged))
			q.op.watchByName(key, obj.GroupVersionKind().Version)
			break
		}
	}
	return nil
}

// findApp returns the Config for reading another application, and that application's inventory.
func (q queuer) findApp(ctx context.Context, ref AppRef) (live.Config, inventory.Inventory, *fault.Error) {
	own := q.pass.sc.cfg.App
	load := func(namespace string) (live.Config, inventory.Inventory, *fault.Error) {
		other := q.pass.sc.live.Of(ref.Name, ref.Namespace, namespace)
		recorded, err := q.pass.reader.For(other).Inventory(ctx)
		return other, recorded, err
	}
	other, recorded, err := load(cmp.Or(ref.InventoryNamespace, ref.Namespace))
	if !recorded.Exists() && ref.InventoryNamespace == "" && own.InventoryNamespace != own.Namespace && own.InventoryNamespace != ref.Namespace {
		if beside, recordedBeside, _ := load(own.InventoryNamespace); recordedBeside.Exists() {
			return beside, recordedBeside, nil
		}
	}
	return other, recorded, err
}

// missingKinds refuses the objects whose kinds are still not served, and could only have been installed by [App.DependsOn].
func (q queuer) missingKinds(op prepared) error {
	var errs []*fault.Error
	for _, task := range op.tasks {
		if d := task.Decision; d != nil && d.Unserved != nil && d.Object.Definition == nil && !d.Object.MayGetKindLate() {
			errs = append(errs, d.Object.Fault(fault.Newf(d.Unserved.Layer, fault.InvalidInput,
				"%w, although the applications that this one depends on are ready: correct the apiVersion, or add its CRD", d.Unserved.Err)))
		}
	}
	return fault.Join(errs...)
}
