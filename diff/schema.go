package diff

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/builtin"
)

// node says how the value at one path of an object is merged. Without a Go type, as in a custom resource or a field
// that is newer than the compiled-in types, it is a JSON merge: maps are merged by field, and lists are replaced.
type node struct {
	// name is that of the field which holds the value.
	name string
	// goType is the struct of the value, or of each item of a list.
	goType reflect.Type
	// mergeKey identifies the items of a list of objects whose strategies include "merge".
	mergeKey   string
	strategies []string
	// theirs is what other field managers own here. It is nil if they own nothing, or ownership does not count.
	theirs fieldSet
}

func (n normalizer) root() node {
	if n.isTyped() {
		return node{goType: n.goType}
	}
	// Metadata is alike in every kind, so a manifest's finalizers join those of controllers.
	return node{goType: reflect.TypeFor[metav1.PartialObjectMetadata]()}
}

func (n node) field(name string) node {
	field := builtin.Fields(n.goType)[name]
	inner := node{name: name, goType: field.Type, mergeKey: field.MergeKey, strategies: field.Strategies}
	if n.theirs != nil {
		inner.theirs = asFields(n.theirs["f:"+name])
	}
	return inner
}

func (n node) has(strategy string) bool { return slices.Contains(n.strategies, strategy) }

func (n node) typeName() string {
	if n.goType == nil {
		return ""
	}
	return n.goType.Name()
}

// switchesUnion reports whether desired picks another member of a union, such as another volume source. The live fields
// that it leaves out must then be removed.
func (n node) switchesUnion(desired, live map[string]any) bool {
	if n.name == "updateStrategy" && n.goType != nil { // a union like a Deployment's strategy, but without retainKeys
		return desired["type"] != nil && !equal(desired["type"], live["type"])
	}
	if !n.has("retainKeys") {
		return false
	}
	for name, value := range desired {
		if live[name] == nil || asFields(value) == nil && !equal(value, live[name]) {
			return true
		}
	}
	return false
}

// alternatives lists, by type, the fields of which the server accepts only one, though no patch strategy says so.
var alternatives = map[string][]string{
	"EnvVar":                  {"value", "valueFrom"},
	"EnvVarSource":            {"configMapKeyRef", "fieldRef", "fileKeyRef", "resourceFieldRef", "secretKeyRef"},
	"Probe":                   handlers,
	"LifecycleHandler":        handlers,
	"PodDisruptionBudgetSpec": {"maxUnavailable", "minAvailable"},
}

var handlers = []string{"exec", "grpc", "httpGet", "sleep", "tcpSocket"}

// itemRules are what the server demands of a list's items, beyond their merge key.
type itemRules struct {
	// secondKey is a further field of the key, such as a port's protocol. secondKeyDefault is its value if it is left
	// out.
	secondKey, secondKeyDefault string
	// alias is the field by which an item is still recognised after its key was edited, such as a port's name.
	alias string
	// aliasUnique forbids two items with one alias. aliasRequired demands an alias if the list has more than one item.
	aliasUnique, aliasRequired bool
}

func (n node) itemRules() itemRules {
	port := itemRules{secondKey: "protocol", secondKeyDefault: "TCP", alias: "name", aliasUnique: true}
	switch n.typeName() {
	case "ContainerPort":
		return port
	case "ServicePort":
		port.aliasRequired = true
		return port
	case "TopologySpreadConstraint":
		return itemRules{secondKey: "whenUnsatisfiable", alias: "topologyKey"}
	case "VolumeDevice":
		return itemRules{alias: "name", aliasUnique: true}
	case "VolumeMount":
		return itemRules{alias: "name"}
	default:
		return itemRules{}
	}
}
