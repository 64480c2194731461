package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/syncline-io/syncline/internal/testkit/clients"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestClientsFareAlikeOnTheServerAndTheFake(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]*rest.Config{
		"server":      plane.Config(),
		"fake":        fake.New(fake.Config{}).RESTConfig(),
		"strict fake": fake.New(fake.Config{Strict: true}).RESTConfig(),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			clients.Run(t, config)
		})
	}
}

// The newest client-go streams its first list, and would fall back to a plain one without a word.
func TestAnInformerStreamsItsListFromTheFake(t *testing.T) {
	t.Parallel()
	c := fake.New(fake.Config{})
	informer := informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(c.RESTConfig()), 0).Core().V1().Namespaces().Informer()
	go informer.RunWithContext(t.Context())
	require.True(t, cache.WaitForCacheSync(t.Context().Done(), informer.HasSynced))
	assert.Contains(t, informer.GetStore().ListKeys(), "default")
	assert.Equal(t, "[watch Namespace]", fmt.Sprint(c.Requests()))
}
