package diff

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/secret"
)

// IgnoreRule is an entry of Argo CD's spec.ignoreDifferences.
type IgnoreRule struct {
	// Group and Kind are globs. An empty Group is the core group alone.
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	// Name and Namespace must match exactly. If empty, they match every object.
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`

	// JSONPointers (RFC 6901) and JQPathExpressions select fields, in the live and in the desired object.
	JSONPointers      []string `json:"jsonPointers,omitempty"`
	JQPathExpressions []string `json:"jqPathExpressions,omitempty"`
	// ManagedFieldsManagers hides what these field managers have changed, until the manifest changes the same field.
	ManagedFieldsManagers []string `json:"managedFieldsManagers,omitempty"`
}

// Ignore is a compiled list of rules. It is safe for concurrent use, and nil ignores nothing.
type Ignore struct {
	rules []*compiledRule
}

type compiledRule struct {
	IgnoreRule
	number                int
	groupMatch, kindMatch *glob.Pattern
	selectors             []selector
	// slips say why the rule, or a part of it, can select nothing in any object.
	slips []error
}

// selector is a JSON pointer or a jq expression. If paths fails, it also returns the paths that it had found until
// then.
type selector interface {
	fmt.Stringer
	paths(doc map[string]any) ([]path, error)
}

// CompileIgnore checks and compiles the rules. The error names every jq expression that does not compile. What could
// never select anything is accepted, as by Argo CD, and reported by [Ignore.Unused].
func CompileIgnore(rules []IgnoreRule) (*Ignore, error) {
	ignore := &Ignore{}
	var errs []error
	for i, rule := range rules {
		compiled := &compiledRule{IgnoreRule: rule, number: i + 1}
		compiled.ManagedFieldsManagers = slices.Clone(rule.ManagedFieldsManagers)
		compiled.slips = compiled.compileMatch()
		for _, err := range compiled.compileSelectors() {
			errs = append(errs, fmt.Errorf("%s: %w", compiled, err))
		}
		ignore.rules = append(ignore.rules, compiled)
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return ignore, nil
}

func (r *compiledRule) String() string {
	return fmt.Sprintf("ignore rule %d (%s)", r.number, strings.TrimPrefix(r.Group+"/"+r.Kind, "/"))
}

// noName stands in for a malformed glob. It matches no group and no kind.
var noName = glob.MustCompile("/")

func (r *compiledRule) compileMatch() (errs []error) {
	switch {
	case r.Group == "core" || r.Group == "v1":
		errs = append(errs, fmt.Errorf("there is no group %q: leave it out for the core group", r.Group))
	case strings.Contains(r.Group, "/"):
		errs = append(errs, errors.New(`the group must not have a version: write "apps", not "apps/v1"`))
	}
	if r.Kind == "" {
		errs = append(errs, errors.New(`a kind is required: use "*" to match every kind`))
	}
	var err error
	if r.groupMatch, err = glob.Compile(r.Group); err != nil {
		r.groupMatch, errs = noName, append(errs, fmt.Errorf("group: %w", err))
	}
	if r.kindMatch, err = glob.Compile(r.Kind); err != nil {
		r.kindMatch, errs = noName, append(errs, fmt.Errorf("kind: %w", err))
	}
	return errs
}

func (r *compiledRule) compileSelectors() (errs []error) {
	if len(r.JSONPointers)+len(r.JQPathExpressions)+len(r.ManagedFieldsManagers) == 0 {
		r.slips = append(r.slips, errors.New("it needs jsonPointers, jqPathExpressions or managedFieldsManagers"))
	}
	for _, text := range r.JSONPointers {
		if !strings.HasPrefix(text, "/") {
			r.slips = append(r.slips, fmt.Errorf("the pointer %q must begin with a slash, as in /spec/replicas", text))
			continue
		}
		r.selectors = append(r.selectors, pointer(text))
	}
	for _, text := range r.JQPathExpressions {
		expression, err := compileJQ(text)
		if err != nil {
			errs = append(errs, err)
		}
		r.selectors = append(r.selectors, expression)
	}
	return errs
}

type pointer string

func (p pointer) String() string { return "the pointer " + string(p) }

func (p pointer) paths(doc map[string]any) ([]path, error) {
	if resolved, ok := resolve(doc, pointerTokens(string(p))); ok {
		return []path{resolved}, nil
	}
	return nil, nil
}

func (r *compiledRule) matches(obj *unstructured.Unstructured) bool {
	gvk := obj.GroupVersionKind()
	return r.groupMatch.Match(gvk.Group) && r.kindMatch.Match(gvk.Kind) &&
		(r.Name == "" || r.Name == obj.GetName()) && (r.Namespace == "" || r.Namespace == obj.GetNamespace())
}

func (i *Ignore) rulesFor(obj *unstructured.Unstructured) (rules []*compiledRule) {
	if i == nil || obj == nil {
		return nil
	}
	for _, rule := range i.rules {
		if rule.matches(obj) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// Unused returns a warning for each rule that matches no object, and for each pointer or expression that selects no
// field. objects must be all of an application's objects, desired and live.
func (i *Ignore) Unused(objects []*unstructured.Unstructured) (warnings []string) {
	if i == nil {
		return nil
	}
	for _, rule := range i.rules {
		for _, slip := range rule.slips {
			warnings = append(warnings, fmt.Sprintf("%s: %v", rule, slip))
		}
		matched := slices.DeleteFunc(slices.Clone(objects), func(obj *unstructured.Unstructured) bool { return !rule.matches(obj) })
		if len(matched) == 0 {
			warnings = append(warnings, fmt.Sprintf("%s matches nothing%s", rule, rule.nearMiss(objects)))
			continue
		}
		for _, s := range rule.selectors {
			if why := whyUnused(s, matched); why != "" {
				warnings = append(warnings, fmt.Sprintf("%s: %s %s", rule, s, why))
			}
		}
	}
	return warnings
}

func (r *compiledRule) nearMiss(objects []*unstructured.Unstructured) string {
	for _, obj := range objects {
		gvk := obj.GroupVersionKind()
		if strings.EqualFold(gvk.Kind, r.Kind) && (!r.groupMatch.Match(gvk.Group) || gvk.Kind != r.Kind) {
			return fmt.Sprintf(": did you mean group %q and kind %q?", gvk.Group, gvk.Kind)
		}
	}
	return ""
}

func whyUnused(s selector, objects []*unstructured.Unstructured) string {
	why := "matches nothing"
	for _, obj := range objects {
		doc := obj.Object
		if secret.Is(obj) {
			if folded, err := foldStringData(doc); err == nil {
				doc = folded
			}
		}
		paths, err := s.paths(doc)
		if slices.ContainsFunc(paths, func(p path) bool { return p.in(obj.Object) != nil || p.in(doc) != nil }) {
			return ""
		}
		if err != nil {
			why = "matches nothing, and fails: " + selectorError(obj, err).Error()
		}
		if errors.Is(err, errTooSlow) {
			break
		}
	}
	return why
}

// selectorError withholds jq's error for a Secret. jq quotes the start of a value, which is too short for redaction to
// recognise.
func selectorError(obj *unstructured.Unstructured, err error) error {
	if secret.Resembles(obj) && !errors.Is(err, errTooSlow) {
		return errors.New("the cause is withheld for a Secret, since it may quote a value")
	}
	return err
}
