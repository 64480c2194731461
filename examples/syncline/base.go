package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/renderscope"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/preview"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/source"
)

var (
	errNotAtBase  = errors.New("that revision does not have it")
	errNoCheckout = errors.New("is in no Git working tree: give a PATH that is, --repo, or an --application without PATH")
)

// diffRevisions is diff with --base.
func (s *session) diffRevisions(ctx context.Context) (report, error) {
	named := s.flags.app.Name
	if err := s.openForManifests(ctx); err != nil {
		return report{}, err
	}
	if _, _, err := s.engine.Manifests(ctx); err != nil { // A sync would refuse these manifests.
		return report{}, err
	}
	head := preview.Render{Result: s.desired, Namespace: s.flags.app.Namespace}
	base, err := s.renderBase(ctx)
	switch {
	case ctx.Err() != nil:
		return report{}, abandoned(ctx, "the base revision")
	case err != nil && !errors.Is(err, errNotAtBase):
		return report{}, s.baseError(err)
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

func (s *session) baseError(err error) error {
	var errs []error
	for _, p := range problemsOf(err) {
		errs = append(errs, fmt.Errorf("at --base %s: %s", s.flags.review.base, sync.Warning{Object: p.Object, Origin: p.Origin, Message: p.Message}))
	}
	return &sync.Error{Layer: sync.LayerRender, Code: sync.ErrInvalidInput, Err: errors.Join(errs...)}
}

// renderBase switches the session to the base revision and renders it.
func (s *session) renderBase(ctx context.Context) (side preview.Render, err error) {
	var documents []argocd.Document
	checkedOut := false
	if s.flags.applicationFile != "" {
		documents, checkedOut, err = s.documentsAt(ctx, s.flags.review.base, nil)
	}
	switch {
	case err != nil:
	case checkedOut:
		err = s.goBackTo(ctx, documents)
	case s.flags.isRemote():
		s.specs, err = specsAt(ctx, s.specs, s.flags.review.base)
	}
	if err != nil {
		return side, err
	}
	read := choose(s.renderCheckedOutBase, s.renderSpecs, s.flags.isRemote())
	side.Result, err = read(renderscope.With(ctx, s.renderScope()), render.Request{Time: s.env.clock.Now()})
	side.Namespace = s.flags.app.Namespace
	return side, err
}

// goBackTo replaces the session's Application with its version in the documents of the base revision. A
// chart, or a source whose revision has been edited since, keeps the revision that the old Application
// names. The other sources are set to the base revision.
func (s *session) goBackTo(ctx context.Context, documents []argocd.Document) (err error) {
	head := s.application
	s.flags.credentials.tokenFor = s.tokenSite() // The base may name another server.
	at := slices.IndexFunc(documents, func(doc argocd.Document) bool {
		return doc.Kind() == argocd.KindApplication && doc.Object.GetName() == head.App.Name
	})
	if at < 0 {
		return errNotAtBase
	}
	if s.application, err = documents[at].Application(); err != nil {
		return err
	}
	s.flags.source.revision, s.flags.app.Namespace = "", cmp.Or(s.application.App.Namespace, s.flags.app.Namespace)
	if err := s.applySourceFlags(); err != nil || !s.flags.isRemote() {
		return err
	}
	for i, was := range s.application.Sources {
		unedited := func(is source.Spec) bool { return is.RepoURL == was.RepoURL && is.TargetRevision == was.TargetRevision }
		if was.Chart == "" && slices.ContainsFunc(head.Sources, unedited) {
			s.specs[i].TargetRevision = asTyped(ctx, s.specs[i].RepoURL, s.flags.review.base)
		}
	}
	return nil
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

func lacks(files fs.FS, name string) bool {
	_, err := fs.Stat(files, name)
	return errors.Is(err, fs.ErrNotExist)
}

// specsAt returns the sources at base, which is a comma-separated list with a revision for each source. A single revision
// applies to all the sources that are not charts, which must then be in one repository.
func specsAt(ctx context.Context, head []source.Spec, base string) ([]source.Spec, error) {
	specs, revisions := slices.Clone(head), strings.Split(base, ",")
	var repositories []string
	for i, spec := range specs {
		switch {
		case len(specs) > 1 && len(revisions) == len(specs):
			specs[i].TargetRevision = revisions[i]
		case len(specs) == 1 || spec.Chart == "":
			specs[i].TargetRevision, repositories = base, append(repositories, strings.TrimSuffix(spec.RepoURL, ".git"))
		}
		specs[i].TargetRevision = asTyped(ctx, spec.RepoURL, specs[i].TargetRevision)
	}
	forAll := len(specs) == 1 || len(revisions) == 1 && len(slices.Compact(repositories)) == 1
	if !forAll && (len(revisions) != len(specs) || slices.Contains(revisions, "")) {
		return nil, fmt.Errorf("give a revision for each of the %d sources, with commas between", len(specs))
	}
	return specs, nil
}

// asTyped resolves a revision such as HEAD~1 to a commit, if the repository is on disk. A revision that it cannot resolve is
// returned unchanged, for the render to report.
func asTyped(ctx context.Context, repository, revision string) string {
	if dir := strings.TrimPrefix(repository, "file://"); isDirectory(dir) {
		if commit, err := git.ResolveLocal(ctx, dir, revision); err == nil {
			return commit
		}
	}
	return revision
}

// checkout is the Git working tree around a local file or directory, as it was at a revision.
type checkout struct {
	git.Snapshot
	// location has the top of the working tree as its root.
	location
	// name is the path of the file or directory within the working tree.
	name string
}

func (s *session) checkoutOf(ctx context.Context, file, revision string) (c checkout, err error) {
	resolved, err := realPath(file)
	if c.root = workingTree(resolved); file == "-" || err != nil || !hasAny(c.root, ".git") || !isRegular(file) && !isDirectory(file) {
		return c, fmt.Errorf("%s %w", choose(file, stdinName, file == "-"), errNoCheckout)
	}
	commit, err := git.ResolveLocal(ctx, c.root, revision)
	if err != nil {
		return c, err
	}
	repository, err := git.NewRepository(git.RepositoryOptions{URL: c.root})
	if err == nil {
		c.Snapshot, err = repository.Snapshot(ctx, commit)
	}
	if c.name = c.within(resolved); err == nil && lacks(c.FS, c.name) {
		err = errNotAtBase
	}
	return c, err
}

// applicationFileAt finds --application at a revision of the working tree that it is in. If that fails, the version on
// disk stands in, with a warning unless it is in no working tree.
func (s *session) applicationFileAt(ctx context.Context, revision string) (c checkout, found bool) {
	file := s.flags.applicationFile
	c, err := s.checkoutOf(ctx, file, revision)
	if err != nil && !errors.Is(err, errNoCheckout) {
		s.warn(sync.Warning{Message: fmt.Sprintf("%s could not be read at %s, so the version on disk is used: %v", file, revision, err)})
	}
	return c, err == nil
}

// comparesRevisions reports whether both sides of a diff are revisions, so that neither is to read --application from disk.
func (f *flags) comparesRevisions() bool {
	return f.review.base != "" && f.source.revision != "" && f.applicationFile != ""
}

// renderCheckedOutBase renders a local PATH, and the files that flags name, as they were at the base revision.
func (s *session) renderCheckedOutBase(ctx context.Context, req render.Request) (result render.Result, err error) {
	c, err := s.checkoutOf(ctx, s.flags.path, s.flags.review.base)
	if err == nil {
		result, err = s.renderIn(ctx, c, req, s.sourceOptions())
	}
	result.Revision = c.Commit
	return result, err
}

func (s *session) renderIn(ctx context.Context, c checkout, req render.Request, options source.Options) (render.Result, error) {
	if !isDirectory(s.flags.path) {
		data, err := fs.ReadFile(c.FS, c.name)
		if err != nil {
			return render.Result{}, err
		}
		return render.Bytes(s.flags.path, data).Render(ctx, req)
	}
	at, err := s.locateDirectory()
	if err != nil {
		return render.Result{}, err
	}
	for typed, file := range at.files {
		if !fs.ValidPath(c.within(file)) {
			return render.Result{}, fmt.Errorf("%s is outside the working tree: --inline-values gives both revisions the same values", typed)
		}
	}
	if !filepath.IsLocal(c.within(at.root)) {
		at.root = c.root
	}
	files, err := fs.Sub(c.FS, c.within(at.root))
	if err != nil {
		return render.Result{}, err
	}
	return s.renderFiles(ctx, at, files, req, options)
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
