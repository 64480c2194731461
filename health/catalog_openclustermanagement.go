package health

func openClusterManagement() []entry {
	const group = "policy.open-cluster-management.io"
	compliance := ByPhase{Path: "status.compliant", Healthy: []string{"Compliant"}, Degraded: []string{"NonCompliant"}}.judge
	return []entry{
		kinds(group, "Policy").by(ocmNowhereInForce, compliance),
		kinds(group, "CertificatePolicy").by(compliance),
		kinds(group, "ConfigurationPolicy").by(compliance).observing(func(obj field) (int64, bool) {
			return obj.at("status.lastEvaluatedGeneration").generation()
		}),
		kinds(group, "OperatorPolicy").by(decidedBy("Compliant")),
	}
}

// ocmNowhereInForce recognises a policy that will get no verdict, because no cluster evaluates it.
func ocmNowhereInForce(obj field) Result {
	if obj.at("status.compliant").text() != "" {
		return Result{}
	}
	placed := len(obj.at("status.placement").items()) > 0
	if obj.at("spec.disabled").isTrue() || placed && len(obj.at("status.status").items()) == 0 {
		return resultf(Healthy, "the policy applies to no cluster")
	}
	return Result{}
}
