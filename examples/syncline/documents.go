package main

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

// document is what -o json prints. Its forms are API: see docs/cli.md. They embed the library's types, and a field of
// the same name takes the place of the embedded one.
type document interface {
	annotate(warnings []sync.Warning, errs []problem)
}

// remarks has the warnings and errors that every JSON document has. A verb without a result prints only these.
type remarks struct {
	Warnings []sync.Warning `json:"warnings"`
	Errors   []problem      `json:"errors"`
}

func (r *remarks) annotate(warnings []sync.Warning, errs []problem) {
	r.Warnings, r.Errors = orEmpty(warnings), orEmpty(errs)
}

type operationDocument struct {
	State     sync.State          `json:"state"`
	Resumed   bool                `json:"resumed"`
	Objects   []sync.ObjectResult `json:"objects"`
	HistoryID int64               `json:"historyID,omitempty"`
	// Rollback is the operation that --rollback-on-failure has run after this one.
	Rollback *rollbackDocument `json:"rollback,omitempty"`
	remarks
}

func operationReport(result sync.Result, resumed bool, entry int64) report {
	doc := &operationDocument{State: withoutInternals(result.State), Resumed: resumed, Objects: orEmpty(result.Objects), HistoryID: entry}
	return report{document: doc, started: true}
}

// withoutInternals returns the State without the fields that only serve to resume an operation.
func withoutInternals(state sync.State) sync.State {
	var zero sync.State
	state.Version, state.Digest, state.Turn, state.Review, state.Healing = 0, "", zero.Turn, zero.Review, zero.Healing
	state.Cursor = sync.Cursor{Phase: state.Cursor.Phase, Wave: state.Cursor.Wave, Since: state.Cursor.Since}
	state.Hooks = slices.Clone(state.Hooks)
	for i := range state.Hooks {
		state.Hooks[i].Released = false
	}
	return state
}

type diffDocument struct {
	diff.Result
	Unified string `json:"unified,omitempty"`
}

func newDiffDocument(key cluster.Key, result diff.Result) *diffDocument {
	if !result.Modified() && len(result.Ignored)+len(result.Manual) == 0 {
		return nil
	}
	return &diffDocument{Result: result, Unified: unified(key, result)}
}

func unified(key cluster.Key, result diff.Result) string {
	return result.Unified(strings.Replace(key.String(), " ", "/", 1))
}

type statusDocument struct {
	Revision string           `json:"revision,omitempty"`
	Sync     sync.Verdict     `json:"sync"`
	Health   health.Status    `json:"health"`
	Claim    sync.Claim       `json:"claim,omitzero"`
	Objects  []objectDocument `json:"objects"`
	Pods     []podDocument    `json:"pods,omitempty"`
	remarks
}

type objectDocument struct {
	sync.ObjectStatus
	Diff *diffDocument `json:"diff,omitempty"`
}

func newStatusDocument(status sync.Status) *statusDocument {
	objects := make([]objectDocument, len(status.Objects))
	for i, o := range status.Objects {
		objects[i] = objectDocument{o, newDiffDocument(o.Object, o.Diff)}
	}
	return &statusDocument{Revision: status.Revision, Sync: status.Sync, Health: status.Health, Claim: status.Claim, Objects: objects}
}

type planDocument struct {
	Revision  string          `json:"revision,omitempty"`
	Digest    string          `json:"digest,omitempty"`
	DependsOn []sync.AppRef   `json:"dependsOn,omitempty"`
	Adopted   []taskDocument  `json:"adopted"`
	Stages    []stageDocument `json:"stages"`
	Kept      []taskDocument  `json:"kept"`
	remarks
}

type stageDocument struct {
	sync.Stage
	Tasks []taskDocument `json:"tasks"`
}

type taskDocument struct {
	sync.Task
	Diff *diffDocument `json:"diff,omitempty"`
}

func newPlanDocument(plan sync.Plan) *planDocument {
	stages := make([]stageDocument, len(plan.Stages))
	for i, stage := range plan.Stages {
		stages[i] = stageDocument{stage, newTaskDocuments(stage.Tasks)}
	}
	return &planDocument{
		Revision: plan.Revision, Digest: plan.Digest, DependsOn: plan.DependsOn,
		Adopted: newTaskDocuments(plan.Adopted), Stages: stages, Kept: newTaskDocuments(plan.Kept),
	}
}

func newTaskDocuments(tasks []sync.Task) []taskDocument {
	documents := make([]taskDocument, len(tasks))
	for i, task := range tasks {
		documents[i] = taskDocument{task, newDiffDocument(task.Object, task.Diff)}
	}
	return documents
}

type healthDocument struct {
	Objects []assessment `json:"objects"`
	remarks
}

// assessment has the fields of [sync.ObjectStatus] that need no cluster.
type assessment struct {
	Object cluster.Key   `json:"object"`
	Origin render.Origin `json:"origin"`
	Health health.Result `json:"health,omitzero"`
}

type listDocument struct {
	APIVersion string                       `json:"apiVersion"`
	Kind       string                       `json:"kind"`
	Items      []*unstructured.Unstructured `json:"items"`
}

func newListDocument(manifests []render.Manifest) listDocument {
	items := make([]*unstructured.Unstructured, len(manifests))
	for i, m := range manifests {
		items[i] = m.Object
	}
	return listDocument{APIVersion: "v1", Kind: "List", Items: items}
}

// annotate adds nothing, so that the List stays one that other tools accept.
func (listDocument) annotate([]sync.Warning, []problem) {}

func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

func encode[T any](doc T, indent string) (string, error) {
	var raw bytes.Buffer
	encoder := json.NewEncoder(&raw)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(doc); err != nil {
		return "", err
	}
	return escapeJSON(raw.String()), nil
}
