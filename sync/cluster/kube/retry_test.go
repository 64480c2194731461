package kube_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

func TestOnlyHarmlessRequestsAreRepeatedAfterAServerError(t *testing.T) {
	dryRun := func(ctx context.Context, c *kube.Cluster, o *unstructured.Unstructured) error {
		_, err := c.Create(ctx, cluster.CreateRequest{Object: o, Options: metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}})
		return err
	}
	broken, bad := apierrors.NewInternalError(errors.New("etcd")), apierrors.NewBadRequest("no")
	for name, c := range map[string]struct {
		send   verb
		answer *apierrors.StatusError
		tries  int
	}{
		"get": {verbs["get"], broken, 3}, "list": {verbs["list"], broken, 3}, "dry run": {dryRun, broken, 3},
		"refused get": {verbs["get"], bad, 1},
		"create":      {verbs["create"], broken, 1}, "patch": {verbs["patch"], broken, 1}, "delete": {verbs["delete"], broken, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newServer(func(w http.ResponseWriter, _ *http.Request) { refuse(w, c.answer) })
			err := c.send(t.Context(), connect(t, configFor(s), kube.Options{}), object(widget, "shop", "a"))
			assert.Equal(t, c.answer.Status().Reason, apierrors.ReasonForError(err), name)
			_, requests := s.seen()
			assert.Len(t, requests, c.tries, name)
		})
	}
}
