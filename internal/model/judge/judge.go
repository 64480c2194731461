// Package judge checks the recorded writes of one operation against the rules for deleting, for dependencies and for
// the life-cycle options.
//
// It is a second reading of those rules, and so shares no code with the engine: it parses annotations, derives marks
// and follows references by itself. Of this module it imports only the type that identifies an object.
package judge

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Object is a manifest or a live object.
type Object = unstructured.Unstructured

// Operation is what was asked of the engine, and what it did.
type Operation struct {
	// App and Namespace are the application's identity, and Options its sync options.
	App, Namespace string
	Options        []string
	// Owner is the object of the core group that owns the application, or nil.
	Owner *Object
	// Manifests name their namespaces.
	Manifests []*Object
	// Past is the application's own, and Awaited that of the application which it depends on, or nil.
	Past    Past
	Awaited *Awaited

	// These are the fields of the request. Only holds the objects of a selective sync.
	Prune, Delete, Force, AllowEmpty bool
	Only                             []cluster.Key

	// Before and After are the cluster's objects at the start and at the end.
	Before, After []*Object
	Writes        []Write
	Ending        Ending
	// Refusal is the error of an operation that was refused.
	Refusal string
	// Confirmed is set if the deletions were confirmed by the end.
	Confirmed bool
	// SucceededHooks are the hooks whose last run had succeeded when the operation was terminated.
	SucceededHooks []types.UID
	// SucceededRuns are all runs of hooks that had succeeded by the end.
	SucceededRuns []HookRun
	// Disturbed is set if a reply was lost, or someone changed something after the plan was made.
	Disturbed bool
	// Intruder is an object that someone created just before the operation would have, or nil.
	Intruder *Object
	// Waited is set if the operation has waited for another application.
	Waited bool
}

// Ending is how an operation ended.
type Ending string

// The endings. An abandoned operation was never stepped to its end.
const (
	Refused    Ending = "refused"
	Succeeded  Ending = "succeeded"
	Failed     Ending = "failed"
	Terminated Ending = "terminated"
	Abandoned  Ending = "abandoned"
)

// Verb is the kind of a request.
type Verb string

// The verbs. A server-side apply is a Create if the object did not exist, and else a Patch.
const (
	Create Verb = "create"
	Update Verb = "update"
	Patch  Verb = "patch"
	Delete Verb = "delete"
)

// Write is one request that is no read.
type Write struct {
	Verb   Verb
	Key    cluster.Key
	DryRun bool
	// Live is the object just before the request, and Stored the server's answer. Either may be nil.
	Live, Stored *Object
	Err          error
	// Options are those of a deletion.
	Options metav1.DeleteOptions
	// Cluster holds the objects just before a deletion, or before a creation that follows one.
	Cluster []*Object
	// Confirmed and Terminating say what the operation had been told by then.
	Confirmed, Terminating bool
}

// Effective reports whether the server carried out the request.
func (w Write) Effective() bool { return !w.DryRun && w.Err == nil }

// String returns a line such as "delete ConfigMap shop/old (Foreground)".
func (w Write) String() string {
	line := fmt.Sprintf("%s %s", w.Verb, w.Key)
	if policy := w.Options.PropagationPolicy; policy != nil {
		line += fmt.Sprintf(" (%s)", *policy)
	}
	if w.DryRun {
		line += " as a dry run"
	}
	if w.Err != nil {
		line += fmt.Sprintf(": %.100s", w.Err)
	}
	return line
}

// Violation is a breach of a rule.
type Violation struct {
	// Rule is the same for all breaches of one kind.
	Rule   string
	Object cluster.Key
}

// String returns the object and the rule.
func (v Violation) String() string { return fmt.Sprintf("%s: %s", v.Object, v.Rule) }

// Verdict is the judgement of an operation.
type Verdict struct {
	Violations []Violation
	// Exercised names each rule that the operation put to the test, once for each time. See [Rules].
	Exercised []string
}

// Check notes that a rule was put to the test, and whether it held.
func (v *Verdict) Check(rule string, object cluster.Key, held bool) {
	v.Exercised = append(v.Exercised, rule)
	if !held {
		v.Violations = append(v.Violations, Violation{Rule: rule, Object: object})
	}
}

// Judge checks every write of an operation.
func Judge(op *Operation) Verdict {
	var v Verdict
	for i, w := range op.Writes {
		if !w.Effective() {
			continue
		}
		switch w.Verb {
		case Delete:
			op.judgeDeletion(&v, i)
		case Create:
			op.judgeCreation(&v, i)
		}
		if w.Verb != Delete {
			op.checkDependenciesCameFirst(&v, i)
		}
		if w.Live != nil {
			op.judgeOptionsOfWrite(&v, w)
			op.checkResize(&v, w)
		}
	}
	op.judgeOptions(&v)
	op.judgeRestarts(&v)
	op.judgeHookRuns(&v)
	op.judgeWaitForApplication(&v)
	op.judgeBystanders(&v)
	op.judgeOwnerReferences(&v)
	op.noteGuardsThatHeld(&v)
	return v
}

// Rules returns all that a [Verdict] can name as exercised: each ground for a deletion, each guard on each ground,
// and the rules on order, on others' objects, on options and on when hooks run.
func Rules() []string {
	rules := []string{
		ruleByUID, ruleKeepsClaims, ruleKeepsPods, ruleStrayPods, ruleCustomFirst, rulePrunedFirst, ruleNeedsFirst, ruleForeign, ruleRecords,
		ruleDependencyFirst, ruleDependentFirst, ruleAwaitsApplication, ruleNoIdleWait,
		ruleOnlyCreated, ruleOthersUnmarked, ruleProtectionsFollow, ruleNotTakenOver, ruleRefusedFirst, ruleIntruderStays,
		ruleReverted, ruleNotReverted, ruleRestarts, ruleNoIdleRestart, ruleResizedFirst, ruleOnlyExpands,
		ruleRunsChanged, ruleSkipsUnchanged, ruleRunsHelms, ruleSkipsHelms,
	}
	for _, ground := range grounds {
		rules = append(rules, ground.name)
		for _, guard := range ground.guards {
			rules = append(rules, ground.stoppedBy(guard))
		}
	}
	return rules
}

// did reports whether one of the writes was an effective request with this verb for the object.
func did(writes []Write, verb Verb, key cluster.Key) bool {
	return slices.ContainsFunc(writes, func(w Write) bool { return w.Effective() && w.Verb == verb && w.Key == key })
}

// Find returns the object that has the key, or nil.
func Find(objects []*Object, key cluster.Key) *Object {
	return first(objects, func(obj *Object) bool { return obj.GetName() == key.Name && cluster.KeyOf(obj) == key })
}

func findUID(objects []*Object, uid types.UID) *Object {
	return first(objects, func(obj *Object) bool { return obj.GetUID() == uid })
}

func first(objects []*Object, matches func(*Object) bool) *Object {
	if i := slices.IndexFunc(objects, matches); i >= 0 {
		return objects[i]
	}
	return nil
}
