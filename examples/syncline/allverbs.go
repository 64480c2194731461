package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/redact"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/preview"
)

// allDocument is the JSON that a verb prints with --all. Its warnings and errors include those of every application.
type allDocument struct {
	Applications []memberDocument `json:"applications"`
	remarks
}

// memberDocument is one application in the JSON of --all. It also has the fields that the verb would print
// for that application alone.
type memberDocument struct {
	Name        string              `json:"name"`
	Parent      string              `json:"parent,omitempty"`
	Set         string              `json:"set,omitempty"`
	Wave        int                 `json:"wave"`
	Project     string              `json:"project,omitempty"`
	Destination destinationDocument `json:"destination,omitzero"`
	result      document
}

type destinationDocument struct {
	Name      string `json:"name,omitempty"`
	Server    string `json:"server,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

func newMemberDocument(app *fleet.App, result document) memberDocument {
	stated := app.Application.App
	return memberDocument{
		Name: app.Name, Parent: app.Parent, Set: app.Set, Wave: app.Wave, Project: app.Application.Project, result: result,
		Destination: destinationDocument{
			stated.DestinationCluster.Name, redact.URL(stated.DestinationCluster.Server), cmp.Or(app.Config.Sync.App.Namespace, stated.Namespace),
		},
	}
}

// MarshalJSON writes the document's own fields and the fields of its result as one JSON object.
func (d memberDocument) MarshalJSON() ([]byte, error) {
	type own memberDocument
	head, headErr := json.Marshal(own(d))
	rest, err := encode(d.result, "")
	if err := errors.Join(headErr, err); err != nil {
		return nil, err
	}
	return append(head[:len(head)-1], ","+rest[1:]...), nil
}

// finding is a verb's result for one of the applications of --all.
type finding struct {
	app *fleet.App
	report
	warnings []sync.Warning
	err      error
}

// member returns a session in which a verb runs for one application of many. It prints nothing.
func (s *session) member(app *fleet.App) *session {
	m := &session{
		env: s.env, flags: s.flags, console: &console{stdout: stream{io.Discard, s.env.stdout.size}, stderr: stream{Writer: io.Discard}},
		began: s.began, interruptible: s.interruptible, isMember: true,
		application: app.Application, cache: s.cache, desired: app.Rendered, target: app.Config.Sync.Cluster, config: app.Config.Sync,
	}
	m.flags.app, m.flags.request = app.Config.Sync.App, app.Request(s.flags.request)
	return m
}

// each runs a verb for every application that can be used.
func (s *session) each(ctx context.Context, tree *fleet.Tree, run func(*session, context.Context) (report, error)) []finding {
	findings, index := make([]finding, len(tree.Apps)), map[*fleet.App]int{}
	for i, app := range tree.Apps {
		findings[i], index[app] = finding{app: app, err: app.Err}, i
	}
	tree.Each(func(app *fleet.App) {
		m, found := s.member(app), &findings[index[app]]
		if m.engine, found.err = sync.NewSyncContext(m.config); found.err == nil {
			found.report, found.err = run(m, ctx)
		}
		found.warnings, found.err = m.warnings, explainUnavailable(ctx, found.err)
		if len(app.Rendered.Manifests) == 0 { // A parent without objects needs no namespace.
			missing := cluster.Key{Kind: "Namespace", Name: m.flags.app.Namespace}
			found.warnings = slices.DeleteFunc(found.warnings, func(w sync.Warning) bool { return w.Object == missing && !found.differs })
		}
	})
	return findings
}

// gathered makes one report of the findings, without text. Warnings and errors get the name of their application.
func (s *session) gathered(findings []finding) (report, error) {
	doc, differs := &allDocument{Applications: []memberDocument{}}, false
	var errs []error
	var previews []preview.Application
	var lines, messages []string
	general := withRemarks(preview.Application{}, s.warnings, nil)
	for _, found := range findings {
		result, warnings := cmp.Or[document](found.document, &remarks{}), slices.Concat(found.app.Warnings, found.warnings)
		result.annotate(warnings, problemsOf(found.err))
		doc.Applications, differs = append(doc.Applications, newMemberDocument(found.app, result)), differs || found.differs
		previews = append(previews, previewOf(found, warnings))
		for _, warning := range warnings {
			lines, messages = append(lines, found.app.Name+": "+warning.String()), append(messages, warning.Message)
			warning.Message = found.app.Name + ": " + warning.Message
			s.warnings = append(s.warnings, warning)
		}
		if found.err != nil {
			errs = append(errs, memberError{found.app.Name, found.err})
		}
	}
	for _, warning := range s.layoutOf(s.env.stderr).once(lines, messages) {
		s.console.warn(warning)
	}
	if len(previews) > 0 && len(general.Warnings) > 0 {
		previews = append(previews, general)
	}
	return report{document: doc, previews: previews, differs: differs, started: true}, errors.Join(errs...)
}

// memberError is the failure of one application among many.
type memberError struct {
	application string
	err         error
}

func (e memberError) Error() string { return e.application + ": " + e.err.Error() }
func (e memberError) Unwrap() error { return e.err }

// problemsOfAll is like [problemsOf], but with --all also names the application of each problem.
func problemsOfAll(err error) (problems []problem) {
	var others []error
	for _, part := range parts(err) {
		failed, ok := errors.AsType[memberError](part)
		if !ok {
			others = append(others, part)
			continue
		}
		for _, p := range problemsOf(failed.err) {
			p.Application = failed.application
			problems = append(problems, p)
		}
	}
	return append(problems, problemsOf(errors.Join(others...))...)
}

// inspectAll shows the applications that differ, or with -v all, and then sums up.
func (s *session) inspectAll(ctx context.Context, v verb) (report, error) {
	if s.flags.review.base != "" {
		return s.diffAllRevisions(ctx)
	}
	tree, err := s.openAll(ctx)
	if err != nil {
		return report{}, err
	}
	return s.describeAll(s.each(ctx, tree, v.run), v.name)
}

func (s *session) describeAll(findings []finding, verb string) (report, error) {
	result, err := s.gathered(findings)
	l := s.layout()
	for _, found := range findings {
		if len(found.text) > 0 && (l.verbose || found.differs && verb != "status") {
			result.text.add(span{bold, "Application " + found.app.Name}, span{faint, " (" + destinationText(found.app) + ")"})
			result.text = append(append(result.text, found.text...), line{})
		}
	}
	if verb == "status" {
		result.text = slices.Concat(result.text, l.statusOfAll(findings), l.podsOfAll(findings))
	}
	if verb != "diff" || l.summed || len(result.text) > 0 {
		applications := tally(findings, func(found finding) string {
			if found.err != nil {
				return "failed"
			}
			return choose(choose("Synced", "OutOfSync", found.differs), choose("without changes", "with changes", found.differs), verb == "plan" || s.flags.review.base != "")
		})
		objects := choose("", "; objects: "+preview.Summary(result.previews...), l.summed && verb != "status" && result.differs)
		result.text = append(result.text, l.sentence(span{bold, applications}, span{plain, objects})...)
	}
	return result, err
}

// podsOfAll formats the failing pods of each application, unless its whole status is shown and has them.
func (l layout) podsOfAll(findings []finding) (out text) {
	for _, found := range findings {
		if status, ok := found.document.(*statusDocument); ok && len(status.Pods) > 0 && !l.verbose {
			out.add(span{bold, "Application " + found.app.Name})
			out = append(out, l.pods(status.Pods)...)
		}
	}
	return out
}

func destinationText(app *fleet.App) string {
	to := newMemberDocument(app, nil).Destination
	name := cmp.Or(app.Config.Sync.App.DestinationCluster.Name, withInClusterTwin(app.Application.App.DestinationCluster).Name, to.Server, "-")
	return strings.TrimSuffix(name+"/"+to.Namespace, "/")
}

func statusTable(findings []finding) text {
	rows := text{{{bold, "APPLICATION"}, {bold, "DESTINATION"}, {bold, "SYNC"}, {bold, "HEALTH"}, {bold, "REVISION"}}}
	for _, found := range findings {
		status, ok := found.document.(*statusDocument)
		if !ok {
			status = &statusDocument{Sync: sync.Unknown, Health: "-"}
		}
		rows.add(span{plain, found.app.Name}, span{plain, destinationText(found.app)}, span{verdictStyles[status.Sync], string(status.Sync)},
			span{healthStyles[status.Health], string(status.Health)}, span{plain, fullCommit.ReplaceAllString(status.Revision, "$1")})
	}
	return aligned(rows)
}

var fullCommit = regexp.MustCompile(`\b([0-9a-f]{7})[0-9a-f]{33,57}\b`)

// tally counts the applications by a label, as in "3 applications: 2 Synced, 1 failed".
func tally(findings []finding, label func(finding) string) string {
	counts := map[string]int{}
	var labels []string
	for _, found := range findings {
		name := label(found)
		counts[name]++
		if counts[name] == 1 {
			labels = append(labels, name)
		}
	}
	for i, name := range labels {
		labels[i] = fmt.Sprintf("%d %s", counts[name], name)
	}
	return strings.TrimSuffix(fmt.Sprintf("%d application%s: %s", len(findings), choose("s", "", len(findings) == 1), strings.Join(labels, ", ")), ": ")
}

// manifestsOfAll prints the objects of one application after another, under comments that name them.
func (s *session) manifestsOfAll(ctx context.Context, v verb) (report, error) {
	s.flags.offline = s.flags.offline || !s.readsCluster()
	tree, err := s.openAll(ctx)
	if err != nil {
		return report{}, err
	}
	findings := s.each(ctx, tree, v.run)
	var printed []string
	for i, found := range findings {
		if list, ok := found.document.(listDocument); ok {
			findings[i].document = &itemsDocument{Items: list.Items}
		}
		if found.verbatim != "" {
			printed = append(printed, "# Application "+escape(found.app.Name)+"\n"+found.verbatim)
		}
	}
	result, err := s.gathered(findings)
	result.verbatim = strings.Join(printed, "---\n")
	return result, err
}

type itemsDocument struct {
	Items []*unstructured.Unstructured `json:"items"`
	remarks
}

// listDocuments lists the Applications in --application, and those that its ApplicationSets generate. It renders no
// application and needs no cluster.
func (s *session) listDocuments(ctx context.Context, _ verb) (report, error) {
	config, err := s.fleetConfig(ctx)
	if err != nil {
		return report{}, err
	}
	tree, err := withFleet(ctx, config, (*fleet.Fleet).List)
	if err != nil {
		return report{}, err
	}
	s.warn(tree.Warnings...)
	rows := text{{{bold, "APPLICATION"}, {bold, "SET"}, {bold, "WAVE"}, {bold, "PROJECT"}, {bold, "DESTINATION"}}}
	var findings []finding
	var errs []error
	for _, app := range tree.Apps {
		if app.Document.Kind() == argocd.KindApplicationSet {
			errs = append(errs, app.Err)
			continue
		}
		findings = append(findings, finding{app: app, err: app.Err})
		rows.add(span{plain, app.Name}, span{plain, cmp.Or(app.Set, "-")}, span{plain, strconv.Itoa(app.Wave)},
			span{plain, cmp.Or(app.Application.Project, "-")}, span{plain, destinationText(app)})
	}
	result, err := s.gathered(findings)
	result.text = aligned(rows)
	return result, errors.Join(append(errs, err)...)
}
