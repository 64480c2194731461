package cache_test

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/cache"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// Give the same cache to every application as its Cluster. This is what the engine then does with it.
func Example() {
	ctx := context.Background()
	server := fake.New(fake.Config{})
	labels := map[string]string{"applyset.kubernetes.io/part-of": "shop"}
	if err := server.Add(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "token", Labels: labels}}); err != nil {
		panic(err)
	}
	shared := cache.New(server, cache.Options{})
	defer shared.Close()

	secrets := corev1.SchemeGroupVersion.WithKind("Secret")
	ofShop := metav1.ListOptions{LabelSelector: "applyset.kubernetes.io/part-of=shop"}
	changes, err := shared.Watch(ctx, cluster.WatchRequest{GVK: secrets, Namespace: "default", Options: ofShop})
	if err != nil {
		panic(err)
	}
	defer changes.Stop()

	server.ResetRequests()
	list, err := shared.List(ctx, cluster.ListRequest{GVK: secrets, Namespace: "default", Options: ofShop, Cached: true})
	if err != nil {
		panic(err)
	}
	fmt.Println(list.Items[0].GetName(), "in", len(server.Requests()), "requests")
	// Output: token in 0 requests
}
