package main

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestWebsite(t *testing.T) {
	c := fake.New(fake.Config{CRDs: os.DirFS("deploy"), Strict: true})
	go func() { _ = run(t.Context(), c.RESTConfig()) }()
	api, err := client.New(c.RESTConfig(), client.Options{})
	require.NoError(t, err)
	eventually := func(done func() bool) { require.Eventually(t, done, time.Minute, 10*time.Millisecond) }

	site := &Website{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "hello"}, Spec: Spec{HTML: "Hello"}}
	require.NoError(t, api.Create(t.Context(), site))
	eventually(func() bool {
		err := api.Get(t.Context(), client.ObjectKeyFromObject(site), site)
		return err == nil && meta.IsStatusConditionTrue(site.Status.Conditions, "Ready")
	})

	deployment := cluster.Key{Group: "apps", Kind: "Deployment", Namespace: "default", Name: "hello"}
	require.NoError(t, c.Remove(deployment))
	eventually(func() bool { return c.Object(deployment) != nil }) // restored

	require.NoError(t, api.Delete(t.Context(), site))
	eventually(func() bool { return c.Object(deployment) == nil })
}
