package render_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render"
)

// numbered names the object of each render after its number, and then calls then.
func numbered(v *versioned, then func(ctx context.Context, n int32) error) *versioned {
	var renders atomic.Int32
	v.during = func(ctx context.Context, result *render.Result) error {
		n := renders.Add(1)
		result.Manifests[0].Object.SetName(fmt.Sprint(n))
		if then == nil {
			return nil
		}
		return then(ctx, n)
	}
	return v
}

// served returns the number of the render that answered, or the error.
func served(ctx context.Context, r render.Renderer, req render.Request) string {
	result, err := r.Render(ctx, req)
	if err != nil {
		return err.Error()
	}
	defer result.Manifests[0].Object.SetName("corrupted by a caller")
	return result.Manifests[0].Object.GetName()
}

func TestCacheRendersAgainOnlyWhenItMust(t *testing.T) {
	type requests = []render.Request
	a, b, c := render.Request{Revision: "a"}, render.Request{Revision: "b"}, render.Request{Revision: "c"}
	at := func(d time.Duration) render.Request { return render.Request{Time: noon.Add(d)} }
	failFirst := func(_ context.Context, n int32) error {
		if n == 1 {
			return errors.New("failed")
		}
		return nil
	}
	head := func() *versioned { return numbered(&versioned{head: "a"}, nil) }
	expiring := func() *versioned { return numbered(&versioned{head: "a", validUntil: noon}, nil) }
	for name, test := range map[string]struct {
		cache    *render.Cache
		source   render.Renderer
		requests requests
		want     string
	}{
		"by resolved revision": {&render.Cache{}, head(), requests{{}, a, b, {}, b}, "1 1 2 1 2"},
		"hard refresh":         {&render.Cache{}, head(), requests{{}, {HardRefresh: true}, {}}, "1 2 2"},
		"valid until":          {&render.Cache{}, expiring(), requests{at(-9), at(-1), at(0)}, "1 1 2"},
		"before it was made":   {&render.Cache{}, expiring(), requests{at(-1), at(-9)}, "1 2"},
		"no time":              {&render.Cache{}, expiring(), requests{{}, {}}, "1 2"},
		"timeless":             {&render.Cache{}, head(), requests{at(0), at(-9), at(9)}, "1 1 1"},
		"error":                {&render.Cache{}, numbered(&versioned{head: "a"}, failFirst), requests{{}, {}, {}}, "failed 2 2"},
		"no revision":          {&render.Cache{}, numbered(&versioned{}, nil), requests{{}, {}}, "1 2"},
		"a part without one":   {&render.Cache{}, render.Join(head(), render.Join(head(), &versioned{})), requests{{}, {}}, "1 2"},
		"joined":               {&render.Cache{}, render.Join(head(), head()), requests{{}, {}}, "1 1"},
		"no resolver":          {&render.Cache{}, render.Func(head().Render), requests{{}, {}, a}, "1 2 2"},
		"least recently used":  {&render.Cache{MaxEntries: 2}, head(), requests{a, b, a, c, a, b}, "1 2 1 3 1 4"},
		"room for one":         {&render.Cache{MaxSize: 2000}, head(), requests{a, a, b, b, a}, "1 1 2 2 3"},
		"too large":            {&render.Cache{MaxSize: 10}, head(), requests{a, a}, "1 2"},
	} {
		t.Run(name, func(t *testing.T) {
			r := test.cache.Wrap("key", test.source)
			var got []string
			for _, req := range test.requests {
				got = append(got, served(t.Context(), r, req))
			}
			assert.Equal(t, test.want, strings.Join(got, " "))
		})
	}
}

func TestCacheIsSharedByKeyAndFollowsTheHead(t *testing.T) {
	var cache render.Cache
	source := numbered(&versioned{head: "a"}, nil)
	ask := func(key string) string { return served(t.Context(), cache.Wrap(key, source), render.Request{}) }
	assert.Equal(t, []string{"1", "2", "1"}, []string{ask("one"), ask("two"), ask("one")})
	source.head = "b"
	assert.Equal(t, "3", ask("one"))
	assert.Implements(t, (*render.Resolver)(nil), cache.Wrap("one", source))
}

func TestCacheSharesOneRenderAndSurvivesItsCaller(t *testing.T) {
	for _, test := range []struct{ end, first, others string }{
		{"finishes", "1", "1"}, {"fails", "failed", "failed"}, {"is cancelled", "context canceled", "2"}, {"panics", "", "2"},
	} {
		t.Run(test.end, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				release := make(chan struct{})
				r := (&render.Cache{}).Wrap("key", numbered(&versioned{head: "a"}, func(ctx context.Context, n int32) error {
					<-release
					switch {
					case n == 1 && test.end == "panics":
						panic("in the source")
					case test.end == "fails":
						return errors.New("failed")
					}
					return ctx.Err()
				}))
				var callers sync.WaitGroup
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				callers.Go(func() {
					defer func() { assert.Equal(t, test.end == "panics", recover() != nil) }()
					assert.Equal(t, test.first, served(ctx, r, render.Request{}))
				})
				synctest.Wait()
				for range 5 {
					callers.Go(func() { assert.Equal(t, test.others, served(t.Context(), r, render.Request{})) })
				}
				impatient, stop := context.WithTimeout(t.Context(), time.Second)
				defer stop()
				assert.Equal(t, "context deadline exceeded", served(impatient, r, render.Request{}))
				if test.end == "is cancelled" {
					cancel()
				}
				close(release)
				callers.Wait()
			})
		})
	}
}

func TestSlowRenderDoesNotReplaceTheHardRefreshThatOvertookIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		r := (&render.Cache{}).Wrap("key", numbered(&versioned{head: "a"}, func(_ context.Context, n int32) error {
			if n == 1 {
				<-release
			}
			return nil
		}))
		go served(t.Context(), r, render.Request{})
		synctest.Wait()
		require.Equal(t, "2", served(t.Context(), r, render.Request{HardRefresh: true}))
		close(release)
		synctest.Wait()
		assert.Equal(t, "2", served(t.Context(), r, render.Request{}))
	})
}

func TestACacheKeepsAnInstallAndAnUpgradeApart(t *testing.T) {
	renders := 0
	cached := new(render.Cache).Wrap("chart", render.Func(func(_ context.Context, req render.Request) (render.Result, error) {
		renders++
		return render.Result{Revision: req.Revision, Empty: []string{fmt.Sprint(req.Upgrade)}}, nil
	}))
	for i, step := range []struct {
		upgrade, hard bool
		renders       int
	}{{false, false, 1}, {true, false, 2}, {false, false, 2}, {true, false, 2}, {false, true, 3}, {true, false, 4}} {
		result, err := cached.Render(t.Context(), render.Request{Revision: "r1", Upgrade: step.upgrade, HardRefresh: step.hard})
		require.NoError(t, err)
		require.Equal(t, []string{fmt.Sprint(step.upgrade)}, result.Empty, i)
		require.Equal(t, step.renders, renders, i)
	}
}
