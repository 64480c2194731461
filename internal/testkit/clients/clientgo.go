package clients

import (
	"net/http"
	"strings"

	"github.com/stretchr/testify/assert"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var secrets = corev1.SchemeGroupVersion.WithResource("secrets")

func clientGoScenarios() []scenario {
	return []scenario{
		{"a typed client in JSON", func(s *scene) { typedClient(s, runtime.ContentTypeJSON) }},
		{"a typed client in protobuf", func(s *scene) { typedClient(s, runtime.ContentTypeProtobuf) }},
		{"the dynamic client pages and selects", dynamicClient},
		{"the metadata client", metadataClient},
		{"aggregated discovery", func(s *scene) { discover(s, false) }},
		{"discovery by group version", func(s *scene) { discover(s, true) }},
		{"access reviews and impersonation", accessReviews},
		{"both Event kinds show the same events", eventKinds},
		{"requests that make no sense", malformedRequests},
	}
}

func typedClient(s *scene, contentType string) {
	api := s.clientset(contentType).CoreV1().Secrets(s.namespace)
	given := s.secret("a")
	given.Namespace = ""
	created, err := api.Create(s.ctx, given, metav1.CreateOptions{})
	s.NoError(err)
	s.Equal(given.Data, created.Data)
	s.Equal([]string{program + " Update "}, managers(created))
	s.refused(metav1.StatusReasonAlreadyExists, errorOf(api.Create(s.ctx, given, metav1.CreateOptions{})))

	created.StringData = map[string]string{"more": "text"}
	updated, err := api.Update(s.ctx, created, metav1.UpdateOptions{})
	s.NoError(err)
	s.Equal("text", string(updated.Data["more"]))
	s.refused(metav1.StatusReasonConflict, errorOf(api.Update(s.ctx, created, metav1.UpdateOptions{})))

	list, err := api.List(s.ctx, metav1.ListOptions{LabelSelector: "name=a"})
	s.NoError(err)
	s.Equal([]corev1.Secret{*updated}, list.Items)

	s.refused(metav1.StatusReasonConflict, api.Delete(s.ctx, "a", *metav1.NewRVDeletionPrecondition(created.ResourceVersion)))
	s.NoError(api.Delete(s.ctx, "a", *metav1.NewPreconditionDeleteOptions(string(created.UID))))
	s.EqualError(errorOf(api.Get(s.ctx, "a", metav1.GetOptions{})), `secrets "a" not found`)
}

func dynamicClient(s *scene) {
	blue := s.widget("c")
	blue.Spec = WidgetSpec{Color: "blue", Replicas: 3}
	s.create(s.widget("a"), s.widget("b"), blue, s.secret("a"))
	all := dynamic.NewForConfigOrDie(s.config)
	api := all.Resource(widgetVersion.WithResource("widgets")).Namespace(s.namespace)
	names := func(options metav1.ListOptions) (names, token string) {
		list, err := api.List(s.ctx, options)
		s.NoError(err)
		for _, item := range list.Items {
			names += item.GetName()
		}
		return names, list.GetContinue()
	}
	first, token := names(metav1.ListOptions{Limit: 2})
	last, token := names(metav1.ListOptions{Limit: 2, Continue: token})
	s.Equal([]string{"ab", "c", ""}, []string{first, last, token})
	selections := map[string]string{"metadata.name=b": "b"}
	served, err := s.typed.Discovery().ServerVersion()
	s.NoError(err)
	if served.Minor != "30" { // A CRD's selectableFields are on by default from Kubernetes 1.31.
		selections["spec.color=red"], selections["spec.replicas=3"] = "ab", "c"
	}
	for selector, want := range selections {
		got, _ := names(metav1.ListOptions{FieldSelector: selector})
		s.Equal(want, got, selector)
	}
	s.refused(metav1.StatusReasonBadRequest, errorOf(api.List(s.ctx, metav1.ListOptions{FieldSelector: "status.replicas=1"})))

	builtin, err := all.Resource(secrets).Namespace(s.namespace).List(s.ctx, metav1.ListOptions{})
	s.NoError(err)
	s.Equal("Secret", builtin.Items[0].GetKind())
}

func metadataClient(s *scene) {
	secret := s.secret("a")
	s.create(secret)
	api := metadata.NewForConfigOrDie(s.config).Resource(secrets).Namespace(s.namespace)
	got, err := api.Get(s.ctx, "a", metav1.GetOptions{})
	s.NoError(err)
	s.Equal(secret.ObjectMeta, got.ObjectMeta)
	patched, err := api.Patch(s.ctx, "a", types.MergePatchType, []byte(`{"metadata": {"labels": {"name": "b"}}}`), metav1.PatchOptions{})
	s.NoError(err)
	list, err := api.List(s.ctx, metav1.ListOptions{LabelSelector: "name=b"})
	s.NoError(err)
	s.Len(list.Items, 1)
	s.Equal(patched.ObjectMeta, list.Items[0].ObjectMeta)
	s.NoError(api.Delete(s.ctx, "a", metav1.DeleteOptions{}))
	s.refused(metav1.StatusReasonNotFound, s.reread(secret))
}

func discover(s *scene, legacy bool) {
	api := discovery.NewDiscoveryClientForConfigOrDie(s.config)
	api.UseLegacyDiscovery = legacy
	want := []string{
		"v1 namespaces Namespace cluster create,delete,get,list,patch,update,watch",
		"v1 secrets Secret namespaced create,delete,deletecollection,get,list,patch,update,watch",
		"apps/v1 deployments/scale Scale namespaced get,patch,update",
		"apps/v1 deployments/status Deployment namespaced get,patch,update",
		"authorization.k8s.io/v1 selfsubjectaccessreviews SelfSubjectAccessReview cluster create",
		"clients.example.com/v1 widgets/status Widget namespaced get,patch,update",
		"autoscaling prefers v2",
	}
	s.eventually(func(c *assert.CollectT) {
		groups, lists, _ := api.ServerGroupsAndResources() // Another test may have broken a group of its own.
		var got []string
		for _, group := range groups {
			got = append(got, group.Name+" prefers "+group.PreferredVersion.Version)
		}
		for _, list := range lists {
			for _, r := range list.APIResources {
				scope := map[bool]string{true: "namespaced", false: "cluster"}[r.Namespaced]
				got = append(got, strings.Join([]string{list.GroupVersion, r.Name, r.Kind, scope, strings.Join(r.Verbs, ",")}, " "))
			}
		}
		assert.Subset(c, got, want)
	})
	s.refused(metav1.StatusReasonNotFound, errorOf(api.ServerResourcesForGroupVersion("absent.example.com/v1")))
	info, err := api.ServerVersion()
	s.NoError(err)
	s.Equal("1", info.Major)
}

func accessReviews(s *scene) {
	about := &authorizationv1.ResourceAttributes{Verb: "create", Resource: "secrets", Namespace: s.namespace}
	admins := []string{"system:masters"}
	spec := authorizationv1.SubjectAccessReviewSpec{ResourceAttributes: about, User: "ann", Groups: admins}
	other := &authorizationv1.SubjectAccessReview{Spec: spec}
	local := &authorizationv1.LocalSubjectAccessReview{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace}, Spec: spec}
	s.create(other, local)
	s.True(other.Status.Allowed && local.Status.Allowed)
	s.refused(metav1.StatusReasonInvalid, s.client.Create(s.ctx, &authorizationv1.SelfSubjectAccessReview{}))

	for _, user := range []rest.ImpersonationConfig{{UserName: "ann", Groups: admins}, {UserName: "stranger"}} {
		config := rest.CopyConfig(s.config)
		config.Impersonate = user
		as, err := client.New(config, client.Options{})
		s.NoError(err)
		self := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: about}}
		s.NoError(as.Create(s.ctx, self))
		err = as.Create(s.ctx, s.secret(user.UserName))
		s.Equal(self.Status.Allowed, err == nil, "%v", err)
		s.Equal(self.Status.Allowed, !apierrors.IsForbidden(err))
	}
}

func eventKinds(s *scene) {
	about := corev1.ObjectReference{Kind: "Secret", Namespace: s.namespace, Name: "a"}
	s.create(&eventsv1.Event{
		ObjectMeta: s.meta("a"), Regarding: about, Note: "rotated", Reason: "Rotated", Action: "Rotate", Type: corev1.EventTypeNormal,
		EventTime: metav1.NowMicro(), ReportingController: "example.com/rotator", ReportingInstance: "one",
	})
	old := &corev1.Event{ObjectMeta: s.meta("a")}
	s.NoError(s.reread(old))
	s.Equal([]any{about, "rotated", "example.com/rotator"}, []any{old.InvolvedObject, old.Message, old.ReportingController})

	s.NoError(s.client.Patch(s.ctx, old, client.RawPatch(types.StrategicMergePatchType, []byte(`{"count": 2}`))))
	current := &eventsv1.Event{ObjectMeta: s.meta("a")}
	s.NoError(s.reread(current))
	s.Equal([]any{old.UID, int32(2), "rotated"}, []any{current.UID, current.DeprecatedCount, current.Note})

	s.NoError(s.client.Delete(s.ctx, old))
	s.refused(metav1.StatusReasonNotFound, s.reread(current))
}

func malformedRequests(s *scene) {
	s.create(s.secret("a"), s.widget("a"))
	const plain = runtime.ContentTypeJSON
	all, widgets := "/api/v1/namespaces/"+s.namespace+"/secrets", "/apis/clients.example.com/v1/namespaces/"+s.namespace+"/widgets"
	for _, tt := range []struct {
		method, path, contentType, body string
		want                            int
	}{
		{"POST", all, runtime.ContentTypeYAML, "metadata: {name: yaml}", http.StatusCreated},
		{"POST", all, plain, `{"metadata": {"name": "b", "namespace": "default"}}`, http.StatusBadRequest},
		{"POST", all, plain, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}`, http.StatusBadRequest},
		{"POST", all, plain, `{"metadata": `, http.StatusBadRequest},
		{"POST", all, plain, `[]`, http.StatusBadRequest},
		{"POST", all, plain, `{}`, http.StatusUnprocessableEntity},
		{"POST", all, "text/plain", `{}`, http.StatusUnsupportedMediaType},
		{"POST", all, plain, `{"type": "` + strings.Repeat("x", 3<<20) + `"}`, http.StatusRequestEntityTooLarge},
		{"POST", all + "?dryRun=Some", plain, `{"metadata": {"name": "b"}}`, http.StatusUnprocessableEntity},
		{"POST", all + "/a", plain, `{}`, http.StatusMethodNotAllowed},
		{"PUT", all + "/a", plain, `{"metadata": {"name": "b"}}`, http.StatusBadRequest},
		{"PATCH", all + "/a", plain, `{}`, http.StatusUnsupportedMediaType},
		{"PATCH", all + "/a", string(types.ApplyPatchType), `{"apiVersion": "v1", "kind": "Secret"}`, http.StatusUnprocessableEntity},
		{"PATCH", all + "/b?fieldManager=m", string(types.ApplyPatchType), `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b"}}`, http.StatusCreated},
		{"PATCH", all + "/b?fieldManager=m", string(types.ApplyPatchType), `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b"}}`, http.StatusOK},
		{"GET", all + "?limit=many", plain, "", http.StatusBadRequest},
		{"GET", all + "?sendInitialEvents=true", plain, "", http.StatusUnprocessableEntity},
		{"GET", all + "/a/status", plain, "", http.StatusNotFound},
		{"GET", all + "/a/scale", plain, "", http.StatusNotFound},
		{"GET", widgets + "/a/log", plain, "", http.StatusNotFound},
		{"GET", "/api/v1/secrets/a", plain, "", http.StatusNotFound},
		{"GET", "/api/v1/namespaces/" + s.namespace + "/nodes", plain, "", http.StatusNotFound},
		{"GET", "/api/v1/namespaces/" + s.namespace + "/status", plain, "", http.StatusOK},
		{"GET", "/apis/apps", plain, "", http.StatusOK},
		{"GET", "/apis/apps/v9/deployments", plain, "", http.StatusNotFound},
		{"GET", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", plain, "", http.StatusMethodNotAllowed},
		{"DELETE", "/api/v1/secrets?labelSelector=absent&dryRun=All", plain, "", http.StatusMethodNotAllowed},
		{"DELETE", "/api/v1/namespaces?labelSelector=absent&dryRun=All", plain, "", http.StatusMethodNotAllowed},
	} {
		var code int
		err := s.typed.CoreV1().RESTClient().Verb(tt.method).RequestURI(tt.path).SetHeader("Content-Type", tt.contentType).
			Body([]byte(tt.body)).Do(s.ctx).StatusCode(&code).Error()
		assert.Equal(s.t, tt.want, code, "%s %s %.80s: %v", tt.method, tt.path, tt.body, err)
	}
}
