package diff

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/secret"
)

// Unused returns a warning for each rule that matches no object, and for each pointer or expression that selects no
// field. objects must be all of an application's objects, desired and live.
func (i *Ignore) Unused(objects []*unstructured.Unstructured) []string {
	return i.UnusedContext(context.Background(), objects)
}

// UnusedContext is [Ignore.Unused], but gives up and returns no warnings when ctx ends.
func (i *Ignore) UnusedContext(ctx context.Context, objects []*unstructured.Unstructured) (warnings []string) {
	if i == nil || len(i.rules) == 0 {
		return nil
	}
	trials := map[*compiledRule][]trial{}
	// kinds has the kinds of the objects, by their names in lower case.
	kinds := map[string][]schema.GroupKind{}
	for _, obj := range objects {
		kind := obj.GroupVersionKind().GroupKind()
		if name := strings.ToLower(kind.Kind); !slices.Contains(kinds[name], kind) {
			kinds[name] = append(kinds[name], kind)
		}
		i.tryOn(ctx, obj, trials)
		if ctx.Err() != nil {
			return nil
		}
	}
	for _, rule := range i.rules {
		for _, slip := range rule.slips {
			warnings = append(warnings, fmt.Sprintf("%s: %v", rule, slip))
		}
		if trials[rule] == nil {
			warnings = append(warnings, fmt.Sprintf("%s matches nothing%s", rule, rule.nearMiss(kinds[strings.ToLower(rule.Kind)])))
		}
		for n, t := range trials[rule] {
			if !t.selects {
				warnings = append(warnings, fmt.Sprintf("%s: %s %s", rule, rule.selectors[n], t))
			}
		}
	}
	return warnings
}

// trial is what one selector has done on the objects so far.
type trial struct {
	selects bool
	failure error
}

func (t trial) String() string {
	if t.failure != nil {
		return "matches nothing, and fails: " + t.failure.Error()
	}
	return "matches nothing"
}

// tryOn runs the selectors of the rules that match an object, and records the outcomes in trials. It skips a selector that
// has already selected something or met a limit.
func (i *Ignore) tryOn(ctx context.Context, obj *unstructured.Unstructured, trials map[*compiledRule][]trial) {
	var s *subject
	for _, rule := range i.rulesFor(obj) {
		if trials[rule] == nil {
			trials[rule] = make([]trial, len(rule.selectors))
		}
		for n, selector := range rule.selectors {
			t := &trials[rule][n]
			if ctx.Err() != nil {
				return
			}
			if t.selects || errors.Is(t.failure, errTooCostly) {
				continue
			}
			if s == nil {
				s = &subject{doc: withFoldedStringData(obj), find: &finder{}}
			}
			paths, err := selector.paths(ctx, s)
			t.selects = slices.ContainsFunc(paths, func(p path) bool { return s.find.at(obj.Object, p...) != nil || s.find.at(s.doc, p...) != nil })
			if err != nil {
				t.failure = selectorError(obj, err)
			}
		}
	}
}

func withFoldedStringData(obj *unstructured.Unstructured) map[string]any {
	if secret.Is(obj) {
		if folded, err := foldStringData(obj.Object); err == nil {
			return folded
		}
	}
	return obj.Object
}

// nearMiss returns a "did you mean" hint for a rule that matches nothing, or "". namesakes are the objects' kinds that have
// the rule's kind as their name, ignoring case.
func (r *compiledRule) nearMiss(namesakes []schema.GroupKind) string {
	for _, kind := range namesakes {
		if !r.groupMatch.Match(kind.Group) || kind.Kind != r.Kind {
			return fmt.Sprintf(": did you mean group %q and kind %q?", kind.Group, kind.Kind)
		}
	}
	return ""
}

// selectorError withholds jq's error for a Secret. jq quotes the start of a value, which is too short for redaction to
// recognise.
func selectorError(obj *unstructured.Unstructured, err error) error {
	if secret.Holds(obj) && !errors.Is(err, errTooCostly) {
		return errors.New("the cause is withheld for a Secret, since it may quote a value")
	}
	return err
}
