package strict

import (
	"fmt"
	"net/netip"
	"strings"
)

// service is the spec of a Service.
type service struct{ node }

func (s service) typed(types ...string) bool { return s.at("type").is(types...) }
func (s service) headless() bool             { return s.at("clusterIP").is("None") }
func (s service) hasAddress() bool           { return s.present() && !s.typed("ExternalName") }
func (s service) hasNodePorts() bool         { return s.typed("NodePort", "LoadBalancer") }
func (s service) balanced() bool             { return s.typed("LoadBalancer") }

func (s service) external() bool {
	return s.hasNodePorts() || s.typed("ClusterIP") && !s.at("externalIPs").empty()
}

func (s service) hasHealthCheck() bool {
	return s.balanced() && s.at("externalTrafficPolicy").is("Local")
}

func defaultService(obj node) {
	s := service{obj.at("spec")}
	s.fill(object{"type": "ClusterIP", "sessionAffinity": "None"})
	switch s.at("sessionAffinity").text() {
	case "None":
		s.at("sessionAffinityConfig").set(nil)
	case "ClientIP":
		s.fill(object{"sessionAffinityConfig.clientIP.timeoutSeconds": 10800})
	}
	for _, port := range s.all("ports[]") {
		port.fill(object{"protocol": "TCP"})
		if target := port.at("targetPort"); target.empty() || target.value == int64(0) {
			target.set(port.at("port").value)
		}
	}
	if s.external() {
		s.fill(object{"externalTrafficPolicy": "Cluster"})
	}
	if s.typed("ClusterIP") || s.hasNodePorts() {
		s.fill(object{"internalTrafficPolicy": "Cluster"})
	}
	if s.balanced() {
		s.fill(object{"allocateLoadBalancerNodePorts": true})
	}
}

var serviceChecks = table{
	"externalIPs[]":         checkExternalIP,
	"internalTrafficPolicy": oneOf("Cluster", "Local"),
	"ports[].appProtocol":   given(qualifiedName),
	"ports[].port":          port,
	"ports[].protocol":      protocol,
	"ports[].targetPort":    port,
	"selector":              labelSet,
	"sessionAffinity":       oneOf("ClientIP", "None"),
	"sessionAffinityConfig.clientIP.timeoutSeconds": between(1, 86400),
	"trafficDistribution":                           oneOf("PreferClose", "PreferSameZone", "PreferSameNode"),
	"type":                                          oneOf("ClusterIP", "ExternalName", "LoadBalancer", "NodePort"),
}

func checkExternalIP(n node) {
	address, err := netip.ParseAddr(n.text())
	n.invalidIf(err != nil || address.IsUnspecified() || address.IsLoopback() || address.IsLinkLocalUnicast() || address.IsLinkLocalMulticast(),
		"must be an IP address that is neither unspecified, loopback nor link-local")
}

func checkService(old, obj node) {
	s, was := service{obj.at("spec")}, service{old.at("spec")}
	serviceChecks.apply(s.node)
	s.checkPorts()
	s.checkBalancer()
	first := s.at("clusterIPs").index(0)
	first.invalidIf(s.headless() && s.hasNodePorts(), "may not be 'None' for a Service with node ports")
	if !s.hasAddress() {
		for _, found := range s.all("clusterIPs", "ipFamilies", "ipFamilyPolicy") {
			found.forbiddenIf(true, "may not be set for ExternalName services")
		}
		name := s.at("externalName")
		name.value = strings.TrimSuffix(name.text(), ".")
		needs(dnsSubdomain)(name)
	}
	first.invalidIf(was.hasAddress() && s.hasAddress() && !first.equals(was.at("clusterIPs").index(0)), "may not change once set")
	if was.balanced() && s.balanced() {
		immutable(was.node, s.node, "loadBalancerClass")
	}
	health := s.at("healthCheckNodePort")
	health.forbiddenIf(was.hasHealthCheck() && s.hasHealthCheck() && !health.equals(was.at("healthCheckNodePort")), "field is immutable")
}

func (s service) checkPorts() {
	ports := s.at("ports")
	ports.requiredIf(ports.empty() && s.hasAddress() && !s.headless(), "")
	names, numbers, nodePorts := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, port := range ports.items() {
		name, nodePort, protocol := port.at("name"), port.at("nodePort"), port.at("protocol").text()
		name.requiredIf(name.empty() && len(ports.items()) > 1, "")
		if !name.empty() {
			dnsLabel(name)
			name.unique(names, name.text())
		}
		port.unique(numbers, fmt.Sprintf("%d/%s", port.at("port").number(), protocol))
		if nodePort.present() {
			nodePort.forbiddenIf(s.typed("ClusterIP"), "may not be used when `type` is 'ClusterIP'")
			nodePort.unique(nodePorts, fmt.Sprintf("%d/%s", nodePort.number(), protocol))
		}
	}
}

func (s service) checkBalancer() {
	ranges := s.at("loadBalancerSourceRanges").as(s.at("LoadBalancerSourceRanges"))
	for _, found := range []node{ranges, s.at("allocateLoadBalancerNodePorts"), s.at("loadBalancerClass")} {
		found.forbiddenIf(found.present() && !s.balanced(), "may only be used when `type` is 'LoadBalancer'")
	}
	for _, item := range ranges.items() {
		cidr(item)
	}
	if class := s.at("loadBalancerClass"); class.present() && s.balanced() {
		qualifiedName(class)
	}
	policy, health := s.at("externalTrafficPolicy"), s.at("healthCheckNodePort")
	policy.invalidIf(policy.present() && !s.external(), "may only be set for externally-accessible services")
	if s.external() {
		oneOf("Cluster", "Local")(policy)
	}
	health.invalidIf(health.present() && !s.hasHealthCheck(), "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'")
}
