package preflight

import (
	"math"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/schedule"
)

// never is the index of something that the operation does not do.
const never = math.MaxInt

// Course says what an operation has done by the time it comes to a write, and so whether the server's present answer
// about that write will still hold then. Its numbers are indexes of tasks: where each thing first happens.
type Course struct {
	index map[*desired.Object]int
	// changes counts the tasks that send something, and secondStage is the first of those that is not in the first stage.
	changes, secondStage int

	write, deletion int
	// rules is the first change to an admission webhook or policy. empoweredHook is the first hook whose pods have a
	// ServiceAccount, and so may change the cluster.
	rules, empoweredHook int
	// policy is the first change to an object that the server's own admission plugins read, or to a custom object,
	// which may have any effect.
	policy int
	// shrinking has, for each kind, the first deletion or update, either of which may free a quota or a port. putOff
	// are the kinds of which an object in use is pruned after the last wave.
	shrinking map[schema.GroupKind]int
	putOff    map[schema.GroupKind]bool
	// used holds what the workloads that are updated refer to.
	used map[cluster.Key]bool

	// created holds the names of the objects that do not exist yet, and newNamespaces those of the Namespaces among them.
	created, newNamespaces map[string]bool
	changedCRDs            map[cluster.Key]bool
	// mutates is set if the manifests have a mutating webhook or policy, which may complete other objects.
	mutates bool
}

// NewCourse reads tasks that are in the order of their schedule.
func NewCourse(tasks []schedule.Task) *Course {
	c := &Course{
		index: map[*desired.Object]int{}, shrinking: map[schema.GroupKind]int{}, putOff: map[schema.GroupKind]bool{}, used: map[cluster.Key]bool{},
		created: map[string]bool{}, newNamespaces: map[string]bool{}, changedCRDs: map[cluster.Key]bool{},
		secondStage: never, write: never, deletion: never, rules: never, policy: never, empoweredHook: never,
	}
	var firstStage schedule.Position
	for i, task := range tasks {
		if task.Decision != nil {
			c.index[task.Decision.Object] = i
			c.mutates = c.mutates || strings.HasPrefix(task.Decision.Object.Key.Kind, "Mutating")
		}
		if !task.Sends() {
			continue
		}
		c.changes++
		if c.changes == 1 {
			firstStage = task.Position
		} else if task.Position != firstStage {
			c.secondStage = min(c.secondStage, i)
		}
		if task.Removal != nil {
			c.noteRemoval(i, task.Removal)
		} else {
			c.noteWrite(i, task.Decision)
		}
	}
	return c
}

func (c *Course) noteRemoval(i int, r *decide.Removal) {
	c.deletion = min(c.deletion, i)
	c.putOff[r.Key.GroupKind()] = c.putOff[r.Key.GroupKind()] || r.PutOff()
	c.noteChange(i, r.Live, true)
}

// noteChange records that the task with index i creates, changes or deletes obj. exists says whether the object exists before.
func (c *Course) noteChange(i int, obj *unstructured.Unstructured, exists bool) {
	kind := object.KindOf(obj)
	if _, earlier := c.shrinking[kind]; exists && !earlier {
		c.shrinking[kind] = i
	}
	if kind.Group == object.AdmissionGroup {
		c.rules = min(c.rules, i)
	}
	if builtin.IsCustom(obj.GroupVersionKind()) || kind.Group == object.RBACGroup || desired.IsPrerequisite(kind) ||
		kind == object.Namespace || kind.Kind == "LimitRange" || kind.Kind == "ResourceQuota" {
		c.policy = min(c.policy, i)
	}
}

func (c *Course) noteWrite(i int, d *decide.Decision) {
	o := d.Object
	if d.Action != decide.Mark {
		c.write = min(c.write, i)
		c.noteChange(i, o.Body, d.Live != nil)
	}
	if d.Action != decide.Mark && d.Live != nil && !o.Spec.Hook {
		for _, reference := range desired.Uses(o.Body) {
			c.used[reference.Key] = true
		}
	}
	if d.Action == decide.Recreate && !o.Spec.Hook {
		c.deletion = min(c.deletion, i)
	}
	if d.Live == nil {
		c.created[o.Key.Name] = true
		c.newNamespaces[o.Key.Name] = c.newNamespaces[o.Key.Name] || o.Key.GroupKind() == object.Namespace
	}
	if o.Key.GroupKind() == object.CRD && d.Diff().Modified() {
		c.changedCRDs[o.Key] = true
	}
	if o.Spec.Hook && slices.ContainsFunc(desired.Needs(o.Body), func(key cluster.Key) bool { return key.GroupKind() == object.ServiceAccount }) {
		c.empoweredHook = min(c.empoweredHook, i)
	}
}

// canFailHalfWay reports whether a failed write would leave more behind than the other writes of its own stage.
func (c *Course) canFailHalfWay() bool { return c.deletion != never || c.secondStage != never }

// isExposed reports whether a write is worth a dry run of its own. That is so for every write of an operation that
// deletes, and for an object that an updated workload uses. In a stage after the first it is also so for a change, but
// not for a creation: a new application loses nothing by being installed in part.
func (c *Course) isExposed(d *decide.Decision) bool {
	i := c.index[d.Object]
	changesObject := d.Action == decide.Update || d.Action == decide.Replace || d.Action == decide.Recreate && !d.Object.Spec.Hook
	return d.Action != decide.Mark && (c.deletion != never || c.used[d.Object.Key]) || changesObject && c.secondStage <= i
}

// DefinitionChanges reports whether the operation changes the CRD of an object, so that a dry run of the object proves
// nothing before that change.
func (c *Course) DefinitionChanges(o *desired.Object) bool {
	return o.Definition != nil && c.changedCRDs[o.Definition.Key]
}

// missingName matches the server's messages about a missing object, such as a namespace, a ServiceAccount or a class.
var missingName = regexp.MustCompile(`"([^"]+)" not found|no \w+ with name (\S+) `)

// Excuse says why the server's refusal of a dry run proves nothing, or returns "".
func (c *Course) Excuse(o *desired.Object, refusal error) string {
	if c.DefinitionChanges(o) {
		return "its CRD has to be updated first"
	}
	if apierrors.IsNotFound(refusal) || apierrors.IsForbidden(refusal) {
		for _, match := range missingName.FindAllStringSubmatch(refusal.Error(), -1) {
			if c.created[match[1]+match[2]] {
				return "it needs an object that is not created yet: " + refusal.Error()
			}
		}
	}
	return ""
}

// mayCure reports whether a task before the write could make the server accept it after all.
func (c *Course) mayCure(d *decide.Decision, refusal error) bool {
	i, kind, text := c.index[d.Object], d.Object.Key.GroupKind(), refusal.Error()
	shrinks, shrinksKind := c.shrinking[kind]
	makesRoom := shrinksKind && shrinks < i || kind == object.Pod && c.deletion < i && strings.Contains(text, "quota")
	switch {
	case c.Excuse(d.Object, refusal) != "" || c.rules < i:
		return true
	case fault.IsOwnFault(refusal): // a hook may delete the live object, as some charts do for an immutable field
		return d.Live != nil && c.empoweredHook < i && fault.NamesImmutableField(refusal)
	case apierrors.IsNotFound(refusal): // something that has been started may create the namespace
		return c.policy < i || c.write < i && c.secondStage <= i
	case c.putOff[kind]: // the object in use may block this write, and a refusal would keep that object in use for good
		return true
	case fault.IsByAdmission(refusal): // admission may depend on any other object
		return c.write < i || c.policy < i || makesRoom
	default:
		return c.policy < i || makesRoom
	}
}
