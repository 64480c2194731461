package health

import "slices"

func gatewayAPI() []entry {
	const group = "gateway.networking.k8s.io"
	return []entry{
		kinds(group, "GatewayClass").by(func(obj field) Result { return judgeGatewayConditions(obj, conditionsOf(obj), "Accepted") }),
		kinds(group, "Gateway", "ListenerSet").by(staleness, assessGateway),
		kinds(group, "HTTPRoute", "GRPCRoute", "TCPRoute", "TLSRoute", "UDPRoute").
			by(assessGatewayRoute).observing(attachedGeneration("status.parents")),
		kinds(group, "BackendTLSPolicy").by(assessGatewayPolicy).observing(attachedGeneration("status.ancestors")),
	}
}

// judgeGatewayConditions judges a class, a gateway, a listener or an attachment. They share their conditions' meaning.
func judgeGatewayConditions(obj field, all conditions, needed ...string) Result {
	if c, pending := all.match(falseFor("Accepted", "Pending", "Waiting", "NotReconciled")...); pending {
		return Result{Status: Progressing, Message: c.describe()}
	}
	return ByConditions{
		Degraded:    slices.Concat(isFalse("Accepted", "ResolvedRefs"), isTrue("Conflicted"), falseFor("Programmed", "Invalid")),
		Progressing: slices.Concat(isFalse("Programmed"), withStatus("Unknown", []string{"Accepted", "Programmed", "ResolvedRefs"})),
		Healthy:     isTrue(needed...),
	}.judgeList(obj, all)
}

func assessGateway(obj field) Result {
	result := judgeGatewayConditions(obj, conditionsOf(obj), "Programmed")
	for _, listener := range obj.at("status.listeners").items() {
		result = worseOf(result, "listener "+listener.get("name").text(), judgeGatewayConditions(obj, readConditions(listener.get("conditions"))))
	}
	return result
}

// attachment is what one controller says of a route's parent or a policy's ancestor.
type attachment struct {
	name       string
	conditions conditions
	generation int64
}

func readAttachments(list field, reference string) []attachment {
	var all []attachment
	for _, item := range list.items() {
		a := attachment{name: item.get(reference, "name").text(), conditions: readConditions(item.get("conditions"))}
		for _, c := range a.conditions {
			a.generation = max(a.generation, c.generation)
		}
		all = append(all, a)
	}
	return all
}

// attachedGeneration gives the newest generation of any attachment. The rule itself waits for those that lag.
func attachedGeneration(path string) generationReader {
	return func(obj field) (generation int64, reported bool) {
		for _, a := range readAttachments(obj.at(path), "") {
			generation = max(generation, a.generation)
		}
		return generation, generation > 0
	}
}

func judgeAttachments(obj field, role string, all []attachment) Result {
	if len(all) == 0 {
		return resultf(Progressing, "waiting for a gateway's controller to accept it")
	}
	var result Result
	for _, a := range all {
		result = worseOf(result, role+" "+a.name, judgeGatewayConditions(obj, a.conditions, "Accepted"))
	}
	return result
}

func assessGatewayPolicy(obj field) Result {
	return judgeAttachments(obj, "ancestor", readAttachments(obj.at("status.ancestors"), "ancestorRef"))
}

func assessGatewayRoute(obj field) Result {
	var wanted []string
	for _, parent := range obj.at("spec.parentRefs").items() {
		wanted = append(wanted, parent.get("name").text())
	}
	all := readAttachments(obj.at("status.parents"), "parentRef")
	newest := map[string]int64{}
	for _, a := range all {
		newest[a.name] = max(newest[a.name], a.generation)
	}
	// Controllers leave behind their entries for parents and listeners that the route no longer names.
	all = slices.DeleteFunc(all, func(a attachment) bool {
		_, stale := behind(obj, a.generation)
		return stale && a.generation > 0 && (a.generation < newest[a.name] || !slices.Contains(wanted, a.name))
	})
	result := judgeAttachments(obj, "parent", all)
	for _, name := range wanted {
		if _, reported := newest[name]; !reported {
			result = worseOf(result, "parent "+name, resultf(Progressing, "its controller has not reported"))
		}
	}
	return result
}
