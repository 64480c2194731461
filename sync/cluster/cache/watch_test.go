package cache_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
)

func (r *rig) watchShopFrom(ctx context.Context, version string) (watch.Interface, error) {
	options := shop.Options
	options.ResourceVersion = version
	return r.cache.Watch(ctx, cluster.WatchRequest{GVK: secrets, Namespace: "a", Options: options})
}

func (r *rig) edit(name, patch string) {
	r.Helper()
	_, err := r.server.Patch(r.ctx, patchOf(member(secrets, "a", name, ""), patch))
	require.NoError(r, err)
}

func (r *rig) now() string {
	list, err := r.server.List(r.ctx, shop)
	require.NoError(r, err)
	return list.GetResourceVersion()
}

func TestAnEventReachesEachWatchThatSelectsItOnce(t *testing.T) {
	withRig(t, func(r *rig) {
		all, named := shop, shop
		all.Namespace, all.Options.LabelSelector = "", tracking.SetLabel
		named.Options.FieldSelector = "metadata.name=y"
		ofShop, ofBlog, elsewhere := r.watch(shop), r.watch(membersOf(secrets, "", "blog")), r.watch(membersOf(secrets, "b", "shop"))
		ofAll, ofY := r.watch(all), r.watch(named)
		r.addToShop("x", "y")
		r.edit("x", `{"metadata":{"labels":{"`+tracking.SetLabel+`":"blog"}}}`)
		assert.Equal(r, []string{"ADDED x", "ADDED y", "DELETED x"}, arrived(ofShop))
		assert.Equal(r, []string{"ADDED x"}, arrived(ofBlog))
		assert.Equal(r, []string{"ADDED x", "ADDED y", "MODIFIED x"}, arrived(ofAll))
		assert.Equal(r, []string{"ADDED y"}, arrived(ofY))
		assert.Empty(r, arrived(elsewhere))
		assert.Equal(r, 1, r.watches.Open())
	})
}

func TestAnEventBelongsToItsReader(t *testing.T) {
	withRig(t, func(r *rig) {
		stream := r.watch(shop)
		r.addToShop("x")
		(<-stream.ResultChan()).Object.(*object).SetName("changed")
		r.remembers("x", shop)
	})
}

func TestAWatchStartsFromItsVersion(t *testing.T) {
	withRig(t, func(r *rig) {
		tooOld := r.now()
		r.addToShop("x")
		r.names(shop)
		past := r.now()
		r.addToShop("y")
		r.watches.Hold()
		r.addToShop("z")
		ahead := r.now()
		r.remove("x")
		streams := map[string]watch.Interface{}
		for _, version := range []string{"", past, ahead} {
			var err error
			streams[version], err = r.watchShopFrom(r.ctx, version)
			require.NoError(r, err)
		}
		r.watches.Release()
		assert.Equal(r, []string{"ADDED x", "ADDED y", "ADDED z", "DELETED x"}, arrived(streams[""]))
		assert.Equal(r, []string{"ADDED y", "ADDED z", "DELETED x"}, arrived(streams[past]))
		assert.Equal(r, []string{"DELETED x"}, arrived(streams[ahead]))
		_, err := r.watchShopFrom(r.ctx, tooOld)
		assert.True(r, apierrors.IsResourceExpired(err), err)
		r.pass(6 * time.Minute)
		_, err = r.watchShopFrom(r.ctx, past)
		assert.True(r, apierrors.IsResourceExpired(err), "old changes are forgotten: %v", err)
	})
}

func TestAWatchOutlastsABreak(t *testing.T) {
	withRig(t, func(r *rig) {
		r.addToShop("same", "changed", "gone")
		stream := r.watch(shop)
		r.watches.Hold()
		r.addToShop("brief")
		between, err := r.watchShopFrom(r.ctx, r.now())
		require.NoError(r, err)
		r.remove("brief")
		r.remove("gone")
		r.edit("changed", `{"data":{"k":"dg=="}}`)
		r.addToShop("new")
		r.add(member(secrets, "b", "other", "blog"))
		r.watches.Expire()
		r.pass(time.Second)
		assert.Equal(r, []string{"MODIFIED changed", "ADDED new", "DELETED gone"}, arrived(stream))
		assert.Equal(r, []string{"Expired", "end"}, arrived(between), "nothing could tell it that brief has gone")
	})
}

func TestAWatchOfANameIsSharedWhileTheCacheHasTheObject(t *testing.T) {
	withRig(t, func(r *rig) {
		byName := func(name string) cluster.ListRequest {
			return cluster.ListRequest{GVK: secrets, Namespace: "a", Cached: true, Options: metav1.ListOptions{FieldSelector: "metadata.name=" + name}}
		}
		r.addToShop("x")
		r.names(shop)
		held := r.watch(byName("x"))
		assert.Equal(r, 1, r.watches.Open())
		lacking := r.watch(byName("y"))
		r.add(member(secrets, "a", "y", ""))
		r.edit("x", `{"data":{"k":"dg=="}}`)
		r.edit("x", `{"metadata":{"labels":null}}`)
		assert.Equal(r, []string{"MODIFIED x", "Expired", "end"}, arrived(held))
		assert.Equal(r, []string{"ADDED y"}, arrived(lacking))
	})
}

func TestAWatchEndsWithItsContextOrTimeout(t *testing.T) {
	withRig(t, func(r *rig) {
		ctx, cancel := context.WithCancel(r.ctx)
		cancelled, err := r.watchShopFrom(ctx, "")
		require.NoError(r, err)
		timed := shop
		timed.Options.TimeoutSeconds, timed.Options.AllowWatchBookmarks = new(int64(600)), true
		stream := r.watch(timed)
		cancel()
		assert.Equal(r, []string{"end"}, arrived(cancelled))

		r.add(member(secrets, "b", "other", "blog"))
		bookmark := <-stream.ResultChan()
		assert.Equal(r, watch.Bookmark, bookmark.Type)
		assert.Equal(r, []string{"end"}, arrived(stream))
		_, err = r.watchShopFrom(r.ctx, bookmark.Object.(*object).GetResourceVersion())
		assert.NoError(r, err)
	})
}

// chatty is a server whose one watch the test feeds, which is quicker than writing.
type chatty struct {
	cluster.Wrapper
	events *watch.FakeWatcher
}

func (c chatty) Watch(context.Context, cluster.WatchRequest) (watch.Interface, error) {
	return c.events, nil
}

func TestASlowReaderHoldsUpNobody(t *testing.T) {
	withRig(t, func(r *rig) {
		events := watch.NewFake()
		r.replaceCache(chatty{cluster.Wrapper{Cluster: r.server}, events})
		slow, quick := r.watch(shop), r.watch(shop)
		for i := range 10_100 {
			obj := member(secrets, "a", "x", "shop")
			obj.SetResourceVersion(fmt.Sprint(1000 + i))
			events.Modify(obj)
			require.Equal(r, obj, (<-quick.ResultChan()).Object)
		}
		assert.Equal(r, []string{"ADDED x", "Expired", "end"}, arrived(slow))
	})
}

func TestAnIdleWatchHasNoGoroutine(t *testing.T) {
	withRig(t, func(r *rig) {
		r.names(shop)
		before := runtime.NumGoroutine()
		var streams []watch.Interface
		for range 100 {
			streams = append(streams, r.watch(shop))
		}
		r.addToShop("x")
		for _, stream := range streams {
			<-stream.ResultChan()
		}
		synctest.Wait()
		assert.Less(r, runtime.NumGoroutine(), before+10)
	})
}
