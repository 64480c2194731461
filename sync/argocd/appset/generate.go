package appset

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// generate runs a generator, and returns the parameter sets that pass its selector. An error starts with
// the generator's kind.
func (e *expander) generate(g generator, outer scope) (sets []params, err error) {
	switch {
	case g.List != nil:
		sets, err = e.list(g.List, outer)
	case g.Clusters != nil:
		sets, err = e.clusters(g.Clusters, outer)
	case g.Git != nil:
		sets, err = e.git(g.Git, outer)
	case g.Matrix != nil:
		sets, err = e.matrix(g.Matrix, outer)
	case g.Merge != nil:
		sets, err = e.merge(g.Merge, outer)
	}
	if err == nil && len(sets) > MaxApplications {
		err = errTooMany
	}
	if err == nil {
		sets, err = e.selected(sets, g.Selector, outer)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", g.kind(), err)
	}
	return sets, nil
}

func (e *expander) child(generators []generator, i int, outer scope) ([]params, error) {
	sets, err := e.generate(generators[i], outer)
	if err != nil {
		return nil, fmt.Errorf("generators[%d].%w", i, err)
	}
	return sets, nil
}

func (e *expander) selected(sets []params, written metav1.LabelSelector, outer scope) ([]params, error) {
	selector, err := e.selector(written, outer)
	if err != nil || len(selector.requirements) == 0 {
		return sets, err
	}
	var kept []params
	for _, p := range sets {
		flat, err := e.flatten(p)
		if err == nil {
			err = e.budget.spend(selector.size)
		}
		if err != nil {
			return nil, err
		}
		if selector.matches(flat) {
			kept = append(kept, p)
		}
	}
	return kept, nil
}

func (e *expander) list(g *listGenerator, outer scope) ([]params, error) {
	var sets []params
	for i, element := range g.Elements {
		p, err := e.element(element, outer)
		if err != nil {
			return nil, fmt.Errorf("elements[%d]: %w", i, err)
		}
		sets = append(sets, p)
	}
	more, err := e.elementsYAML(g.ElementsYAML, outer)
	if err != nil {
		return nil, fmt.Errorf("elementsYaml: %w", err)
	}
	return append(sets, more...), nil
}

func (e *expander) element(element map[string]any, outer scope) (p params, err error) {
	if element, err = e.templates.fillMapping(element, outer); err != nil {
		return nil, err
	}
	data, err := json.Marshal(element)
	if err == nil {
		err = json.Unmarshal(data, &p) // This makes each number a float64.
	}
	if err != nil {
		return nil, err
	}
	return e.shaped(p)
}

func (e *expander) elementsYAML(text string, outer scope) ([]params, error) {
	text, err := e.templates.fill(text, outer)
	if err != nil {
		return nil, err
	}
	value, err := readYAML([]byte(text))
	if err != nil {
		return nil, err
	}
	items, isList := value.([]any)
	if value != nil && !isList {
		return nil, errors.New("is not a list")
	}
	return e.items(items)
}

// items makes a set of parameters of each item of a list.
func (e *expander) items(items []any) (sets []params, err error) {
	if len(items) > MaxApplications {
		return nil, errTooMany
	}
	for i, item := range items {
		p, isMapping := item.(map[string]any)
		if !isMapping {
			return nil, fmt.Errorf("item %d is not a mapping", i+1)
		}
		if p, err = e.shaped(p); err != nil {
			return nil, err
		}
		sets = append(sets, p)
	}
	return sets, nil
}

// addValues fills a generator's values with p, and adds them to it. One value cannot refer to another.
func (e *expander) addValues(p params, values map[string]string, outer scope) error {
	if len(values) == 0 {
		return nil
	}
	inner, err := e.within(outer, p)
	if err != nil {
		return err
	}
	filled := make(map[string]string, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if filled[key], err = e.templates.fill(values[key], inner); err != nil {
			return fmt.Errorf("values.%s: %w", key, err)
		}
	}
	added, err := e.shaped(params{"values": filled})
	maps.Copy(p, added)
	return err
}

func (e *expander) matrix(g *matrixGenerator, outer scope) ([]params, error) {
	firsts, err := e.child(g.Generators, 0, outer)
	if err != nil {
		return nil, err
	}
	var sets []params
	for _, first := range firsts {
		row, err := e.row(g, first, outer)
		if err != nil {
			return nil, err
		}
		if sets = append(sets, row...); len(sets) > MaxApplications {
			return nil, errTooMany
		}
	}
	return sets, nil
}

// row pairs one result of a matrix's first generator with each result that the second generator gives for it.
func (e *expander) row(g *matrixGenerator, first params, outer scope) ([]params, error) {
	inner, err := e.within(outer, first)
	if err != nil {
		return nil, err
	}
	row, err := e.child(g.Generators, 1, inner)
	if err != nil {
		return nil, err
	}
	for i, second := range row {
		if key, found := clash(first, second, e.spec.GoTemplate); found {
			return nil, fmt.Errorf("both generators give the parameter %.100q, with different values: rename it, or set pathParamPrefix", key)
		}
		if row[i], err = e.override(second, first); err != nil {
			return nil, err
		}
	}
	return row, nil
}

// clash returns the first parameter to which two flat parameter sets give different values. Nested parameters never clash,
// as the first set's value wins.
func clash(first, second params, nested bool) (key string, found bool) {
	if nested {
		return "", false
	}
	for name, value := range second {
		if other, both := first[name]; both && other != value && (!found || name < key) {
			key, found = name, true
		}
	}
	return key, found
}

func (e *expander) merge(g *mergeGenerator, outer scope) ([]params, error) {
	base, places, err := e.keyed(g, 0, outer)
	if err != nil {
		return nil, err
	}
	for i := 1; i < len(g.Generators); i++ {
		overrides, overridePlaces, err := e.keyed(g, i, outer)
		if err != nil {
			return nil, err
		}
		for key, from := range overridePlaces {
			if to, found := places[key]; found {
				if base[to], err = e.override(base[to], overrides[from]); err != nil {
					return nil, err
				}
			}
		}
	}
	return base, nil
}

// keyed returns what one generator of a merge gives, and the index of each result by its merge keys.
func (e *expander) keyed(g *mergeGenerator, child int, outer scope) ([]params, map[string]int, error) {
	sets, err := e.child(g.Generators, child, outer)
	if err != nil {
		return nil, nil, err
	}
	places := make(map[string]int, len(sets))
	for i, p := range sets {
		key, err := e.mergeKey(p, g.MergeKeys)
		if err != nil {
			return nil, nil, err
		}
		if _, repeated := places[key]; repeated {
			return nil, nil, fmt.Errorf("generators[%d].%s: gives %.300s twice: mergeKeys must tell its results apart",
				child, g.Generators[child].kind(), key)
		}
		places[key] = i
	}
	return sets, places, nil
}

func (e *expander) mergeKey(p params, names []string) (string, error) {
	flat, err := e.flatten(p)
	if err != nil {
		return "", err
	}
	key := make(map[string]any, len(names))
	for _, name := range names {
		if key[name] = p[name]; key[name] == nil {
			key[name] = flat[name]
		}
	}
	data, err := json.Marshal(key)
	if err != nil {
		return "", err
	}
	return string(data), e.budget.spend(len(data) + len(names)*itemSize)
}
