package diff_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/diff"
)

func TestAnUpdateKeepsWhatWasFilledInAndACreateDoesNot(t *testing.T) {
	job, ingress := kind("batch/v1", "Job"), kind("networking.k8s.io/v1", "Ingress")
	role := kind("rbac.authorization.k8s.io/v1", "ClusterRole")
	tests := map[string]struct{ manifest, live, want *object }{
		"a Job's selector and labels": {
			job("spec: {template: {spec: {restartPolicy: Never}}}"),
			job("spec: {backoffLimit: 9, selector: {matchLabels: {job-name: web}}, template: {metadata: {labels: {job-name: web}}, spec: {restartPolicy: Never}}}"),
			job("spec: {selector: {matchLabels: {job-name: web}}, template: {metadata: {labels: {job-name: web}}, spec: {restartPolicy: Never}}}"),
		},
		"the default class": {ingress("spec: {}"), ingress("spec: {ingressClassName: default}"), ingress("spec: {ingressClassName: default}")},
		"aggregated rules": {
			role("aggregationRule: {}, rules: []"), role("aggregationRule: {}, rules: [{verbs: [get]}]"), role("aggregationRule: {}, rules: [{verbs: [get]}]"),
		},
		"node ports by number and protocol": {
			service("spec: {type: NodePort, ports: [{name: a, port: 53, protocol: UDP}, {name: b, port: 53, protocol: TCP}]}"),
			service("spec: {type: NodePort, ports: [{name: tcp, port: 53, protocol: TCP, nodePort: 1}, {name: udp, port: 53, protocol: UDP, nodePort: 2}]}"),
			service("spec: {type: NodePort, ports: [{name: a, port: 53, protocol: UDP, nodePort: 2}, {name: b, port: 53, protocol: TCP, nodePort: 1}]}"),
		},
		"nothing that the new type cannot have": {
			service("spec: {type: ExternalName, ports: [{port: 80}]}"),
			service("spec: {type: NodePort, clusterIP: 10.0.0.1, ports: [{port: 80, nodePort: 1}]}"),
			service("spec: {type: ExternalName, ports: [{port: 80}]}"),
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			merge := threeWay(t, diff.Input{Desired: tt.manifest, Live: tt.live})
			for want, whole := range map[*object]func() (*object, error){tt.want: merge.Update, tt.manifest: merge.Replacement} {
				got, err := whole()
				require.NoError(t, err)
				got.SetAnnotations(nil)
				assert.Equal(t, want, got)
			}
		})
	}
}

func TestAChangeThatTheServerWouldDropInSilenceIsInvalid(t *testing.T) {
	request := kind("certificates.k8s.io/v1", "CertificateSigningRequest")
	const headless = "spec: {clusterIP: None}"
	const setByAnother = headless + ", metadata: {managedFields: [{manager: other, operation: Update, fieldsV1: {'f:spec': {'f:clusterIP': {}}}}]}"
	tests := map[string]struct {
		manifest, live *object
		ignored        string
		invalid        bool
	}{
		"None that no record explains": {manifest: service("spec: {}"), live: service(headless), invalid: true},
		"None that was withdrawn":      {manifest: service("spec: {}"), live: recorded(t, service(setByAnother), service(headless)), invalid: true},
		"None that another has set":    {manifest: service("spec: {}"), live: service(setByAnother)},
		"None that is ignored":         {manifest: service("spec: {}"), live: service(headless), ignored: "/spec/clusterIP"},
		"None that becomes a name":     {manifest: service("spec: {type: ExternalName}"), live: recorded(t, service(headless), service(headless))},
		"an address that is withdrawn": {manifest: service("spec: {}"), live: recorded(t, service("spec: {clusterIP: 10.0.0.1}"), service("spec: {clusterIP: 10.0.0.1}"))},
		"another signer":               {manifest: request("spec: {signerName: b}"), live: request("spec: {signerName: a}"), invalid: true},
		"the requester's groups":       {manifest: request("spec: {groups: [b]}"), live: request("spec: {groups: [a]}")},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			in := diff.Input{Desired: tt.manifest, Live: tt.live}
			if tt.ignored != "" {
				var err error
				in.Ignore, err = diff.CompileIgnore([]diff.IgnoreRule{{Kind: "Service", JSONPointers: []string{tt.ignored}}})
				require.NoError(t, err)
			}
			merge := threeWay(t, in)
			assert.Equal(t, tt.invalid, apierrors.IsInvalid(merge.Immutable()))
			if tt.invalid {
				assert.Equal(t, merge.Immutable(), merge.Confirm(t.Context(), answering()))
				assert.True(t, merge.Result().Modified())
			}
		})
	}
}
