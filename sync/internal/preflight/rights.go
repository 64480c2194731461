package preflight

import (
	"context"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/schedule"
)

// right is a verb on a kind in a namespace, with the names of the objects for which it is needed.
type right struct {
	account cluster.Cluster
	request cluster.AuthorizeRequest
	names   []string
}

func (r *right) String() string {
	text := r.request.Verb + " " + schema.GroupResource{Group: r.request.Group, Resource: r.request.Resource}.String()
	if r.request.Namespace != "" {
		text += " in " + r.request.Namespace
	}
	return text
}

// isMissing asks about single objects only if the account lacks the right for all of them, since a role may name them.
func (r *right) isMissing(ctx context.Context) bool {
	return live.IsDenied(ctx, r.account, r.request) && slices.ContainsFunc(r.names, func(name string) bool {
		named := r.request
		named.Name = name
		return name == "" || live.IsDenied(ctx, r.account, named)
	})
}

// missingRights returns one error that names every right which the operation needs and the account lacks, or nil.
func (c Checker) missingRights(ctx context.Context, tasks []schedule.Task, course *Course) *fault.Error {
	if !live.IsDenied(ctx, c.Writer.Cluster, cluster.AuthorizeRequest{Verb: "*", Group: "*", Resource: "*"}) {
		return nil // one question settles it for an administrator
	}
	rights := c.inventoryRights(ctx, tasks)
	if !c.mayGrantItself(ctx, tasks) {
		rights = append(rights, c.taskRights(ctx, tasks)...)
	}
	// Some clusters give an account its rights in a namespace as that is created.
	rights = slices.DeleteFunc(rights, func(r *right) bool { return course.newNamespaces[r.request.Namespace] })
	var missing []string
	for i, isMissing := range lists.InParallel(c.Concurrency, rights, func(r *right) bool { return r.isMissing(ctx) }) {
		if isMissing {
			missing = append(missing, rights[i].String())
		}
	}
	if len(missing) == 0 {
		return nil
	}
	// This is the status with which the first of those requests would have failed.
	return fault.New(fault.Permission, fault.Refused, &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden,
		Message: "nothing is written, because the account is forbidden to " + strings.Join(lists.SortedSet(missing), ", ") + ": grant it these rights",
	}})
}

func (c Checker) taskRights(ctx context.Context, tasks []schedule.Task) (rights []*right) {
	byRequest := map[cluster.AuthorizeRequest]*right{}
	for _, task := range lists.Filter(tasks, schedule.Task.Sends) {
		key, resource, verbs := c.requestsOf(ctx, task)
		for _, verb := range verbs {
			request := cluster.AuthorizeRequest{Verb: verb, Group: key.Group, Resource: resource, Namespace: key.Namespace}
			if key.GroupKind() == object.Namespace && verb != "create" { // a Role inside may grant rights on its own Namespace
				request.Namespace = key.Name
			}
			if byRequest[request] == nil {
				byRequest[request] = &right{account: c.Writer.Cluster, request: request}
				rights = append(rights, byRequest[request])
			}
			byRequest[request].names = append(byRequest[request].names, key.Name)
		}
	}
	return rights
}

// requestsOf returns no verbs for an object whose resource name is not known yet.
func (c Checker) requestsOf(ctx context.Context, task schedule.Task) (key cluster.Key, resource string, verbs []string) {
	if r := task.Removal; r != nil {
		key, verbs = r.Key, []string{"delete"}
		if r.Release {
			verbs = []string{"patch"}
		}
	} else {
		key, verbs = task.Decision.Object.Key, verbsOf(task.Decision)
		if definition := task.Decision.Object.Definition; definition != nil {
			return key, object.Field[string](definition.Body.Object, "spec", "names", "plural"), verbs
		}
	}
	served, err := c.Reader.Kinds.Find(ctx, key.GroupKind().WithVersion(""))
	if err != nil {
		return key, "", nil
	}
	return key, served.Plural, verbs
}

func verbsOf(d *decide.Decision) (verbs []string) {
	spec := d.Object.Spec
	if d.Action == decide.Create || d.Action == decide.Recreate {
		verbs = append(verbs, "create")
	}
	if d.Action == decide.Replace {
		verbs = append(verbs, "update")
	}
	// A hook is patched when its finalizer is removed.
	if spec.Hook || d.Action == decide.Update || d.Action == decide.Mark || d.Command == decide.ByServerSideApply {
		verbs = append(verbs, "patch")
	}
	if d.Action == decide.Recreate || spec.DeletesOn(hooks.HookSucceeded) {
		verbs = append(verbs, "delete")
	}
	return verbs
}

func (c Checker) inventoryRights(ctx context.Context, tasks []schedule.Task) []*right {
	recorded, _ := c.Reader.Inventory(ctx) // the plan has read it
	grows := slices.ContainsFunc(tasks, func(task schedule.Task) bool {
		d := task.Decision
		return d != nil && !d.Patched && !d.Object.Implied && !slices.Contains(recorded.Pairs, inventory.PairOf(d.Object.Key))
	})
	var verbs []string
	switch {
	case grows && !recorded.Exists():
		verbs = []string{"create"}
	case grows:
		verbs = []string{"update"}
	}
	if c.Request.Delete && recorded.Exists() {
		verbs = append(verbs, "delete")
	}
	rights := make([]*right, len(verbs))
	for i, verb := range verbs {
		request := cluster.AuthorizeRequest{Verb: verb, Resource: "configmaps", Namespace: c.Request.Inventory.Namespace}
		rights[i] = &right{account: c.Bookkeeper, request: request, names: []string{c.Request.Inventory.Name}}
	}
	return rights
}

// mayGrantItself reports whether the operation writes a role or a binding that can give the account rights which it
// lacks now. That takes the verb escalate or bind.
func (c Checker) mayGrantItself(ctx context.Context, tasks []schedule.Task) bool {
	var grants []*right
	for _, task := range tasks {
		if task.Decision == nil || !task.Sends() || task.Decision.Object.Key.Group != object.RBACGroup {
			continue
		}
		o := task.Decision.Object
		verb, kind, name := "escalate", o.Key.Kind, o.Key.Name
		if role := object.Field[map[string]any](o.Body.Object, "roleRef"); role != nil {
			verb, kind, name = "bind", object.Field[string](role, "kind"), object.Field[string](role, "name")
		}
		grants = append(grants, &right{account: c.Writer.Cluster, names: []string{""}, request: cluster.AuthorizeRequest{
			Verb: verb, Group: object.RBACGroup, Resource: strings.ToLower(kind) + "s", Namespace: o.Key.Namespace, Name: name,
		}})
	}
	return slices.Contains(lists.InParallel(c.Concurrency, grants, func(r *right) bool { return r.isMissing(ctx) }), false)
}
