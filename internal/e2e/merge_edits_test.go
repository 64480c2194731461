package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const mergeEditable = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {<label>}}
spec:
  paused: true
  <replicas>
  <strategy>
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {<note>}}
    spec:
      <tolerations>
      containers:
      - name: web
        image: <image>
        <policy>
        <env>
        <resources>
        <probe>
        ports: [{name: dns, containerPort: 53}<udp>]
      volumes: [{name: files, <volume>}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  <type>
  ports: [{name: dns, port: 53}<service-udp>]
`

// mergeSlots has the choices for each place in mergeEditable. Some differ only in spelling, or restate a default.
var mergeSlots = [][]string{
	{"<label>", "", "tier: a", "tier: b"},
	{"<replicas>", "", "replicas: 1", "replicas: 0"},
	{"<strategy>", "", "strategy: {type: Recreate}", "strategy: {type: RollingUpdate}", "strategy: {rollingUpdate: {maxSurge: 2}}"},
	{"<note>", "", "note: a"},
	{"<tolerations>", "", "tolerations: [{key: a, operator: Exists}]", "tolerations: [{key: a, operator: Exists, effect: NoSchedule}]"},
	{"<image>", "web:1", "web:2"},
	{"<policy>", "", "imagePullPolicy: IfNotPresent", "imagePullPolicy: Always"},
	{"<env>", "", "env: [{name: A, value: a}, {name: B, value: b}]", "env: [{name: B, value: b}, {name: A, value: a}]",
		"env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"},
	{"<resources>", "", "resources: {}", "resources: {limits: {cpu: 1}}", "resources: {limits: {cpu: 1000m}}"},
	{"<probe>", "", "livenessProbe: {tcpSocket: {port: 53}}", "livenessProbe: {httpGet: {port: 53}, periodSeconds: 10}"},
	{"<udp>", "", ", {name: udp, containerPort: 53, protocol: UDP}"},
	{"<volume>", "emptyDir: {}", "configMap: {name: files}"},
	{"<type>", "", "type: ClusterIP", "type: NodePort"},
	{"<service-udp>", "", ", {name: udp, port: 53, protocol: UDP}"},
}

// mergeHandEdits are strategic merge patches of the Deployment, or JSON patches of the Service.
var mergeHandEdits = []string{
	`{"spec":{"replicas":2}}`,
	`{"metadata":{"labels":{"tier":"edited"}}}`,
	`{"metadata":{"labels":{"tier":null,"theirs":"1"}}}`,
	`{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}`,
	`{"spec":{"strategy":{"type":"RollingUpdate","rollingUpdate":{"maxSurge":5}}}}`,
	`{"spec":{"template":{"metadata":{"annotations":{"restarted":"now"}}}}}`,
	`{"spec":{"template":{"spec":{"tolerations":[{"key":"a","operator":"Exists","effect":"NoExecute"}]}}}}`,
	`{"spec":{"template":{"spec":{"containers":[{"name":"web","image":"edited"}]}}}}`,
	`{"spec":{"template":{"spec":{"containers":[{"name":"web","env":[{"name":"THEIRS","value":"1"}]}]}}}}`,
	`{"spec":{"template":{"spec":{"containers":[{"name":"web","env":[{"name":"A","value":"edited","valueFrom":null}]}]}}}}`,
	`{"spec":{"template":{"spec":{"containers":[{"name":"web","resources":{"requests":{"memory":"1Gi"}}}]}}}}`,
	`{"spec":{"template":{"spec":{"containers":[{"name":"sidecar","image":"theirs"}]}}}}`,
	`{"spec":{"template":{"spec":{"volumes":[{"name":"files","secret":{"secretName":"s"},"emptyDir":null,"configMap":null}]}}}}`,
	`[{"op":"replace","path":"/spec/ports/0/port","value":54}]`,
	`[{"op":"replace","path":"/spec/ports/0/targetPort","value":8053}]`,
	`[{"op":"replace","path":"/spec/type","value":"NodePort"}]`,
}

func TestMergeVerdictAgreesWithWhatASyncChanges(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			mergeModes(t, func(t *testing.T, app *mergeApp) { mergeWalk(t, app, rand.New(rand.NewPCG(seed, 1))) })
		})
	}
}

// mergeWalk edits the manifests and the live objects at random, and checks the verdict after each edit.
func mergeWalk(t *testing.T, app *mergeApp, random *rand.Rand) {
	chosen := make([]string, 2*len(mergeSlots))
	choose := func(slot int) string {
		chosen[2*slot], chosen[2*slot+1] = mergeSlots[slot][0], mergeSlots[slot][1+random.IntN(len(mergeSlots[slot])-1)]
		app.desire(strings.NewReplacer(chosen...).Replace(mergeEditable))
		return chosen[2*slot] + chosen[2*slot+1]
	}
	for slot := range mergeSlots {
		choose(slot)
	}
	app.sync()
	verdicts := map[bool]int{}
	for range 30 {
		if random.IntN(2) == 0 {
			t.Log("desired:", choose(random.IntN(len(mergeSlots))))
		} else {
			mergeEditByHand(t, app.namespace, mergeHandEdits[random.IntN(len(mergeHandEdits))])
		}
		before, differences := mergeContent(t, app.namespace), app.differences(app.cluster)
		app.sync()
		if after := mergeContent(t, app.namespace); len(differences) == 0 {
			require.Equal(t, before, after, "Synced, yet the sync changed something")
		} else {
			require.NotEqual(t, before, after, "the sync changed nothing, despite %q", differences)
		}
		verdicts[len(differences) == 0]++
		app.assertSettled()
		if t.Failed() {
			return
		}
	}
	assert.Len(t, verdicts, 2, "the sample has both verdicts")
}

func mergeEditByHand(t *testing.T, namespace, patch string) {
	t.Log("live:", patch)
	var err error
	byHand := metav1.PatchOptions{FieldManager: "by-hand"}
	if strings.HasPrefix(patch, "[") {
		_, err = plane.Clientset().CoreV1().Services(namespace).Patch(t.Context(), "web", types.JSONPatchType, []byte(patch), byHand)
	} else {
		_, err = plane.Clientset().AppsV1().Deployments(namespace).Patch(t.Context(), "web", types.StrategicMergePatchType, []byte(patch), byHand)
	}
	require.NoError(t, err)
}

// mergeContent returns all that the manifests can affect.
func mergeContent(t *testing.T, namespace string) string {
	deployment, err := plane.Clientset().AppsV1().Deployments(namespace).Get(t.Context(), "web", metav1.GetOptions{})
	require.NoError(t, err)
	service, err := plane.Clientset().CoreV1().Services(namespace).Get(t.Context(), "web", metav1.GetOptions{})
	require.NoError(t, err)
	text, err := json.MarshalIndent([]any{deployment.Labels, deployment.Spec, service.Spec}, "", " ")
	require.NoError(t, err)
	return string(text)
}
