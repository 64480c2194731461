package catalog

import (
	"cmp"

	"github.com/syncline-io/syncline/health/internal/check"
)

// isTrue describes conditions of the given types that are True.
func isTrue(types ...string) []check.ConditionPattern { return withStatus("True", types) }

// isFalse describes conditions of the given types that are False.
func isFalse(types ...string) []check.ConditionPattern { return withStatus("False", types) }

func withStatus(status string, types []string) []check.ConditionPattern {
	list := make([]check.ConditionPattern, len(types))
	for i, kind := range types {
		list[i] = check.ConditionPattern{Type: kind, Status: status}
	}
	return list
}

// trueFor describes a condition that is True for one of the reasons.
func trueFor(kind string, reasons ...string) []check.ConditionPattern {
	return []check.ConditionPattern{{Type: kind, Reasons: reasons}}
}

// falseFor describes a condition that is False for one of the reasons.
func falseFor(kind string, reasons ...string) []check.ConditionPattern {
	return []check.ConditionPattern{{Type: kind, Status: "False", Reasons: reasons}}
}

// decidedBy judges by one condition: Healthy if it is True, Degraded if it is False, and otherwise Progressing.
func decidedBy(kind string) check.Rule {
	return check.ByConditions{Degraded: isFalse(kind), Healthy: isTrue(kind)}.Judge
}

// suspendedBy gives Suspended if the flag at path is true, even with a stale status, which a suspended controller does
// not update.
func suspendedBy(path string) check.Rule {
	return check.BySuspended{Path: path, EvenIfStale: true}.Judge
}

// always gives the same result for every object. It stands last in a list of rules.
func always(status check.Status, message string) check.Rule {
	return func(check.Field) check.Result { return check.Result{Status: status, Message: message} }
}

// worseOf returns the worse of the result so far and the result of a part, such as a listener. The part's message gets
// its name in front.
func worseOf(sofar check.Result, name string, part check.Result) check.Result {
	if part.Status == "" || sofar.Status != "" && check.Worst(sofar.Status, part.Status) == sofar.Status {
		return sofar
	}
	part.Message = check.Join(name, part.Message)
	return part
}

// passOn returns the result of r, except that it passes on where r gives the status.
func passOn(status check.Status, r check.Rule) check.Rule {
	return func(obj check.Field) check.Result {
		if result := r(obj); result.Status != status {
			return result
		}
		return check.Result{}
	}
}

// healthyUnless returns the result of lead. If that is Healthy, the first objection that gives a status replaces it.
func healthyUnless(lead check.Rule, objections ...check.Rule) check.Rule {
	return func(obj check.Field) check.Result {
		result := lead(obj)
		if result.Status != check.Healthy {
			return result
		}
		return cmp.Or(check.First(objections...)(obj), result)
	}
}

// worstListed gives the worst result among the items of the list at path. An empty list is Progressing, with the
// message "waiting for" and then awaited.
func worstListed(path, awaited string, judge func(obj, item check.Field) check.Result) check.Rule {
	return func(obj check.Field) check.Result {
		worst := check.Resultf(check.Progressing, "waiting for %s", awaited)
		for i, item := range obj.At(path).Items() {
			if result := judge(obj, item); i == 0 || check.Worst(worst.Status, result.Status) != worst.Status {
				worst = result
			}
		}
		return worst
	}
}
