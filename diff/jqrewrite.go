package diff

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// This file rewrites a jq expression so that it reports to a [jqMeter] whatever may take memory, and refuses the few
// things that take too much in a single step. What the expression selects stays the same.

// The names that the rewriting adds. An expression may not use them.
const (
	meterName     = "__meter"
	meterVariable = "$" + meterName
	rightOperand  = meterVariable + "Right"
)

// meterFunctions are called as name($meter; operand), and pass their input on.
var meterFunctions = map[string]func(m *jqMeter, input, operand any){
	"_weigh": (*jqMeter).weigh, "_open": (*jqMeter).open, "_pair": (*jqMeter).pair, "_times": (*jqMeter).multiply, "_search": (*jqMeter).search,
}

var (
	// freeFunctions neither build values nor iterate, other than by their arguments.
	freeFunctions = strings.Fields(`select not empty error type has length startswith endswith test getpath first last nth limit skip
		isempty range recurse repeat while until arrays objects iterables booleans numbers strings nulls values scalars`)
	// pairFunctions may cost the product of their input and their argument.
	pairFunctions = strings.Fields("contains inside index rindex indices join")
	// refusedFunctions can take any amount of memory or time for a small input.
	refusedFunctions = strings.Fields("setpath pick fromstream transpose combinations jn yn")
	// regexFunctions take a regular expression first, and flags as the argument with this index.
	regexFunctions = map[string]int{"test": 1, "match": 1, "capture": 1, "scan": 1, "splits": 1, "split": 1, "sub": 2, "gsub": 2}
)

// compileMetered compiles a query whose code must be run with a *jqMeter as its context and as its one variable.
func compileMetered(query *gojq.Query) (*gojq.Code, error) {
	if err := meterBelow(reflect.ValueOf(query)); err != nil {
		return nil, err
	}
	options := []gojq.CompilerOption{gojq.WithVariables([]string{meterVariable})}
	for name, note := range meterFunctions {
		options = append(options, gojq.WithFunction(name, 2, 2, func(input any, args []any) any {
			note(args[0].(*jqMeter), input, args[1])
			return input
		}))
	}
	return gojq.Compile(jqCall("path", query), options...)
}

// meterBelow adds the meter's calls to a syntax tree, from its leaves up. It uses reflection, so that it misses no nested
// query.
func meterBelow(node reflect.Value) (err error) {
	switch node.Kind() {
	case reflect.Slice:
		for i := 0; i < node.Len() && err == nil; i++ {
			err = meterBelow(node.Index(i))
		}
	case reflect.Pointer:
		if node.IsNil() {
			return nil
		}
		for i := 0; i < node.Elem().NumField() && err == nil; i++ {
			err = meterBelow(node.Elem().Field(i))
		}
		if err == nil {
			err = meterNode(node.Interface())
		}
	}
	return err
}

func meterNode(node any) error {
	switch node := node.(type) {
	case *gojq.FuncDef:
		if slices.ContainsFunc(append([]string{node.Name}, node.Args...), isInternal) {
			return errors.New("the name of a function or of its parameter must not begin with an underscore")
		}
	case *gojq.String:
		for _, part := range node.Queries {
			if part.Term.Type == gojq.TermTypeQuery {
				part.Term.Query = jqPipe(part.Term.Query, report("_weigh", nil))
			}
		}
	case *gojq.Query:
		return meterOperator(node)
	case *gojq.Term:
		return meterTerm(node)
	}
	return nil
}

// isInternal reports whether a name is reserved for gojq's own functions and the meter's. A parameter $name counts too,
// since it also defines a function.
func isInternal(name string) bool { return strings.HasPrefix(strings.TrimPrefix(name, "$"), "_") }

func meterOperator(q *gojq.Query) error {
	switch q.Op {
	case gojq.OpAssign, gojq.OpModify, gojq.OpUpdateAdd, gojq.OpUpdateSub, gojq.OpUpdateMul, gojq.OpUpdateDiv, gojq.OpUpdateMod, gojq.OpUpdateAlt:
		return fmt.Errorf("the operator %s is not allowed, as the memory that it takes has no bound: an expression only has to select fields", q.Op)
	case gojq.OpAdd, gojq.OpDiv, gojq.OpMod:
		q.Left, q.Op, q.Right = jqGroup(&gojq.Query{Left: q.Left, Op: q.Op, Right: q.Right}), gojq.OpPipe, report("_weigh", nil)
	case gojq.OpSub, gojq.OpMul: // these become: right as $right | (left | check($right)) op $right | weigh
		check := "_pair"
		if q.Op == gojq.OpMul {
			check = "_times"
		}
		checked := &gojq.Query{Left: jqPipe(q.Left, report(check, jqCall(rightOperand))), Op: q.Op, Right: jqCall(rightOperand)}
		q.Left, q.Op, q.Right = q.Right, gojq.OpPipe, jqPipe(checked, report("_weigh", nil))
		q.Patterns = []*gojq.Pattern{{Name: rightOperand}}
	}
	return nil
}

func meterTerm(t *gojq.Term) (err error) {
	bare, suffixes := *t, t.SuffixList
	bare.SuffixList = nil
	metered := &gojq.Query{Term: &bare}
	switch t.Type {
	case gojq.TermTypeFunc:
		if metered, err = meterCall(t.Func); err != nil {
			return err
		}
	case gojq.TermTypeNumber:
		if len(t.Number) > mostJQDigits {
			return fmt.Errorf("a number in the expression has more than %d digits", mostJQDigits)
		}
	case gojq.TermTypeRecurse:
		metered = jqPipe(metered, report("_open", nil))
	case gojq.TermTypeArray, gojq.TermTypeObject, gojq.TermTypeFormat, gojq.TermTypeUnary:
		metered = jqPipe(metered, report("_weigh", nil))
	}
	for _, suffix := range suffixes {
		if suffix.Iter {
			metered = jqPipe(metered, report("_open", nil))
		}
		metered.Term.SuffixList = append(metered.Term.SuffixList, suffix)
	}
	*t = *metered.Term
	return nil
}

func meterCall(f *gojq.Func) (*gojq.Query, error) {
	call := jqCall(f.Name, f.Args...)
	searchesAll, err := checkRegex(f)
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(f.Name, "_") || slices.Contains(refusedFunctions, f.Name):
		return nil, fmt.Errorf("the function %s is not allowed, as what it costs has no bound: select the fields without it", f.Name)
	case f.Name == "recurse" && len(f.Args) == 0:
		return jqPipe(call, report("_open", nil)), nil
	case strings.HasPrefix(f.Name, "$") || slices.Contains(freeFunctions, f.Name):
		return call, nil
	case searchesAll:
		call = jqPipe(report("_search", f.Args[0]), call)
	}
	for i, arg := range f.Args {
		f.Args[i] = jqPipe(arg, report("_weigh", nil))
		if slices.Contains(pairFunctions, f.Name) {
			f.Args[i] = jqGroup(&gojq.Query{ // arg as $right | check($right) | $right
				Left: f.Args[i], Op: gojq.OpPipe, Patterns: []*gojq.Pattern{{Name: rightOperand}},
				Right: jqPipe(report("_pair", jqCall(rightOperand)), jqCall(rightOperand)),
			})
		}
	}
	return jqPipe(report("_weigh", nil), jqPipe(call, report("_weigh", nil))), nil
}

// checkRegex refuses a regular expression that is computed, since gojq keeps every one that it has compiled. It
// reports whether the call may look for all matches.
func checkRegex(f *gojq.Func) (searchesAll bool, err error) {
	flags, takesRegex := regexFunctions[f.Name]
	if !takesRegex || len(f.Args) == 0 || f.Name == "split" && len(f.Args) == 1 {
		return false, nil
	}
	for i, arg := range f.Args {
		t := arg.Term
		literal := t != nil && t.SuffixList == nil && (t.Type == gojq.TermTypeNull || t.Type == gojq.TermTypeString && t.Str.Queries == nil)
		if !literal && (i == 0 || i == flags) {
			return false, fmt.Errorf("the regular expression and the flags of %s must be plain strings", f.Name)
		}
	}
	return len(f.Args) > flags || !slices.Contains([]string{"match", "capture", "sub"}, f.Name), nil
}

func report(function string, operand *gojq.Query) *gojq.Query {
	if operand == nil {
		operand = &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeNull}}
	}
	return jqCall(function, jqCall(meterVariable), operand)
}

func jqCall(name string, args ...*gojq.Query) *gojq.Query {
	return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: args}}}
}

func jqGroup(q *gojq.Query) *gojq.Query {
	return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeQuery, Query: q}}
}

// jqPipe returns ((first) | then), as a query that is a single term.
func jqPipe(first, then *gojq.Query) *gojq.Query {
	return jqGroup(&gojq.Query{Left: jqGroup(first), Op: gojq.OpPipe, Right: then})
}
