package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/preview"
	"github.com/syncline-io/syncline/sync/render"
)

// diffAllRevisions is diff with --base and --all.
func (s *session) diffAllRevisions(ctx context.Context) (report, error) {
	s.flags.offline = s.flags.offline || !s.readsCluster()
	config, err := s.fleetConfig(ctx)
	if err == nil {
		config.Connect, err = s.connectAll(nil)
	}
	if err != nil {
		return report{}, err
	}
	head, err := s.renderAllAtHead(ctx, config)
	if err != nil {
		return report{}, err
	}
	base, err := s.renderAllAtBase(ctx, config)
	if err != nil {
		return report{}, choose(s.baseError(err), err, ctx.Err() != nil)
	}
	var findings []finding
	for _, d := range fleet.Compare(base, head) {
		found := finding{app: cmp.Or(d.After, d.Before), err: d.Err}
		if d.Err == nil && d.After != nil && len(d.Changes()) > 0 {
			found.err = checkManifests(ctx, d.After.Config.Sync)
		}
		if found.err == nil {
			found.report = s.revisionsReport(d.Application)
		}
		findings = append(findings, found)
	}
	return s.describeAll(findings, "diff")
}

// checkManifests says why a sync would refuse an application's manifests.
func checkManifests(ctx context.Context, config sync.Config) error {
	engine, err := sync.NewSyncContext(config)
	if err == nil {
		_, _, err = engine.Manifests(ctx)
	}
	return err
}

// renderAllAtHead renders every application as it is on disk, or at --revision.
func (s *session) renderAllAtHead(ctx context.Context, config fleet.Config) (*fleet.Tree, error) {
	if s.flags.comparesRevisions() {
		if _, _, err := s.pinDocuments(ctx, &config, s.flags.source.revision); err != nil {
			return nil, err
		}
	}
	return s.renderAll(ctx, config)
}

// renderAllAtBase renders every application with the base revision in place of the revision that the documents name.
func (s *session) renderAllAtBase(ctx context.Context, config fleet.Config) (*fleet.Tree, error) {
	documents, checkedOut, err := s.pinDocuments(ctx, &config, s.flags.review.base)
	if err != nil {
		return nil, err
	}
	config.Replace.To, config.Options.Source.AllowMissingPath = s.flags.review.base, true
	if followed := fleet.References(documents); len(followed) > 0 {
		config.Replace.To = asTyped(ctx, cmp.Or(config.Replace.Repository, followed[0].Repository), config.Replace.To)
	} else if checkedOut { // The documents name only charts, with their versions.
		config.Replace = fleet.Replacement{}
	}
	applications, err := fleet.New(config)
	if err != nil {
		return nil, err
	}
	return applications.Render(ctx)
}

// pinDocuments has a configuration take its documents from a revision, and returns them.
func (s *session) pinDocuments(ctx context.Context, config *fleet.Config, revision string) (documents []argocd.Document, checkedOut bool, err error) {
	if documents, err = config.Documents(ctx); err == nil {
		documents, checkedOut, err = s.documentsAt(ctx, revision, documents)
	}
	config.Documents = func(context.Context) ([]argocd.Document, error) { return documents, nil }
	return documents, checkedOut, err
}

// documentsAt reads --application as it was at a revision. If Git does not have it there, it returns current.
func (s *session) documentsAt(ctx context.Context, revision string, current []argocd.Document) (_ []argocd.Document, checkedOut bool, _ error) {
	f := &s.flags
	c, found := s.applicationFileAt(ctx, revision)
	if !found {
		return current, false, nil
	}
	local, options := s.documentSession()
	result, err := local.renderIn(ctx, c, render.Request{Time: s.env.clock.Now()}, options)
	documents := slices.DeleteFunc(slices.Clone(current), func(doc argocd.Document) bool {
		return doc.Origin.File != f.projectFile || f.projectFile == f.applicationFile || doc.Kind() != argocd.KindProject
	})
	for _, m := range result.Manifests {
		if doc := (argocd.Document{Manifest: m}); doc.Kind() != "" {
			documents = append(documents, doc)
		}
	}
	return documents, true, err
}

// previewOf returns one application's result for -o markdown, with its warnings and errors.
func previewOf(found finding, warnings []sync.Warning) (app preview.Application) {
	if len(found.previews) > 0 {
		app = found.previews[0]
	}
	app.Name = found.app.Name
	return withRemarks(app, warnings, problemsOf(found.err))
}
