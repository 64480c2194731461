package diff

import (
	"context"

	"github.com/itchyny/gojq"
)

// BothApplies returns the outcome of a server-side apply by structured-merge-diff, and by the merge for wide objects.
func BothApplies(in Input) (library, wide map[string]any, err error) {
	checked, err := newInput(in, true)
	if err != nil {
		return nil, nil, err
	}
	d, err := checked.normalize()
	if err != nil {
		return nil, nil, err
	}
	converter := compiledInSchemas()
	if in.Schemas != nil {
		if converter, err = in.Schemas.converter(); err != nil {
			return nil, nil, err
		}
	}
	return d.applyByLibrary(converter, d.desired), d.applyWide(converter, d.desired), nil
}

// BothRuns returns the paths that an expression gives in gojq as it is written, and with the meter. Either ends with
// "error" if it fails.
func BothRuns(text string, doc map[string]any) (plain, metered []any, err error) {
	expression, err := compileJQ(text)
	if err != nil {
		return nil, nil, err
	}
	found, failure := expression.run(context.Background(), &subject{doc: doc})
	for _, steps := range found {
		metered = append(metered, steps)
	}
	if failure != nil {
		metered = append(metered, "error")
	}
	query, err := gojq.Parse("path(" + text + ")")
	if err != nil {
		return nil, nil, err
	}
	for results := query.Run(forJQ(doc)); ; {
		result, more := results.Next()
		if _, failed := result.(error); failed {
			return append(plain, "error"), metered, nil
		} else if !more {
			return plain, metered, nil
		}
		plain = append(plain, result)
	}
}
