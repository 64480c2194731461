package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/preview"
	"github.com/syncline-io/syncline/sync/render/source"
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
	branch, err := s.branchOfAll(ctx, config, current)
	if err != nil {
		return nil, nil, err
	}
	old.Replace, config.Replace = replacing(branch, s.base), replacing(branch, s.head)
	old.Options.Source.AllowMissingPath = true
	if head, err = s.renderAll(ctx, config); err == nil {
		err = s.checkRepositoryOf(branch, head)
	}
	if err != nil {
		return nil, nil, err
	}
	if base, err = withFleet(ctx, old, (*fleet.Fleet).Render); err != nil {
		return nil, nil, s.baseError(ctx, err)
	}
	return base, head, nil
}

// branchOfAll chooses the compared branch, in the repository of --repo or else in the clone's own, and settles the sides.
func (s *session) branchOfAll(ctx context.Context, config fleet.Config, documents []argocd.Document) (fleet.Reference, error) {
	config.Replace.Repository, config.Replace.From = cmp.Or(s.flags.source.repo, s.clone.remoteAmong(documents)), s.baseBranch()
	followed, err := withFleet(ctx, config, (*fleet.Fleet).Branches)
	if err != nil {
		return fleet.Reference{}, err
	}
	branch := s.comparedBranch(followed)
	return branch, s.settleSides(ctx, branch)
}

// replacing puts a side's revision in the place of a branch. Without a branch, a --base that is not a revision of the
// documents would mean nothing, so it is passed on for the Fleet to refuse.
func replacing(branch fleet.Reference, at side) fleet.Replacement {
	return fleet.Replacement{Repository: branch.Repository, From: branch.Revision, To: at.replacement}
}

// checkRepositoryOf fails if the compared branch is in another repository by default, although an application has a source
// in the clone's own.
func (s *session) checkRepositoryOf(branch fleet.Reference, tree *fleet.Tree) error {
	if branch.Repository == "" || s.flags.source.repo != "" || s.clone.hasRemote(branch.Repository) {
		return nil
	}
	for _, app := range tree.Apps {
		if i := slices.IndexFunc(app.Application.Sources, func(spec source.Spec) bool { return s.clone.hasRemote(spec.RepoURL) }); i >= 0 {
			return usageError("the applications are in several Git repositories, such as %s and %s: say by --repo which has the revisions",
				withoutUserInfo(branch.Repository), withoutUserInfo(app.Application.Sources[i].RepoURL))
		}
	}
	return nil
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
