package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/renderscope"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/preview"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

// diffRevisions is diff with --base.
func (s *session) diffRevisions(ctx context.Context) (report, error) {
	named := s.flags.app.Name
	branches, err := s.turnToHead(ctx)
	if err == nil {
		err = s.openForManifests(ctx)
	}
	if err != nil {
		return report{}, err
	}
	if _, _, err := s.engine.Manifests(ctx); err != nil { // A sync would refuse these manifests.
		return report{}, err
	}
	head := preview.Render{Result: s.desired, Namespace: s.flags.app.Namespace}
	base, err := s.renderBase(ctx, branches)
	switch {
	case err != nil && !errors.Is(err, errNotAtBase):
		return report{}, s.baseError(ctx, err)
	case len(base.Manifests) == 0 && len(head.Manifests) > 0:
		s.warn(sync.Warning{Message: "the base revision lacks the Application, its path or its manifests, so every object is new"})
	}
	for _, warning := range s.desired.Warnings {
		s.warn(sync.Warning{Origin: warning.Origin, Message: warning.Message})
	}
	s.flags.app.Name = named // The Markdown must not show the placeholder that openForManifests sets.
	app := preview.Compare(base, head, s.flags.sensitiveAnnotations...)
	if app.Objects, err = selected(app.Objects, func(o preview.Object) cluster.Key { return o.Key }, s.flags.request.Resources); err != nil {
		return report{}, err
	}
	return s.revisionsReport(app), nil
}

func (s *session) baseError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return abandoned(ctx, "the base revision")
	}
	var errs []error
	for _, p := range problemsOf(err) {
		errs = append(errs, fmt.Errorf("at --base %s: %s", s.flags.review.base, sync.Warning{Object: p.Object, Origin: p.Origin, Message: p.Message}))
	}
	return &sync.Error{Layer: sync.LayerRender, Code: sync.ErrInvalidInput, Err: errors.Join(errs...)}
}

// turnToHead sets the sources to the new side. It returns the compared branch, in each repository where they follow it.
func (s *session) turnToHead(ctx context.Context) (branches []fleet.Reference, err error) {
	if !s.flags.isRemote() {
		return nil, nil
	}
	if s.clone.root != "" {
		if branches, err = s.candidateBranches(ctx); err != nil {
			return nil, renderFailure(err)
		}
		compared := s.comparedBranch(branches)
		branches = slices.DeleteFunc(branches, func(b fleet.Reference) bool { return b.Revision != compared.Revision })
		if err := s.settleSides(ctx, compared); err != nil {
			return nil, err
		}
	}
	return branches, s.turnTo(ctx, s.head, branches)
}

// candidateBranches returns the branches that the sources follow. If a source is in the clone's own repository, those of
// other repositories are left out.
func (s *session) candidateBranches(ctx context.Context) ([]fleet.Reference, error) {
	branches, err := s.followedBranches(ctx)
	if own := slices.DeleteFunc(slices.Clone(branches), func(b fleet.Reference) bool { return !s.isCloneOf(ctx, b.Repository) }); len(own) > 0 {
		branches = own
	}
	return slices.DeleteFunc(branches, func(b fleet.Reference) bool { return b.Revision == "" }), err
}

// followedBranches returns the branch of each source. Its Revision is empty if the source follows none.
func (s *session) followedBranches(ctx context.Context) ([]fleet.Reference, error) {
	branches := make([]fleet.Reference, len(s.specs))
	for i, spec := range s.specs {
		if spec.Chart != "" {
			continue
		}
		place := source.Spec{RepoURL: spec.RepoURL, TargetRevision: spec.TargetRevision, TagPrefix: spec.TagPrefix, Path: "."}
		renderer, err := source.New([]source.Spec{place}, s.sourceOptions())
		if err != nil {
			return nil, err
		}
		branches[i].Repository = spec.RepoURL
		if branches[i].Revision, err = renderer.Branch(ctx); err != nil {
			return nil, err
		}
	}
	return branches, nil
}

// turnTo gives a side's revision to the sources that follow one of the branches. A list of revisions, and any revision if
// --base is not one of the documents, can only be meant for the sources, and so applies whatever they name.
func (s *session) turnTo(ctx context.Context, at side, branches []fleet.Reference) (err error) {
	if at.revision == "" && at.replacement == "" {
		return nil
	}
	if !s.base.versioned || strings.Contains(at.revision, ",") {
		s.specs, err = specsAt(ctx, s.specs, cmp.Or(at.replacement, at.revision))
		return err
	}
	followed, err := s.followedBranches(ctx)
	for i, branch := range followed {
		if slices.Contains(branches, branch) {
			s.specs[i].TargetRevision = cmp.Or(at.replacement, s.specs[i].TargetRevision)
		}
	}
	return renderFailure(err)
}

// renderBase switches the session to the base revision and renders it.
func (s *session) renderBase(ctx context.Context, branches []fleet.Reference) (base preview.Render, err error) {
	if s.base.versioned {
		err = s.goBackTo(s.base.documents)
	}
	if err == nil && s.flags.isRemote() {
		err = s.turnTo(ctx, s.base, branches)
	}
	if err != nil {
		return base, err
	}
	read := choose(s.renderCheckedOutBase, s.renderSpecs, s.flags.isRemote())
	base.Result, err = read(renderscope.With(ctx, s.renderScope()), render.Request{Time: s.env.clock.Now()})
	base.Namespace = s.flags.app.Namespace
	return base, err
}

// goBackTo replaces the session's Application with its version in the documents of the base revision.
func (s *session) goBackTo(documents []argocd.Document) (err error) {
	s.flags.credentials.tokenFor = s.tokenSite() // The base may name another server.
	at := slices.IndexFunc(documents, func(doc argocd.Document) bool {
		return doc.Kind() == argocd.KindApplication && doc.Object.GetName() == s.application.App.Name
	})
	if at < 0 {
		return errNotAtBase
	}
	if s.application, err = documents[at].Application(); err != nil {
		return err
	}
	s.flags.app.Namespace = cmp.Or(s.application.App.Namespace, s.flags.app.Namespace)
	return s.applySourceFlags()
}

func (s *session) renderSpecs(ctx context.Context, req render.Request) (render.Result, error) {
	options := s.sourceOptions()
	options.AllowMissingPath = true
	renderer, err := source.New(s.specs, options)
	if err != nil {
		return render.Result{}, err
	}
	return renderer.Render(ctx, req)
}

// specsAt returns the sources at a comma-separated list of revisions, which has one for each source. A single revision
// applies to all the sources that are not charts, which must then be in one repository.
func specsAt(ctx context.Context, stated []source.Spec, list string) ([]source.Spec, error) {
	specs, revisions := slices.Clone(stated), strings.Split(list, ",")
	var repositories []string
	for i, spec := range specs {
		switch {
		case len(specs) > 1 && len(revisions) == len(specs):
			specs[i].TargetRevision = revisions[i]
		case len(specs) == 1 || spec.Chart == "":
			specs[i].TargetRevision, repositories = list, append(repositories, strings.TrimSuffix(spec.RepoURL, ".git"))
		}
		specs[i].TargetRevision = revisionIn(ctx, spec.RepoURL, specs[i].TargetRevision)
	}
	forAll := len(specs) == 1 || len(revisions) == 1 && len(slices.Compact(repositories)) == 1
	if !forAll && (len(revisions) != len(specs) || slices.Contains(revisions, "")) {
		return nil, usageError("give a revision for each of the %d sources, with commas between", len(specs))
	}
	return specs, nil
}

// revisionsDocument has the fields of a [statusDocument] that need no cluster.
type revisionsDocument struct {
	Base     string           `json:"base,omitempty"`
	Revision string           `json:"revision,omitempty"`
	Sync     sync.Verdict     `json:"sync"`
	Objects  []changeDocument `json:"objects"`
	remarks
}

type changeDocument struct {
	Object cluster.Key   `json:"object"`
	Origin render.Origin `json:"origin,omitzero"`
	Sync   sync.Verdict  `json:"sync"`
	Action sync.Action   `json:"action"`
	Diff   *diffDocument `json:"diff,omitempty"`
}

func (s *session) revisionsReport(app preview.Application) report {
	changes := app.Changes()
	verdict := func(differs bool) sync.Verdict { return choose(sync.Synced, sync.OutOfSync, differs) }
	doc := &revisionsDocument{Base: app.Base, Revision: app.Revision, Sync: verdict(len(changes) > 0), Objects: []changeDocument{}}
	result := report{document: doc, differs: len(changes) > 0, previews: []preview.Application{app}}
	switch l := s.layout(); s.flags.output {
	case outputJSON:
		for _, o := range app.Objects {
			doc.Objects = append(doc.Objects, changeDocument{o.Key, o.Origin, verdict(o.Diff.Modified()), o.Action, newDiffDocument(o.Key, o.Diff)})
		}
	case outputText:
		result.text = l.differences(changes)
		if l.summed || result.differs {
			result.text.add(span{bold, "Diff: " + preview.Summary(app)})
		}
	}
	return result
}
