package fault_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/render"
)

func ExampleOfRequest() {
	err := fault.OfRequest(fault.Apply, apierrors.NewTooManyRequests("the server is busy", 1)).
		At(cluster.Key{Kind: "Service", Namespace: "shop", Name: "web"}, render.Origin{File: "web.yaml", Line: 3})
	fmt.Println(err)
	fmt.Println("worth another try:", err.Transient())
	// Output:
	// apply: web.yaml:3: Service shop/web: the server is busy
	// worth another try: true
}

func status(code int32, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: message}}
}

func TestOfRequestTellsARefusalFromWhatMayPass(t *testing.T) {
	conflict := apierrors.NewApplyConflict([]metav1.StatusCause{
		{Type: metav1.CauseTypeFieldManagerConflict, Field: ".spec.replicas", Message: `conflict with "hpa" using apps/v1`},
	}, "")
	for code, errs := range map[fault.Code][]error{
		fault.Refused: {
			status(http.StatusBadRequest, ""), status(http.StatusForbidden, ""), status(http.StatusNotFound, ""),
			status(http.StatusUnprocessableEntity, ""), status(http.StatusInternalServerError, "failed to create typed patch object"),
		},
		fault.Unavailable: {
			assert.AnError, status(http.StatusUnauthorized, ""), status(http.StatusRequestTimeout, ""), status(http.StatusConflict, ""),
			status(http.StatusGone, ""), status(http.StatusInternalServerError, "etcd"), status(http.StatusServiceUnavailable, ""),
		},
		fault.KindNotServed: {cluster.KindNotServed(schema.GroupVersionKind{Kind: "Widget"})},
		fault.Conflict:      {conflict},
		fault.NotOwned:      {fault.New(fault.Hook, fault.NotOwned, assert.AnError)},
	} {
		for _, err := range errs {
			assert.Equal(t, code, fault.OfRequest(fault.Apply, fmt.Errorf("wrapped: %w", err)).Code, "%#v", err)
		}
	}
	assert.Equal(t, fault.Conflicts{{Field: ".spec.replicas", Manager: "hpa"}}, fault.ConflictsIn(conflict))
}

func TestOnlyTheAuthorizersRefusalIsALackOfRights(t *testing.T) {
	assert.True(t, fault.LacksRight(status(http.StatusForbidden, `User "ci" cannot create resource "pods" in API group ""`)))
	assert.False(t, fault.LacksRight(status(http.StatusForbidden, "admission webhook denied the request: pods cannot run as root")))
}

func TestAllFindsEachOutermostError(t *testing.T) {
	inner := fault.New(fault.Observe, fault.Refused, assert.AnError)
	a, b := fault.New(fault.Apply, fault.Refused, inner), inner.For(cluster.Key{Kind: "Pod", Name: "p"})
	assert.Equal(t, []*fault.Error{a, b}, fault.All(errors.Join(assert.AnError, fmt.Errorf("wrapped: %w", fault.Join(a, nil, b)))))
	assert.Zero(t, inner.Object, "For makes a copy")
	assert.NoError(t, fault.Join(nil, nil))
}
