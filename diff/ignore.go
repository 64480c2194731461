package diff

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// IgnoreRule is an entry of Argo CD's spec.ignoreDifferences.
//
// All matching rules add up. In a Secret the pointer /stringData/key means /data/key, and an expression sees only
// .data. A list item that only one side has is a difference, unless the rule selects that whole item.
//
// A rule for a manager is less exact than a pointer in two cases. The server gives an atomic list to its last writer,
// so the rule hides every change in it that the manifest did not make, or none. And a large manifest that is applied
// server-side is recorded less deeply (see [DigestsAnnotation]), so a change near the manager's field ends the
// hiding, and the sync resets that field.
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
	rules    []*compiledRule
	byTarget map[target][]*compiledRule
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
	paths(ctx context.Context, s *subject) ([]path, error)
}

// subject is a document that selectors are run on, with what they can share.
type subject struct {
	doc  map[string]any
	find *finder
	// forJQ is the copy of doc that jq expressions run on, and size is its size. Both are set when the first one runs.
	forJQ any
	size  int
}

// CompileIgnore checks and compiles the rules. The error names every jq expression that does not compile. What could
// never select anything is accepted, as by Argo CD, and reported by [Ignore.Unused].
//
// A jq expression is refused if it has more than 16 KiB, a number of more than 64 digits, an assignment, a computed
// regular expression, setpath, pick, fromstream, transpose, combinations, jn, yn, or a function whose name begins
// with "_".
//
// On each object an expression has these limits, past which the comparison fails. An object's size is that of its
// text, plus 16 bytes for each key and value.
//
//   - It may run for 1 second, and select 100,000 paths.
//   - It may take 500,000 steps plus 2 for each byte of the size, and at most 4 million.
//   - It may build a value of 1 MiB plus 4 times the size, and 8 times that in all.
//   - The sizes of the operands of contains, inside, index, join, "-" and "*" may multiply to 2^30.
//   - A search for all matches may cover 32 KiB, divided by one more than the number of its groups.
func CompileIgnore(rules []IgnoreRule) (*Ignore, error) {
	ignore := &Ignore{byTarget: map[target][]*compiledRule{}}
	var errs []error
	for i, rule := range rules {
		compiled := &compiledRule{IgnoreRule: rule, number: i + 1}
		compiled.ManagedFieldsManagers = slices.Clone(rule.ManagedFieldsManagers)
		compiled.slips = compiled.compileMatch()
		for _, err := range compiled.compileSelectors() {
			errs = append(errs, fmt.Errorf("%s: %w", compiled, err))
		}
		ignore.rules = append(ignore.rules, compiled)
		ignore.byTarget[compiled.target()] = append(ignore.byTarget[compiled.target()], compiled)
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

func (p pointer) paths(_ context.Context, s *subject) ([]path, error) {
	if resolved, ok := s.find.resolve(s.doc, pointerTokens(string(p))); ok {
		return []path{resolved}, nil
	}
	return nil, nil
}

// target is the exact kind, namespace and name that a rule requires of an object. An empty field matches any object.
type target struct{ kind, namespace, name string }

func (r *compiledRule) target() target {
	if glob.QuoteMeta(r.Kind) != r.Kind {
		return target{namespace: r.Namespace, name: r.Name}
	}
	return target{kind: r.Kind, namespace: r.Namespace, name: r.Name}
}

// rulesFor returns the rules that match an object, in their order. An index saves it from scanning all the rules.
func (i *Ignore) rulesFor(obj *unstructured.Unstructured) (rules []*compiledRule) {
	if i == nil || obj == nil || len(i.rules) == 0 {
		return nil
	}
	gvk := obj.GroupVersionKind()
	orAny := func(value string) []string { return slices.Compact([]string{value, ""}) }
	for _, kind := range orAny(gvk.Kind) {
		for _, namespace := range orAny(obj.GetNamespace()) {
			for _, name := range orAny(obj.GetName()) {
				rules = append(rules, i.byTarget[target{kind, namespace, name}]...)
			}
		}
	}
	rules = slices.DeleteFunc(rules, func(r *compiledRule) bool { return !r.groupMatch.Match(gvk.Group) || !r.kindMatch.Match(gvk.Kind) })
	slices.SortFunc(rules, func(a, b *compiledRule) int { return a.number - b.number })
	return rules
}
