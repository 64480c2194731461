package appset

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
)

// maxCall is the most work that one call of a function may be expected to do.
const maxCall = 4 * maxValue

// metered wraps a template function, so that each call is first charged to the budget. It refuses a call by a panic, which
// package text/template turns into an error.
func (e *engine) metered(name string, function any) any {
	f := reflect.ValueOf(function)
	call := f.Call
	if f.Type().IsVariadic() {
		call = f.CallSlice
	}
	plain := strings.ToLower(strings.TrimPrefix(name, "must"))
	return reflect.MakeFunc(f.Type(), func(args []reflect.Value) []reflect.Value {
		if err := e.payFor(plain, args); err != nil {
			panic(err)
		}
		if strings.HasPrefix(plain, "merge") {
			// A source that shared a part with the destination could keep the merge from ending.
			for _, source := range args[1].Seq2() {
				source.Set(reflect.ValueOf(clone(source.Interface())))
			}
		}
		return call(args)
	}).Interface()
}

func (e *engine) payFor(name string, args []reflect.Value) error {
	var size ruler
	for _, arg := range args {
		if err := size.add(arg, 0); err != nil {
			return err
		}
	}
	work := expectedWork(name, args, float64(size))
	if work > maxCall {
		return fmt.Errorf("the call would handle more than the limit of %d MiB", maxCall>>20)
	}
	return e.spend(int(size) + int(max(work, 0)))
}

// expectedWork bounds the bytes that a function handles, if they can be far more than the size of its arguments.
// The name is in lower case and without "must".
func expectedWork(name string, args []reflect.Value, size float64) float64 {
	length := func(i int) float64 { return float64(args[i].Len()) }
	count := func(i int, part string) float64 { return float64(strings.Count(args[i].String(), part)) }
	switch name {
	case "repeat":
		return float64(args[0].Int()) * length(1)
	case "randalpha", "randalphanum", "randascii", "randnumeric", "randbytes":
		return float64(args[0].Int()) * stepCost
	case "until", "untilstep", "seq":
		return sequenceLength(name, args) * itemSize
	case "indent", "nindent":
		return float64(args[0].Int()) * (count(1, "\n") + 1)
	case "replace":
		return count(2, args[0].String()) * length(1)
	case "wrapwith":
		return 2 * length(2) / max(float64(args[0].Int()), 1) * length(1)
	case "join":
		return items(args[1]) * length(0)
	case "trimall":
		return length(0) * length(1) / itemSize
	case "uniq", "without", "mulf", "divf":
		return items(args[len(args)-1]) * size / 4
	case "printf":
		return count(0, "%") * size * (1 + widest(args[0].String())/itemSize)
	case "regexmatch", "regexfind":
		return instructions(args[0].String()) * (length(1) + stepCost)
	case "regexfindall", "regexsplit":
		return instructions(args[0].String()) * (length(1) + stepCost) * (1 + length(1)/1024)
	case "regexreplaceall", "regexreplaceallliteral":
		return (instructions(args[0].String())*(1+length(1)/1024) + length(2)) * (length(1) + stepCost)
	}
	return 0
}

func items(list reflect.Value) float64 {
	if list.Kind() == reflect.Interface {
		list = list.Elem()
	}
	if list.Kind() != reflect.Slice {
		return 1
	}
	return float64(list.Len())
}

// sequenceLength bounds how many numbers until, untilStep or seq give.
func sequenceLength(name string, args []reflect.Value) float64 {
	var numbers []float64
	for _, arg := range args {
		if arg.Kind() != reflect.Slice {
			numbers = append(numbers, float64(arg.Int()))
			continue
		}
		for _, item := range arg.Seq2() {
			numbers = append(numbers, float64(item.Int()))
		}
	}
	for _, n := range numbers {
		if math.Abs(n) > 1<<53 {
			return math.Inf(1) // Counting could overflow, and then never end.
		}
	}
	switch {
	case len(numbers) == 1:
		return math.Abs(numbers[0])
	case len(numbers) == 2:
		return math.Abs(numbers[1] - numbers[0])
	case len(numbers) == 3 && name == "seq":
		return math.Abs(numbers[2]-numbers[0]) / max(math.Abs(numbers[1]), 1)
	case len(numbers) == 3:
		return math.Abs(numbers[1]-numbers[0]) / max(math.Abs(numbers[2]), 1)
	}
	return 0
}

var (
	formatFlags = regexp.MustCompile(`%[-+# 0-9.*\[\]]+`)
	digits      = regexp.MustCompile(`\d+`)
)

// widest bounds the widths and precisions in a format.
func widest(format string) (width float64) {
	for _, flags := range formatFlags.FindAllString(format, -1) {
		if strings.Contains(flags, "*") {
			width = max(width, 1e6) // Package fmt takes no more from an argument.
		}
		for _, number := range digits.FindAllString(flags, -1) {
			n, _ := strconv.ParseFloat(number, 64)
			width = max(width, n)
		}
	}
	return width
}

// instructions returns the size of a regular expression's program, or zero if it has none.
func instructions(expression string) float64 {
	if len(expression) > maxPattern {
		return math.Inf(1)
	}
	if parsed, err := syntax.Parse(expression, syntax.Perl); err == nil {
		if program, err := syntax.Compile(parsed.Simplify()); err == nil {
			return float64(len(program.Inst))
		}
	}
	return 0
}
