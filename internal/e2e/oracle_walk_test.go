package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

// The ways of comparing. Only the first two must be right.
const (
	oracleConfirmed  = "the default comparison"
	oracleServerSide = "ServerSideDiff"
	oracleLocal      = "the local verdict"
)

var (
	oracleStrategies = []string{oracleConfirmed, oracleServerSide}
	oracleCopies     atomic.Int64
)

// oracleWalk edits a copy of one object, which is an application of its own, and syncs after each edit.
type oracleWalk struct {
	oracleCase
	t         *testing.T
	namespace string
	original  *unstructured.Unstructured
	editor    *oracleEditor
	tally     *oracleTally
	// engines last as long as the copy, so that what they remember of dry runs is tested too.
	engines map[string]*sync.SyncContext
	history []string
}

// oracleObservation is what the judge and the engines say of one version of the object.
type oracleObservation struct {
	oracleCase
	changes  []oraclePath
	refusal  error
	verdicts map[string]sync.ObjectStatus
}

func (w *oracleWalk) run(edits int) {
	w.begin()
	w.editor.learn(w.live)
	for tries := 0; edits > 0; tries++ {
		require.Less(w.t, tries, 200, "the server accepts no edit")
		if !oraclePick(w.editor.random, []func() bool{w.editLive, w.editDesired})() {
			w.tally.add("tries discarded")
			continue
		}
		edits, tries = edits-1, 0
		if !w.check() {
			w.end()
			w.begin()
		}
	}
	w.end()
}

// begin creates a new copy.
func (w *oracleWalk) begin() {
	w.prepare("")
	require.NoError(w.t, w.sync())
	w.settled()
}

// prepare makes the manifest and the engines of a new copy.
func (w *oracleWalk) prepare(migrationManager string) {
	name := fmt.Sprint("copy", oracleCopies.Add(1))
	w.desired, w.history, w.engines = oracleCopy(w.original, w.namespace, name), nil, map[string]*sync.SyncContext{}
	if w.desired.GetNamespace() == "" {
		optRemoveAtEnd(w.t, cluster.KeyOf(w.desired))
	}
	for _, strategy := range []string{oracleConfirmed, oracleServerSide, oracleLocal} {
		config := oracleConfig(name, w.namespace, w.serverSide, strategy)
		config.App.MigrationManager = migrationManager
		config.Renderer = render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
			return render.Bytes("app.json", oracleJSON(w.desired)).Render(ctx, req)
		})
		engine, err := sync.NewSyncContext(config)
		require.NoError(w.t, err)
		w.engines[strategy] = engine
	}
}

func oracleConfig(name, namespace string, serverSide bool, strategy string) sync.Config {
	config := sync.Config{
		App: sync.App{
			Name: name, Namespace: namespace, ServerSideDiff: strategy == oracleServerSide,
			Options: []string{fmt.Sprintf("ServerSideApply=%t", serverSide), "CreateNamespace=true", "PrunePropagationPolicy=background"},
		},
		Cluster: plane.Cluster(), SettleTime: -1, PollInterval: 100 * time.Millisecond,
	}
	if strategy == oracleLocal {
		config.Cluster = oracleReadOnly{plane.Cluster()}
	}
	return config
}

// oracleCopy renames an object, and drops the annotations that would make it a hook or give it a wave.
func oracleCopy(original *unstructured.Unstructured, namespace, name string) *unstructured.Unstructured {
	obj := original.DeepCopy()
	obj.SetGenerateName("")
	obj.SetName(name)
	if group, _, _ := unstructured.NestedString(obj.Object, "spec", "group"); group != "" { // the name must end in it
		obj.SetName(strings.TrimSuffix(original.GetName(), group) + name + ".example.com")
		oraclePath{"spec", "group"}.set(obj.Object, name+".example.com")
	}
	if obj.GetNamespace() != "" {
		obj.SetNamespace(namespace)
	}
	value, _ := oraclePath{"metadata", "annotations"}.in(obj.Object)
	annotations, _ := value.(map[string]any)
	maps.DeleteFunc(annotations, func(key string, _ any) bool {
		return strings.HasPrefix(key, "argocd.argoproj.io/") || strings.HasPrefix(key, "helm.sh/")
	})
	return obj
}

func (w *oracleWalk) end() {
	require.NoError(w.t, plane.Cluster().Delete(w.t.Context(), cluster.DeleteRequest{
		GVK: w.desired.GroupVersionKind(), Namespace: w.desired.GetNamespace(), Name: w.desired.GetName(),
		Options: metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)},
	}))
}

func (w *oracleWalk) read() *unstructured.Unstructured { return oracleRead(w.t, w.desired) }

func oracleRead(t *testing.T, manifest *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	live, err := plane.Cluster().Get(t.Context(), cluster.GetRequest{
		GVK: manifest.GroupVersionKind(), Namespace: manifest.GetNamespace(), Name: manifest.GetName(),
	})
	require.NoError(t, err)
	return live
}

func (w *oracleWalk) sync() error {
	engine := w.engines[oraclePick(w.editor.random, oracleStrategies)]
	_, err := engine.Sync(w.t.Context(), sync.Request{Timeout: appPatience})
	if err == nil {
		w.last = w.desired
	}
	w.judgedAs = nil
	w.live = w.read()
	return err
}

// update puts obj in place of the live object, whatever controllers have written to its status meanwhile.
func (w *oracleWalk) update(obj *unstructured.Unstructured, dryRun ...string) (*unstructured.Unstructured, error) {
	options := metav1.UpdateOptions{FieldManager: "editor", FieldValidation: metav1.FieldValidationStrict, DryRun: dryRun}
	for obj = obj.DeepCopy(); ; {
		obj.SetResourceVersion(w.read().GetResourceVersion())
		obj.SetManagedFields(nil)
		if stored, err := plane.Cluster().Update(w.t.Context(), cluster.UpdateRequest{Object: obj, Options: options}); !apierrors.IsConflict(err) {
			return stored, err
		}
	}
}

func (w *oracleWalk) editLive() (accepted bool) {
	edited, what := w.editor.edit(w.live)
	if edited == nil {
		return false
	}
	for _, field := range []string{"labels", "annotations"} { // an object that has lost its marks is another matter
		for _, key := range oracleBookkeeping {
			if mark, found := (oraclePath{"metadata", field, key}).in(w.live.Object); found {
				if entries, _ := (oraclePath{"metadata", field}).in(edited.Object); entries == nil {
					oraclePath{"metadata", field}.set(edited.Object, map[string]any{})
				}
				oraclePath{"metadata", field, key}.set(edited.Object, mark)
			}
		}
	}
	stored, err := w.update(edited)
	if err != nil || len(oracleDifferences(nil, oracleContent(w.live), oracleContent(stored))) == 0 {
		return false
	}
	w.live, w.history = stored, append(w.history, "live: "+what)
	w.tally.add("edits to live objects")
	return true
}

func (w *oracleWalk) editDesired() (accepted bool) {
	trial := w.oracleCase
	var what string
	if trial.desired, what = w.editor.edit(w.desired); trial.desired == nil || !w.valid(trial) {
		return false
	}
	w.desired, w.history = trial.desired, append(w.history, "desired: "+what)
	w.tally.add("edits to manifests")
	return true
}

// valid reports whether the server takes a manifest as a new object, and also as a replacement or a plain apply.
// Neither of those suffices: a patch folds repeated keys into one, and an update drops fields that no longer fit.
func (w *oracleWalk) valid(trial oracleCase) bool {
	if (render.Manifest{Object: trial.desired}).Validate() != nil { // a null label is refused before any comparison
		return false
	}
	_, err := plane.Cluster().Create(w.t.Context(), cluster.CreateRequest{
		Object:  trial.desired,
		Options: metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict},
	})
	if !apierrors.IsAlreadyExists(err) && !strings.Contains(fmt.Sprint(err), "already allocated") {
		return false
	}
	if _, err = trial.judge(w.t.Context()); err != nil {
		_, err = w.update(trial.desired, metav1.DryRunAll)
	}
	return err == nil
}

// observe asks again if a controller writes meanwhile, so that all answers are about one version.
func (w *oracleWalk) observe(strategies ...string) (seen oracleObservation) {
	controlplane.Eventually(w.t, func(ctx context.Context) error {
		for range 3 {
			seen = oracleObservation{oracleCase: w.oracleCase, verdicts: map[string]sync.ObjectStatus{}}
			seen.changes, seen.refusal = w.judge(ctx)
			for _, strategy := range strategies {
				seen.verdicts[strategy] = w.compare(strategy)
			}
			if w.live = w.read(); w.live.GetResourceVersion() == seen.live.GetResourceVersion() {
				return nil
			}
		}
		return fmt.Errorf("%s keeps changing", cluster.KeyOf(w.live))
	})
	return seen
}

func (w *oracleWalk) compare(strategy string) sync.ObjectStatus {
	status, err := w.engines[strategy].Compare(w.t.Context())
	object, found := status.Object(cluster.KeyOf(w.desired))
	if !found {
		require.Error(w.t, err)
		return sync.ObjectStatus{Sync: sync.Unknown, Reason: err.Error()}
	}
	if object.Sync == sync.OutOfSync {
		assert.NotEmpty(w.t, oracleNamed(object), "OutOfSync names no path: %s\n%s", object.Reason, w.story())
	}
	return object
}

func oracleNamed(status sync.ObjectStatus) (paths []oraclePath) {
	for _, change := range status.Diff.Changes {
		if change.Path != "" {
			paths = append(paths, strings.Split(change.Path[1:], "/"))
		}
	}
	return paths
}

// check judges the verdicts on the last edit and the sync that follows. It reports whether the walk can go on.
func (w *oracleWalk) check() bool {
	seen := w.observe(oracleConfirmed, oracleServerSide, oracleLocal)
	if err := w.sync(); err != nil {
		return w.checkUnappliable(seen, err)
	}
	synced := oracleDifferences(nil, oracleContent(seen.live), oracleContent(w.live))
	changes, exception := len(seen.changes) > 0, seen.exception(synced)
	switch {
	case exception != "":
		changes = len(synced) > 0
		w.tally.add("exception: " + exception)
	case seen.refusal != nil:
		return w.disagree(seen, "the sync changed %s, where a plain apply is refused", synced)
	case changes != (len(synced) > 0):
		return w.disagree(seen, "the sync changed %s", synced)
	}
	want := map[bool]sync.Verdict{true: sync.OutOfSync, false: sync.Synced}[changes]
	w.tally.add("judged " + string(want))
	if local := seen.verdicts[oracleLocal]; local.Sync == want {
		w.tally.add("local verdict right")
	} else {
		w.tally.add("local verdict wrongly " + string(local.Sync))
		w.t.Logf("the local verdict is wrongly %s %s, after %s", local.Sync, local.Diff.Changes, w.history[len(w.history)-1])
	}
	for _, strategy := range oracleStrategies {
		if seen.verdicts[strategy].Sync != want {
			return w.disagree(seen, "%s should say %s", strategy, want)
		}
	}
	return w.settled()
}

// exception names the deliberate difference that accounts for a sync doing otherwise than a plain apply, if any.
func (o oracleObservation) exception(synced []oraclePath) string {
	switch {
	case o.refusal != nil:
		return o.exceptionForRefusal(o.refusal)
	case len(o.changes) > 0 && len(synced) > 0:
		return ""
	default:
		return o.exceptionForAll(slices.Concat(o.changes, synced))
	}
}

// checkUnappliable accepts a failed sync only if a plain apply fails too, or would skip the change by a named
// exception, and if no comparison called it Synced.
func (w *oracleWalk) checkUnappliable(seen oracleObservation, err error) bool {
	if seen.refusal == nil {
		exception := seen.exceptionForAll(oracleNamed(seen.verdicts[oracleConfirmed]))
		if exception == "" || len(seen.changes) > 0 {
			return w.disagree(seen, "the sync failed: %v", err)
		}
		w.tally.add("exception: " + exception)
	}
	for _, strategy := range oracleStrategies {
		if seen.verdicts[strategy].Sync == sync.Synced {
			return w.disagree(seen, "%s says Synced, but the sync failed: %v", strategy, err)
		}
	}
	w.tally.add("judged impossible to apply")
	w.t.Logf("no apply is possible after %s: %.300v", w.history[len(w.history)-1], err)
	return false
}

// settled checks that a sync has left nothing to do, for the engine or for a plain apply.
func (w *oracleWalk) settled() bool {
	seen := w.observe(oracleStrategies...)
	for _, strategy := range oracleStrategies {
		if seen.verdicts[strategy].Sync != sync.Synced {
			return w.disagree(seen, "%s should say Synced after a sync", strategy)
		}
	}
	if (seen.refusal != nil || len(seen.changes) > 0) && seen.exception(nil) == "" {
		return w.disagree(seen, "a plain apply should change nothing after a sync")
	}
	return true
}

func (w *oracleWalk) disagree(seen oracleObservation, format string, args ...any) bool {
	w.tally.add(oracleDisagreements)
	report := fmt.Sprintf(format, args...) + fmt.Sprintf("\na plain apply changes %s; its error is %.400v", seen.changes, seen.refusal)
	for _, strategy := range oracleStrategies {
		verdict := seen.verdicts[strategy]
		report += fmt.Sprintf("\n%s: %s %s %.300s", strategy, verdict.Sync, verdict.Diff.Changes, verdict.Reason)
	}
	w.t.Errorf("%s\n%s\nmanifest: %.4000s\nlive: %.4000s", report, w.story(), oracleJSON(seen.desired), oracleJSON(oracleContent(seen.live)))
	return false
}

func (w *oracleWalk) story() string { return "edits:\n  " + strings.Join(w.history, "\n  ") }
