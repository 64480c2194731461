package appset

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// templater fills strings with parameters, by Go templates or plain {{name}} substitution, as the ApplicationSet chooses.
type templater struct {
	budget *budget
	engine *engine // nil without goTemplate
}

func newTemplater(spec setSpec, b *budget) *templater {
	t := &templater{budget: b}
	if spec.GoTemplate {
		t.engine = newEngine(spec.GoTemplateOptions, b)
	}
	return t
}

func (t *templater) fill(text string, s scope) (_ string, err error) {
	for _, p := range s {
		if !strings.Contains(text, "{{") {
			break
		}
		if err := t.budget.spend(len(text)); err != nil {
			return "", err
		}
		if t.engine != nil {
			text, err = t.engine.execute(text, p)
		} else {
			text, err = substitute(text, p)
		}
		if err != nil {
			return "", err
		}
	}
	return text, t.budget.spend(len(text) + itemSize)
}

func (t *templater) fillEach(texts []*string, s scope) error {
	for _, text := range texts {
		filled, err := t.fill(*text, s)
		if err != nil {
			return err
		}
		*text = filled
	}
	return nil
}

// fillMapping returns a copy with each key and string filled. An error starts with the path of its field.
func (t *templater) fillMapping(fields map[string]any, s scope) (map[string]any, error) {
	filled := make(map[string]any, len(fields))
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		name, err := t.fill(key, s)
		if err != nil {
			return nil, fmt.Errorf("%.100s: %w", key, err)
		}
		if filled[name], err = t.fillValue(fields[key], s); err != nil {
			return nil, fmt.Errorf("%.100s%w", key, err)
		}
	}
	return filled, nil
}

// fillValue fills every string in a value. Its errors start with the rest of the field's path, for the caller to prefix.
func (t *templater) fillValue(value any, s scope) (filled any, err error) {
	switch value := value.(type) {
	case map[string]any:
		if filled, err = t.fillMapping(value, s); err != nil {
			return nil, fmt.Errorf(".%w", err)
		}
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			if items[i], err = t.fillValue(item, s); err != nil {
				return nil, fmt.Errorf("[%d]%w", i, err)
			}
		}
		filled, err = items, t.budget.spend(itemSize)
	case string:
		filled, err = t.fill(value, s)
	default:
		filled, err = value, t.budget.spend(itemSize)
	}
	if err != nil {
		return nil, fmt.Errorf(": %w", err)
	}
	return filled, nil
}

// substitute replaces each {{name}} that is a parameter, and leaves the others as they are.
func substitute(text string, p params) (string, error) {
	var out strings.Builder
	for out.Len() <= maxValue {
		before, rest, _ := strings.Cut(text, "{{")
		name, after, closed := strings.Cut(rest, "}}")
		if !closed {
			return out.String() + text, nil
		}
		value, known := p[strings.TrimSpace(name)].(string)
		if !known {
			value = "{{" + name + "}}"
		}
		out.WriteString(before)
		out.WriteString(value)
		text = after
	}
	return "", errTooLarge
}
