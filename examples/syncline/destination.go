package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/syncline-io/syncline/internal/serverurl"
	"github.com/syncline-io/syncline/permissions"
)

// checkDestination fails if the kubeconfig or --clusters shows that the Application's destination is not the cluster in use.
// It only warns if --context chose the cluster, or if neither knows the destination.
func (s *session) checkDestination(to destination, reached permissions.Cluster) error {
	if s.flags.applicationFile == "" {
		return nil
	}
	wanted, paired := s.pairedDestination()
	known, err := to.known()
	if err != nil {
		return err
	}
	matches := slices.DeleteFunc(append(known, reached), func(c permissions.Cluster) bool {
		return (wanted.Name == "" || c.Name != wanted.Name) && (wanted.Server == "" || !sameServer(c.Server, wanted.Server))
	})
	meant := "spec.destination: " + withoutUserInfo(cmp.Or(wanted.Name, wanted.Server))
	used := fmt.Sprintf("%s at %s", reached.Name, withoutUserInfo(reached.Server))
	switch {
	case slices.ContainsFunc(matches, func(c permissions.Cluster) bool { return sameServer(c.Server, reached.Server) }):
	case len(matches) == 0 && (wanted.Name == inCluster.Name || sameServer(wanted.Server, inCluster.Server)): // That is wherever Argo CD would run.
	case len(matches) == 0 && !paired:
		s.warn(applicationWarning(s.application, fmt.Sprintf(
			"%s is not the %s of the kubeconfig's context or of any other, so it may not be the cluster that is used, %s",
			meant, choose("name", "server", wanted.Name == ""), used)))
	case s.flags.context != "":
		s.warn(applicationWarning(s.application, fmt.Sprintf("%s is another cluster than the one that --context chose, %s", meant, used)))
	case len(matches) == 0:
		return fmt.Errorf("%s is at %s by --clusters, which the kubeconfig does not know: add a context for it, or choose the cluster with --context",
			applicationWarning(s.application, meant), withoutUserInfo(wanted.Server))
	default:
		return fmt.Errorf("%s is another cluster in the kubeconfig than the current one, %s: choose the cluster with --context",
			applicationWarning(s.application, meant), used)
	}
	return nil
}

// pairedDestination returns the Application's destination, with both name and server if a cluster Secret pairs them.
func (s *session) pairedDestination() (_ permissions.Cluster, paired bool) {
	stated := s.application.App.DestinationCluster
	for _, c := range s.clusters {
		if stated.Name != "" && c.Name == stated.Name || stated.Server != "" && sameServer(c.Server, stated.Server) {
			return completedBy(stated, permissions.Cluster{Name: c.Name, Server: c.Server}), true
		}
	}
	return stated, false
}

func sameServer(a, b string) bool { return serverurl.Same(a, b) }
