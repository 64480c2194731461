package kube_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

func answerReview(w http.ResponseWriter, status string) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "status": %s}`, status)
}

func TestAuthorizeSendsOneDryRunAsTheImpersonatedUser(t *testing.T) {
	s := newServer(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, deployer, r.Header.Get("Impersonate-User"))
		body, _ := io.ReadAll(r.Body)
		assert.Contains(t, string(body), `{"group":"apps","name":"web","namespace":"shop","resource":"deployments","verb":"delete"}`)
		answerReview(w, `{"allowed": true}`)
	})
	allowed, err := impersonate(t, connect(t, configFor(s), kube.Options{}), deployer).Authorize(t.Context(),
		cluster.AuthorizeRequest{Verb: "delete", Group: "apps", Resource: "deployments", Namespace: "shop", Name: "web"})
	require.NoError(t, err)
	assert.True(t, allowed)
	discoveries, requests := s.seen()
	assert.Zero(t, discoveries)
	assert.Equal(t, []string{"POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews?dryRun=All"}, requests)
}

func TestAuthorizeTellsADenialFromNoAnswer(t *testing.T) {
	ask := func(handler http.HandlerFunc) (bool, error) {
		c := connect(t, configFor(newServer(handler)), kube.Options{})
		return c.Authorize(t.Context(), cluster.AuthorizeRequest{Verb: "get", Resource: "pods"})
	}
	for status, want := range map[string]struct{ allowed, fails bool }{
		`{"allowed": false}`: {},
		`{"allowed": false, "denied": true, "evaluationError": "webhook down"}`: {},
		`{"allowed": true, "evaluationError": "webhook down"}`:                  {allowed: true},
		`{"allowed": false, "evaluationError": "webhook down"}`:                 {fails: true},
		`null`: {fails: true},
	} {
		allowed, err := ask(func(w http.ResponseWriter, _ *http.Request) { answerReview(w, status) })
		assert.Equal(t, want.allowed, allowed, status)
		assert.Equal(t, want.fails, err != nil, status)
	}
	_, err := ask(func(w http.ResponseWriter, _ *http.Request) { refuse(w, apierrors.NewUnauthorized("expired")) })
	assert.True(t, apierrors.IsUnauthorized(err), err)
}
