package clustertest

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/sync/cluster"
)

func watchChecks() []check {
	return []check{
		{"changes since a list arrive in order", watchInOrder},
		{"objects enter and leave a selection", watchSelection},
		{"it ends when stopped or cancelled", watchEnds},
		{"it ends when its CRD changes", watchEndsWithDefinition},
	}
}

// watchSecrets watches from the moment of a list, having first run meanwhile.
func (s *scene) watchSecrets(ctx context.Context, selector string, meanwhile func()) watch.Interface {
	s.Helper()
	watcher, ok := s.cluster.(cluster.Watcher)
	if !ok {
		s.Skip("the cluster is no Watcher")
	}
	options := metav1.ListOptions{LabelSelector: selector}
	options.ResourceVersion = s.list(s.secrets(options)).GetResourceVersion()
	meanwhile()
	stream, err := watcher.Watch(ctx, cluster.WatchRequest{GVK: secretKind, Namespace: s.namespace, Options: options})
	s.skipIfUnsupported(err)
	s.succeeds(err)
	s.Cleanup(stream.Stop)
	return stream
}

func (s *scene) receive(stream watch.Interface) (event watch.Event, open bool) {
	s.Helper()
	select {
	case event, open = <-stream.ResultChan():
	case <-time.After(patience):
		s.Fatal("the watch neither sent an event nor ended")
	}
	return event, open
}

// sees expects the next event to be about the Secret named a.
func (s *scene) sees(stream watch.Interface, eventType watch.EventType) *object {
	s.Helper()
	event, _ := s.receive(stream)
	obj, ok := event.Object.(*object)
	if !ok || event.Type != eventType || obj.GetName() != "a" {
		s.Fatalf("got event %q of %v, want %s of the unstructured Secret a", event.Type, event.Object, eventType)
	}
	return obj
}

func watchInOrder(s *scene) {
	s.create(s.secret("earlier", "{}"))
	var created *object
	stream := s.watchSecrets(s.Context(), "", func() { created = s.create(s.secret("a", "{}")) })
	s.create(s.configMap("another-kind", "{}"))
	s.merge(created, "{}")
	changed := s.merge(created, `{data: {k: dg==}}`)
	s.succeeds(s.delete(created, metav1.DeleteOptions{}))

	s.equal("added", s.sees(stream, watch.Added), created)
	s.equal("modified", s.sees(stream, watch.Modified), changed)
	s.has(s.sees(stream, watch.Deleted), "data.k", "dg==")
}

func watchSelection(s *scene) {
	stream := s.watchSecrets(s.Context(), "tier=web", func() { s.create(s.secret("other", "{}")) })
	obj := s.create(s.secret("a", "{}"))
	s.merge(obj, `{metadata: {labels: {tier: web}}}`)
	s.merge(obj, `{metadata: {labels: {tier: db}}}`)
	s.has(s.sees(stream, watch.Added), "metadata.labels.tier", "web")
	s.has(s.sees(stream, watch.Deleted), "metadata.labels.tier", "web")
}

func watchEnds(s *scene) {
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	stopped, cancelled := s.watchSecrets(s.Context(), "", func() {}), s.watchSecrets(ctx, "", func() {})
	stopped.Stop()
	cancel()
	for _, stream := range []watch.Interface{stopped, cancelled} {
		s.seesEnd(stream)
	}
}

func (s *scene) seesEnd(stream watch.Interface) {
	s.Helper()
	// A client may report the broken connection before it closes the channel.
	for event, open := s.receive(stream); open; event, open = s.receive(stream) {
		s.equal("type of a last event", event.Type, watch.Error)
	}
}

// watchEndsWithDefinition is how a cache learns that objects may read differently at the same resource version.
func watchEndsWithDefinition(s *scene) {
	crd := s.defineWidgets()
	stream := s.follow(cluster.ListRequest{GVK: s.widget("", "{}").GroupVersionKind(), Namespace: s.namespace})
	if stream == nil {
		s.Skip("the cluster cannot watch")
	}
	s.must(s.patch(crd, types.JSONPatchType, dropTags))
	s.seesEnd(stream)
}
