package main

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/windows"
)

// userInfo is the part of a URL that may hold a password.
var userInfo = regexp.MustCompile(`//[^/]*@`)

func (s *session) windows(context.Context) (report, error) {
	set, err := windows.Compile(s.project.Windows)
	if err != nil {
		return report{}, &sync.Error{Layer: layerProject, Code: sync.ErrInvalidInput, Origin: s.project.Origin, Err: err}
	}
	s.warnOf(set.Warnings())
	app := s.flags.app
	to := withInClusterTwin(cmp.Or(app.DestinationCluster, inCluster))
	target := windows.Target{Application: app.Name, Namespace: cmp.Or(app.Namespace, metav1.NamespaceDefault), ClusterName: to.Name, ClusterServer: to.Server}
	s.warnOfAssumptions(target)
	s.warnOfHalfKnownCluster(target)

	at := choose(s.env.clock.Now().Truncate(time.Second), s.flags.at, s.flags.given("at")).UTC()
	doc := &windowsDocument{
		At: at, Project: s.project.Permissions.Name, Target: targetDocument(target), Windows: []windowDocument{},
		Automated: newDecisionDocument(set.Decide(windows.Query{Target: target, At: at})),
		Manual:    newDecisionDocument(set.Decide(windows.Query{Target: target, At: at, Manual: true})),
	}
	for _, status := range set.Matching(target, at) {
		doc.Windows = append(doc.Windows, windowDocument{status.Number, status.Window, status.Active, status.NextChange.UTC()})
	}
	doc.Target.ClusterServer = withoutUserInfo(target.ClusterServer)
	doc.Others = len(s.project.Windows) - len(doc.Windows)
	return report{document: doc, text: s.layout().windows(doc), differs: !doc.Automated.Allowed}, nil
}

// warnOfAssumptions warns of each sync window whose match depends on a namespace or cluster that was not given.
func (s *session) warnOfAssumptions(target windows.Target) {
	app := s.flags.app
	noNamespace, noCluster := app.Namespace == "", app.DestinationCluster == permissions.Cluster{}
	for i, w := range s.project.Windows {
		openNamespace := noNamespace && isSelective(w.Namespaces)
		openCluster := noCluster && isSelective(w.Clusters)
		// matchesIf reports whether the window matches with glob as its list for the namespace or cluster not given.
		matchesIf := func(glob string) bool {
			w.Namespaces = choose(w.Namespaces, []string{glob}, openNamespace)
			w.Clusters = choose(w.Clusters, []string{glob}, openCluster)
			return matches(w, target)
		}
		if matchesIf("*") == matchesIf("no such name") {
			continue
		}
		var assumed []string
		if openNamespace {
			assumed = append(assumed, `the namespace, taken to be "default" without -n`)
		}
		if openCluster {
			assumed = append(assumed, "the cluster, taken to be in-cluster without --cluster-name or --cluster-server")
		}
		s.warn(sync.Warning{Message: fmt.Sprintf("whether window %d matches depends on %s", i+1, strings.Join(assumed, ", and on "))})
	}
}

// warnOfHalfKnownCluster warns of each sync window that may fail to match only because it lists clusters by name and just
// the server is known, or the other way round.
func (s *session) warnOfHalfKnownCluster(target windows.Target) {
	if target.ClusterName != "" && target.ClusterServer != "" {
		return
	}
	lacksServer := target.ClusterServer == ""
	for i, w := range s.project.Windows {
		usesUnknownHalf := slices.ContainsFunc(w.Clusters, func(glob string) bool { return strings.Contains(glob, "://") == lacksServer })
		if !usesUnknownHalf || matches(w, target) {
			continue
		}
		w.Clusters = []string{"*"}
		if matches(w, target) {
			flag := choose("--cluster-name", "--cluster-server", lacksServer)
			s.warn(sync.Warning{Message: fmt.Sprintf("window %d is taken not to match, but it may be for this cluster: give %s", i+1, flag)})
		}
	}
}

func matches(w windows.Window, target windows.Target) bool {
	set, err := windows.Compile([]windows.Window{w})
	return err == nil && len(set.Matching(target, time.Unix(0, 0))) > 0
}

func isSelective(globs []string) bool { return len(globs) > 0 && !slices.Contains(globs, "*") }

type windowsDocument struct {
	At        time.Time        `json:"at"`
	Project   string           `json:"project"`
	Target    targetDocument   `json:"target"`
	Windows   []windowDocument `json:"windows"`
	Others    int              `json:"otherWindows"`
	Automated decisionDocument `json:"automated"`
	Manual    decisionDocument `json:"manual"`
	remarks
}

type targetDocument struct {
	Application   string `json:"app"`
	Namespace     string `json:"namespace"`
	ClusterName   string `json:"clusterName,omitempty"`
	ClusterServer string `json:"clusterServer,omitempty"`
}

type windowDocument struct {
	Number int `json:"number"`
	windows.Window
	Active     bool      `json:"active"`
	NextChange time.Time `json:"nextChange,omitzero"`
}

type decisionDocument struct {
	Allowed    bool      `json:"allowed"`
	Reason     string    `json:"reason"`
	NextChange time.Time `json:"nextChange,omitzero"`
}

func newDecisionDocument(d windows.Decision) decisionDocument {
	return decisionDocument{Allowed: d.Allowed, Reason: d.Reason, NextChange: d.NextChange.UTC()}
}

func (l layout) windows(doc *windowsDocument) (out text) {
	target := doc.Target
	out.add(span{bold, fmt.Sprintf("%s in namespace %s on %s, at %s",
		target.Application, target.Namespace, cmp.Or(target.ClusterName, target.ClusterServer), doc.At.Format(time.RFC3339))})
	var rows text
	for _, w := range doc.Windows {
		state := choose(span{faint, "inactive"}, span{cyan, "active"}, w.Active)
		rows.add(span{plain, fmt.Sprintf("  %d", w.Number)}, span{plain, w.String()}, state, span{plain, until(w.NextChange)}, span{faint, w.Description})
	}
	out = append(out, aligned(rows)...)
	out.add(span{plain, fmt.Sprintf("Windows of project %s: %d matching, %d other", doc.Project, len(doc.Windows), doc.Others)})
	return slices.Concat(out, l.sentence(doc.Automated.line("Automated")...), l.sentence(doc.Manual.line("Manual")...))
}

func (d decisionDocument) line(sort string) line {
	verdict := choose(span{red, "blocked"}, span{green, "allowed"}, d.Allowed)
	return line{{bold, sort + " sync: "}, verdict, {plain, " " + until(d.NextChange) + ": " + d.Reason}}
}

func until(change time.Time) string {
	if change.IsZero() {
		return fmt.Sprintf("for at least %d days", windows.Horizon/(24*time.Hour))
	}
	return "until " + change.Format(time.RFC3339)
}
