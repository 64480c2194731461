package preflight

import (
	"cmp"
	"context"
	"fmt"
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
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/schedule"
)

// right is a verb on a kind in a namespace, with the names of the objects for which it is needed.
type right struct {
	// account acts as user, which is empty for the caller's own.
	account cluster.Cluster
	user    string
	request cluster.AuthorizeRequest
	names   []string
	// first is the first object that needs the right.
	first cluster.Key
}

// refusal describes the missing right in the words of the server's Forbidden error.
func (r *right) refusal() string {
	subject, req := "the account", r.request
	if r.user != "" {
		subject = fmt.Sprintf("User %q", r.user)
	}
	text := fmt.Sprintf("%s cannot %s resource %q", subject, req.Verb, schema.GroupResource{Group: req.Group, Resource: req.Resource})
	if req.Namespace != "" {
		text += fmt.Sprintf(" in the namespace %q", req.Namespace)
	}
	return text
}

// isMissing reports whether the account lacks the right for one of the objects. It asks by name only if the account
// lacks the right for the whole kind, since a role may list resourceNames.
func (r *right) isMissing(ctx context.Context) bool {
	return live.IsDenied(ctx, r.account, r.request) && slices.ContainsFunc(r.names, func(name string) bool {
		named := r.request
		named.Name = name
		return name == "" || live.IsDenied(ctx, r.account, named)
	})
}

// missingRights returns one error that names every right which the operation needs and the account lacks, or nil.
func (c Checker) missingRights(ctx context.Context, tasks []schedule.Task, course *Course) *fault.Error {
	rights := c.inventoryRights(ctx, tasks)
	everything := cluster.AuthorizeRequest{Verb: "*", Group: "*", Resource: "*"} // one access review is enough for an administrator
	if live.IsDenied(ctx, c.Writer.Cluster, everything) && !c.mayGrantItself(ctx, tasks) {
		rights = append(c.taskRights(ctx, tasks), rights...)
	}
	// Some clusters give an account its rights in a namespace as that is created.
	rights = slices.DeleteFunc(rights, func(r *right) bool { return course.newNamespaces[r.request.Namespace] })
	var missing []string
	var first cluster.Key
	for i, isMissing := range lists.InParallel(c.Concurrency, rights, func(r *right) bool { return r.isMissing(ctx) }) {
		if isMissing {
			missing, first = append(missing, rights[i].refusal()), cmp.Or(first, rights[i].first)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	// This is the status with which the first of those requests would have failed.
	return fault.New(fault.Permission, fault.Refused, &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden,
		Message: "nothing is written, because requests would be forbidden: " + strings.Join(lists.SortedSet(missing), "; ") + ": grant these rights",
	}}).For(first)
}

func (c Checker) taskRights(ctx context.Context, tasks []schedule.Task) (rights []*right) {
	byRequest := map[cluster.AuthorizeRequest]*right{}
	for _, n := range c.needsOf(tasks) {
		resource := c.resourceOf(ctx, n)
		if resource == "" {
			continue
		}
		request := cluster.AuthorizeRequest{Verb: n.verb, Group: n.key.Group, Resource: resource, Namespace: n.key.Namespace}
		if n.key.GroupKind() == object.Namespace && n.name != "" { // a Role inside may grant rights on its own Namespace
			request.Namespace = n.key.Name
		}
		if byRequest[request] == nil {
			byRequest[request] = &right{account: c.Writer.Cluster, user: c.User, request: request}
			rights = append(rights, byRequest[request])
		}
		r := byRequest[request]
		r.names = append(r.names, n.name)
		if r.first.Name == "" && n.key.Name != "" {
			r.first = n.key
		}
	}
	return rights
}

// need is one request about one object. Its name is empty for a POST, which is authorized without one.
type need struct {
	verb, name string
	key        cluster.Key
	definition *desired.Object
}

func (c Checker) needsOf(tasks []schedule.Task) (needs []need) {
	for _, stray := range c.Strays {
		needs = append(needs, need{verb: "patch", name: stray.GetName(), key: cluster.KeyOf(stray)})
	}
	for _, task := range lists.Filter(tasks, schedule.Task.Sends) {
		switch r, d := task.Removal, task.Decision; {
		case r != nil && r.Release:
			needs = append(needs, need{verb: "patch", name: r.Key.Name, key: r.Key})
		case r != nil:
			needs = append(needs, need{verb: "delete", name: r.Key.Name, key: r.Key})
		default:
			for _, verb := range verbsOf(d) {
				n := need{verb: verb, name: d.Object.Key.Name, key: d.Object.Key, definition: d.Object.Definition}
				if verb == "create" && d.Command != decide.ByServerSideApply {
					n.name = ""
				}
				needs = append(needs, n)
			}
			needs = append(needs, needsToSpareClaims(d)...)
			for _, e := range d.Expansions {
				needs = append(needs, need{verb: "patch", name: e.Claim.GetName(), key: cluster.KeyOf(e.Claim)})
			}
		}
	}
	return needs
}

// needsToSpareClaims returns the requests that take a StatefulSet out of its PVCs' owners before it is
// recreated, if it needs that.
func needsToSpareClaims(d *decide.Decision) []need {
	if d.Action != decide.Recreate || d.Deletion.Permit() == nil || !d.Deletion.Permit().SparesClaims() || !decide.OwnsClaims(d.Live) {
		return nil
	}
	claims := object.Key(object.Claim, d.Object.Key.Namespace, "")
	return []need{{verb: "patch", name: d.Object.Key.Name, key: d.Object.Key}, {verb: "list", key: claims}, {verb: "patch", key: claims}}
}

// resourceOf returns the plural resource name of an object's kind. It is empty for a kind that is not served yet, and
// whose CRD is not among the manifests.
func (c Checker) resourceOf(ctx context.Context, n need) string {
	if n.definition != nil {
		return object.Field[string](n.definition.Body.Object, "spec", "names", "plural")
	}
	served, _ := c.Reader.Kinds.Find(ctx, n.key.GroupKind().WithVersion(""))
	return served.Plural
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
		rights[i] = &right{account: c.Bookkeeper, request: request, first: c.Request.Inventory, names: []string{c.Request.Inventory.Name}}
		if verb == "create" {
			rights[i].names = []string{""}
		}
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
