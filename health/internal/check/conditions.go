package check

import (
	"cmp"
	"slices"
	"strings"
)

// Condition is an item of status.conditions. The zero Condition stands for one that is absent.
type Condition struct {
	Type, Status, Reason, Message string
	// Generation is the observedGeneration, or zero if there is none.
	Generation int64
}

// Present reports whether the object has the condition.
func (c Condition) Present() bool { return c.Type != "" }

// IsTrue reports whether the status is True.
func (c Condition) IsTrue() bool { return c.Status == "True" }

// IsFalse reports whether the status is False.
func (c Condition) IsFalse() bool { return c.Status == "False" }

// Why returns the reason and the message, if the controller gives any.
func (c Condition) Why() string { return Join(c.Reason, c.Message) }

// Describe returns the type, the status and the explanation, as in "Ready is False: NoQuota".
func (c Condition) Describe() string { return Join(c.Type+" is "+cmp.Or(c.Status, "Unknown"), c.Why()) }

// Conditions is a list of conditions, in the object's order.
type Conditions []Condition

// ConditionsOf reads status.conditions.
func ConditionsOf(obj Field) Conditions { return ReadConditions(obj.Get("status", "conditions")) }

// ReadConditions reads a list of conditions that is kept anywhere in an object.
func ReadConditions(list Field) Conditions {
	var all Conditions
	for _, item := range list.Items() {
		generation, _ := item.Lenient().Get("observedGeneration").Generation()
		all = append(all, Condition{
			Type:       item.Get("type").Text(),
			Status:     item.Get("status").Text(),
			Reason:     item.Get("reason").Text(),
			Message:    item.Get("message").Text(),
			Generation: generation,
		})
	}
	return all
}

// Find returns the first condition of a type, or the zero Condition.
func (all Conditions) Find(kind string) Condition {
	for _, c := range all {
		if c.Type == kind {
			return c
		}
	}
	return Condition{}
}

// Match tries the patterns in order, and returns the first condition that fits one.
func (all Conditions) Match(wanted ...ConditionPattern) (c Condition, found bool) {
	for _, want := range wanted {
		if i := slices.IndexFunc(all, want.matches); i >= 0 {
			return all[i], true
		}
	}
	return Condition{}, false
}

// ConditionPattern mirrors health.Condition: it describes conditions to look for. In each field, "*" stands for any text.
type ConditionPattern struct {
	Type    string
	Status  string
	Reasons []string
}

func (want ConditionPattern) matches(c Condition) bool {
	fitsReason := func(reason string) bool { return fits(reason, c.Reason) }
	return fits(want.Type, c.Type) &&
		fits(strings.ToLower(cmp.Or(want.Status, "True")), strings.ToLower(c.Status)) &&
		(len(want.Reasons) == 0 || slices.ContainsFunc(want.Reasons, fitsReason))
}
