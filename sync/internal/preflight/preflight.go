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
	// Strays are the objects that the operation adopts before its tasks.
	Strays []*unstructured.Unstructured
	// Writer sends the dry runs, as the account that will write. User names that if it is impersonated.
	Writer write.Writer
	User   string
	// Bookkeeper is the cluster as the account that writes the inventory sees it.
	Bookkeeper  cluster.Cluster
	Concurrency int
}

// Refusals returns every reason not to start the tasks, which are in the order of their schedule. A dry run finds out
// by itself what the server refuses, so for one only the schemas are checked, and the limits of what it cannot try.
func (c Checker) Refusals(ctx context.Context, tasks []schedule.Task, dryRun bool) []*fault.Error {
	errs := make([]*fault.Error, len(tasks))
	course := NewCourse(tasks)
	var open []int
	for i, task := range tasks {
		switch d := task.Decision; {
		case d == nil:
			errs[i] = c.Writer.App.Forbids(task.Removal.Write())
		case d.Waits() && course.changes > 0 && !dryRun: // one of the other writes may be what repairs it
		case d.Blocker() != nil:
			errs[i] = d.Blocker()
		case d.Action != decide.Unchanged:
			open = append(open, i)
		}
	}
	novel := novelFields(tasks, open)
	lists.InParallel(c.Concurrency, open, func(i int) bool {
		d := tasks[i].Decision
		if !dryRun || course.newNamespaces[d.Object.Key.Namespace] || d.Unserved != nil {
			errs[i] = checkLimits(d)
		}
		if errs[i] == nil {
			errs[i] = c.checkSchema(ctx, d, course)
		}
		if errs[i] == nil && !dryRun && tasks[i].Phase != hooks.SyncFail {
			errs[i] = c.checkWithServer(ctx, d, course, novel[i])
		}
		return true
	})
	if !dryRun && course.canFailHalfWay() {
		errs = append(errs, c.missingRights(ctx, tasks, course))
	}
	return lists.Filter(errs, func(err *fault.Error) bool { return err != nil })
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
		obj, err := c.Reader.Get(ctx, object.NamespaceKey(name), "v1")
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
