package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/installed"
)

// This file has what the cluster alone can tell: list, status without PATH, and the pods that fail.

var resultStyles = map[installed.Result]style{
	installed.Succeeded: green, installed.Failed: red, installed.Running: cyan, installed.Paused: yellow, installed.Lapsed: yellow,
}

type applicationsDocument struct {
	Applications []installed.Application `json:"applications"`
	remarks
}

type installedDocument struct {
	installed.Status
	LastFailure failureDocument `json:"lastFailure,omitzero"`
	remarks
}

// podDocument is a failing pod in the status of an application whose manifests are at hand.
type podDocument struct {
	Object cluster.Key `json:"object"`
	installed.Pod
}

// connectToRead connects for a verb that only reads. It hides --app from the engine, which would reject a name such as
// "Database.example.com/orders", as an application with an owner has.
func (s *session) connectToRead(ctx context.Context) error {
	defer func(name string) { s.flags.app.Name = name }(s.flags.app.Name)
	s.flags.app.Name = "any"
	return s.connect(ctx)
}

func (s *session) installed() installed.Reader {
	return installed.Reader{Cluster: s.target, Health: s.registry, Clock: s.env.clock}
}

func (s *session) appRef() sync.AppRef {
	app := s.flags.app
	return sync.AppRef{Namespace: app.Namespace, Name: app.Name, InventoryNamespace: app.InventoryNamespace}
}

func (s *session) list(ctx context.Context) (report, error) {
	if s.flags.path != "" {
		return report{}, usageError("list takes no PATH: give documents by --application")
	}
	if err := s.connectToRead(ctx); err != nil {
		return report{}, err
	}
	f := &s.flags
	namespace := choose(cmp.Or(f.app.InventoryNamespace, f.app.Namespace), "", f.allNamespaces)
	apps, err := s.installed().List(ctx, namespace)
	if err != nil && len(apps) == 0 {
		return report{}, err
	}
	apps = slices.DeleteFunc(apps, func(app installed.Application) bool { return f.app.Name != "" && app.Name != f.app.Name })
	if len(apps) == 0 {
		s.console.note("no application is installed" + choose(" in namespace "+namespace+": -A looks in all", "", f.allNamespaces))
	}
	for _, p := range problemsOf(err) { // A damaged application does not fail the whole list.
		s.warn(sync.Warning{Object: p.Object, Message: p.Message})
	}
	return report{document: &applicationsDocument{Applications: orEmpty(apps)}, text: applicationsText(apps, s.env.clock.Now())}, nil
}

func applicationsText(apps []installed.Application, now time.Time) text {
	if len(apps) == 0 {
		return nil
	}
	rows := text{{{bold, "NAMESPACE"}, {bold, "APPLICATION"}, {bold, "REVISION"}, {bold, "OPERATION"}, {bold, "RESULT"}, {bold, "AGE"}}}
	for _, app := range apps {
		op := app.Operation
		rows.add(span{plain, app.Namespace}, span{plain, app.Name}, span{cyan, cmp.Or(fullCommit.ReplaceAllString(app.Revision, "$1"), "-")},
			span{plain, operationName(op)}, span{resultStyles[op.Result], cmp.Or(string(op.Result), "-")},
			span{plain, choose(duration.HumanDuration(max(now.Sub(op.At), 0)), "-", op.ID == "")})
	}
	return aligned(rows)
}

func operationName(op installed.Operation) string {
	name := "sync"
	switch {
	case op.ID == "":
		return "-"
	case op.Holder != "": // Only the history knows a sync from a deletion.
		return "by " + op.Holder
	case op.RollbackTo != 0:
		name = fmt.Sprintf("rollback to %d", op.RollbackTo)
	}
	return choose(name+choose("", " by "+op.InitiatedBy, op.InitiatedBy != ""), "automated "+name, op.Automated)
}

// statusOfInstalled is status without manifests.
func (s *session) statusOfInstalled(ctx context.Context) (report, error) {
	if err := s.connectToRead(ctx); err != nil {
		return report{}, err
	}
	status, err := s.installed().Inspect(ctx, s.appRef())
	if status.Name == "" {
		return report{}, err
	}
	keyOf := func(o installed.Object) cluster.Key { return o.Object }
	keys := make([]cluster.Key, len(status.Objects))
	for i, o := range status.Objects {
		keys[i] = o.Object
	}
	keys, unknown := s.flags.resourcesAmong(keys, s.served)
	if unknown == nil {
		status.Objects, unknown = selected(orEmpty(status.Objects), keyOf, keys)
	}
	if unknown != nil {
		return report{}, unknown
	}
	doc := &installedDocument{Status: status, LastFailure: newHistoryDocument(status.History).LastFailure}
	return report{document: doc, text: s.layout().installed(doc), differs: status.Operation.Result == installed.Failed}, err
}

// liveObjects is a table, or in the short form a line for each object that needs attention.
func (l layout) liveObjects(objects []installed.Object) text {
	rows := text{{{bold, "OBJECT"}, {bold, "HEALTH"}, {bold, "REASON"}}}
	var items []item
	for _, o := range objects {
		state, well := cmp.Or(string(o.Health.Status), "-"), cmp.Or(o.Health.Status, health.Healthy) == health.Healthy
		look, note, reason := healthStyles[o.Health.Status], choose("", " (hook)", o.Hook), choose(o.Health.Message, "", well)
		rows.add(span{plain, o.Object.String() + note}, span{look, state}, span{plain, reason})
		if !well || len(objects) <= few {
			items = append(items, item{lead: span{look, fmt.Sprintf("%-13s", state)}, object: o.Object, note: note, reason: reason})
		}
	}
	if !l.short {
		return aligned(rows)
	}
	out := l.fold(items)
	if well := len(objects) - len(items); well > 0 {
		out.add(span{green, fmt.Sprintf("%-13s", health.Healthy)}, span{plain, counted(well, choose("other object", "object", len(items) == 0))})
	}
	return out
}

func (l layout) installed(doc *installedDocument) text {
	out := append(l.liveObjects(doc.Objects), l.pods(failingPods(doc.Objects, nil))...)
	if doc.Revision != "" {
		out.add(span{bold, "Revision: "}, span{plain, doc.Revision})
	}
	if op := doc.Operation; op.ID != "" {
		ended := op.Result == installed.Succeeded || op.Result == installed.Failed
		out.add(span{bold, "Operation: "}, span{plain, op.ID + ", " + operationName(op) + ": "},
			span{resultStyles[op.Result], string(op.Result)}, span{plain, choose(", begun at ", " at ", ended) + timeText(op.At)})
	}
	out = append(out, l.history(&historyDocument{LastFailure: doc.LastFailure, Hold: newHistoryDocument(doc.History).Hold})...)
	out.add(span{bold, "Overall: "}, span{healthStyles[doc.Health], string(doc.Health)},
		span{red, choose("", "; the last operation failed", doc.Operation.Result == installed.Failed)}, span{faint, " (give PATH to compare with the manifests)"})
	return out
}

// withFailingPods adds the failing pods to the report of a comparison. The report is valid without them,
// so errors are ignored.
func (s *session) withFailingPods(ctx context.Context, result report) report {
	doc, compared := result.document.(*statusDocument)
	if !compared || s.flags.offline {
		return result
	}
	status, _ := s.installed().Inspect(ctx, s.appRef())
	doc.Pods = failingPods(status.Objects, s.flags.request.Resources)
	result.text = slices.Insert(result.text, max(len(result.text)-1, 0), s.layout().pods(doc.Pods)...) // The verdict stays last.
	return result
}

func failingPods(objects []installed.Object, only []cluster.Key) (pods []podDocument) {
	for _, o := range objects {
		if o.Pod.Name != "" && (len(only) == 0 || slices.ContainsFunc(only, func(key cluster.Key) bool { return key.Selects(o.Object) })) {
			pods = append(pods, podDocument{o.Object, o.Pod})
		}
	}
	return pods
}

// pods formats failing pods. A bar precedes each line of a log, so that it cannot be mistaken for the tool's own output.
func (l layout) pods(pods []podDocument) (out text) {
	for _, pod := range pods {
		out = append(out, l.sentence(span{bold, pod.Object.String() + ": "}, span{red, "pod " + pod.Name + ": " + pod.Trouble})...)
		for _, logged := range pod.Log {
			out.add(span{faint, "  | "}, span{plain, strings.ReplaceAll(logged, "\t", "    ")})
		}
	}
	return out
}
