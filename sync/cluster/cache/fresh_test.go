package cache_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/internal/testkit/flaky"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// Random writers and readers work on three widgets, while the watches lag, drop and expire and replies cross or get
// lost. No Cached answer may be older than what a reply has shown before, and in the end all is as on the server.
// SYNCLINE_CACHE_SEEDS asks for more histories.
func TestNoAnswerIsOlderThanAnEarlierReply(t *testing.T) {
	seeds, err := strconv.Atoi(os.Getenv("SYNCLINE_CACHE_SEEDS"))
	if err != nil {
		seeds = 60
	}
	var remembered, stale int
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			withRig(t, func(r *rig) {
				h := newHistory(r, seed)
				for range 150 {
					h.step()
				}
				h.settle()
				remembered, stale = remembered+h.remembered, stale+h.stale
			})
		})
	}
	assert.Greater(t, remembered, 10*seeds, "answers from memory")
	assert.Greater(t, stale, seeds, "of those, answers that lagged")
}

// subject is one widget's true past, and what the cache's users have been told of it.
type subject struct {
	key    cluster.Key
	states []moment
	// No state before floor may be served. The widget may be left out of a set only if it was outside that at shown
	// or later: a deletion, or a list without labels, does not say which set it was in.
	floor, shown int
	// left is the floor for the states in one set, which a list of that set raises by leaving the widget out.
	left map[string]int
}

// moment is one state of a widget. The version is empty if it did not exist.
type moment struct{ version, set string }

type history struct {
	*rig
	dice              *rand.Rand
	user              cluster.Cluster
	subjects          []*subject
	depth, writes     int
	remembered, stale int
	// follower is a watch of one set, and followed what that has shown.
	follower watch.Interface
	followed map[string]string
}

func newHistory(r *rig, seed uint64) *history {
	h := &history{rig: r, dice: rand.New(rand.NewPCG(seed, 0))}
	r.add(definition("Namespaced"))
	for _, at := range [][2]string{{"a", "x"}, {"a", "y"}, {"b", "z"}} {
		h.subjects = append(h.subjects, &subject{key: cluster.Key{Group: widgets.Group, Kind: widgets.Kind, Namespace: at[0], Name: at[1]}, states: []moment{{}}, left: map[string]int{}})
	}
	config := flaky.Rough(seed)
	config.LongestLag = time.Second
	r.watches = flaky.New(r.server, config)
	r.replaceCache(slowReplies{cluster.Wrapper{Cluster: r.watches}})
	if seed%4 == 0 { // then each namespace has a feed of its own
		r.server.Forbid(fake.VerbWatch, widgets.GroupKind(), "default")
	}
	var err error
	h.user, err = r.cache.Impersonate(cluster.ImpersonateRequest{User: "ann"})
	require.NoError(r, err)
	return h
}

// slowReplies runs the function in a request's context between the server's answer and its arrival. The cache's own
// lists take a while to arrive.
type slowReplies struct{ cluster.Wrapper }

type meanwhileKey struct{}

func arrive[T any](ctx context.Context, answer T, err error) (T, error) {
	if meanwhile, ok := ctx.Value(meanwhileKey{}).(func() error); !ok {
		time.Sleep(50 * time.Millisecond)
	} else if lost := meanwhile(); lost != nil {
		var none T
		return none, lost
	}
	return answer, err
}

func (s slowReplies) Get(ctx context.Context, req cluster.GetRequest) (*object, error) {
	obj, err := s.Cluster.Get(ctx, req)
	return arrive(ctx, obj, err)
}

func (s slowReplies) List(ctx context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	list, err := s.Cluster.List(ctx, req)
	return arrive(ctx, list, err)
}

func (s slowReplies) Create(ctx context.Context, req cluster.CreateRequest) (*object, error) {
	obj, err := s.Cluster.Create(ctx, req)
	return arrive(ctx, obj, err)
}

func (s slowReplies) Patch(ctx context.Context, req cluster.PatchRequest) (*object, error) {
	obj, err := s.Cluster.Patch(ctx, req)
	return arrive(ctx, obj, err)
}

func (s slowReplies) Delete(ctx context.Context, req cluster.DeleteRequest) error {
	_, err := arrive(ctx, 0, s.Cluster.Delete(ctx, req))
	return err
}

func (s slowReplies) Impersonate(req cluster.ImpersonateRequest) (cluster.Cluster, error) {
	as, err := s.Cluster.(cluster.Impersonator).Impersonate(req)
	return slowReplies{cluster.Wrapper{Cluster: as}}, err
}

func oneOf[T any](h *history, choices ...T) T { return choices[h.dice.IntN(len(choices))] }

// record adds the server's present to each past, and returns the index of that.
func (h *history) record() map[*subject]int {
	now := map[*subject]int{}
	for _, s := range h.subjects {
		var m moment
		if obj := h.server.Object(s.key); obj != nil {
			m = moment{obj.GetResourceVersion(), tracking.Label(obj, tracking.SetLabel)}
		}
		if m != s.states[len(s.states)-1] {
			s.states = append(s.states, m)
		}
		now[s] = len(s.states) - 1
	}
	return now
}

// exchange is a request's context, and the states from which the server first answered it.
type exchange struct {
	ctx      context.Context
	answered map[*subject]int
}

func (h *history) begin(lose bool) *exchange {
	e := &exchange{}
	e.ctx = context.WithValue(h.ctx, meanwhileKey{}, func() error {
		if now := h.record(); e.answered == nil {
			e.answered = now
		}
		if h.depth++; h.depth < 3 && h.dice.IntN(4) == 0 {
			for range 1 + h.dice.IntN(4) {
				h.step()
			}
		}
		if h.depth--; lose {
			return errors.New("the reply was lost")
		}
		return nil
	})
	return e
}

func (h *history) step() {
	synctest.Wait()
	switch roll := h.dice.IntN(100); {
	case roll < 20:
		h.write(h.ctx, h.server, oneOf(h, h.subjects...))
		h.record()
	case roll < 35:
		h.writeThroughCache()
	case roll < 41:
		h.get()
	case roll < 49:
		h.list()
	case roll < 78:
		h.cachedList()
	case roll < 85:
		h.cachedGet()
	case roll < 88:
		h.follow()
	default:
		step := func() { h.watches.Step(1) }
		wait := func() { h.pass(oneOf(h, time.Second/5, time.Second, time.Second, time.Minute, 3*time.Minute)) }
		oneOf(h, h.watches.Hold, h.watches.Hold, h.watches.Release, step, step, step, wait, wait, wait, wait)()
	}
}

func (h *history) version() schema.GroupVersionKind {
	return widgets.GroupKind().WithVersion(oneOf(h, "v1", "v1", "v1", "v2"))
}

func (h *history) someone() cluster.Cluster {
	return oneOf[cluster.Cluster](h, h.cache, h.cache, h.user)
}

// write changes a widget, and reports whether the reply would show it.
func (h *history) write(ctx context.Context, c cluster.Cluster, s *subject) (shows bool) {
	h.writes++
	set := oneOf(h, "shop", "shop", "shop", "blog", "")
	obj, live := member(h.version(), s.key.Namespace, s.key.Name, set), h.server.Object(s.key)
	patch := oneOf(h, "", "", fmt.Sprintf(`{"size":%d}`, h.writes), fmt.Sprintf(`{"size":%d}`, h.writes),
		`{"metadata":{"labels":{"`+tracking.SetLabel+`":"`+oneOf(h, "shop", "blog")+`"}}}`, `{"metadata":{"labels":null}}`)
	if live != nil && live.GetDeletionTimestamp() != nil {
		patch = `{"metadata":{"finalizers":null}}`
	}
	var err error
	switch {
	case live == nil:
		obj.SetFinalizers(oneOf(h, nil, nil, []string{"example.com/hold"}))
		_, err = c.Create(ctx, cluster.CreateRequest{Object: obj})
	case patch == "":
		err = c.Delete(ctx, deletionOf(obj))
	default:
		_, err = c.Patch(ctx, patchOf(obj, patch))
	}
	require.Empty(h, apierrors.ReasonForError(err), err)
	return live == nil || patch != ""
}

func (h *history) writeThroughCache() {
	s, e := oneOf(h, h.subjects...), h.begin(h.dice.IntN(5) == 0)
	if h.write(e.ctx, h.someone(), s) {
		s.shown = max(s.shown, e.answered[s])
	}
	s.floor = max(s.floor, e.answered[s])
}

func (h *history) get() {
	s, e := oneOf(h, h.subjects...), h.begin(false)
	_, err := h.someone().Get(e.ctx, cluster.GetRequest{GVK: h.version(), Namespace: s.key.Namespace, Name: s.key.Name})
	require.True(h, err == nil || apierrors.IsNotFound(err), err)
	s.floor, s.shown = max(s.floor, e.answered[s]), max(s.shown, e.answered[s])
}

// list reads from the server, in pages or whole.
func (h *history) list() {
	set := oneOf(h, "shop", "shop", "blog", "")
	req := membersOf(h.version(), oneOf(h, "a", "a", "b", ""), set)
	req.Cached, req.MetadataOnly, req.Brief, req.Options.Limit = false, oneOf(h, false, true), oneOf(h, false, true), oneOf[int64](h, 0, 1)
	if set == "" {
		req.Options.LabelSelector = ""
	}
	c, e := h.someone(), h.begin(false)
	for more := true; more; more = req.Options.Continue != "" {
		page, err := c.List(e.ctx, req)
		require.NoError(h, err)
		req.Options.Continue = page.GetContinue()
	}
	for _, s := range h.subjects {
		at := e.answered[s]
		switch {
		case req.Namespace != "" && req.Namespace != s.key.Namespace:
			continue
		case set != "" && s.states[at].set != set:
			s.left[set] = max(s.left[set], at)
			continue
		case set != "" || !req.MetadataOnly || !req.Brief:
			s.shown = max(s.shown, at)
		}
		s.floor = max(s.floor, at)
	}
}

// bounds copies what has been told so far. What is told during a request does not bind its answer.
func (h *history) bounds() map[*subject]subject {
	all := map[*subject]subject{}
	for _, s := range h.subjects {
		all[s] = subject{floor: s.floor, shown: s.shown, left: maps.Clone(s.left)}
	}
	return all
}

func (h *history) checkServed(s *subject, before subject, obj *object) (current bool) {
	at := -1
	served, _ := strconv.Atoi(obj.GetResourceVersion())
	for i, m := range s.states { // one request can store a state and then delete it, so not all are recorded
		if version, err := strconv.Atoi(m.version); err == nil && version <= served {
			at = i
		}
	}
	require.GreaterOrEqual(h, at, max(before.floor, before.left[tracking.Label(obj, tracking.SetLabel)]), "%s is served at %d; its states are %v", s.key, served, s.states)
	return at == len(s.states)-1
}

func (h *history) cachedList() {
	set, e, before := oneOf(h, "shop", "shop", "blog"), h.begin(false), h.bounds()
	req := membersOf(h.version(), oneOf(h, "a", "a", "b", ""), set)
	list, err := h.cache.List(e.ctx, req)
	require.NoError(h, err)
	current := true
	for _, s := range h.subjects {
		if i := slices.IndexFunc(list.Items, func(item object) bool { return cluster.KeyOf(&item) == s.key }); i >= 0 {
			require.Equal(h, req.GVK, list.Items[i].GroupVersionKind())
			require.Equal(h, set, tracking.Label(&list.Items[i], tracking.SetLabel))
			current = h.checkServed(s, before[s], &list.Items[i]) && current
		} else if req.Namespace == "" || req.Namespace == s.key.Namespace {
			since := s.states[before[s].shown:]
			require.True(h, slices.ContainsFunc(since, func(m moment) bool { return m.set != set }), "%s is left out of %s, although it was %v", s.key, set, since)
		}
	}
	if e.answered == nil {
		if h.remembered++; !current {
			h.stale++
		}
	}
}

func (h *history) cachedGet() {
	s, e, before := oneOf(h, h.subjects...), h.begin(false), h.bounds()
	obj, err := h.cache.Get(e.ctx, cluster.GetRequest{GVK: h.version(), Namespace: s.key.Namespace, Name: s.key.Name, Cached: true})
	if err != nil {
		require.True(h, apierrors.IsNotFound(err), err)
		require.NotNil(h, e.answered, "an absence is confirmed with the server")
		return
	}
	h.checkServed(s, before[s], obj)
}

// follow does what a client of a watch does: it lists, applies the events, and starts over after an error.
func (h *history) follow() {
	if h.follower == nil {
		req := membersOf(widgets, "a", "shop")
		list, err := h.cache.List(h.ctx, req)
		require.NoError(h, err)
		h.followed = versionsOf(list)
		options := metav1.ListOptions{LabelSelector: req.Options.LabelSelector, ResourceVersion: list.GetResourceVersion()}
		if h.follower, err = h.cache.Watch(h.ctx, cluster.WatchRequest{GVK: widgets, Namespace: "a", Options: options}); err != nil {
			require.True(h, apierrors.IsResourceExpired(err), err)
			return
		}
	}
	for h.follower != nil {
		synctest.Wait()
		select {
		case event := <-h.follower.ResultChan():
			switch obj, _ := event.Object.(*object); {
			case obj == nil:
				h.follower.Stop()
				h.follower = nil
			case event.Type == watch.Deleted:
				delete(h.followed, obj.GetName())
			default:
				h.followed[obj.GetName()] = obj.GetResourceVersion()
			}
		default:
			return
		}
	}
}

func versionsOf(list *unstructured.UnstructuredList) map[string]string {
	versions := map[string]string{}
	for _, item := range list.Items {
		versions[item.GetName()] = item.GetResourceVersion()
	}
	return versions
}

// settle checks that a cache with sound watches comes to equal the server, and to need it no more.
func (h *history) settle() {
	h.watches.Calm()
	reads := []cluster.ListRequest{membersOf(widgets, "a", "shop"), membersOf(widgets, "a", "blog"), membersOf(widgets, "b", "shop")}
	for range 3 {
		h.pass(time.Minute)
		h.follow()
		for _, req := range reads {
			h.names(req)
		}
	}
	for i, req := range reads {
		want, err := h.server.List(h.ctx, req)
		require.NoError(h, err)
		require.Empty(h, h.requests(func() {
			got, err := h.cache.List(h.ctx, req)
			require.NoError(h, err)
			require.Equal(h, want.Items, got.Items)
		}))
		if i == 0 {
			require.True(h, maps.Equal(versionsOf(want), h.followed), "the watch has shown %v, and the server has %v", h.followed, versionsOf(want))
		}
	}
}
