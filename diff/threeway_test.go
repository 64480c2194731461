package diff_test

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/diff"
)

// mergeCase is a three-way comparison. Without last, the desired object is what was last applied.
type mergeCase struct {
	last, desired, live *object
	want                []string
	doubtful            bool
}

func runCases(t *testing.T, cases map[string]mergeCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			live := recorded(t, c.live, cmp.Or(c.last, c.desired))
			merge := threeWay(t, diff.Input{Desired: c.desired, Live: live})
			assert.Equal(t, c.want, lines(merge))
			assert.Equal(t, c.doubtful, merge.Doubtful(), "doubtful")
			if c.want == nil && c.last == nil {
				assert.True(t, writeOf(t, merge).IsEmpty(), "nothing is written")
			}

			again := threeWay(t, diff.Input{Desired: c.desired, Live: patched(t, live, merge)})
			assert.Empty(t, lines(again), "the write settles it")
			assert.True(t, writeOf(t, again).IsEmpty())
		})
	}
}

// edited is a case in which the manifest changed and the live object did not.
func edited(from, to *object, want ...string) mergeCase {
	return mergeCase{last: from, live: from, desired: to, want: want}
}

// drifted is a case in which the live object changed and the manifest did not.
func drifted(desired, live *object, want ...string) mergeCase {
	return mergeCase{desired: desired, live: live, want: want, doubtful: len(want) > 0}
}

func (c mergeCase) inDoubt() mergeCase {
	c.doubtful = true
	return c
}

func TestThreeWayMergesFields(t *testing.T) {
	runCases(t, map[string]mergeCase{
		"a changed value":   edited(configMap("data: {a: x}"), configMap("data: {a: z}"), `/data/a: "x" -> "z"`),
		"an added value":    edited(configMap("data: {a: x}"), configMap("data: {a: x, b: z}"), `/data/b: (none) -> "z"`),
		"a withdrawn value": edited(configMap("data: {a: x, b: z}"), configMap("data: {a: x}"), `/data/b: "z" -> (none)`).inDoubt(),
		"drift":             drifted(deployment("spec: {replicas: 1}"), deployment("spec: {replicas: 5}"), "/spec/replicas: 5 -> 1"),
		"a live-only value": drifted(configMap("data: {a: x}"), configMap("data: {a: x, b: z}")),
		"zero is a value":   drifted(deployment("spec: {replicas: 0}"), deployment("spec: {replicas: 1}"), "/spec/replicas: 1 -> 0"),
		"the last label goes without those of others": {
			last: configMap("metadata: {labels: {ours: a}}"), desired: configMap(""), live: configMap("metadata: {labels: {ours: a, theirs: b}}"),
			want: []string{`/metadata/labels/ours: "a" -> (none)`}, doubtful: true,
		},
		"finalizers of a custom kind are shared": drifted(widget("metadata: {finalizers: [a]}"), widget("metadata: {finalizers: [b, a]}")),
		"null clears a field of a custom kind":   drifted(widget("spec: {a: null}"), widget("spec: {a: 1}"), "/spec/a: 1 -> (none)"),
		"null leaves a field of a built-in kind": drifted(deployment("spec: {replicas: null}"), deployment("spec: {replicas: 3}")),
		"a value changes its type":               edited(widget("spec: {a: [1]}"), widget("spec: {a: {b: 1}}"), `/spec/a: [1] -> {"b":1}`),
		"large integers":                         edited(widget("a: 9007199254740993"), widget("a: 9007199254740992"), "/a: 9007199254740993 -> 9007199254740992"),
		"an integer that does not fit its field": edited(deployment("spec: {replicas: 1}"), deployment("spec: {replicas: 4294967297}"), "/spec/replicas: 1 -> 4294967297"),
		"paths are escaped":                      edited(configMap(""), configMap("metadata: {labels: {a/b~c: x}}"), `/metadata/labels/a~1b~0c: (none) -> "x"`),
		"the deprecated name of a service account": {
			last: pod("serviceAccount: a"), desired: pod("serviceAccount: b"), live: pod("serviceAccountName: a, serviceAccount: a"),
			want: []string{`/spec/template/spec/serviceAccount: "a" -> "b"`, `/spec/template/spec/serviceAccountName: "a" -> "b"`},
		},
		"a service account goes with its old name": {
			last: pod("serviceAccountName: a"), desired: pod(""), live: pod("serviceAccountName: a, serviceAccount: a"), doubtful: true,
			want: []string{`/spec/template/spec/serviceAccount: "a" -> (none)`, `/spec/template/spec/serviceAccountName: "a" -> (none)`},
		},
	})
}

func TestThreeWayMergesLists(t *testing.T) {
	ports := func(items string) *object { return service("spec: {ports: [" + items + "]}") }
	env := func(items string) *object { return container("env: [" + items + "]") }
	const tcp, udp = "{name: t, port: 53}", "{name: u, port: 53, protocol: UDP}"
	runCases(t, map[string]mergeCase{
		"an item of another writer stays": drifted(env("{name: A}"), env("{name: X}, {name: A}")),
		"an insertion is one change":      edited(env("{name: B}"), env("{name: A}, {name: B}"), firstContainer+`/env/0: (none) -> {"name":"A"}`),
		"order counts": edited(env("{name: A}, {name: B}"), env("{name: B}, {name: A}"),
			firstContainer+`/env: [{"name":"A"},{"name":"B"}] -> [{"name":"B"},{"name":"A"}]`),
		"repeated names settle": drifted(env("{name: A, value: a}, {name: A, value: b}"), env("{name: A, value: a}, {name: A, value: b}")),
		"one of two repeats goes": edited(env("{name: A, value: a}, {name: A, value: b}"), env("{name: A, value: a}"),
			firstContainer+`/env/1: {"name":"A","value":"b"} -> (none)`).inDoubt(),
		"a live repeat would shadow ours": drifted(env("{name: A, value: a}"), env("{name: A, value: a}, {name: A, value: b}"),
			firstContainer+`/env/1: {"name":"A","value":"b"} -> (none)`),
		"UDP is added beside TCP": edited(ports(tcp), ports(tcp+","+udp), `/spec/ports/1: (none) -> {"name":"u","port":53,"protocol":"UDP"}`),
		"TCP goes and UDP stays":  edited(ports(tcp+","+udp), ports(udp), `/spec/ports/0: {"name":"t","port":53} -> (none)`).inDoubt(),
		"UDP goes and TCP stays":  edited(ports(tcp+","+udp), ports(tcp), `/spec/ports/1: {"name":"u","port":53,"protocol":"UDP"} -> (none)`).inDoubt(),
		"TCP is the default":      drifted(ports(tcp), ports("{name: t, port: 53, protocol: TCP}")),
		"a hand-edited port":      drifted(ports(tcp), ports("{name: t, port: 54}"), "/spec/ports/0/port: 54 -> 53"),
		"a hand-edited unnamed port": drifted(container("ports: [{containerPort: 80}]"), container("ports: [{containerPort: 81}]"),
			firstContainer+"/ports/0/containerPort: 81 -> 80"),
		"a port added by hand stays":      drifted(ports(tcp), ports(tcp+", {name: x, port: 9}")),
		"a plain list is replaced":        drifted(container("args: [a]"), container("args: [a, b]"), firstContainer+`/args/1: "b" -> (none)`),
		"defaults inside a replaced list": drifted(widget("list: [{a: 1}]"), widget("list: [{a: 1, b: 2}]")).inDoubt(),
		"a key withdrawn from such an item": edited(widget("list: [{a: 1, b: 2}]"), widget("list: [{a: 1}]"),
			"/list/0/b: 2 -> (none)").inDoubt(),
	})
}

func TestThreeWayKeepsUnionsValid(t *testing.T) {
	strategy := func(fields string) *object { return deployment("spec: {strategy: {" + fields + "}}") }
	daemonSet := kind("apps/v1", "DaemonSet")
	const rolling = "type: RollingUpdate, rollingUpdate: {maxSurge: 1}"
	toRecreate := []string{`/spec/strategy/rollingUpdate: {"maxSurge":1} -> (none)`, `/spec/strategy/type: "RollingUpdate" -> "Recreate"`}
	runCases(t, map[string]mergeCase{
		"a leftover default goes":                {last: strategy(""), desired: strategy("type: Recreate"), live: strategy(rolling), want: toRecreate, doubtful: true},
		"the same choice keeps live-only fields": drifted(strategy("type: RollingUpdate"), strategy(rolling)),
		"an update strategy": drifted(daemonSet("spec: {updateStrategy: {type: OnDelete}}"), daemonSet("spec: {updateStrategy: {"+rolling+"}}"),
			`/spec/updateStrategy/rollingUpdate: {"maxSurge":1} -> (none)`, `/spec/updateStrategy/type: "RollingUpdate" -> "OnDelete"`),
		"a volume's source": drifted(pod("volumes: [{name: v, emptyDir: {}}]"), pod("volumes: [{name: v, hostPath: {path: /a}}]"),
			"/spec/template/spec/volumes/0/emptyDir: (none) -> {}", `/spec/template/spec/volumes/0/hostPath: {"path":"/a"} -> (none)`),
		"a probe's handler": drifted(container("livenessProbe: {grpc: {port: 1}}"), container("livenessProbe: {tcpSocket: {port: 1}, periodSeconds: 9}"),
			firstContainer+`/livenessProbe/grpc: (none) -> {"port":1}`, firstContainer+`/livenessProbe/tcpSocket: {"port":1} -> (none)`),
		"an env entry's source": drifted(container("env: [{name: A, value: a}]"), container("env: [{name: A, valueFrom: {}}]"),
			firstContainer+`/env/0/value: (none) -> "a"`, firstContainer+"/env/0/valueFrom: {} -> (none)"),
	})
}

func TestSpellingMakesNoDifference(t *testing.T) {
	clusterRole, endpoints := kind("rbac.authorization.k8s.io/v1", "ClusterRole"), kind("v1", "Endpoints")
	template := func(metadata string) *object { return deployment("spec: {template: {metadata: {" + metadata + "}}}") }
	webhook := func(bundle string) *object {
		return kind("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")("webhooks: [{name: a, clientConfig: {caBundle: " + bundle + "}}]")
	}
	apiService, definition := kind("apiregistration.k8s.io/v1", "APIService"), kind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
	const restarted = "annotations: {kubectl.kubernetes.io/restartedAt: now}"
	runCases(t, map[string]mergeCase{
		"quantities": drifted(container("resources: {limits: {cpu: 1000m, memory: 1000M}, requests: {cpu: 0.1}}"),
			container("resources: {limits: {cpu: '1', memory: 1G}, requests: {cpu: 100m}}")),
		"quantities beside an unknown field": drifted(container("novel: 1, resources: {limits: {cpu: 1000m}}"), container("novel: 1, resources: {limits: {cpu: '1'}}")),
		"but an unknown field counts":        drifted(container("novel: 1"), container("novel: 2"), firstContainer+"/novel: 2 -> 1"),
		"and so does a false one":            drifted(container("novel: false"), container("image: a"), firstContainer+"/novel: (none) -> false"),
		"text is no quantity":                drifted(configMap("data: {cpu: 1000m}"), configMap("data: {cpu: '1'}"), `/data/cpu: "1" -> "1000m"`),
		"empty optional values":              drifted(container("tty: false, args: [], workingDir: ''"), container("image: a")),
		"stringData overrides data":          drifted(secret("data: {a: eA==}, stringData: {a: z}"), secret("data: {a: eg==}")),
		"null Secret values":                 drifted(secret("data: {a: null}, stringData: {b: null}"), secret("data: {a: '', b: ''}")),
		"empty rules":                        drifted(clusterRole("rules: []"), clusterRole("rules: null")),
		"but added rules count":              drifted(clusterRole("rules: []"), clusterRole("rules: [{verbs: [get]}]"), `/rules: [{"verbs":["get"]}] -> (none)`),
		"aggregated rules":                   drifted(clusterRole("aggregationRule: {}, rules: []"), clusterRole("aggregationRule: {}, rules: [{verbs: [get]}]")),
		"the order of Endpoints": drifted(endpoints("subsets: [{addresses: [{ip: b}, {ip: a}], ports: [{port: 2}, {port: 1}]}, {addresses: [{ip: c}]}]"),
			endpoints("subsets: [{addresses: [{ip: c}]}, {addresses: [{ip: a}, {ip: b}], ports: [{port: 1, protocol: TCP}, {port: 2, protocol: TCP}]}]")),
		"status":                     drifted(widget("status: {a: 1}"), widget("status: {a: 2}")),
		"the server's metadata":      drifted(widget("metadata: {creationTimestamp: null, uid: a}"), widget("metadata: {creationTimestamp: '2020-01-01T00:00:00Z', uid: b}")),
		"empty template annotations": drifted(template("annotations: {}"), template(restarted)),
		"null template annotations":  drifted(template("annotations: null"), template(restarted)),
		"the same in a custom kind":  drifted(widget("template: {metadata: {annotations: null}}"), widget("template: {metadata: {"+restarted+"}}")),
		"withdrawn template annotations": {
			last: template("annotations: {a: b}"), desired: template(""), live: template("annotations: {a: b, restartedAt: now}"),
			want: []string{`/spec/template/metadata/annotations/a: "b" -> (none)`}, doubtful: true,
		},
		"an empty CA of a webhook":     drifted(webhook("''"), webhook("Y2E=")),
		"but a placeholder counts":     drifted(webhook("Cg=="), webhook("Y2E="), `/webhooks/0/clientConfig/caBundle: "Y2E=" -> "Cg=="`),
		"an empty CA of an APIService": drifted(apiService("spec: {caBundle: ''}"), apiService("spec: {caBundle: Y2E=}")),
		"an empty CA of a CRD": drifted(definition("spec: {preserveUnknownFields: false, conversion: {webhook: {clientConfig: {caBundle: ''}}}}"),
			definition("spec: {conversion: {webhook: {clientConfig: {caBundle: Y2E=}}}}")),
		"an empty cluster IP": drifted(service("spec: {clusterIP: ''}"), service("spec: {clusterIP: 10.0.0.1}")),
	})
}

func TestFloatsEqualOnlyTheSameInteger(t *testing.T) {
	for integer, modified := range map[int64]bool{1 << 53: false, 1<<53 + 1: true} {
		desired, live := widget(""), widget("")
		desired.Object["a"], live.Object["a"] = float64(1<<53), integer
		assert.Equal(t, modified, threeWay(t, diff.Input{Desired: desired, Live: live}).Result().Modified())
	}
}

func TestAnUnusableRecordRemovesNothing(t *testing.T) {
	for _, record := range []string{"", "{", "null", "[]"} {
		live := annotated(t, configMap("data: {a: x, b: z}"), lastApplied, record)
		merge := threeWay(t, diff.Input{Desired: configMap("data: {a: x}"), Live: live})
		assert.Empty(t, lines(merge))
		assert.Contains(t, patched(t, live, merge).GetAnnotations()[lastApplied], `"data":{"a":"x"}`)
	}
}

func TestRepeatedKeysWarnOrAreRefused(t *testing.T) {
	in := diff.Input{Desired: container("env: [{name: A}, {name: A}, {name: A}]"), Manager: "us"}
	assert.Equal(t, []string{`env has more than one entry for "A"`}, threeWay(t, in).Warnings())
	_, err := diff.ServerSide(in)
	require.ErrorContains(t, err, `more than one entry for "A"`)
}

func TestBadInputIsAnError(t *testing.T) {
	for want, in := range map[string]diff.Input{
		"nothing to compare": {},
		"spec.replicas":      {Desired: deployment("spec: {replicas: many}"), Live: deployment("spec: {replicas: 1}")},
		"quantities must":    {Desired: container("resources: {limits: {cpu: lots}}")},
		"live object":        {Desired: deployment("spec: {replicas: 1}"), Live: deployment("spec: {replicas: many}")},
	} {
		_, err := diff.ThreeWay(in)
		assert.ErrorContains(t, err, want)
	}
	_, err := diff.ServerSide(diff.Input{Desired: configMap("")})
	assert.ErrorContains(t, err, "field manager")
}
