package cache_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/internal/testkit/flaky"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/cache"
	"github.com/syncline-io/syncline/sync/cluster/clustertest"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestConformance(t *testing.T) {
	for name, inner := range map[string]cluster.Cluster{
		"on the fake":        fake.New(fake.Config{}),
		"with lagging":       flaky.New(fake.New(fake.Config{}), flaky.Config{Lag: 1, LongestLag: 10 * time.Millisecond}),
		"with nothing extra": struct{ cluster.Cluster }{fake.New(fake.Config{})},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := cache.New(inner, cache.Options{})
			defer c.Close()
			clustertest.Run(t, clustertest.Config{Cluster: c})
		})
	}
}

func TestApplicationsShareOneWatchOfEachKind(t *testing.T) {
	withRig(t, func(r *rig) {
		r.addToShop("y", "x")
		r.add(member(secrets, "b", "z", "blog"), member(secrets, "a", "unlabelled", ""))
		assert.ElementsMatch(r, []string{"list Secret a", "discover", "list Secret", "watch Secret"}, r.requests(func() { r.names(shop) }))
		r.remembers("x y", shop)
		r.remembers("z", membersOf(secrets, "b", "blog"))
		r.remembers("", membersOf(secrets, "b", "shop"))
		assert.Empty(r, r.requests(func() { r.watch(membersOf(secrets, "b", "blog")) }))

		uncached := shop
		uncached.Cached = false
		r.asks("x y", uncached)
		assert.Equal(r, []string{"watch Secret"}, r.requests(func() { r.pass(151 * time.Second) }), "renewing a watch needs no list")
	})
}

func TestGetGoesToTheServerForWhatTheCacheLacks(t *testing.T) {
	withRig(t, func(r *rig) {
		r.addToShop("x")
		r.add(member(secrets, "a", "unlabelled", ""))
		get := func(name string) (sent []string, err error) {
			sent = r.requests(func() {
				_, err = r.cache.Get(r.ctx, cluster.GetRequest{GVK: secrets, Namespace: "a", Name: name, Cached: true})
			})
			return sent, err
		}
		sent, _ := get("unlabelled")
		assert.Equal(r, []string{"get Secret a/unlabelled"}, sent, "it starts no watch")
		sent, _ = get("x")
		assert.Contains(r, sent, "watch Secret")
		sent, err := get("x")
		assert.NoError(r, err)
		assert.Empty(r, sent)
		for range 2 {
			sent, err = get("missing")
			assert.True(r, apierrors.IsNotFound(err))
			assert.Equal(r, []string{"get Secret a/missing"}, sent)
		}
	})
}

func TestInventoriesHaveAFeedOfTheirOwn(t *testing.T) {
	withRig(t, func(r *rig) {
		get := func(name string) {
			_, err := r.cache.Get(r.ctx, cluster.GetRequest{GVK: configMaps, Namespace: "a", Name: name, Cached: true})
			require.NoError(r, err)
		}
		first, second := r.addInventory("shop").Key().Name, r.addInventory("blog").Key().Name
		r.requests(func() { get(first) })
		for _, req := range r.server.Requests()[2:] {
			assert.Equal(r, "applyset.kubernetes.io/id", req.LabelSelector, req.String())
		}
		assert.Empty(r, r.requests(func() { get(second) }))
	})
}

func TestOwnWritesAreServedBeforeTheWatchShowsThem(t *testing.T) {
	withRig(t, func(r *rig) {
		r.names(shop)
		r.watches.Hold()
		created, err := r.cache.Create(r.ctx, cluster.CreateRequest{Object: member(secrets, "a", "x", "shop")})
		require.NoError(r, err)
		patch := patchOf(created, `{"metadata":{"labels":null}}`)
		created.SetName("the reply belongs to the caller")
		r.remembers("x", shop)
		_, err = r.cache.Patch(r.ctx, patch)
		require.NoError(r, err)
		r.watches.Step(1)
		r.remembers("", shop)
	})
}

func TestADoubtCostsOnlyItsApplication(t *testing.T) {
	withRig(t, func(r *rig) {
		r.addToShop("x")
		r.add(member(secrets, "a", "z", "blog"))
		r.names(shop)
		r.watches.Hold()
		require.NoError(r, r.cache.Delete(r.ctx, deletionOf(member(secrets, "a", "x", ""))))
		r.asks("", shop)
		r.remembers("z", membersOf(secrets, "a", "blog"))
		r.watches.Release()
		r.remembers("", shop)
	})
}

func TestALostReplyIsSettledOnce(t *testing.T) {
	withRig(t, func(r *rig) {
		r.names(shop)
		r.watches.Hold()
		restore := r.server.InterceptReply(func(fake.Request) error { return errors.New("lost") })
		generated := member(secrets, "a", "", "shop")
		generated.SetGenerateName("job-")
		_, err := r.cache.Create(r.ctx, cluster.CreateRequest{Object: generated})
		require.Error(r, err)
		restore()
		r.remembers("", membersOf(secrets, "b", "shop"))
		assert.Len(r, r.requests(func() { assert.Contains(r, r.names(shop), "job-") }), 1)
		assert.Empty(r, r.requests(func() { assert.Contains(r, r.names(shop), "job-") }))
	})
}

func TestAnImpersonatedUserSeesNothingOfTheCache(t *testing.T) {
	withRig(t, func(r *rig) {
		r.addToShop("x")
		r.names(shop)
		r.server.Intercept(func(req fake.Request) error {
			if req.User == "ann" {
				return apierrors.NewForbidden(secrets.GroupVersion().WithResource("secrets").GroupResource(), "", errors.New("no"))
			}
			return nil
		})
		ann, err := r.cache.Impersonate(cluster.ImpersonateRequest{User: "ann"})
		require.NoError(r, err)
		_, err = ann.List(r.ctx, shop)
		assert.True(r, apierrors.IsForbidden(err), err)
		_, err = ann.Get(r.ctx, cluster.GetRequest{GVK: secrets, Namespace: "a", Name: "x", Cached: true})
		assert.True(r, apierrors.IsForbidden(err), err)
		_, err = ann.(cluster.Watcher).Watch(r.ctx, cluster.WatchRequest{GVK: secrets, Namespace: "a", Options: shop.Options})
		assert.ErrorIs(r, err, errors.ErrUnsupported, "the fake's users cannot watch")
		r.remembers("x", shop)
	})
}

func TestAnAccountOfOneNamespaceWatchesThat(t *testing.T) {
	for _, verb := range []fake.Verb{fake.VerbList, fake.VerbWatch} {
		withRig(t, func(r *rig) {
			restore := r.server.Forbid(verb, secrets.GroupKind(), "b")
			stream, err := r.cache.Watch(r.ctx, cluster.WatchRequest{GVK: secrets, Namespace: "a", Options: shop.Options})
			require.NoError(r, err)
			r.addToShop("x")
			assert.Equal(r, []string{"ADDED x"}, arrived(stream))
			r.remembers("x", shop)
			r.remembers("", membersOf(secrets, "a", "blog"))
			stream.Stop()

			restore()
			for range 30 {
				r.pass(time.Minute)
				r.remembers("x", shop)
			}
			r.remembers("", membersOf(secrets, "b", "shop"))
			assert.Equal(r, 1, r.watches.Open(), "with more rights, the watch of the namespace ends")
		})
	}
}

func TestAnAccountThatMayNotWatchReadsFromTheServer(t *testing.T) {
	withRig(t, func(r *rig) {
		r.addToShop("x")
		stream := r.watch(shop)
		r.server.Forbid(fake.VerbWatch, secrets.GroupKind(), "")
		r.pass(3 * time.Minute)
		assert.Equal(r, []string{"Forbidden", "end"}, arrived(stream))
		_, err := r.cache.Watch(r.ctx, cluster.WatchRequest{GVK: secrets, Namespace: "a", Options: shop.Options})
		assert.True(r, apierrors.IsForbidden(err), err)
		for range 20 {
			assert.Equal(r, []string{"list Secret a"}, r.requests(func() { r.names(shop) }))
			assert.Subset(r, []string{"watch Secret", "watch Secret a"}, r.requests(func() { r.pass(time.Minute) }))
		}
	})
}

func TestReadsGoToTheServerWhileTheWatchIsDown(t *testing.T) {
	for name, breakIt := range map[string]func(*flaky.Cluster){"dropped": (*flaky.Cluster).Drop, "expired": (*flaky.Cluster).Expire} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.names(shop)
				breakIt(r.watches)
				synctest.Wait()
				r.addToShop("x")
				r.asks("x", shop)
				r.addToShop("y")
				r.pass(time.Second)
				r.remembers("x y", shop)
			})
		})
	}
}

func TestAWatchThatHangsIsReplaced(t *testing.T) {
	withRig(t, func(r *rig) {
		r.names(shop)
		r.watches.Hold()
		r.addToShop("x")
		r.remembers("", shop)
		r.pass(3 * time.Minute)
		r.remembers("x", shop)
	})
}

// mute is a server whose watches bring nothing, and end after a while. client-go returns such a watch, and no error,
// if its connection breaks or times out before the server answers.
type mute struct {
	cluster.Wrapper
	after time.Duration
}

func (m mute) Watch(context.Context, cluster.WatchRequest) (watch.Interface, error) {
	stream := watch.NewFake()
	time.AfterFunc(m.after, stream.Stop)
	return stream, nil
}

func TestWatchesThatEndEarlyAndBringNothingHideNoChange(t *testing.T) {
	for _, after := range []time.Duration{0, time.Minute, 80 * time.Second, 110 * time.Second} {
		t.Run(after.String(), func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.replaceCache(mute{cluster.Wrapper{Cluster: r.server}, after})
				stream := r.watch(shop)
				r.addToShop("x")
				r.pass(3 * time.Minute)
				assert.Equal(r, []string{"ADDED x"}, arrived(stream))
				assert.Equal(r, "x", r.names(shop))
			})
		})
	}
}

func TestAFailingServerIsAskedLessAndLess(t *testing.T) {
	withRig(t, func(r *rig) {
		stream := r.watch(shop)
		restore := r.server.Intercept(func(fake.Request) error { return apierrors.NewServiceUnavailable("down") })
		r.watches.Drop()
		assert.Less(r, len(r.requests(func() { r.pass(10 * time.Minute) })), 30)
		_, err := r.cache.List(r.ctx, shop)
		assert.True(r, apierrors.IsServiceUnavailable(err), err)
		r.addToShop("x")
		restore()
		r.pass(time.Minute)
		r.remembers("x", shop)
		assert.Equal(r, []string{"ADDED x"}, arrived(stream))
	})
}

func TestAWatchEndsWhenUnused(t *testing.T) {
	withRig(t, func(r *rig) {
		stream := r.watch(shop)
		r.pass(time.Hour)
		assert.Equal(r, 1, r.watches.Open())
		stream.Stop()
		r.pass(13 * time.Minute)
		assert.Zero(r, r.watches.Open())
		assert.Empty(r, r.requests(func() { r.pass(time.Hour) }))
		r.asks("", shop)
		r.remembers("", shop)
	})
}

func TestAKindThatGoesAndComesBack(t *testing.T) {
	for scope, namespace := range map[string]string{"Namespaced": "a", "Cluster": ""} {
		withRig(t, func(r *rig) {
			req := membersOf(widgets, "a", "shop")
			r.add(definition("Namespaced"), member(widgets, "a", "old", "shop"))
			stream := r.watch(req)
			require.NoError(r, r.server.Remove(widgetCRD))
			r.pass(5 * time.Minute)
			assert.Equal(r, []string{"DELETED old", "NotFound", "end"}, arrived(stream))
			_, err := r.cache.List(r.ctx, req)
			assert.True(r, meta.IsNoMatchError(err), err)

			r.add(definition(scope), member(widgets, namespace, "new", "shop"))
			r.asks("new", req)
			r.remembers("new", req)
		})
	}
}

func TestAChangedCRDChangesWhatIsServed(t *testing.T) {
	const dropSize = `[{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/size"}]`
	req := membersOf(widgets, "a", "shop")
	change := func(r *rig, c cluster.Cluster) {
		patch := patchOf(definition("Namespaced"), dropSize)
		patch.Type = types.JSONPatchType
		_, err := c.Patch(r.ctx, patch)
		require.NoError(r, err)
	}
	for name, act := range map[string]func(*rig){
		"through the cache": func(r *rig) { r.watches.Hold(); change(r, r.cache) },
		"by someone else":   func(r *rig) { change(r, r.server); r.pass(time.Second) },
		"and read since": func(r *rig) {
			r.watches.Hold()
			change(r, r.server)
			r.names(cluster.ListRequest{GVK: widgets})
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				widget := member(widgets, "a", "x", "shop")
				widget.Object["size"] = int64(1)
				r.add(definition("Namespaced"), widget)
				r.names(req)
				act(r)
				list, err := r.cache.List(r.ctx, req)
				require.NoError(r, err)
				assert.NotContains(r, list.Items[0].Object, "size")
			})
		})
	}
}

// opaque is a server whose resource versions are not numbers.
type opaque struct{ cluster.Wrapper }

func (o opaque) List(ctx context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	list, err := o.Cluster.List(ctx, req)
	if err == nil {
		list.SetResourceVersion("v" + list.GetResourceVersion())
	}
	return list, err
}

func TestAKindWithoutOrderedVersionsIsNotCached(t *testing.T) {
	withRig(t, func(r *rig) {
		r.replaceCache(opaque{cluster.Wrapper{Cluster: r.watches}})
		r.addToShop("x")
		for range 3 {
			r.asks("x", shop)
		}
		assert.Zero(r, r.watches.Open())
	})
}

func TestAListOfManyPages(t *testing.T) {
	withRig(t, func(r *rig) {
		for i := range 501 {
			require.NoError(r, r.server.Add(member(secrets, "a", strconv.Itoa(i), "shop")))
		}
		all := r.names(shop)
		limited := shop
		limited.Options.Limit = 1
		r.remembers(all, limited)
	})
}

func TestCloseEndsEverything(t *testing.T) {
	withRig(t, func(r *rig) {
		idle, unread := r.watch(membersOf(secrets, "b", "blog")), r.watch(shop)
		r.addToShop("x", "y")
		r.cache.Close()
		assert.Zero(r, r.watches.Open())
		assert.Equal(r, []string{"end"}, arrived(idle))
		assert.Equal(r, []string{"end"}, arrived(unread))
		for range 2 {
			assert.Equal(r, []string{"list Secret a"}, r.requests(func() { assert.Equal(r, "x y", r.names(shop)) }))
		}
	})
}

func TestACancelledReadFails(t *testing.T) {
	withRig(t, func(r *rig) {
		r.addToShop("x")
		r.names(shop)
		ctx, cancel := context.WithCancel(r.ctx)
		cancel()
		_, err := r.cache.List(ctx, shop)
		assert.ErrorIs(r, err, context.Canceled)
		_, err = r.cache.Get(ctx, cluster.GetRequest{GVK: secrets, Namespace: "a", Name: "x", Cached: true})
		assert.ErrorIs(r, err, context.Canceled)
		_, err = r.cache.Watch(ctx, cluster.WatchRequest{GVK: secrets, Options: metav1.ListOptions{LabelSelector: shop.Options.LabelSelector}})
		assert.ErrorIs(r, err, context.Canceled)
	})
}
