package diff

import (
	"context"
	"encoding/json"
	"math"
	"math/big"
	"time"
)

// The limits of one run of a jq expression. Sizes are as [sizeOf] counts them.
const (
	jqTimeLimit = time.Second
	mostJQPaths = 100_000

	// The limit on steps also bounds the interpreter's stacks and the arrays that it collects.
	freeJQSteps, jqStepsPerValue, mostJQSteps = 500_000, 32, 4_000_000
	// A single value may have a size of freeJQSize and four times the object's, and all together eight times as much.
	freeJQSize = 1 << 20
	// mostJQProduct bounds the sizes of two operands, multiplied, where the cost of a function is their product.
	mostJQProduct = 1 << 30
	// mostJQMatches bounds the matches and groups that one search could find in a string. A search cannot be interrupted,
	// and gojq counts the characters before each match anew.
	mostJQMatches = 1 << 15

	mostJQDigits = 64

	// valueSize is the bytes that every value counts for, in addition to its content.
	valueSize = 16
)

// jqMeter stops a run of an expression at its limits. gojq has no limit on memory, so the expression is rewritten to show
// the meter what it builds. The meter is also the run's context, whose Done the interpreter calls before every step.
type jqMeter struct {
	context.Context
	stop context.CancelFunc
	// steps and size are what the run may still use, and largest is the limit on the size of a single value.
	steps, size, largest int
}

// newJQMeter returns the meter for a run on an object of some size. Call stop when the run is over.
func newJQMeter(ctx context.Context, inputSize int) *jqMeter {
	m := &jqMeter{steps: min(freeJQSteps+jqStepsPerValue*inputSize/valueSize, mostJQSteps), largest: freeJQSize + 4*inputSize}
	m.size = 8 * m.largest
	m.Context, m.stop = context.WithTimeout(ctx, jqTimeLimit)
	return m
}

func (m *jqMeter) Done() <-chan struct{} {
	m.steps--
	m.require(m.steps > 0)
	return m.Context.Done()
}

// require ends the run if holds is false. Unlike an error, this cannot be caught by the expression.
func (m *jqMeter) require(holds bool) {
	if !holds {
		m.stop()
	}
}

func (m *jqMeter) spend(size int) {
	m.size -= size
	m.require(size <= m.largest && m.size >= 0)
}

// weigh counts the size of a value that a function is given or has made against the run's limit.
func (m *jqMeter) weigh(value, _ any) { m.spend(sizeOf(value, m.largest)) }

// open counts the memory for iterating over a value, for which the interpreter lists its keys and values.
func (m *jqMeter) open(value, _ any) {
	m.spend(2 * valueSize * (len(asItems(value)) + len(asFields(value))))
}

// pair limits the product of two operands' sizes, for a function that may combine every part of one with every part of the
// other.
func (m *jqMeter) pair(a, b any) {
	m.require(int64(sizeOf(a, m.largest))*int64(sizeOf(b, m.largest)) <= mostJQProduct)
}

// multiply checks the operands of "*" as pair does, and also limits the size of a string that "*" repeats.
func (m *jqMeter) multiply(a, b any) {
	m.pair(a, b)
	if _, isText := b.(string); isText {
		a, b = b, a
	}
	if text, isText := a.(string); isText {
		switch times := b.(type) {
		case int:
			m.require(float64(times)*float64(len(text)) <= float64(m.largest))
		case float64:
			m.require(times*float64(len(text)) <= float64(m.largest))
		case nil, bool, string, []any, map[string]any: // jq refuses these
		default:
			m.stop()
		}
	}
}

// search limits the length of a string in which all matches of a regular expression, and their groups, are about to be found.
func (m *jqMeter) search(value, pattern any) {
	text, _ := value.(string)
	groups := 1
	for _, r := range keyText(pattern) {
		if r == '(' {
			groups++
		}
	}
	m.require(len(text) <= mostJQMatches/groups)
}

// isShortNumber reports whether a number has few enough digits to keep arithmetic cheap. Every number in an object does.
func isShortNumber(number any) bool {
	if whole, isWhole := number.(*big.Int); isWhole {
		return whole.BitLen() <= 4*mostJQDigits
	}
	return len(keyText(number)) <= mostJQDigits
}

// sizeOf returns about the bytes that a value would take if it shared no parts. It stops counting beyond the limit.
func sizeOf(value any, limit int) int {
	size := valueSize
	switch value := value.(type) {
	case string:
		size += len(value)
	case *big.Int, json.Number:
		if !isShortNumber(value) {
			return math.MaxInt32
		}
	case []any:
		for i := 0; i < len(value) && size <= limit; i++ {
			size += sizeOf(value[i], limit-size)
		}
	case map[string]any:
		for name, inner := range value {
			if size > limit {
				break
			}
			size += valueSize + len(name) + sizeOf(inner, limit-size)
		}
	}
	return size
}
