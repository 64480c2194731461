package health

import "cmp"

// condition is an item of status.conditions. The zero condition stands for one that is absent.
type condition struct {
	kind, status, reason, message string
	generation                    int64 // zero if not reported
}

func (c condition) present() bool { return c.kind != "" }
func (c condition) isTrue() bool  { return c.status == "True" }
func (c condition) isFalse() bool { return c.status == "False" }

// why returns the controller's own explanation, if it gives one.
func (c condition) why() string { return join(c.reason, c.message) }

// describe says what the condition is, and why.
func (c condition) describe() string { return join(c.kind+" is "+cmp.Or(c.status, "Unknown"), c.why()) }

type conditions []condition

func conditionsOf(obj field) conditions { return readConditions(obj.get("status", "conditions")) }

func readConditions(list field) conditions {
	var all conditions
	for _, item := range list.items() {
		generation, _ := item.lenient().get("observedGeneration").generation()
		all = append(all, condition{
			kind:       item.get("type").text(),
			status:     item.get("status").text(),
			reason:     item.get("reason").text(),
			message:    item.get("message").text(),
			generation: generation,
		})
	}
	return all
}

func (all conditions) find(kind string) condition {
	for _, c := range all {
		if c.kind == kind {
			return c
		}
	}
	return condition{}
}
