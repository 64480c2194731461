package flaky_test

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/internal/testkit/flaky"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var secrets = corev1.SchemeGroupVersion.WithKind("Secret")

// start returns a cluster with the Secrets "0" to "4".
func start(t *testing.T, config flaky.Config) *flaky.Cluster {
	server := fake.New(fake.Config{})
	for i := range 5 {
		require.NoError(t, server.Add(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: strconv.Itoa(i)}}))
	}
	return flaky.New(server, config)
}

func open(t *testing.T, c *flaky.Cluster) watch.Interface {
	stream, err := c.Watch(t.Context(), cluster.WatchRequest{GVK: secrets, Options: metav1.ListOptions{TimeoutSeconds: new(int64(60))}})
	require.NoError(t, err)
	t.Cleanup(stream.Stop)
	return stream
}

// arrived returns the names that a watch has ready, with "!" for an error and "." for its end.
func arrived(stream watch.Interface) (names string) {
	for {
		synctest.Wait()
		select {
		case event, open := <-stream.ResultChan():
			if obj, ok := event.Object.(*unstructured.Unstructured); ok {
				names += obj.GetName()
			} else if open {
				names += "!"
			} else {
				return names + "."
			}
		default:
			return names
		}
	}
}

func TestControls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := start(t, flaky.Config{})
		c.Hold()
		stream := open(t, c)
		assert.Empty(t, arrived(stream))
		c.Step(2)
		assert.Equal(t, "01", arrived(stream))
		c.Release()
		assert.Equal(t, "234", arrived(stream))
		c.Hold()
		time.Sleep(time.Hour)
		assert.Empty(t, arrived(stream))
		c.Release()
		assert.Equal(t, ".", arrived(stream))

		c.Hold()
		stream = open(t, c)
		c.Drop()
		assert.Equal(t, ".", arrived(stream))
		stream = open(t, c)
		c.Expire()
		assert.Equal(t, "!.", arrived(stream))
		assert.Equal(t, flaky.Counts{Dropped: 1, Expired: 1}, c.Counts())
		assert.Zero(t, c.Open())
	})
}

func TestASeedRepeatsItsFaults(t *testing.T) {
	run := func(seed uint64) (story string, counts flaky.Counts) {
		synctest.Test(t, func(t *testing.T) {
			c := start(t, flaky.Rough(seed))
			for range 12 {
				stream := open(t, c)
				for range 10 {
					story += arrived(stream) + " "
					_, err := c.Get(t.Context(), cluster.GetRequest{GVK: secrets, Namespace: "default", Name: "0"})
					require.NoError(t, err)
				}
				synctest.Wait()
				stream.Stop()
			}
			counts = c.Counts()
		})
		return story, counts
	}
	story, counts := run(1)
	again, _ := run(1)
	other, _ := run(2)
	assert.Equal(t, story, again)
	assert.NotEqual(t, story, other)
	assert.Positive(t, min(counts.Lagged, counts.Dropped, counts.Expired), "%+v", counts)
}
