package clients

import (
	"context"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func streamScenarios() []scenario {
	return []scenario{
		{"a watch sends the initial events and marks their end", initialEvents},
		{"a watch leaves out the initial events", noInitialEvents},
		{"a watch ends at its timeout", watchTimeout},
		{"typed, dynamic and metadata informers", informersFollow},
	}
}

func (s *scene) watchWidgets(sendInitialEvents bool, resourceVersion string) watch.Interface {
	stream, err := s.client.Watch(s.ctx, &WidgetList{}, &client.ListOptions{Namespace: s.namespace, Raw: &metav1.ListOptions{
		SendInitialEvents:    &sendInitialEvents,
		AllowWatchBookmarks:  sendInitialEvents,
		ResourceVersion:      resourceVersion,
		ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
	}})
	if err != nil && strings.Contains(err.Error(), "WatchList feature gate") {
		s.t.Skip("the server has the feature gate WatchList off")
	}
	s.NoError(err)
	s.t.Cleanup(stream.Stop)
	return stream
}

func initialEvents(s *scene) {
	widget := s.widget("a")
	s.create(widget)
	for _, version := range []string{"", widget.ResourceVersion} {
		stream := s.watchWidgets(true, version)
		first := s.receive(stream)
		if status, ok := first.Object.(*metav1.Status); ok && strings.Contains(status.Message, "RequestWatchProgress") {
			s.t.Skip("the server's etcd is too old to stream a list")
		}
		s.Equal(watch.Added, first.Type, "%v", first.Object)
		s.Equal(widget.UID, first.Object.(*Widget).UID)
		mark := s.next(stream, watch.Bookmark).(*Widget)
		s.Equal(map[string]string{metav1.InitialEventsAnnotationKey: "true"}, mark.Annotations)
		s.NotEmpty(mark.ResourceVersion)
	}
}

func noInitialEvents(s *scene) {
	widget := s.widget("a")
	s.create(widget)
	stream := s.watchWidgets(false, widget.ResourceVersion)
	s.NoError(s.client.Delete(s.ctx, widget))
	s.Equal(widget.UID, s.next(stream, watch.Deleted).(*Widget).UID)
}

func watchTimeout(s *scene) {
	// The typed client would set a timeout of its own beside the server's.
	stream, err := s.typed.CoreV1().RESTClient().Get().Namespace(s.namespace).Resource("secrets").
		Param("watch", "true").Param("timeoutSeconds", "1").Param("resourceVersion", "0").Watch(s.ctx)
	s.NoError(err)
	defer stream.Stop()
	s.Zero(s.receive(stream))
}

func informersFollow(s *scene) {
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	s.create(s.secret("before"))
	const never = time.Duration(0)
	all := []cache.SharedIndexInformer{
		informers.NewSharedInformerFactoryWithOptions(s.clientset(runtime.ContentTypeProtobuf), never, informers.WithNamespace(s.namespace)).
			Core().V1().Secrets().Informer(),
		dynamicinformer.NewFilteredDynamicInformer(dynamic.NewForConfigOrDie(s.config), secrets, s.namespace, never, nil, nil).Informer(),
		metadatainformer.NewFilteredMetadataInformer(metadata.NewForConfigOrDie(s.config), secrets, s.namespace, never, nil, nil).Informer(),
	}
	hold := func(name string) {
		for _, informer := range all {
			s.eventually(func(c *assert.CollectT) {
				assert.True(c, informer.HasSynced())
				assert.Equal(c, []string{s.namespace + "/" + name}, informer.GetStore().ListKeys())
			})
		}
	}
	for _, informer := range all {
		go informer.RunWithContext(ctx)
	}
	hold("before")
	s.create(s.secret("after"))
	s.NoError(s.client.Delete(s.ctx, &corev1.Secret{ObjectMeta: s.meta("before")}))
	hold("after")
}
