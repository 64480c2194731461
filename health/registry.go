package health

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Registry chooses how an object is judged. It asks in this order, until one gives a status:
//
//  1. the assessors added by [Registry.With];
//  2. the rule of a built-in kind, or of a kind in the [Catalog];
//  3. for a custom kind, the conventions that controllers share (kstatus).
//
// The zero Registry is the default one. A Registry never changes, so it is safe to copy and to share.
type Registry struct {
	assessors kindTable[Assessor]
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
		r.assessors = r.assessors.clone()
		r.assessors.add(kind, assessor)
	}
	return r
}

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
	return rule(func(root field) Result {
		if result, deleting := assessDeletion(root.get("metadata")); deleting {
			return result
		}
		kind := groupKind(root)
		for assessor := range r.assessors.matches(kind) {
			if result := assessor.Assess(obj); result.Status != "" {
				return result
			}
		}
		return r.ruleFor(kind)(root)
	}).apply(obj)
}

func (r Registry) ruleFor(kind schema.GroupKind) rule {
	if builtIn := builtInRule(kind); builtIn != nil {
		return builtIn
	}
	if isBuiltIn(kind.Group) {
		return func(field) Result { return Result{} }
	}
	if known := catalogued(kind); known.rule != nil && !r.noCatalog {
		return first(known.rule, assessByConvention)
	}
	return assessByConvention
}
