package health

import "slices"

func certManager() []entry {
	certificate := []rule{
		// While a certificate is issued, Ready is False for what was wrong with the last one.
		ByConditions{Progressing: isTrue("Issuing")}.judge,
		decidedBy("Ready"),
	}
	request := ByConditions{
		Failed:  slices.Concat(isTrue("Denied", "InvalidRequest"), falseFor("Ready", "Failed", "Denied")),
		Healthy: isTrue("Ready"),
	}
	return []entry{
		kinds("cert-manager.io", "Certificate").by(certificate...),
		kinds("cert-manager.io", "CertificateRequest").by(request.judge),
		kinds("cert-manager.io", "Issuer", "ClusterIssuer").by(decidedBy("Ready")),
		kinds("certmanager.k8s.io", "Certificate").by(certificate...),
		kinds("certmanager.k8s.io", "Issuer", "ClusterIssuer").by(decidedBy("Ready")),
	}
}
