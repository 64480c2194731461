package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/syncline-io/syncline/permissions"
)

// inCluster is Argo CD's name for the cluster that it runs in.
var inCluster = permissions.Cluster{Name: "in-cluster", Server: "https://kubernetes.default.svc"}

// registerPolicy adds the flags for Argo CD's documents, and for taking over from it.
func (f *flags) registerPolicy(set *pflag.FlagSet) {
	set.StringVar(&f.applicationFile, "application", "", "take the name, destination, sources and settings from the Argo CD Application in `FILE`, which may be a directory")
	set.StringVar(&f.projectFile, "project", "", "enforce the permissions, windows and service accounts of the AppProject in `FILE`")
	set.StringArrayVar(&f.globalProjectFiles, "global-project", nil, "merge the AppProjects in `FILE` into that of --project (repeatable)")
	set.StringVar(&f.app.DestinationCluster.Name, "cluster-name", "", "the `NAME` by which the project knows the cluster (default: the Application's, else the context's)")
	set.StringVar(&f.app.DestinationCluster.Server, "cluster-server", "", "the `URL` by which the project knows the cluster (default: likewise)")
	set.BoolVar(&f.request.Automated, "automated", false, "sync as a machine: no manualSync exception, and the Application's automated prune and allowEmpty count")
	set.BoolVar(&f.app.Adopt, "adopt", false, "scan for objects that Argo CD marked as the application's, and take them over")
	set.StringArrayVar(&f.app.AdoptNamespaces, "adopt-namespace", nil, "scan this `NAMESPACE` in place of the application's own; implies --adopt (repeatable)")
	set.StringVar(&f.argoNamespace, "argocd-namespace", "", "the `NAMESPACE` that Argo CD runs in (default \"argocd\")")
	set.StringVar(&f.app.ArgoCD.InstallationID, "installation-id", "", "Argo CD's installation `ID`, if it has one")
	set.StringVar(&f.app.ArgoCD.TrackingLabel, "tracking-label", "", "the `KEY` of Argo CD's tracking label (default \"app.kubernetes.io/instance\")")
	set.StringVar(&f.atText, "at", "", "for windows: the `TIME` to ask about, in RFC 3339 (default: now)")
}

func (f *flags) checkPolicy(v verb) error {
	var c usageCheck
	// An unset shell variable must not switch a policy off.
	c.require(f.applicationFile != "" || !f.given("application"), "--application needs a FILE")
	c.require(f.projectFile != "" || !f.given("project") && v.name != "windows", "%s needs a FILE for --project", v.name)
	c.require(!slices.Contains(f.globalProjectFiles, ""), "--global-project needs a FILE")
	c.require(len(f.globalProjectFiles) == 0 || f.projectFile != "" || f.takesMany(v), "--global-project needs --project")
	for _, namespace := range f.app.AdoptNamespaces {
		c.require(len(validation.IsDNS1123Label(namespace)) == 0, "--adopt-namespace takes the name of one namespace, not %q", namespace)
	}
	if len(f.app.AdoptNamespaces) > 0 {
		c.require(f.app.Adopt || !f.given("adopt"), "--adopt-namespace needs --adopt, which is switched off")
		f.app.Adopt = true
	}
	label := f.app.ArgoCD.TrackingLabel
	c.require(label == "" || len(validation.IsQualifiedName(label)) == 0, "--tracking-label takes the key of a label, not %q", label)
	if f.given("at") {
		var err error
		f.at, err = time.Parse(time.RFC3339, strings.ToUpper(f.atText))
		c.require(err == nil, "--at must be an RFC 3339 time with an offset, such as 2026-01-02T20:00:00+01:00, not %q", f.atText)
		c.require(v.name == "windows", "--at is only for windows: %s would run now", v.name)
	}
	return c.err()
}

// withInClusterTwin fills in the missing name or server of a cluster that has the name or the server of [inCluster].
func withInClusterTwin(c permissions.Cluster) permissions.Cluster {
	if c.Name == inCluster.Name || sameServer(c.Server, inCluster.Server) {
		return completedBy(c, inCluster)
	}
	return c
}

func completedBy(c, fallback permissions.Cluster) permissions.Cluster {
	return permissions.Cluster{Name: cmp.Or(c.Name, fallback.Name), Server: cmp.Or(c.Server, fallback.Server)}
}

// identifyCluster completes the cluster's name and server, which the project's rules match, from the cluster that was
// reached. It never does so for an Application, so that a sync and the verb windows come to the same answer.
func (s *session) identifyCluster(reached permissions.Cluster) {
	if s.flags.applicationFile == "" {
		s.flags.app.DestinationCluster = completedBy(s.flags.app.DestinationCluster, reached)
	}
}
