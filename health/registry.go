package health

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/health/internal/builtin"
	"github.com/syncline-io/syncline/health/internal/catalog"
	"github.com/syncline-io/syncline/health/internal/check"
)

// Registry chooses how an object is judged. It asks in this order, until one gives a status:
//
//  1. the assessors added by [Registry.With];
//  2. the rule of a built-in kind, or of a kind in the [Catalog];
//  3. for a custom kind, the conventions that controllers share (kstatus).
//
// The zero Registry is the default one. A Registry never changes, so it is safe to copy and to share.
type Registry struct {
	assessors check.KindTable[Assessor]
	noCatalog bool
}

// With returns a Registry that also asks assessor about the objects of a kind, in all of its versions.
//
// In the group and the kind, "*" stands for any text, as in "*.example.com". An empty kind is every kind of the group;
// an empty group is the core group. Of several matches the more exact is asked first, judged by the group and then by
// the kind, and of equals the one added last. An assessor that returns the zero Result passes on to the next, and a
// nil one is never asked.
func (r Registry) With(kind schema.GroupKind, assessor Assessor) Registry {
	if assessor != nil {
		r.assessors = r.assessors.Clone()
		r.assessors.Add(kind, assessor)
	}
	return r
}

// Catalog returns the custom kinds that have a rule of their own, sorted by group and kind. Some are patterns, as
// [Registry.With] takes them.
//
// An object of such a kind without a status is Progressing, unless it is configuration that may never have one. Some
// rules are not obvious:
//
//   - An Argo CD Application has its own health. It is Progressing while it is Missing, syncs or awaits an automated
//     sync, and Degraded on an error condition or a failed sync that left it out of sync.
//   - A Gateway API route is Progressing until every parent has accepted its present generation.
//   - A Flux object whose Ready is False is Degraded, except while it waits for its dependsOn.
//   - An OpenKruise workload is Suspended when its partition is reached, which holds a wave until that is lowered.
func Catalog() []schema.GroupKind { return catalog.Kinds() }

// WithoutCatalog returns a Registry that judges the kinds of the [Catalog] like any other custom kind.
func (r Registry) WithoutCatalog() Registry {
	r.noCatalog = true
	return r
}

// Assess judges obj.
//
// Before any assessor is asked, a nil object is Missing and one that is being deleted is Progressing. If a field that
// a rule reads has the wrong type, the object is Unknown. An object with nothing to judge by, such as a ConfigMap,
// gives the zero Result.
func (r Registry) Assess(obj *unstructured.Unstructured) Result {
	return apply(func(root check.Field) check.Result {
		if result, deleting := assessDeletion(root.Get("metadata")); deleting {
			return result
		}
		kind := groupKind(root)
		for assessor := range r.assessors.Matches(kind) {
			if result := assessor.Assess(obj); result.Status != "" {
				return check.Result{Status: check.Status(result.Status), Message: result.Message, Final: result.Final}
			}
		}
		return r.ruleFor(kind)(root)
	}, obj)
}

func (r Registry) ruleFor(kind schema.GroupKind) check.Rule {
	if rule := builtin.RuleFor(kind); rule != nil {
		return rule
	}
	if builtin.IsGroup(kind.Group) {
		return func(check.Field) check.Result { return check.Result{} }
	}
	if rule := catalog.RuleFor(kind); rule != nil && !r.noCatalog {
		return check.First(rule, assessByConvention)
	}
	return assessByConvention
}

// hookFinalizer keeps a deleted hook readable. An object with it is judged by its outcome, and not as pending deletion.
const hookFinalizer = "argocd.argoproj.io/hook-finalizer"

func assessDeletion(metadata check.Field) (result check.Result, deleting bool) {
	if metadata.Get("deletionTimestamp").Text() == "" {
		return check.Result{}, false
	}
	var finalizers []string
	for _, finalizer := range metadata.Get("finalizers").Items() {
		finalizers = append(finalizers, finalizer.Text())
	}
	switch {
	case slices.Contains(finalizers, hookFinalizer):
		return check.Result{}, false
	case len(finalizers) > 0:
		return check.Resultf(check.Progressing, "pending deletion, held by %s", strings.Join(finalizers, ", ")), true
	}
	return check.Resultf(check.Progressing, "pending deletion"), true
}
