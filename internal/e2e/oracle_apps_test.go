package e2e

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	gosync "sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	oracleDisagreements = "disagreements"
	// oracleLargest is the size of the largest object to edit. Each write of a larger CRD takes about a second.
	oracleLargest = 64 << 10
)

var oracleWays = map[bool]string{false: "client side", true: "server side"}

// oracleCorpus has the published applications that are plain manifests.
var oracleCorpus = []oracleSource{
	{name: "guestbook"},
	{name: "sync-waves"},
	{name: "helm-hooks"},
	{name: "microservices-demo"},
	{name: "argo-cd", namespace: "argocd"},
	// Its Jobs delete themselves when they end, which is drift. So they are kept running.
	{name: "ingress-nginx", namespace: "ingress-nginx", selector: "app.kubernetes.io/component=admission-webhook", mode: controlplane.PodReady},
	// Without a ready pod, nothing tries to reach its APIService.
	{name: "kube-prometheus", namespace: "monitoring", selector: "app.kubernetes.io/name=prometheus-adapter", mode: controlplane.PodUnready},
}

// oracleSource is an application.
type oracleSource struct {
	name string
	// namespace is set for one that needs it, and that installs things for the whole cluster.
	namespace string
	// pods that match the selector get the mode.
	selector string
	mode     controlplane.PodMode
}

// TestOracleCompareAgreesWithARealApply installs each application, and then makes seeded edits to one object of each
// of its kinds, and gives it histories. SYNCLINE_ORACLE_EDITS is the number of edits for each such object and way of applying, and
// SYNCLINE_ORACLE_SEED picks other objects and edits. Some applications reach the whole cluster, so it is not parallel.
func TestOracleCompareAgreesWithARealApply(t *testing.T) {
	o := &oracle{
		seed: oracleSetting(t, "SYNCLINE_ORACLE_SEED", 1), edits: oracleSetting(t, "SYNCLINE_ORACLE_EDITS", 3),
		namespace: plane.Namespace(t), tally: &oracleTally{counts: map[string]int{}},
	}
	// Without pods, controllers have little to write.
	plane.Kubectl(t, "", "-n", o.namespace, "create", "quota", "no-pods", "--hard=pods=0")
	o.awkward = oracleRender(t, render.Bytes("awkward.yaml", []byte(mergeAwkward+"---"+oracleRivals+"---"+oracleFilled)), o.namespace)

	t.Run("awkward objects", func(t *testing.T) {
		owner := &mergeApp{t: t, namespace: o.namespace, cluster: plane.Cluster()}
		group := mergeDefine(t, owner)
		optRemoveAtEnd(t, objectKey(optCRDKind, "", "fetchers."+group))
		oracleAddVersion(t, group)
		custom := render.Bytes("custom.yaml", []byte(strings.ReplaceAll(mergeCustom, "GROUP", group)))
		objects := slices.Concat(o.awkward, oracleRender(t, custom, o.namespace))
		o.editCopies(t, objects, objects, 2*o.edits)
	})
	for _, source := range oracleCorpus {
		t.Run(source.name, func(t *testing.T) {
			objects := o.install(t, source)
			o.editCopies(t, objects, oracleOnePerKind(o.random(t), objects), o.edits)
		})
	}

	t.Logf("seed %d: %s", o.seed, o.tally)
	assert.Zero(t, o.tally.counts[oracleDisagreements])
	for _, needed := range []string{"judged Synced", "judged OutOfSync", "edits to live objects", "edits to manifests", oracleFormer, oracleMoved, oracleFilledIn} {
		assert.Positive(t, o.tally.counts[needed], needed)
	}
}

type oracle struct {
	seed, edits int
	// namespace holds the copies that are edited.
	namespace string
	awkward   []*unstructured.Unstructured
	tally     *oracleTally
}

func oracleSetting(t *testing.T, variable string, fallback int) int {
	value, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(fallback)))
	require.NoError(t, err, variable)
	return value
}

// random depends only on the seed and the test's name, so that a subtest can be repeated alone.
func (o *oracle) random(t *testing.T) *rand.Rand {
	name := fnv.New64a()
	_, _ = fmt.Fprint(name, o.seed, t.Name())
	return rand.New(rand.NewPCG(name.Sum64(), 0))
}

// oracleRender returns a source's objects, with the namespace filled in where the kind has one.
func oracleRender(t *testing.T, source render.Renderer, namespace string) (objects []*unstructured.Unstructured) {
	result, err := source.Render(t.Context(), render.Request{})
	require.NoError(t, err)
	discovery, err := plane.Cluster().Discover(t.Context(), cluster.DiscoverRequest{Refresh: true})
	require.NoError(t, err)
	for _, manifest := range result.Manifests {
		obj := manifest.Object.DeepCopy()
		if resource, err := discovery.Find(obj.GroupVersionKind()); err == nil && resource.Namespaced && obj.GetNamespace() == "" {
			obj.SetNamespace(namespace)
		}
		objects = append(objects, obj)
	}
	return objects
}

// install checks that a sync of the whole application leaves no difference, for each way of applying. It then removes
// all but the CRDs, which stay until the test ends. One for the whole cluster is installed once, and changes its way.
func (o *oracle) install(t *testing.T, source oracleSource) (objects []*unstructured.Unstructured) {
	dir := render.Dir(os.DirFS(controlplane.Corpus(t, "apps", source.name)), render.DirOptions{Recurse: true})
	namespace := source.namespace
	if namespace == "" {
		namespace = plane.Namespace(t)
	} else {
		plane.SetPods(t, namespace, source.selector, source.mode)
		optRemoveAtEnd(t, objectKey("Namespace", "", namespace))
	}
	objects = oracleRender(t, dir, namespace)
	var manifests []runtime.Object
	for _, obj := range objects {
		if oracleOversize(obj) {
			require.NoError(t, unstructured.SetNestedField(obj.Object, "ServerSideApply=true", "metadata", "annotations", options.SyncAnnotation))
		}
		if obj.GetNamespace() == "" {
			optRemoveAtEnd(t, cluster.KeyOf(obj))
		}
		manifests = append(manifests, obj)
	}
	for _, serverSide := range []bool{false, true} {
		engine := func(strategy string) *sync.SyncContext {
			config := oracleConfig(source.name, namespace, serverSide, strategy)
			config.Renderer = render.Objects(manifests...)
			sc, err := sync.NewSyncContext(config)
			require.NoError(t, err)
			return sc
		}
		_, err := engine(oracleConfirmed).Sync(t.Context(), sync.Request{Timeout: appPatience})
		require.NoError(t, err)
		o.checkInstalled(t, engine, objects, serverSide)
		if serverSide || source.namespace == "" {
			_, err = engine(oracleConfirmed).Sync(t.Context(), sync.Request{Delete: true, Timeout: appPatience})
			require.NoError(t, err)
		}
	}
	return objects
}

func oracleOversize(obj *unstructured.Unstructured) bool {
	return len(oracleJSON(obj)) > validation.TotalAnnotationSizeLimitB
}

func (o *oracle) checkInstalled(t *testing.T, engine func(string) *sync.SyncContext, objects []*unstructured.Unstructured, serverSide bool) {
	var status sync.Status
	for _, strategy := range []string{oracleConfirmed, oracleServerSide, oracleLocal} {
		var err error
		status, err = engine(strategy).Compare(t.Context())
		require.NoError(t, err)
		for _, object := range status.Objects {
			assert.Equal(t, sync.Synced, object.Sync, "%s, %s: %s: %s", oracleWays[serverSide], strategy, object.Object, object.Reason)
		}
	}
	for _, obj := range objects {
		if _, compared := status.Object(cluster.KeyOf(obj)); !compared {
			require.Contains(t, fmt.Sprint(obj.GetAnnotations()), "/hook:", "only a hook has no status")
			continue
		}
		installed := oracleCase{serverSide: serverSide || oracleOversize(obj), last: obj, desired: obj, live: oracleRead(t, obj)}
		changes, err := installed.judge(t.Context())
		require.NoError(t, err)
		if installed.exceptionForAll(changes) == "" {
			assert.Empty(t, changes, "%s: a plain apply would change %s", oracleWays[serverSide], cluster.KeyOf(obj))
		}
		o.tally.add("installed objects judged")
	}
}

func oracleOnePerKind(random *rand.Rand, objects []*unstructured.Unstructured) (chosen []*unstructured.Unstructured) {
	byKind := map[string][]*unstructured.Unstructured{}
	for _, obj := range objects {
		if len(oracleJSON(obj)) <= oracleLargest {
			byKind[obj.GetKind()] = append(byKind[obj.GetKind()], obj)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		chosen = append(chosen, oraclePick(random, byKind[kind]))
	}
	return chosen
}

// editCopies walks each chosen object by both ways of applying. The edits borrow from all objects.
func (o *oracle) editCopies(t *testing.T, objects, chosen []*unstructured.Unstructured, edits int) {
	known := &oracleEditor{seen: map[string][]any{}}
	for _, obj := range slices.Concat(o.awkward, objects) {
		if len(oracleJSON(obj)) <= oracleLargest {
			known.learn(oracleCopy(obj, o.namespace, "lender"))
		}
	}
	for place, values := range known.seen {
		known.seen[place] = slices.Clip(values) // each walk appends to its own
	}
	for _, obj := range chosen {
		for serverSide, way := range oracleWays {
			t.Run(fmt.Sprintf("%s %s%s %s", obj.GetKind(), obj.GetName(), obj.GetGenerateName(), way), func(t *testing.T) {
				t.Parallel()
				walk := oracleWalk{
					oracleCase: oracleCase{serverSide: serverSide}, t: t, namespace: o.namespace, original: obj,
					editor: &oracleEditor{random: o.random(t), seen: maps.Clone(known.seen)}, tally: o.tally,
				}
				walk.run(edits)
				walk.runHistories()
			})
		}
	}
}

type oracleTally struct {
	mu     gosync.Mutex
	counts map[string]int
}

func (c *oracleTally) add(what string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[what]++
}

func (c *oracleTally) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	text := fmt.Sprintf("%d edits, %d disagreements",
		c.counts["edits to live objects"]+c.counts["edits to manifests"], c.counts[oracleDisagreements])
	for _, what := range slices.Sorted(maps.Keys(c.counts)) {
		text += fmt.Sprintf("\n%6d %s", c.counts[what], what)
	}
	return text
}

// oracleRivals makes other choices than mergeAwkward where only one may be made, for edits to borrow.
const oracleRivals = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: recreated, labels: {tier: a}}
spec:
  paused: true
  replicas: 0
  strategy: {type: Recreate}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {note: a}}
    spec:
      serviceAccount: old
      tolerations: [{key: a, operator: Exists}, {key: b, operator: Exists, effect: NoSchedule}]
      containers:
      - name: web
        image: web:1
        imagePullPolicy: Always
        env: [{name: A, value: a}, {name: POD, value: b}]
        resources: {limits: {cpu: 1}}
        readinessProbe: {tcpSocket: {port: 53}, periodSeconds: 10}
        ports: [{name: dns, containerPort: 53}]
        volumeMounts: [{name: all, mountPath: /files}]
      - {name: sidecar, image: sidecar}
      volumes: [{name: all, configMap: {name: files}}, {name: scratch, secret: {secretName: s}}]
---
apiVersion: v1
kind: Service
metadata: {name: plain}
spec: {type: ClusterIP, ports: [{name: dns, port: 53, targetPort: 8053}]}
`
