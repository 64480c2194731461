// Package cel judges objects by rules written in the Common Expression Language, in the form of Flux's
// healthCheckExprs. [Parse] reads rules from a file's bytes and [Compile] makes a [health.Assessor] of them.
//
// An expression sees the object's top-level fields (metadata, spec, status and so on) as variables. It may use
// optional syntax (status.?phase), compare numbers of different types, and call the strings, sets and encoders
// extensions. Expressions are parsed but not type-checked, so a misspelt field or function shows when it is evaluated.
package cel

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Rule says how to judge one kind, or all kinds of one API group.
//
// An object whose status.observedGeneration differs from its metadata.generation is Progressing, unless Suspended is
// true without a look at that outdated status. Otherwise the first that is true of Suspended, InProgress, Failed and
// Current decides, and the object is Progressing if none is. An expression that fails, by reading an absent field
// for example, or that gives the wrong type, makes the object Unknown.
type Rule struct {
	// APIVersion is group/version, or v1 for the core group. Only the group matters.
	APIVersion string `json:"apiVersion"`
	// Kind is compared without regard to case. If it is empty, the rule covers the group's kinds that have no rule of
	// their own.
	Kind string `json:"kind,omitempty"`
	// Current is true of a Healthy object. It is required.
	Current string `json:"current"`
	// InProgress is true of a Progressing object.
	InProgress string `json:"inProgress,omitempty"`
	// Failed is true of a Degraded object.
	Failed string `json:"failed,omitempty"`
	// Suspended is true of a Suspended object.
	Suspended string `json:"suspended,omitempty"`
	// Message gives the result's message: a string, or an optional one (status.?message). If it is empty, the message
	// names the expression that decided. It is not evaluated for a Secret, whose values it could show.
	Message string `json:"message,omitempty"`
}

// The keys of a rule, as a file spells them.
const (
	keyAPIVersion = "apiVersion"
	keyKind       = "kind"
	keyCurrent    = "current"
	keyInProgress = "inProgress"
	keyFailed     = "failed"
	keySuspended  = "suspended"
	keyMessage    = "message"
)

// name returns the rule's name in messages, given its index in the list.
func (r Rule) name(index int) string {
	if subject := strings.TrimSpace(r.APIVersion + " " + r.Kind); subject != "" {
		return fmt.Sprintf("health rule %d (%s)", index+1, subject)
	}
	return fmt.Sprintf("health rule %d", index+1)
}

// subject returns what the rule covers. It refuses spellings that would silently match nothing.
func (r Rule) subject() (schema.GroupKind, error) {
	gv, err := schema.ParseGroupVersion(r.APIVersion)
	kind := strings.ToLower(r.Kind)
	switch {
	case r.APIVersion == "":
		return schema.GroupKind{}, errors.New("apiVersion is required")
	case err != nil, gv.Group == "" && gv.Version != "v1", gv.Group != "" && len(validation.IsDNS1123Subdomain(gv.Group)) > 0:
		return schema.GroupKind{}, errors.New("apiVersion must be group/version, or v1 for the core group")
	case kind != "" && len(validation.IsDNS1035Label(kind)) > 0:
		return schema.GroupKind{}, errors.New("kind must be the name of one kind; leave it out to cover the whole group")
	}
	return schema.GroupKind{Group: gv.Group, Kind: kind}, nil
}
