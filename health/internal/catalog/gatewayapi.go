package catalog

import (
	"slices"

	"github.com/syncline-io/syncline/health/internal/check"
)

func gatewayAPI() []entry {
	return []entry{
		kinds("GatewayClass").by(func(obj check.Field) check.Result {
			return judgeGatewayConditions(obj, check.ConditionsOf(obj), "Accepted")
		}),
		kinds("Gateway", "ListenerSet").by(check.Staleness, assessGateway),
		kinds("HTTPRoute", "GRPCRoute", "TCPRoute", "TLSRoute", "UDPRoute").
			by(assessGatewayRoute).observing(attachedGeneration("status.parents")),
		kinds("BackendTLSPolicy").by(assessGatewayPolicy).observing(attachedGeneration("status.ancestors")),
	}
}

// judgeGatewayConditions judges the conditions of a GatewayClass, a Gateway, a listener or an attachment, which all
// mean the same. Healthy needs the conditions of the needed types to be True.
func judgeGatewayConditions(obj check.Field, all check.Conditions, needed ...string) check.Result {
	if c, pending := all.Match(falseFor("Accepted", "Pending", "Waiting", "NotReconciled")...); pending {
		return check.Result{Status: check.Progressing, Message: c.Describe()}
	}
	return check.ByConditions{
		Degraded:    slices.Concat(isFalse("Accepted", "ResolvedRefs"), isTrue("Conflicted"), falseFor("Programmed", "Invalid")),
		Progressing: slices.Concat(isFalse("Programmed"), withStatus("Unknown", []string{"Accepted", "Programmed", "ResolvedRefs"})),
		Healthy:     isTrue(needed...),
	}.JudgeList(obj, all)
}

func assessGateway(obj check.Field) check.Result {
	result := judgeGatewayConditions(obj, check.ConditionsOf(obj), "Programmed")
	for _, listener := range obj.At("status.listeners").Items() {
		result = worseOf(result, "listener "+listener.Get("name").Text(), judgeGatewayConditions(obj, check.ReadConditions(listener.Get("conditions"))))
	}
	return result
}

// attachment is an item of a route's status.parents or of a policy's status.ancestors.
type attachment struct {
	name       string
	conditions check.Conditions
	generation int64
}

func readAttachments(list check.Field, reference string) []attachment {
	var all []attachment
	for _, item := range list.Items() {
		a := attachment{name: item.Get(reference, "name").Text(), conditions: check.ReadConditions(item.Get("conditions"))}
		for _, c := range a.conditions {
			a.generation = max(a.generation, c.Generation)
		}
		all = append(all, a)
	}
	return all
}

// attachedGeneration reads the newest generation that any attachment reports. If another attachment is older, the
// kind's rule gives Progressing for it.
func attachedGeneration(path string) check.GenerationReader {
	return func(obj check.Field) (generation int64, reported bool) {
		for _, a := range readAttachments(obj.At(path), "") {
			generation = max(generation, a.generation)
		}
		return generation, generation > 0
	}
}

func judgeAttachments(obj check.Field, role string, all []attachment) check.Result {
	if len(all) == 0 {
		return check.Resultf(check.Progressing, "waiting for a gateway's controller to accept it")
	}
	var result check.Result
	for _, a := range all {
		result = worseOf(result, role+" "+a.name, judgeGatewayConditions(obj, a.conditions, "Accepted"))
	}
	return result
}

func assessGatewayPolicy(obj check.Field) check.Result {
	return judgeAttachments(obj, "ancestor", readAttachments(obj.At("status.ancestors"), "ancestorRef"))
}

func assessGatewayRoute(obj check.Field) check.Result {
	var wanted []string
	for _, parent := range obj.At("spec.parentRefs").Items() {
		wanted = append(wanted, parent.Get("name").Text())
	}
	all := readAttachments(obj.At("status.parents"), "parentRef")
	newest := map[string]int64{}
	for _, a := range all {
		newest[a.name] = max(newest[a.name], a.generation)
	}
	// Controllers leave behind their entries for parents and listeners that the route no longer names.
	all = slices.DeleteFunc(all, func(a attachment) bool {
		_, stale := check.Behind(obj, a.generation)
		return stale && a.generation > 0 && (a.generation < newest[a.name] || !slices.Contains(wanted, a.name))
	})
	result := judgeAttachments(obj, "parent", all)
	for _, name := range wanted {
		if _, reported := newest[name]; !reported {
			result = worseOf(result, "parent "+name, check.Resultf(check.Progressing, "its controller has not reported"))
		}
	}
	return result
}
