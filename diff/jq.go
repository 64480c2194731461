package diff

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/itchyny/gojq"
)

const (
	jqTimeLimit = time.Second
	// mostJQPaths stops an expression that yields without end sooner than the time limit does.
	mostJQPaths = 100_000
)

var errTooSlow = errors.New("it takes longer than a second or selects more than 100,000 paths: simplify the expression")

// jqExpression selects what jq's del would remove.
type jqExpression struct {
	text string
	code *gojq.Code
}

func compileJQ(text string) (jqExpression, error) {
	query, err := gojq.Parse(text)
	if err != nil {
		return jqExpression{}, fmt.Errorf("the jq expression %q: %w", text, err)
	}
	call := &gojq.Func{Name: "path", Args: []*gojq.Query{query}}
	code, err := gojq.Compile(&gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: call}})
	if err != nil {
		return jqExpression{}, fmt.Errorf("the jq expression %q: %w", text, err)
	}
	return jqExpression{text: text, code: code}, nil
}

func (e jqExpression) String() string { return "the jq expression " + strconv.Quote(e.text) }

func (e jqExpression) paths(doc map[string]any) (paths []path, err error) {
	found, err := e.run(doc)
	if errors.Is(err, errTooSlow) {
		return nil, err
	}
	for _, steps := range found {
		for _, tokens := range expandJQPath(doc, steps) {
			if p, ok := resolve(doc, tokens); ok && len(p) > 0 {
				paths = append(paths, p)
			}
		}
	}
	return paths, err
}

// run evaluates the expression. It does nothing else, so that only the expression's own time counts against the limit.
func (e jqExpression) run(doc map[string]any) (found [][]any, err error) {
	input := forJQ(doc)
	ctx, cancel := context.WithTimeout(context.Background(), jqTimeLimit)
	defer cancel()
	results := e.code.RunWithContext(ctx, input)
	for {
		result, more := results.Next()
		failure, failed := result.(error)
		switch {
		case ctx.Err() != nil || len(found) > mostJQPaths:
			return nil, errTooSlow
		case !more || failed:
			return found, failure
		}
		found = append(found, asItems(result))
	}
}

// expandJQPath turns a jq path into the tokens of JSON pointers. There may be several, since jq can name a slice of a
// list. It can also count from the end.
func expandJQPath(value any, steps []any) [][]string {
	if len(steps) == 0 {
		return [][]string{nil}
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
	var all [][]string
	below := func(token string, inner any, rest []any) {
		for _, tokens := range expandJQPath(inner, rest) {
			all = append(all, slices.Insert(tokens, 0, token))
		}
	}
	switch first := steps[0].(type) {
	case string:
		below(first, asFields(value)[first], steps[1:])
	case map[string]any:
		start, end := max(position(first["start"], 0), 0), min(position(first["end"], len(items)), len(items))
		for i := start; i < end; i++ {
			if len(steps) == 1 {
				below(strconv.Itoa(i), nil, nil)
			} else if steps[1] == any(i-start) {
				below(strconv.Itoa(i), items[i], steps[2:])
			}
		}
	default:
		if i := position(first, -1); i >= 0 && i < len(items) {
			below(strconv.Itoa(i), items[i], steps[1:])
		}
	}
	return all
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
