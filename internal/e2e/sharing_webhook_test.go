package e2e

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
)

// sharingProbe is the resource whose dry runs show that a webhook is in force.
const sharingProbe = "podtemplates"

// sharingMutate serves a mutating webhook on loopback, for one resource in the application's namespace alone.
// It returns once the API server calls it.
func sharingMutate[T any](a *testApp, resource string, mutate func(*T)) {
	t := a.t
	var called atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if !assert.NoError(t, json.NewDecoder(r.Body).Decode(&review)) {
			return
		}
		called.Store(true)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		if review.Request.Resource.Resource != sharingProbe {
			review.Response.PatchType = new(admissionv1.PatchTypeJSONPatch)
			review.Response.Patch = sharingMutation(t, review.Request.Object.Raw, mutate)
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review) // the API server hangs up if its own caller does
	}))
	t.Cleanup(server.Close)
	sharingRegister(a, server, resource)

	probe := &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}
	probe.Template.Spec.Containers = []corev1.Container{{Name: "main", Image: "probe:1"}}
	controlplane.Eventually(t, func(ctx context.Context) error {
		_, err := plane.Clientset().CoreV1().PodTemplates(a.namespace).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && !called.Load() {
			return errors.New("the webhook is not called")
		}
		return err
	})
}

func sharingMutation[T any](t *testing.T, original []byte, mutate func(*T)) []byte {
	var obj T
	assert.NoError(t, json.Unmarshal(original, &obj))
	mutate(&obj)
	mutated, err := json.Marshal(obj)
	assert.NoError(t, err)
	patch, err := json.Marshal(admission.PatchResponseFromRaw(original, mutated).Patches)
	assert.NoError(t, err)
	return patch
}

func sharingRegister(a *testApp, server *httptest.Server, resource string) {
	name := controlplane.UniqueName(a.t)
	coreRemoveAtEnd(a.t, objectKey("admissionregistration.k8s.io/MutatingWebhookConfiguration", "", name))
	_, err := plane.Clientset().AdmissionregistrationV1().MutatingWebhookConfigurations().Create(a.t.Context(),
		&registrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name}, Webhooks: []registrationv1.MutatingWebhook{{
			Name: "mutate.example.com",
			ClientConfig: registrationv1.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: a.namespace}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
				Rule: registrationv1.Rule{
					APIGroups: []string{"", "apps"}, APIVersions: []string{"v1"}, Resources: []string{resource, sharingProbe},
					Scope: new(registrationv1.NamespacedScope),
				},
			}},
			SideEffects:             new(registrationv1.SideEffectClassNone),
			TimeoutSeconds:          new(int32(30)),
			AdmissionReviewVersions: []string{"v1"},
		}}}, metav1.CreateOptions{})
	require.NoError(a.t, err)
}

// sharingInject has every write of a Deployment labelled, stamped anew, given a first container and pointed at a mirror.
func sharingInject(a *testApp) {
	var writes atomic.Int64
	sharingMutate(a, "deployments", func(d *appsv1.Deployment) {
		metav1.SetMetaDataLabel(&d.ObjectMeta, "injected", "yes")
		// A label: the Deployment's controller answers a changed annotation with a write of its own.
		metav1.SetMetaDataLabel(&d.ObjectMeta, "stamp", fmt.Sprint(writes.Add(1)))
		pod := &d.Spec.Template.Spec
		if !slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == "proxy" }) {
			pod.Containers = slices.Insert(pod.Containers, 0, corev1.Container{Name: "proxy", Image: "proxy:1"})
		}
		for i, container := range pod.Containers {
			pod.Containers[i].Image = "mirror/" + strings.TrimPrefix(container.Image, "mirror/")
		}
	})
}

func sharingShop(image, env string) string {
	return sharingWorkload("Deployment", "replicas: 0", fmt.Sprintf("{name: main, image: %q, env: [%s]}", image, env))
}

func TestMutatingWebhookCausesNoDriftAndHidesNone(t *testing.T) {
	t.Parallel()
	const main, mode, debug = sharingContainers + "/1", "{name: MODE, value: live}", ", {name: DEBUG, value: none}"
	for name, serverSideDiff := range map[string]bool{"local strategy": false, "server-side diff": true} {
		sharingCase(t, name, func(t *testing.T, a *testApp) {
			web := a.key("apps/Deployment", "web")
			a.config.App.ServerSideDiff = serverSideDiff
			repair := func(paths ...string) {
				t.Helper()
				sharingRequirePaths(a, web, paths...)
				a.sync(sync.Request{})
				a.requireSettled()
			}
			sharingInject(a)
			sharingSync(a, sharingShop("shop:1", mode+debug))
			require.Equal(t, "yes mirror/proxy:1 mirror/shop:1", sharingPrint(a, web, "{.metadata.labels.injected} {.spec..image}"))
			a.requireSettled()

			sharingPatchAs(a, "editor", web, sharingSet(main+"/env/0/value", `"test"`))
			repair(main + "/env/0/value")
			sharingPatchAs(a, "editor", web, sharingSet(main+"/image", `"other:1"`))
			repair(main + "/image")
			a.setManifests(sharingShop("shop:2", mode+debug))
			repair(main + "/image")
			a.setManifests(sharingShop("shop:2", mode))
			repair(main + "/env/1")
			assert.Equal(t, "mirror/proxy:1 mirror/shop:2 live", sharingPrint(a, web, "{.spec..image} {.spec..env[*].value}"))
		})
	}
}

func TestMutatingWebhooksChangesShowOnRequest(t *testing.T) {
	t.Parallel()
	sharingBothWays(t, func(t *testing.T, a *testApp) {
		web := a.key("apps/Deployment", "web")
		a.setManifests(sharingShop("shop:1", ""))
		a.sync(sync.Request{Wait: true})
		sharingInject(a)
		sharingRequireDiff(a, web)

		a.config.App.ServerSideDiff, a.config.App.IncludeMutationWebhook = true, true
		object := coreStatusOf(t, a.compare(), web)
		assert.Equal(t, sync.OutOfSync, object.Sync)
		for _, mutation := range []string{"injected", "stamp", "mirror/proxy:1", "mirror/shop:1"} {
			assert.Contains(t, object.Diff.Unified("web"), mutation)
		}
		a.sync(sync.Request{Wait: true})
		assert.Equal(t, "yes", a.live(web).GetLabels()["injected"])
		sharingRequirePaths(a, web, "/metadata/labels/stamp")
	})
}
