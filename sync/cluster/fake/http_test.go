package fake_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/syncline-io/syncline/internal/testkit/clients"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var deployments = schema.GroupKind{Group: "apps", Kind: "Deployment"}

func errorOf[T any](_ T, err error) error { return err }

// everyHTTPRequest returns calls about the Deployment default/web, by the form in which they are recorded.
func everyHTTPRequest(ctx context.Context, api kubernetes.Interface) map[string]func() error {
	apps := api.AppsV1().Deployments("default")
	web := metav1.ObjectMeta{Name: "web"}
	return map[string]func() error{
		"get apps/Deployment default/web":       func() error { return errorOf(apps.Get(ctx, "web", metav1.GetOptions{})) },
		"get apps/Deployment default/web scale": func() error { return errorOf(apps.GetScale(ctx, "web", metav1.GetOptions{})) },
		"list apps/Deployment default":          func() error { return errorOf(apps.List(ctx, metav1.ListOptions{})) },
		"watch apps/Deployment default":         func() error { return errorOf(apps.Watch(ctx, metav1.ListOptions{})) },
		"create apps/Deployment default/new (dry run)": func() error {
			obj := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "new"}}
			return errorOf(apps.Create(ctx, obj, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}))
		},
		"update apps/Deployment default/web status": func() error {
			return errorOf(apps.UpdateStatus(ctx, &appsv1.Deployment{ObjectMeta: web}, metav1.UpdateOptions{}))
		},
		"update apps/Deployment default/web scale": func() error {
			return errorOf(apps.UpdateScale(ctx, "web", &autoscalingv1.Scale{ObjectMeta: web}, metav1.UpdateOptions{}))
		},
		"patch apps/Deployment default/web": func() error {
			return errorOf(apps.Patch(ctx, "web", types.MergePatchType, []byte(`{"spec": {"paused": true}}`), metav1.PatchOptions{}))
		},
		"delete apps/Deployment default/web":       func() error { return apps.Delete(ctx, "web", metav1.DeleteOptions{}) },
		"deletecollection apps/Deployment default": func() error { return apps.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}) },
	}
}

func TestHTTPRequestsAreRecordedInterceptedAndForbidden(t *testing.T) {
	for name := range everyHTTPRequest(t.Context(), &kubernetes.Clientset{}) {
		t.Run(name, func(t *testing.T) {
			c := fake.New(fake.Config{})
			web := create(t, c, deployment(t, "web"))
			c.ResetRequests()
			config := c.RESTConfig()
			config.Impersonate.UserName = "operator"
			send := everyHTTPRequest(t.Context(), kubernetes.NewForConfigOrDie(config))[name]

			broken := errors.New("the cable is cut")
			remove := c.Intercept(func(fake.Request) error { return broken })
			require.ErrorIs(t, send(), broken)
			remove()
			require.Equal(t, "["+name+"]", fmt.Sprint(c.Requests()))
			request := c.Requests()[0]
			assert.Equal(t, "operator", request.User)

			remove = c.Intercept(func(fake.Request) error { return fmt.Errorf("wrapped: %w", apierrors.NewUnauthorized("who?")) })
			assert.Equal(t, metav1.StatusReasonUnauthorized, apierrors.ReasonForError(send()))
			remove()

			restore := c.Forbid(request.Verb, deployments, "default")
			assert.Equal(t, metav1.StatusReasonForbidden, apierrors.ReasonForError(send()))
			restore()

			restore = c.BreakGroup("apps", nil)
			assert.Equal(t, metav1.StatusReasonServiceUnavailable, apierrors.ReasonForError(send()))
			restore()
			assert.Equal(t, web, c.Object(cluster.KeyOf(web)))

			c.ResetRequests()
			c.InterceptReply(func(fake.Request) error { return broken })
			require.ErrorIs(t, send(), broken)
			assert.Equal(t, len(c.Writes()) == 0, assert.ObjectsAreEqual(web, c.Object(cluster.KeyOf(web))), "only a write has an effect")
		})
	}
}

func TestAnAccessReviewKnowsWhatIsForbidden(t *testing.T) {
	c := fake.New(fake.Config{})
	c.Forbid(fake.VerbDelete, deployments, "default")
	reviews := kubernetes.NewForConfigOrDie(c.RESTConfig()).AuthorizationV1().SelfSubjectAccessReviews()
	for verb, want := range map[string]bool{"delete": false, "get": true} {
		review, err := reviews.Create(t.Context(), &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: "apps", Resource: "deployments", Namespace: "default"},
		}}, metav1.CreateOptions{})
		require.NoError(t, err)
		assert.Equal(t, want, review.Status.Allowed, verb)
	}
	assert.Equal(t, "[authorize authorize]", fmt.Sprint(c.Requests()))
}

func TestDiscoveryOverHTTPReportsBrokenGroups(t *testing.T) {
	c := fake.New(fake.Config{})
	c.BreakGroup("apps", nil)
	c.BreakGroup("metrics.example.com", nil)
	for _, legacy := range []bool{false, true} {
		api := discovery.NewDiscoveryClientForConfigOrDie(c.RESTConfig())
		api.UseLegacyDiscovery = legacy
		_, _, err := api.ServerGroupsAndResources()
		failed, _ := discovery.GroupDiscoveryFailedErrorGroups(err)
		assert.Len(t, failed, 2)
		assert.Contains(t, failed, appsv1.SchemeGroupVersion)
	}
}

func TestWhatIsNotModelledSaysSo(t *testing.T) {
	ctx, api := t.Context(), kubernetes.NewForConfigOrDie(fake.New(fake.Config{}).RESTConfig())
	pods, raw := api.CoreV1().Pods("default"), api.CoreV1().RESTClient()
	for want, err := range map[string]error{
		`405 the fake cluster does not model following a log`:                    errorOf(pods.GetLogs("a", &corev1.PodLogOptions{Follow: true}).Stream(ctx)),
		`405 the fake cluster does not model the subresource "eviction" of pods`: pods.EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: "a"}}),
		"405 the fake cluster does not model OpenAPI before version 3":           raw.Get().AbsPath("/openapi/v2").Do(ctx).Error(),
		"405 the fake cluster does not model selfsubjectrulesreviews": errorOf(
			api.AuthorizationV1().SelfSubjectRulesReviews().Create(ctx, &authorizationv1.SelfSubjectRulesReview{}, metav1.CreateOptions{})),
		"406 the fake cluster does not model an answer as application/json;as=Table": raw.Get().Resource("pods").
			SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1").Do(ctx).Error(),
		"415 the fake cluster cannot read application/vnd.kubernetes.protobuf": raw.Post().AbsPath("/apis/apiregistration.k8s.io/v1/apiservices").
			SetHeader("Content-Type", runtime.ContentTypeProtobuf).Body([]byte("k8s")).Do(ctx).Error(),
		"404 the server could not find the requested resource: the fake cluster does not serve /apis/example.com/v1/gadgets": raw.Get().
			AbsPath("/apis/example.com/v1/gadgets").Do(ctx).Error(),
	} {
		var refusal *apierrors.StatusError
		if assert.ErrorAs(t, err, &refusal, want) {
			assert.Contains(t, fmt.Sprint(refusal.Status().Code, " ", refusal), want)
		}
	}
}

// synctest.Test fails if a goroutine is left blocked.
func TestNoGoroutineOutlivesAWatchOverHTTP(t *testing.T) {
	for name, end := range map[string]func(*fake.Cluster, watch.Interface, context.CancelFunc){
		"stopped":         func(_ *fake.Cluster, stream watch.Interface, _ context.CancelFunc) { stream.Stop() },
		"cancelled":       func(_ *fake.Cluster, _ watch.Interface, cancel context.CancelFunc) { cancel() },
		"timed out":       func(*fake.Cluster, watch.Interface, context.CancelFunc) { time.Sleep(time.Hour) },
		"its group broke": func(c *fake.Cluster, _ watch.Interface, _ context.CancelFunc) { c.BreakGroup("apps", nil) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := fake.New(fake.Config{})
				create(t, c, deployment(t, "web"))
				ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
				api := metadata.NewForConfigOrDie(c.RESTConfig()).Resource(appsv1.SchemeGroupVersion.WithResource("deployments"))
				stream, err := api.Watch(ctx, metav1.ListOptions{TimeoutSeconds: new(int64(60))})
				require.NoError(t, err)
				require.IsType(t, &metav1.PartialObjectMetadata{}, (<-stream.ResultChan()).Object)
				assert.True(t, c.Requests()[1].MetadataOnly)

				end(c, stream, cancel)
				synctest.Wait()
				select {
				case event, open := <-stream.ResultChan():
					assert.False(t, open, event)
				default:
					t.Error("the watch is still open")
				}
			})
		})
	}
}

func TestAnExpiredWatchOverHTTPSendsAnErrorEvent(t *testing.T) {
	c := fake.New(fake.Config{})
	c.Intercept(func(fake.Request) error { return apierrors.NewResourceExpired("too old") })
	stream, err := kubernetes.NewForConfigOrDie(c.RESTConfig()).CoreV1().Pods("").Watch(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	defer stream.Stop()
	event := <-stream.ResultChan()
	assert.Equal(t, watch.Error, event.Type)
	assert.True(t, apierrors.IsResourceExpired(apierrors.FromObject(event.Object)))
}

func TestAClientWaitsAsLongAsARefusalAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, start := fake.New(fake.Config{}), time.Now()
		c.Intercept(func(fake.Request) error {
			if len(c.Requests()) == 1 {
				return apierrors.NewTooManyRequests("busy", 7)
			}
			return nil
		})
		require.NoError(t, errorOf(kubernetes.NewForConfigOrDie(c.RESTConfig()).CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})))
		assert.Equal(t, 7*time.Second, time.Since(start))
	})
}

func TestTheFakeLinksNoControllerRuntime(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.Contains(t, string(packages), "k8s.io/client-go/rest")
	assert.NotContains(t, string(packages), "controller-runtime")
}

// BenchmarkManager measures from a new cluster to a manager that leads, and on to its first reconciled object.
func BenchmarkManager(b *testing.B) {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	b.Cleanup(klog.ClearLogger)
	var toLead, toReconcile time.Duration
	for b.Loop() {
		start := time.Now()
		c := fake.New(fake.Config{Scheme: clients.Scheme()})
		require.NoError(b, c.Add(&clients.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"}}))
		children, err := c.Watch(b.Context(), cluster.WatchRequest{GVK: corev1.SchemeGroupVersion.WithKind("ConfigMap")})
		require.NoError(b, err)
		elected, stop := clients.StartOperator(b, c.RESTConfig(), "default")
		<-elected
		toLead += time.Since(start)
		<-children.ResultChan()
		toReconcile += time.Since(start)
		children.Stop()
		stop()
	}
	b.ReportMetric(toLead.Seconds()*1000/float64(b.N), "ms/lead")
	b.ReportMetric(toReconcile.Seconds()*1000/float64(b.N), "ms/reconcile")
}

func BenchmarkClientOnANewCluster(b *testing.B) {
	scheme := clients.Scheme()
	for b.Loop() {
		api, err := client.New(fake.New(fake.Config{Scheme: scheme}).RESTConfig(), client.Options{Scheme: scheme})
		require.NoError(b, err)
		require.NoError(b, api.Create(b.Context(), &clients.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"}}))
	}
}
