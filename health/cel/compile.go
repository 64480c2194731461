package cel

import (
	"errors"
	"fmt"
	"strings"

	celgo "cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/health"
)

const (
	// costLimit is the work that the API server allows one validation expression.
	costLimit = 1_000_000
	// memoryLimit, in elements, bounds values that grow faster than their cost.
	memoryLimit = 10_000_000
)

// Compile checks and compiles rules, and reports all their faults at once. Two rules for one group and kind are a fault.
//
// The Assessor gives the zero Result for a kind that has no rule, so it can stand first in a [health.Registry]. One
// evaluation of an expression may cost 1,000,000 of CEL's units; beyond that the object is Unknown.
func Compile(rules []Rule) (health.Assessor, error) {
	env, err := celgo.NewEnv(
		celgo.OptionalTypes(), celgo.CrossTypeNumericComparisons(true), celgo.DefaultUTCTimeZone(true),
		ext.Strings(), ext.Sets(), ext.Encoders(),
	)
	if err != nil {
		return nil, fmt.Errorf("setting up CEL: %w", err)
	}
	var all []error
	compiled := assessor{}
	for i, rule := range rules {
		judge, faults := compileRule(env, rule)
		judge.name = rule.name(i)
		if subject, err := rule.subject(); err != nil {
			faults = append(faults, err)
		} else if earlier, taken := compiled[subject]; taken {
			faults = append(faults, fmt.Errorf("%s covers the same group and kind; keep one of them", earlier.name))
		} else {
			compiled[subject] = judge
		}
		for _, fault := range faults {
			all = append(all, fmt.Errorf("%s: %w", judge.name, fault))
		}
	}
	if len(all) > 0 {
		return nil, errors.Join(all...)
	}
	return compiled, nil
}

// assessor maps each kind, in lower case, to its rule. A rule for a whole group is under the empty kind.
type assessor map[schema.GroupKind]compiledRule

type compiledRule struct {
	name                                            string
	suspended, inProgress, failed, current, message expression
}

// expression is one compiled expression of a rule. Its program is nil if the rule leaves the expression out.
type expression struct {
	key, source string
	program     celgo.Program
}

func compileRule(env *celgo.Env, rule Rule) (compiled compiledRule, faults []error) {
	compile := func(key, source string) expression {
		if strings.TrimSpace(source) == "" {
			if key == keyCurrent {
				faults = append(faults, errors.New("current is required"))
			}
			return expression{}
		}
		program, err := compileExpression(env, source)
		if err != nil {
			faults = append(faults, fmt.Errorf("%s %.200q: %w", key, source, err))
		}
		return expression{key: key, source: source, program: program}
	}
	compiled = compiledRule{
		suspended:  compile(keySuspended, rule.Suspended),
		inProgress: compile(keyInProgress, rule.InProgress),
		failed:     compile(keyFailed, rule.Failed),
		current:    compile(keyCurrent, rule.Current),
		message:    compile(keyMessage, rule.Message),
	}
	return compiled, faults
}

func compileExpression(env *celgo.Env, source string) (celgo.Program, error) {
	ast, issues := env.Parse(source)
	if found := issues.Errors(); len(found) > 0 {
		// Only the first error is reported, as later errors mostly follow from it.
		first := found[0]
		if at := first.Location; at.Line() > 0 {
			return nil, fmt.Errorf("at %d:%d: %s", at.Line(), at.Column()+1, first.Message)
		}
		return nil, errors.New(first.Message)
	}
	return env.Program(ast, celgo.CostLimit(costLimit), celgo.MemoryLimit(memoryLimit))
}
