package cache_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// These orders of events are too rare for the random histories to meet them every time.

func (r *rig) listShopOnTheServer() string {
	req := shop
	req.Cached = false
	return r.names(req)
}

func TestALateEventDoesNotUndoAList(t *testing.T) {
	withRig(t, func(r *rig) {
		r.names(shop)
		r.watches.Hold()
		r.addToShop("x")
		r.remove("x")
		require.Empty(r, r.listShopOnTheServer())
		r.watches.Step(1)
		r.asks("", shop)
		r.watches.Step(1)
		r.remembers("", shop)
	})
}

func TestALateReplyDoesNotUndoAList(t *testing.T) {
	withRig(t, func(r *rig) {
		r.names(shop)
		r.watches.Hold()
		r.server.InterceptReply(func(req fake.Request) error {
			if req.Verb == fake.VerbCreate {
				r.remove("x")
				require.Empty(r, r.listShopOnTheServer())
			}
			return nil
		})
		_, err := r.cache.Create(r.ctx, cluster.CreateRequest{Object: member(secrets, "a", "x", "shop")})
		require.NoError(r, err)
		r.asks("", shop)
	})
}

func TestAWatchHearsTheEndOfAnObjectThatOnlyAReplyHasShown(t *testing.T) {
	withRig(t, func(r *rig) {
		stream := r.watch(shop)
		r.watches.Hold()
		_, err := r.cache.Create(r.ctx, cluster.CreateRequest{Object: member(secrets, "a", "x", "shop")})
		require.NoError(r, err)
		r.remembers("x", shop)
		r.remove("x")
		r.watches.Expire()
		r.pass(time.Second)
		assert.Equal(r, []string{"DELETED x"}, arrived(stream))
	})
}

func TestTheDoubtAfterADeletionPasses(t *testing.T) {
	withRig(t, func(r *rig) {
		r.addToShop("x")
		r.watch(shop)
		require.NoError(r, r.cache.Delete(r.ctx, deletionOf(member(secrets, "a", "x", ""))))
		r.pass(3 * time.Minute)
		r.addToShop("x")
		r.remembers("x", shop)
	})
}
