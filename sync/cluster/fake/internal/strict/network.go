package strict

import (
	"net/netip"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

var ingressChecks = table{
	"defaultBackend":       checkBackend,
	"ingressClassName":     given(dnsSubdomain),
	"rules[].host":         optional(both(hostName, func(n node) { n.invalidIf(isAddress(n.text()), "must be a DNS name, not an IP address") })),
	"rules[].http.paths":   required,
	"rules[].http.paths[]": checkIngressPath,
	"tls[].hosts[]":        hostName,
	"tls[].secretName":     optional(dnsSubdomain),
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

func hostName(host node) {
	if strings.Contains(host.text(), "*") {
		format(validation.IsWildcardDNS1123Subdomain)(host)
		return
	}
	dnsSubdomain(host)
}

func checkIngress(_, obj node) {
	spec := obj.at("spec")
	ingressChecks.apply(spec)
	spec.invalidIf(len(spec.all("defaultBackend", "rules")) == 0, "either `defaultBackend` or `rules` must be specified")
}

var ambiguousPath = regexp.MustCompile(`//|%2[fF]|/\.\.?(/|$)`)

func checkIngressPath(rule node) {
	kind, path := rule.at("pathType"), rule.at("path")
	if !kind.present() {
		required(kind)
		return
	}
	oneOf("Exact", "ImplementationSpecific", "Prefix")(kind)
	literal := kind.is("Exact", "Prefix")
	path.invalidIf((literal || kind.is("ImplementationSpecific") && !path.empty()) && !strings.HasPrefix(path.text(), "/"), "must be an absolute path")
	path.invalidIf(literal && ambiguousPath.MatchString(path.text()), "must not contain '//', '%2f' or the segments '.' and '..'")
	checkBackend(rule.at("backend"))
}

func checkBackend(backend node) {
	backend.invalidIf(backend.present() && len(backend.fields()) != 1, "must specify exactly one of resource and service")
	if len(backend.fields()) != 1 {
		return
	}
	table{"resource.kind": required, "resource.name": required, "service.name": needs(format(validation.IsDNS1035Label))}.apply(backend)
	for _, target := range backend.all("service.port") {
		backend.requiredIf(len(target.fields()) == 0, "port name or number is required")
		backend.invalidIf(len(target.fields()) > 1, "cannot set both port name and port number")
		if len(target.fields()) == 1 {
			table{"name": port, "number": port}.apply(target)
		}
	}
}

func defaultNetworkPolicy(obj node) {
	spec, types := obj.at("spec"), []any{"Ingress"}
	if !spec.at("egress").empty() {
		types = append(types, "Egress")
	}
	spec.fill(object{"policyTypes": types})
	spec.fillAll(map[string]object{"ingress[].ports[]": {"protocol": "TCP"}, "egress[].ports[]": {"protocol": "TCP"}})
}

var networkPolicyChecks = table{
	"egress[].ports[]": checkPolicyPort, "ingress[].ports[]": checkPolicyPort,
	"egress[].to[]": checkPeer, "ingress[].from[]": checkPeer,
	"podSelector": labelSelector,
}

func checkNetworkPolicy(_, obj node) {
	networkPolicyChecks.apply(obj.at("spec"))
	if types := obj.at("spec.policyTypes"); len(types.items()) > 2 {
		types.invalidIf(true, "may not specify more than two policyTypes")
		return
	}
	for _, kind := range obj.all("spec.policyTypes[]") {
		oneOf("Ingress", "Egress")(kind)
	}
}

func checkPolicyPort(rule node) {
	table{"port": port, "protocol": protocol}.apply(rule)
	first, last := rule.at("port"), rule.at("endPort")
	_, numbered := first.value.(int64)
	last.invalidIf(last.present() && (!numbered || last.number() < first.number()), "needs a numeric `port` that is not greater")
	port(last)
}

func checkPeer(peer node) {
	table{"namespaceSelector": labelSelector, "podSelector": labelSelector, "ipBlock.cidr": needs(cidr)}.apply(peer)
	peer.requiredIf(len(peer.fields()) == 0, "must specify a peer")
	peer.forbiddenIf(peer.at("ipBlock").present() && len(peer.fields()) > 1, "may not specify both ipBlock and another peer")
	block, err := netip.ParsePrefix(peer.at("ipBlock.cidr").text())
	for _, except := range peer.all("ipBlock.except[]") {
		part, _ := netip.ParsePrefix(except.text()) // An invalid CIDR is in no block, and so is refused below.
		except.invalidIf(err == nil && (!block.Contains(part.Addr()) || part.Bits() <= block.Bits()), "must be a strict subset of `cidr`")
	}
}
