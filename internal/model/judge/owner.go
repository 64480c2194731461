package judge

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync/cluster"
)

// The rules for an application with an owner. [Rules] leaves them out, as most histories have none.
const (
	RuleOwnerInScope = "only an object in its namespace refers to the application's owner"
	RuleOutlives     = "what is protected from deletion, or left by one, does not refer to the application's owner"
	RuleGoesAlong    = "an object that a sync creates without protection refers to the application's owner"
)

func (op *Operation) trackedName() string {
	if op.Owner == nil {
		return op.App
	}
	return op.Owner.GetKind() + "/" + op.App
}

// shortName stands for the application in the names of its records.
func (op *Operation) shortName() string {
	if op.Owner == nil {
		return op.App
	}
	sum := sha256.Sum256([]byte(op.trackedName()))
	return fmt.Sprintf("%s.%s-%x", op.App, strings.ToLower(op.Owner.GetKind()), sum[:5])
}

func (op *Operation) isOtherOwner(reference metav1.OwnerReference) bool {
	return op.Owner == nil || reference.UID != op.Owner.GetUID()
}

func (op *Operation) refersToOwner(obj *Object) bool {
	return slices.ContainsFunc(obj.GetOwnerReferences(), func(reference metav1.OwnerReference) bool { return !op.isOtherOwner(reference) })
}

// Disowns reports whether a write did no more than remove the reference to the application's owner.
func (op *Operation) Disowns(w Write) bool {
	return w.Verb == Patch && w.Live != nil && w.Stored != nil && op.refersToOwner(w.Live) && !op.refersToOwner(w.Stored) &&
		reflect.DeepEqual(content(w.Live), content(w.Stored)) && reflect.DeepEqual(w.Live.GetAnnotations(), w.Stored.GetAnnotations())
}

// judgeOwnerReferences looks at what the garbage collector would do if the owner went after the operation.
func (op *Operation) judgeOwnerReferences(v *Verdict) {
	if op.Owner == nil {
		return
	}
	settled := op.Ending == Succeeded && !op.Disturbed && len(op.Only) == 0
	for _, obj := range op.After {
		key := cluster.KeyOf(obj)
		switch protected := keptByHelm(obj) || op.option(obj, "Delete") == "false"; {
		case key.Namespace != op.Owner.GetNamespace():
			v.Check(RuleOwnerInScope, key, !op.refersToOwner(obj))
		case !settled || !op.Owns(obj) || obj.GetDeletionTimestamp() != nil:
		case op.Delete || protected:
			v.Check(RuleOutlives, key, !op.refersToOwner(obj))
		case annotation(obj, SyncOptions) == "" && len(op.Options) == 0 && !IsHook(obj) && did(op.Writes, Create, key):
			v.Check(RuleGoesAlong, key, op.refersToOwner(obj))
		}
	}
}
