package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync/cluster"
)

// The histories, as the tally names them.
const (
	oracleFormer   = "histories with a former manager"
	oracleMoved    = "histories with a version move"
	oracleFilledIn = "histories with a field filled in by the server"
)

var oracleTools = []oracleTool{{"helm", false}, {"helm", true}, {"helm-controller", false}, {"kustomize-controller", true}, {"kubectl", true}}

// oracleAllocated are the fields that the server chooses for each object, and does not merely default.
var oracleAllocated = []string{"clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort", "selector", "volumeName"}

// runHistories gives further copies of the object each past that suits it, and judges the sync that follows.
func (w *oracleWalk) runHistories() {
	for _, history := range []func(){w.afterFormerManager, w.afterVersionMove, w.afterFilledField} {
		history()
	}
}

// afterFormerManager has another tool make the object. If that is named, the sync must do what the tool's own next apply
// would. If not, what leaves the manifest after a first sync must go as from a client-side apply.
func (w *oracleWalk) afterFormerManager() {
	tool, named := oraclePick(w.editor.random, oracleTools), w.editor.random.IntN(3) > 0
	w.prepare(map[bool]string{true: tool.manager}[named])
	defer w.end()
	var err error
	if tool.serverSide {
		_, err = plane.Cluster().Patch(w.t.Context(), oracleApply(w.desired, tool.manager))
	} else {
		_, err = plane.Cluster().Create(w.t.Context(), cluster.CreateRequest{Object: w.desired, Options: metav1.CreateOptions{FieldManager: tool.manager}})
	}
	require.NoError(w.t, err)
	w.last, w.live, w.history = w.desired, w.read(), []string{fmt.Sprintf("made by %+v, named: %t", tool, named)}
	if !named {
		require.NoError(w.t, w.sync())
		tool = oracleTool{manager: "syncline"}
	}
	w.judgedAs = &tool
	w.withdraw()
	w.tally.add(oracleFormer)
	w.check()
}

// withdraw removes something from the manifest, if the server lets it.
func (w *oracleWalk) withdraw() {
	for range 40 {
		trial := w.oracleCase
		var what string
		if trial.desired, what = w.editor.edit(w.desired); strings.HasPrefix(what, "remove") && w.valid(trial) {
			w.desire(trial.desired, what)
			return
		}
	}
}

func (w *oracleWalk) desire(manifest *unstructured.Unstructured, what string) {
	w.desired, w.history = manifest, append(w.history, "desired: "+what)
	w.tally.add("edits to manifests")
}

// afterVersionMove first syncs the object in an older API version, if its kind has one.
func (w *oracleWalk) afterVersionMove() {
	if oracleOlder(w.original) == nil {
		return
	}
	for range 4 {
		w.prepare("")
		newer := w.desired
		w.desired = oracleOlder(newer)
		require.NoError(w.t, w.sync())
		w.history = []string{"synced in " + w.desired.GetAPIVersion()}
		w.desired = newer
		w.live = w.read()
		w.withdraw()
		w.tally.add(oracleMoved)
		w.check()
		w.end()
	}
}

// oracleOlder returns a manifest in the earlier API version of its kind, or nil.
func oracleOlder(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	older := manifest.DeepCopy()
	switch older.GetKind() {
	case "Fetcher":
		older.SetAPIVersion(older.GetAPIVersion() + "beta1")
	case "HorizontalPodAutoscaler":
		older.SetAPIVersion("autoscaling/v1")
		oracleRemove(older.Object, oraclePath{"spec", "metrics"})
		oracleRemove(older.Object, oraclePath{"spec", "behavior"})
		oraclePath{"spec", "targetCPUUtilizationPercentage"}.set(older.Object, int64(50))
	default:
		return nil
	}
	return older
}

// oracleAddVersion gives the Fetcher the version v1beta1, which has none of the defaults of v1.
func oracleAddVersion(t *testing.T, group string) {
	plane.Kubectl(t, "", "patch", "crd", "fetchers."+group, "--type=json", `--patch=[{"op": "add", "path": "/spec/versions/-", "value": {
		"name": "v1beta1", "served": true, "storage": false, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}}]`)
	controlplane.Eventually(t, func(ctx context.Context) error {
		_, err := plane.Clientset().Discovery().RESTClient().Get().AbsPath("/apis", group, "v1beta1", "fetchers").DoRaw(ctx)
		return err
	})
}

// afterFilledField copies a value that the server has filled in into the manifest, as from a dump of the object, and
// then removes it again or leaves it empty.
func (w *oracleWalk) afterFilledField() {
	if w.original.Object["spec"] == nil {
		return
	}
	w.begin()
	defer w.end()
	path := w.pickFilledField()
	if path == nil {
		return
	}
	value, _ := path.in(w.live.Object)
	if value == nil { // older servers fill in a template's creationTimestamp as null
		return
	}
	for i, next := range []any{value, oraclePick(w.editor.random, []any{nil, oracleEmpty(value)})} {
		trial := w.oracleCase
		trial.desired = w.desired.DeepCopy()
		if path.set(trial.desired.Object, next); next == nil {
			oracleRemove(trial.desired.Object, path)
		}
		if !w.valid(trial) {
			return
		}
		w.desire(trial.desired, fmt.Sprintf("the server's %s becomes %.300s", path, oracleJSON(next)))
		if i == 0 {
			w.tally.add(oracleFilledIn)
		}
		if !w.check() {
			return
		}
	}
}

// pickFilledField prefers an allocated field to a default. It returns nil if the live spec has neither.
func (w *oracleWalk) pickFilledField() oraclePath {
	var filled, allocated []oraclePath
	oracleVisit(oraclePath{"spec"}, w.live.Object["spec"], func(path oraclePath, _ any) {
		parent, _ := path[:len(path)-1].in(w.desired.Object)
		fields, isMap := parent.(map[string]any)
		if given := fields[path[len(path)-1]]; isMap && (given == nil || given == "") {
			filled = append(filled, path)
			if slices.Contains(oracleAllocated, path[len(path)-1]) {
				allocated = append(allocated, path)
			}
		}
	})
	switch {
	case len(allocated) > 0 && w.editor.random.IntN(4) > 0:
		return oraclePick(w.editor.random, allocated)
	case len(filled) > 0:
		return oraclePick(w.editor.random, filled)
	default:
		return nil
	}
}

// oracleFilled has objects whose most important fields the server fills in.
const oracleFilled = `
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec: {type: LoadBalancer, externalTrafficPolicy: Local, selector: {app: web}, ports: [{name: http, port: 80}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: once}
spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: job, image: job}]}}}
`
