package appset

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// selector is a label selector whose values may be any text, such as a cluster's URL.
type selector struct {
	requirements []metav1.LabelSelectorRequirement
	size         int // the work of one match
}

// selector fills and checks a selector as it is written.
func (e *expander) selector(written metav1.LabelSelector, outer scope) (selector, error) {
	s := selector{requirements: written.DeepCopy().MatchExpressions}
	for _, key := range slices.Sorted(maps.Keys(written.MatchLabels)) {
		s.requirements = append(s.requirements,
			metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{written.MatchLabels[key]}})
	}
	for i := range s.requirements {
		r := &s.requirements[i]
		texts := []*string{&r.Key, (*string)(&r.Operator)}
		for j := range r.Values {
			texts = append(texts, &r.Values[j])
		}
		err := e.templates.fillEach(texts, outer)
		if err == nil {
			err = checkRequirement(*r)
		}
		if err != nil {
			return selector{}, fmt.Errorf("selector: %.100q: %w", r.Key, err)
		}
		s.size += len(texts) * itemSize
	}
	return s, nil
}

func checkRequirement(r metav1.LabelSelectorRequirement) error {
	switch r.Operator {
	case metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn:
		if len(r.Values) == 0 {
			return fmt.Errorf("%s needs values", r.Operator)
		}
	case metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist:
		if len(r.Values) > 0 {
			return fmt.Errorf("%s takes no values", r.Operator)
		}
	default:
		return fmt.Errorf("the operator %.100q is unknown: use In, NotIn, Exists or DoesNotExist", r.Operator)
	}
	return nil
}

func (s selector) matches(flat params) bool {
	return !slices.ContainsFunc(s.requirements, func(r metav1.LabelSelectorRequirement) bool {
		value, found := flat[r.Key].(string)
		if len(r.Values) > 0 {
			found = found && slices.Contains(r.Values, value)
		}
		return found != (r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpExists)
	})
}
