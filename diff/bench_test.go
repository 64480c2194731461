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

// workload returns an object of each of the commonest kinds.
func workload() []*object {
	return []*object{
		configMap(`data: {mode: fast, settings: "` + strings.Repeat(`key = value\n`, 85) + `"}`),
		service("spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: http}, {name: metrics, port: 9090}]}"),
		realistic("web:1", 10),
		secret("type: Opaque, data: {user: YWRtaW4=, password: aHVudGVyMg==}"),
	}
}

type strategy = func(diff.Input) (*diff.Merge, error)

var (
	ways = map[string]strategy{"three-way": diff.ThreeWay, "server-side": diff.ServerSide}
	// engineMarks are like those of package sync.
	engineMarks = diff.Marks{
		Labels:      map[string]string{"applyset.kubernetes.io/part-of": "applyset-" + strings.Repeat("x", 43) + "-v1"},
		Annotations: map[string]string{"argocd.argoproj.io/tracking-id": "shop:apps/Deployment:default/web"},
		Stamps:      map[string]string{"syncline.io/run": ""}, Digests: diff.DigestsAnnotation,
	}
)

// stored returns desired as a server has it after the first write, with the defaults and status of a Deployment.
func stored(t testingT, way strategy, desired *object) *object {
	merge, err := way(diff.Input{Desired: desired, Manager: "us", Marks: engineMarks})
	require.NoError(t, err)
	s := newServer(t)
	if write := writeOf(t, merge); write.Create != nil {
		s.create("us", write.Create)
	} else {
		s.send("us", desired, types.ApplyPatchType, write.Apply)
	}
	if desired.GetKind() == "Deployment" {
		const defaults = "imagePullPolicy: IfNotPresent, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File"
		s.apply("controller", deployment(`metadata: {annotations: {deployment.kubernetes.io/revision: "1"}},
spec: {progressDeadlineSeconds: 600, revisionHistoryLimit: 10, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%}},
  template: {spec: {dnsPolicy: ClusterFirst, restartPolicy: Always, schedulerName: default-scheduler,
    containers: [{name: proxy, `+defaults+`}, {name: web, `+defaults+`}]}}}`))
		s.live.Object["status"] = parse("{replicas: 3, conditions: [{type: Available, status: 'True'}]}").Object
	}
	return s.live
}

// benchmark makes the calls that the engine makes for every object.
func benchmark(b *testing.B, name string, way strategy, desired, live *object, modified bool) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			merge, err := way(diff.Input{Desired: desired, Live: live, Manager: "us", Marks: engineMarks})
			if err != nil {
				b.Fatal(err)
			}
			write, err := merge.Write()
			if err != nil || write.IsEmpty() == modified || merge.Result().Modified() != modified ||
				merge.WantsSchemas() || len(merge.Warnings()) > 0 || merge.Doubtful() && !modified {
				b.Fatal(err, merge, write)
			}
		}
	})
}

func BenchmarkCompare(b *testing.B) {
	for _, name := range []string{"three-way", "server-side"} {
		for _, obj := range workload() {
			prefix, live := name+"/"+obj.GetKind(), stored(b, ways[name], obj)
			changed := parse(strings.NewReplacer("fast", "slow", `"targetPort":"http"`, `"targetPort":"web"`, "web:1", "web:2", "YWRtaW4=", "cm9vdA==").
				Replace(string(encode(b, obj.Object))))
			benchmark(b, prefix+"/unchanged", ways[name], obj, live, false)
			benchmark(b, prefix+"/created", ways[name], obj, nil, true)
			benchmark(b, prefix+"/changed", ways[name], changed, live, true)
			if obj.GetKind() == "Deployment" {
				benchmark(b, prefix+"/shrunk", ways[name], realistic("web:1", 9), live, true)
			}
		}
	}
}

func BenchmarkLargeObjects(b *testing.B) {
	for _, name := range []string{"three-way", "server-side"} {
		for _, size := range []int{100, 1000} {
			live := stored(b, ways[name], realistic("web:1", size))
			benchmark(b, fmt.Sprintf("%s/%d/unchanged", name, size), ways[name], realistic("web:1", size), live, false)
			benchmark(b, fmt.Sprintf("%s/%d/changed", name, size), ways[name], realistic("web:2", size), live, true)
		}
	}
}
