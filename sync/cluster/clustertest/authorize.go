package clustertest

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync/cluster"
)

func authorizeChecks() []check {
	return []check{
		{"an administrator may do anything, and asking does nothing", administratorIsAuthorized},
		{"the answer for another user is what that user's request meets", impersonatedUserIsAuthorized},
	}
}

func (s *scene) authorize(c cluster.Cluster, req cluster.AuthorizeRequest) bool {
	s.Helper()
	authorizer, ok := c.(cluster.Authorizer)
	if !ok {
		s.Skip("the cluster is no Authorizer")
	}
	allowed, err := authorizer.Authorize(s.Context(), req)
	s.skipIfUnsupported(err)
	s.succeeds(err)
	return allowed
}

func administratorIsAuthorized(s *scene) {
	obj := s.create(s.configMap("a", "{}"))
	for what, req := range map[string]cluster.AuthorizeRequest{
		"an object":                 {Verb: "delete", Resource: "configmaps", Namespace: s.namespace, Name: "a"},
		"all namespaces":            {Verb: "list", Group: "apps", Resource: "deployments"},
		"a cluster-scoped object":   {Verb: "patch", Resource: "namespaces", Name: s.namespace},
		"a kind that is not served": {Verb: "create", Group: s.group(), Resource: "widgets", Namespace: s.namespace},
	} {
		s.equal(what, s.authorize(s.cluster, req), true)
	}
	s.equal("the object asked about", s.must(s.get(obj)), obj)
}

func impersonatedUserIsAuthorized(s *scene) {
	impersonator, ok := s.cluster.(cluster.Impersonator)
	if !ok {
		s.Skip("the cluster is no Impersonator")
	}
	stranger, err := impersonator.Impersonate(cluster.ImpersonateRequest{User: uniqueName()})
	s.skipIfUnsupported(err)
	s.succeeds(err)
	obj := s.create(s.configMap("a", "{}"))

	allowed := s.authorize(stranger, cluster.AuthorizeRequest{Verb: "delete", Resource: "configmaps", Namespace: s.namespace, Name: "a"})
	err = stranger.Delete(s.Context(), deleteRequest(obj, metav1.DeleteOptions{}))
	s.equal("the request succeeds", err == nil, allowed)
	s.equal("the request is forbidden", apierrors.IsForbidden(err), !allowed)
}
