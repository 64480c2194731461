package fake

import (
	"context"
	"net/http"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/syncline-io/syncline/sync/cluster"
)

// accessReviews are the resources of authorization.k8s.io that are served. None is stored.
var accessReviews = []metav1.APIResource{
	{Name: "localsubjectaccessreviews", Kind: "LocalSubjectAccessReview", Namespaced: true, Verbs: []string{"create"}},
	{Name: "selfsubjectaccessreviews", Kind: "SelfSubjectAccessReview", Verbs: []string{"create"}},
	{Name: "subjectaccessreviews", Kind: "SubjectAccessReview", Verbs: []string{"create"}},
}

// review answers an access review. It need not look at the subject, because every user has the same rights.
func (h httpCall) review(ctx context.Context, at resourcePath) (any, error) {
	i := slices.IndexFunc(accessReviews, func(r metav1.APIResource) bool { return r.Name == at.plural })
	if i < 0 {
		return nil, notModelled(authorizationv1.Resource(at.plural).String())
	}
	if h.request.Method != http.MethodPost || at.name != "" {
		return nil, h.methodNotAllowed()
	}
	obj, err := h.readObject(authorizationv1.SchemeGroupVersion.WithKind(accessReviews[i].Kind))
	if err != nil {
		return nil, err
	}
	var asked authorizationv1.SelfSubjectAccessReview
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &asked); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	about := asked.Spec.ResourceAttributes
	if (about == nil) == (asked.Spec.NonResourceAttributes == nil) {
		return nil, apierrors.NewInvalid(obj.GroupVersionKind().GroupKind(), "", field.ErrorList{
			field.Invalid(field.NewPath("spec"), field.OmitValueType{}, "needs exactly one of resourceAttributes and nonResourceAttributes"),
		})
	}
	var req cluster.AuthorizeRequest // A non-resource URL leaves it zero, which is always allowed.
	if about != nil {
		req = cluster.AuthorizeRequest{Verb: about.Verb, Group: about.Group, Resource: about.Resource, Namespace: about.Namespace, Name: about.Name}
	}
	allowed, err := h.cluster.Authorize(ctx, req)
	obj.Object["status"] = map[string]any{"allowed": allowed}
	return createdAnswer(obj.Object), err
}
