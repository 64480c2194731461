package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/diff"
)

func repeated(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ", ")
}

// realistic returns a Deployment with the given number of env entries and of annotations.
func realistic(image string, size int) *object {
	return deployment(`metadata: {labels: {app: web, tier: front}, annotations: {` + repeated(size, "note-%d: text") + `}},
spec: {replicas: 3, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {
  serviceAccountName: web, securityContext: {runAsNonRoot: true, runAsUser: 1000},
  volumes: [{name: config, configMap: {name: web}}, {name: tmp, emptyDir: {}}],
  containers: [{name: proxy, image: proxy, args: [--port, "8443"]}, {
    name: web, image: ` + image + `, env: [` + repeated(size, "{name: VAR_%d, value: text}") + `],
    ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}],
    readinessProbe: {httpGet: {path: /ready, port: http}}, livenessProbe: {httpGet: {path: /live, port: http}},
    resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {cpu: 200m, memory: 128Mi}},
    volumeMounts: [{name: config, mountPath: /etc/web}, {name: tmp, mountPath: /tmp}]}]}}}`)
}

// BenchmarkCompare merges and works out the write.
func BenchmarkCompare(b *testing.B) {
	for _, size := range []int{10, 100, 1000} {
		old, s := realistic("web:1", size), newServer(b)
		s.send("us", old, types.ApplyPatchType, writeOf(b, s.merge(old)).Apply)
		lives := []*object{writeOf(b, threeWay(b, diff.Input{Desired: old, Marks: marks})).Create, s.live}
		for i, strategy := range []string{"three-way", "server-side"} {
			for j, state := range []string{"unchanged", "changed"} {
				in := diff.Input{Desired: realistic(fmt.Sprint("web:", 1+j), size), Live: lives[i], Manager: "us", Marks: marks}
				b.Run(fmt.Sprintf("%s/%s/%d", strategy, state, size), func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						merge, err := strategies[i](in)
						require.NoError(b, err)
						require.Equal(b, state == "unchanged", writeOf(b, merge).IsEmpty())
					}
				})
			}
		}
	}
}
