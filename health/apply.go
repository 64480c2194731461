package health

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/health/internal/builtin"
	"github.com/syncline-io/syncline/health/internal/catalog"
	"github.com/syncline-io/syncline/health/internal/check"
)

// apply runs a rule on obj. If the rule has read a field of the wrong type, the object is Unknown.
func apply(rule check.Rule, obj *unstructured.Unstructured) Result {
	if obj == nil {
		return Result{Status: Missing, Message: "the object does not exist"}
	}
	root := read(obj)
	result := rule(root)
	if problem := root.Problem(); problem != "" {
		return Result{Status: Unknown, Message: "malformed object: " + problem}
	}
	return Result{Status: Status(result.Status), Message: result.Message, Final: result.Final}
}

// read returns the root of obj. A catalogued kind's observed generation is found in the catalogue's way, whichever rule
// asks for it.
func read(obj *unstructured.Unstructured) check.Field {
	var generationOf check.GenerationReader
	// A program that meets only built-in kinds never loads the catalogue.
	if kind := groupKind(check.Read(obj.Object, nil)); !builtin.IsGroup(kind.Group) {
		generationOf = catalog.GenerationReaderFor(kind)
	}
	return check.Read(obj.Object, generationOf)
}

func groupKind(obj check.Field) schema.GroupKind {
	apiVersion, kind := obj.Get("apiVersion"), obj.Get("kind")
	gv, err := schema.ParseGroupVersion(apiVersion.Text())
	if err != nil || gv.Version == "" {
		apiVersion.Expected("an API version")
	}
	if kind.Text() == "" {
		kind.Expected("set")
	}
	return schema.GroupKind{Group: gv.Group, Kind: kind.Text()}
}
