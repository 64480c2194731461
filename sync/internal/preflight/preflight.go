// Package preflight finds out, before an operation's first write, what would make it fail half way. It changes
// nothing: it asks the server only by dry runs and access reviews, and where the server cannot be asked it goes on.
package preflight

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/schedule"
	"github.com/syncline-io/syncline/sync/internal/write"
)

// Checker checks the tasks of one operation.
type Checker struct {
	Request *desired.Request
	Set     *desired.Set
	Reader  *live.Reader
	// Strays are the objects that the operation adopts before it runs its tasks.
	Strays []*unstructured.Unstructured
	// Writer sends the dry runs, as the account that will write. User is that account's name, if it is impersonated.
	Writer write.Writer
	User   string
	// Bookkeeper is the cluster as the account that writes the inventory sees it.
	Bookkeeper  cluster.Cluster
	Concurrency int
	// Previews is set for a plan or a dry run. Neither sees what a write stores, so the server is asked what it would drop.
	Previews bool
	// Placeholders are as in [desired.Source].
	Placeholders map[string]bool
}

// Check returns every reason not to start the tasks, which are in the order of their schedule, and warns of fields that
// the server would drop. A dry run finds out by itself what the server refuses. So with dryRun only the fields are
// checked, and the names and sizes of the objects that a dry run cannot try.
func (c Checker) Check(ctx context.Context, tasks []schedule.Task, dryRun bool) (refusals []*fault.Error, warnings []fault.Warning) {
	errs := make([]*fault.Error, len(tasks))
	course := NewCourse(tasks)
	var open []int
	for i, task := range tasks {
		switch d := task.Decision; {
		case d == nil:
			errs[i] = c.Writer.App.Forbids(task.Removal.Write())
		case d.Waits() && course.changes > 0 && !dryRun: // one of the other writes may repair what keeps it from being compared
		case d.Blocker() != nil:
			errs[i] = d.Blocker()
		case d.Action != decide.Unchanged:
			open = append(open, i)
		}
	}
	lists.InParallel(c.Concurrency, open, func(i int) bool {
		errs[i] = c.checkManifest(ctx, tasks[i].Decision, course, dryRun)
		return true
	})
	open = lists.Filter(open, func(i int) bool { return errs[i] == nil })
	trials := c.tryDoubtfulFields(ctx, tasks, open, course)
	lists.InParallel(c.Concurrency, open, func(i int) bool {
		switch d, answer := tasks[i].Decision, trials[i].answer; {
		case namesUnknownField(answer):
			errs[i] = unknownFieldFault(d.Object, answer)
		case !dryRun && tasks[i].Phase != hooks.SyncFail:
			errs[i] = c.checkWithServer(ctx, d, course, answer != nil && fault.IsOwnFault(answer))
		}
		return true
	})
	for _, i := range open {
		warnings = append(warnings, trials[i].warnings...)
	}
	for _, stray := range c.Strays {
		errs = append(errs, c.Writer.App.RefusesToAdopt(c.Request, stray))
	}
	if !dryRun && course.canFailHalfWay() {
		errs = append(errs, c.missingRights(ctx, tasks, course))
	}
	return lists.Filter(errs, func(err *fault.Error) bool { return err != nil }), warnings
}

func (c Checker) checkManifest(ctx context.Context, d *decide.Decision, course *Course, dryRun bool) *fault.Error {
	if err := c.checkPlaceholders(d); err != nil {
		return err
	}
	if !dryRun || course.newNamespaces[d.Object.Key.Namespace] || d.Unserved != nil {
		if err := checkLimits(d); err != nil {
			return err
		}
	}
	return c.checkSchema(ctx, d, course)
}

// MissingNamespaces warns of writes into namespaces that do not exist. It is no refusal, as something that an earlier
// wave starts may create them.
func (c Checker) MissingNamespaces(ctx context.Context) (warnings []fault.Warning) {
	home := c.Request.Inventory.Namespace
	recorded, _ := c.Reader.Inventory(ctx) // the plan has read it
	exists := map[string]bool{"": true, home: recorded.Exists()}
	needed := []string{home}
	for _, o := range c.Set.Targets {
		seen, _ := c.Reader.Observed(o)
		needed = append(needed, o.Key.Namespace)
		exists[o.Key.Namespace] = exists[o.Key.Namespace] || seen.Live != nil
		if o.Key.GroupKind() == object.Namespace {
			exists[o.Key.Name] = true
		}
	}
	doubtful := slices.DeleteFunc(lists.SortedSet(needed), func(name string) bool { return exists[name] })
	for i, missing := range lists.InParallel(c.Concurrency, doubtful, func(name string) bool {
		obj, err := c.Reader.GetOnce(ctx, object.NamespaceKey(name), "v1")
		return obj == nil && err == nil
	}) {
		if missing {
			warnings = append(warnings, fault.Warning{
				Object: object.NamespaceKey(doubtful[i]), Message: "does not exist, so writes into it will fail: " + write.NamespaceAdvice,
			})
		}
	}
	return warnings
}
