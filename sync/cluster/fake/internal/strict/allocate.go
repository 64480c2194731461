package strict

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const firstNodePort, lastNodePort = 30000, 32767

var (
	serviceKind = schema.GroupKind{Kind: "Service"}
	// firstAddress is the first cluster IP that is allocated. It is in loopback, so that a test which dials a Service
	// reaches nobody else.
	firstAddress = netip.MustParseAddr("127.64.1.1")
)

// allocation gives one Service its address and node ports, in a cluster that has only IPv4.
type allocation struct {
	service
	was    service
	dryRun bool
	// addresses and ports are the cluster IPs and node ports that are already in use.
	addresses map[string]bool
	ports     map[int64]bool
}

func allocate(w Write, old, obj node) error {
	a := allocation{service{obj.at("spec")}, service{old.at("spec")}, w.DryRun, map[string]bool{}, map[int64]bool{}}
	for _, other := range w.Stored(serviceKind) {
		spec := root(other).at("spec")
		a.addresses[spec.at("clusterIP").text()] = true
		for _, port := range spec.all("ports[].nodePort", "healthCheckNodePort") {
			a.ports[port.number()] = true
		}
	}
	a.keepAllocated()
	// A server stops at the first step that fails, before it validates the rest.
	for _, step := range []func(){a.checkAddresses, a.inferFamilies, a.chooseFamilies, a.allocateAddress, a.allocateNodePorts} {
		step()
		if len(*obj.errs) > 0 {
			return apierrors.NewInvalid(serviceKind, w.Next.GetName(), *obj.errs)
		}
	}
	if health := a.at("healthCheckNodePort"); a.hasHealthCheck() && !a.was.hasHealthCheck() {
		if err := a.take(health); err != nil {
			return apierrors.NewInternalError(fmt.Errorf("allocate the health check's node port: %w", err))
		}
	}
	a.dropUnneeded()
	return nil
}

// keepAllocated gives an update the allocated values that it leaves out.
func (a allocation) keepAllocated() {
	if a.was.hasAddress() && a.hasAddress() {
		a.fill(object{"clusterIP": a.was.at("clusterIP").value, "clusterIPs": a.was.at("clusterIPs").clone()})
	}
	address, list := a.at("clusterIP"), a.at("clusterIPs")
	switch changed := !address.equals(a.was.at("clusterIP")) && list.equals(a.was.at("clusterIPs")); {
	case changed && address.empty():
		list.set(nil)
	case changed || list.empty() && !address.empty():
		list.set([]any{address.value})
	}
	if a.was.hasHealthCheck() && a.hasHealthCheck() {
		a.fill(object{"healthCheckNodePort": a.was.at("healthCheckNodePort").value})
	}
	if !a.was.getsNodePorts() || !a.getsNodePorts() {
		return
	}
	asked := a.nodePorts()
	for _, port := range a.all("ports[]") {
		for _, before := range a.was.all("ports[]") {
			if number := before.at("nodePort"); before.at("name").equals(port.at("name")) && !slices.Contains(asked, number.number()) {
				port.fill(object{"nodePort": number.value})
			}
		}
	}
}

// getsNodePorts reports whether the Service is given node ports that it does not ask for.
func (s service) getsNodePorts() bool {
	return s.typed("NodePort") || s.balanced() && s.at("allocateLoadBalancerNodePorts").isTrue()
}

func (s service) nodePorts() (numbers []int64) {
	for _, port := range s.all("ports[].nodePort") {
		numbers = append(numbers, port.number())
	}
	return numbers
}

func (a allocation) checkAddresses() {
	if !a.hasAddress() {
		return
	}
	list, seen := a.at("clusterIPs"), map[string]bool{}
	list.invalidIf(!list.index(0).equals(a.at("clusterIP")), "first value must match `clusterIP`")
	list.invalidIf(len(list.items()) > 1, "may hold only one address, since the cluster has only IPv4")
	for _, family := range a.all("ipFamilies[]") {
		oneOf("IPv4", "IPv6")(family)
		family.unique(seen, family.text())
	}
	oneOf("PreferDualStack", "RequireDualStack", "SingleStack")(a.at("ipFamilyPolicy"))
	if first := list.index(0); first.present() && !first.is("None") {
		address, err := netip.ParseAddr(first.text())
		first.invalidIf(err != nil || !address.Is4() || a.at("ipFamilies").index(0).is("IPv6"), "must be an IPv4 address, of the first of `ipFamilies`")
	}
}

// unconstrained reports whether the Service is headless and has no selector, and so may have any IP families.
func (a allocation) unconstrained() bool { return a.headless() && !a.at("selector").present() }

func (a allocation) inferFamilies() {
	if !a.hasAddress() {
		return
	}
	a.fill(object{"ipFamilyPolicy": a.was.at("ipFamilyPolicy").value})
	if a.unconstrained() {
		a.fill(object{"ipFamilyPolicy": "RequireDualStack"})
	}
	a.fill(object{"ipFamilyPolicy": "SingleStack"})
	released := len(a.at("ipFamilies").items()) == 1 && len(a.was.at("ipFamilies").items()) > 1
	a.at("ipFamilyPolicy").invalidIf(released && !a.at("ipFamilyPolicy").is("SingleStack"), "must be 'SingleStack' to release the second IP family")
	a.fill(object{"ipFamilies": []any{"IPv4"}})
	if policy, families := a.at("ipFamilyPolicy"), a.at("ipFamilies"); policy.is("SingleStack") && len(families.items()) > 1 {
		policy.invalidIf(!families.equals(a.was.at("ipFamilies")), "must be 'RequireDualStack' or 'PreferDualStack' with two IP families")
		families.set([]any{families.index(0).value})
	}
}

func (a allocation) chooseFamilies() {
	policy, families := a.at("ipFamilyPolicy"), a.at("ipFamilies")
	switch {
	case !a.hasAddress():
	case !a.unconstrained():
		policy.invalidIf(policy.is("RequireDualStack"), "this cluster is not configured for dual-stack services")
		for _, family := range families.items() {
			family.invalidIf(family.is("IPv6"), "not configured on this cluster")
		}
	case policy.is("SingleStack"):
	case families.index(0).is("IPv4"):
		families.set([]any{"IPv4", "IPv6"})
	default:
		families.set([]any{"IPv6", "IPv4"})
	}
}

func (a allocation) allocateAddress() {
	if !a.hasAddress() || a.was.hasAddress() || a.headless() {
		return
	}
	if wanted := a.at("clusterIP").as(a.at("clusterIPs")); !wanted.empty() {
		address, _ := netip.ParseAddr(wanted.text()) // checkAddresses has validated it.
		// Any private address may be in the range of the cluster that a manifest was written for.
		wanted.invalidIf(!address.IsPrivate() && !address.IsLoopback(), "failed to allocate IP: it is not in the range for Services")
		wanted.invalidIf(a.addresses[wanted.text()], "failed to allocate IP: provided IP is already allocated")
		return
	}
	free := firstAddress
	for a.addresses[free.String()] {
		free = free.Next()
	}
	a.fill(object{"clusterIP": free.String(), "clusterIPs": []any{free.String()}})
}

func (a allocation) allocateNodePorts() {
	if !a.hasNodePorts() {
		return
	}
	held := a.was.nodePorts()
	for _, port := range a.all("ports[]") {
		number := port.at("nodePort")
		if !number.present() && !a.getsNodePorts() {
			continue
		}
		twin := a.twinOf(port)
		if twin.present() && !number.present() {
			number.set(twin.value)
			number = twin.as(number)
		}
		// Only an update, or ports with the same number, may share a node port between protocols.
		if slices.Contains(held, number.number()) && (a.was.present() || twin.equals(number)) {
			continue
		}
		if err := a.take(number); err != nil {
			number.invalidIf(true, err.Error())
			return
		}
		held = append(held, port.at("nodePort").number())
	}
}

// twinOf returns the first node port that a new Service has for the same port number, in any protocol.
func (a allocation) twinOf(port node) node {
	for _, other := range a.all("ports[]") {
		if !a.was.present() && other.at("port").equals(port.at("port")) && other.at("nodePort").present() {
			return other.at("nodePort")
		}
	}
	return node{}
}

// take allocates the node port that is asked for, or any. As on a server, a dry run does not check the range.
func (a allocation) take(port node) error {
	number := port.number()
	if !port.present() {
		for number = lastNodePort; a.ports[number]; {
			number--
		}
	}
	switch {
	case a.ports[number]:
		return errors.New("provided port is already allocated")
	case !a.dryRun && (number < firstNodePort || number > lastNodePort):
		return fmt.Errorf("provided port is not in the valid range. The range of valid ports is %d-%d", firstNodePort, lastNodePort)
	}
	a.ports[number] = true
	port.set(number)
	return nil
}

// dropUnneeded removes the values that an update carries over from a type of Service that it no longer has.
func (a allocation) dropUnneeded() {
	drop := func(needs func(service) bool, names ...string) {
		for _, name := range names {
			if needs(a.was) && !needs(a.service) && a.at(name).equals(a.was.at(name)) {
				a.at(name).set(nil)
			}
		}
	}
	drop(service.hasAddress, "clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")
	drop(service.hasHealthCheck, "healthCheckNodePort")
	drop(service.balanced, "allocateLoadBalancerNodePorts", "loadBalancerClass")
	drop(service.external, "externalTrafficPolicy")
	if policy := a.at("internalTrafficPolicy"); !a.hasAddress() && policy.is("Cluster", "Local") {
		policy.set(nil)
	}
	held := a.was.nodePorts()
	if a.was.hasNodePorts() && !a.hasNodePorts() && !slices.ContainsFunc(a.nodePorts(), func(n int64) bool { return !slices.Contains(held, n) }) {
		for _, port := range a.all("ports[].nodePort") {
			port.set(nil)
		}
	}
}
