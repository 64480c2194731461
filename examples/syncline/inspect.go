package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/preview"
	"github.com/syncline-io/syncline/sync/render"
)

func (s *session) plan(ctx context.Context) (report, error) {
	if err := s.open(ctx); err != nil {
		return report{}, err
	}
	plan, err := s.engine.Plan(ctx, s.flags.request)
	if err != nil {
		return report{}, err
	}
	s.warn(plan.Warnings...)
	differs := countPrunable(plan) > 0 || slices.ContainsFunc(plan.Changes(), isDifference)
	if s.flags.output == outputMermaid {
		return report{document: &remarks{}, verbatim: plan.Mermaid(), differs: differs}, nil
	}
	result := report{document: newPlanDocument(plan), text: s.layout().plan(plan), previews: []preview.Application{preview.OfPlan(plan)}, differs: differs}
	if plan.Digest != "" && s.flags.output == outputText {
		result.footnote = "digest for --expect-plan: " + plan.Digest
	}
	return result, nil
}

// isDifference reports whether a task counts as a difference. Hooks and marks do not, as a sync writes
// them even if the cluster matches.
func isDifference(task sync.Task) bool { return !task.Hook && task.Action != sync.ActionMark }

// countPrunable counts the objects that a plan keeps only because pruning is off.
func countPrunable(plan sync.Plan) (count int) {
	for _, task := range plan.Kept {
		if task.NeedsPrune {
			count++
		}
	}
	return count
}

func (s *session) diff(ctx context.Context) (report, error) {
	if s.flags.review.base != "" {
		return s.diffRevisions(ctx)
	}
	return s.compare(ctx, s.layout().diff)
}

func (s *session) status(ctx context.Context) (report, error) {
	if s.flags.path == "" && !s.flags.isRemote() {
		return s.statusOfInstalled(ctx)
	}
	result, err := s.compare(ctx, s.layout().status)
	return s.withFailingPods(ctx, result), err
}

func (s *session) compare(ctx context.Context, describe func(sync.Status) text) (report, error) {
	if err := s.open(ctx); err != nil {
		return report{}, err
	}
	status, err := s.engine.Compare(ctx)
	if err != nil && len(status.Objects) == 0 {
		return report{}, err
	}
	status, unknown := narrowed(status, s.flags.request.Resources)
	if unknown != nil {
		return report{}, errors.Join(err, unknown)
	}
	s.warn(status.Warnings...)
	previews := []preview.Application{preview.OfStatus(status)}
	return report{document: newStatusDocument(status), text: describe(status), previews: previews, differs: status.Sync != sync.Synced}, err
}

// narrowed limits a status to the objects that the keys select. A key that selects no object is an error.
func narrowed(status sync.Status, keys []cluster.Key) (sync.Status, error) {
	_, err := selected(status.Objects, func(o sync.ObjectStatus) cluster.Key { return o.Object }, keys)
	return status.Only(keys), err
}

func (s *session) wait(ctx context.Context) (report, error) {
	if len(s.flags.resources) > 0 {
		s.warn(sync.Warning{Message: "wait is for the whole application: --resource has no effect"})
	}
	if s.flags.offline && s.flags.request.Timeout == 0 { // Nothing will ever change the in-memory cluster.
		s.flags.resources = nil
		return s.status(ctx)
	}
	if err := s.open(ctx); err != nil {
		return report{}, err
	}
	stop := s.progress.animate()
	status, err := s.engine.Wait(ctx)
	stop()
	if err != nil && len(status.Objects) == 0 {
		return report{}, err
	}
	s.warn(status.Warnings...)
	if err != nil && slices.ContainsFunc(status.Objects, func(o sync.ObjectStatus) bool { return o.Extraneous && !o.Kept }) {
		s.console.note("hint: sync --prune deletes the objects that are no longer desired, unless they are protected")
	}
	return report{document: newStatusDocument(status), text: s.layout().status(status)}, err
}

// openForManifests is like open, but uses an in-memory cluster unless a chart reads from the real cluster.
func (s *session) openForManifests(ctx context.Context) error {
	app := &s.flags.app
	app.Name = cmp.Or(app.Name, "release-name") // Helm's default; it shows nowhere else
	if app.Namespace == "" && !s.flags.offline {
		var err error
		app.Namespace, err = s.env.destination(s.flags.kubeconfig, s.flags.context).namespace()
		if err != nil && !errors.Is(err, errNoConfiguration) {
			s.warn(sync.Warning{Message: "using the namespace default, as the kubeconfig gives none: " + err.Error()})
		}
	}
	s.flags.offline = s.flags.offline || !s.readsCluster()
	return s.open(ctx)
}

func (s *session) manifests(ctx context.Context) (report, error) {
	if err := s.openForManifests(ctx); err != nil {
		return report{}, err
	}
	manifests, warnings, err := s.engine.Manifests(ctx)
	if err == nil {
		manifests, err = selected(manifests, func(m render.Manifest) cluster.Key { return cluster.KeyOf(m.Object) }, s.flags.request.Resources)
	}
	if err != nil {
		return report{}, err
	}
	s.warn(warnings...)
	documents, err := manifestsYAML(manifests)
	if err != nil {
		return report{}, err
	}
	return report{document: newListDocument(manifests), verbatim: documents}, nil
}

func manifestsYAML(manifests []render.Manifest) (string, error) {
	documents := make([]string, len(manifests))
	for i, m := range manifests {
		document, err := escapedYAML(m.Object.Object)
		if err != nil {
			return "", fmt.Errorf("printing %s: %w", cluster.KeyOf(m.Object), err)
		}
		documents[i] = document
	}
	return strings.Join(documents, "---\n"), nil
}
