package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

// longestJQ is the length of the longest expression, in bytes.
const longestJQ = 16 << 10

var errTooCostly = errors.New("it takes longer than a second, takes too many steps or too much memory for an object of this size, " +
	"or selects more than 100,000 paths: simplify the expression")

// jqExpression selects what jq's del would remove.
type jqExpression struct {
	text string
	code *gojq.Code
}

func compileJQ(text string) (jqExpression, error) {
	if len(text) > longestJQ {
		return jqExpression{}, fmt.Errorf("a jq expression has %d bytes, and the limit is %d: split it", len(text), longestJQ)
	}
	query, err := gojq.Parse(text)
	if err == nil && strings.Contains(text, meterVariable) {
		err = fmt.Errorf("the name %s is reserved: choose another", meterVariable)
	}
	var code *gojq.Code
	if err == nil {
		code, err = compileMetered(query)
	}
	if err != nil {
		return jqExpression{}, fmt.Errorf("the jq expression %q: %w", text, err)
	}
	return jqExpression{text: text, code: code}, nil
}

func (e jqExpression) String() string { return "the jq expression " + strconv.Quote(e.text) }

func (e jqExpression) paths(ctx context.Context, s *subject) (paths []path, err error) {
	found, err := e.run(ctx, s)
	for _, steps := range found {
		expandJQPath(s.doc, steps, nil, func(tokens []string) {
			if p, ok := s.find.resolve(s.doc, tokens); ok && len(p) > 0 {
				paths = append(paths, p)
			}
		})
		if len(paths) > mostJQPaths {
			return nil, errTooCostly
		}
	}
	return paths, err
}

// run evaluates the expression. It does nothing else, so that only the expression's own time counts against the limit.
func (e jqExpression) run(ctx context.Context, s *subject) (found [][]any, err error) {
	if s.forJQ == nil {
		s.forJQ, s.size = forJQ(s.doc), sizeOf(s.doc, math.MaxInt)
	}
	meter := newJQMeter(ctx, s.size)
	defer meter.stop()
	results := e.code.RunWithContext(meter, s.forJQ, meter)
	for {
		result, more := results.Next()
		failure, failed := result.(error)
		meter.weigh(result, nil)
		switch {
		case meter.Err() != nil || len(found) > mostJQPaths:
			return nil, cmp.Or(context.Cause(ctx), errTooCostly)
		case !more || failed:
			return found, failure
		}
		found = append(found, asItems(result))
	}
}

// expandJQPath calls visit with the tokens of each JSON pointer that a jq path stands for, appended to at. There may be
// several, since jq can name a slice of a list. It can also count from the end. visit must not keep the tokens.
func expandJQPath(value any, steps []any, at []string, visit func(tokens []string)) {
	if len(steps) == 0 {
		visit(at)
		return
	}
	items := asItems(value)
	position := func(bound any, otherwise int) int {
		i, given := bound.(int)
		if fractional, ok := bound.(float64); ok {
			i, given = int(math.Floor(fractional)), true
		}
		switch {
		case !given:
			return otherwise
		case i < 0:
			return i + len(items)
		default:
			return i
		}
	}
	below := func(token string, inner any, rest []any) { expandJQPath(inner, rest, append(at, token), visit) }
	switch first := steps[0].(type) {
	case string:
		below(first, asFields(value)[first], steps[1:])
	case map[string]any:
		start, end := max(position(first["start"], 0), 0), min(position(first["end"], len(items)), len(items))
		for i := start; i < end && len(steps) == 1; i++ {
			below(strconv.Itoa(i), nil, nil)
		}
		if i, isIndex := itemAt(steps, 1).(int); isIndex && i >= 0 && i < end-start {
			below(strconv.Itoa(start+i), items[start+i], steps[2:])
		}
	default:
		if i := position(first, -1); i >= 0 && i < len(items) {
			below(strconv.Itoa(i), items[i], steps[1:])
		}
	}
}

// forJQ copies a value with int in place of int64, which gojq does not accept.
func forJQ(value any) any {
	switch value := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(value))
		for name, inner := range value {
			out[name] = forJQ(inner)
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = forJQ(item)
		}
		return out
	case int64:
		return int(value)
	default:
		return value
	}
}
