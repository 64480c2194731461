package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/preview"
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
	base, head, err := s.renderBothSides(ctx, config)
	if err != nil {
		return report{}, err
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

// renderBothSides renders every application on each side.
func (s *session) renderBothSides(ctx context.Context, config fleet.Config) (base, head *fleet.Tree, err error) {
	current, err := config.Documents(ctx)
	if err != nil {
		return nil, nil, err
	}
	old := config
	old.Documents, config.Documents = fixed(s.baseDocuments(current)), fixed(current)
	followed, err := withFleet(ctx, config, (*fleet.Fleet).Branches)
	if err != nil {
		return nil, nil, err
	}
	branch := s.comparedBranch(followed)
	old.Replace, config.Replace = s.replacing(ctx, branch, s.base.revision), s.replacing(ctx, branch, s.head.revision)
	old.Options.Source.AllowMissingPath = true
	if head, err = s.renderAll(ctx, config); err != nil {
		return nil, nil, err
	}
	if base, err = withFleet(ctx, old, (*fleet.Fleet).Render); err != nil {
		return nil, nil, s.baseError(ctx, err)
	}
	return base, head, nil
}

// replacing puts a side's revision in the place of a branch. Without a branch, a --base that is not a revision of the
// documents would mean nothing, so it is passed on for the Fleet to refuse.
func (s *session) replacing(ctx context.Context, branch fleet.Reference, revision string) fleet.Replacement {
	if branch.Revision == "" && s.base.versioned {
		return fleet.Replacement{}
	}
	return fleet.Replacement{Repository: branch.Repository, From: branch.Revision, To: revisionIn(ctx, branch.Repository, revision)}
}

// baseDocuments returns the documents of the base, given those of the new side. Both have the projects of --project.
func (s *session) baseDocuments(current []argocd.Document) []argocd.Document {
	if !s.base.versioned {
		return current
	}
	f := &s.flags
	return append(slices.DeleteFunc(slices.Clone(current), func(doc argocd.Document) bool {
		return doc.Origin.File != f.projectFile || f.projectFile == f.applicationFile || !isProject(doc)
	}), s.base.documents...)
}

func fixed(documents []argocd.Document) func(context.Context) ([]argocd.Document, error) {
	return func(context.Context) ([]argocd.Document, error) { return documents, nil }
}

// previewOf returns one application's result for -o markdown, with its warnings and errors.
func previewOf(found finding, warnings []sync.Warning) (app preview.Application) {
	if len(found.previews) > 0 {
		app = found.previews[0]
	}
	app.Name = found.app.Name
	return withRemarks(app, warnings, problemsOf(found.err))
}
