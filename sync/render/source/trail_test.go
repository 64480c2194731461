package source_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/sourcetest"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

func resolved(t *testing.T, resolver render.Resolver) string {
	t.Helper()
	revision, err := resolver.Resolve(t.Context(), render.Request{HardRefresh: true})
	require.NoError(t, err)
	return revision
}

func TestABranchThatMovesAtAnyDepthIsANewRevisionAndTheOldOneStays(t *testing.T) {
	deep := repoWith(t, baseWith("old"))
	middle := repoWith(t, listing(deep.URL()+"//.?ref=main"))
	top := repoWith(t, listing(middle.URL()+"//.?ref="+middle.Head()))
	renderer := fetching(t, top.URL(), source.Options{})
	first := latest(t, renderer)
	assert.Regexp(t, "^"+top.Head()+`~\w+\.[0-9a-f]{8}=`+deep.Head()+"$", first.Revision)

	deep.Commit(baseWith("new"))
	next := resolved(t, renderer)
	second := latest(t, renderer)
	assert.Equal(t, []string{"new"}, names(second))
	assert.Equal(t, next, second.Revision)
	assert.NotEqual(t, first.Revision, next)

	for _, again := range []*source.Renderer{renderer, fetching(t, top.URL(), source.Options{})} {
		assert.Equal(t, first, mustRender(t, again, render.Request{Revision: first.Revision}))
	}
	target := specs(t, "[{repoURL: %q, path: ., targetRevision: %q}]", top.URL(), first.Revision)
	assert.Equal(t, first, latest(t, mustNew(t, target, source.Options{FetchDependencies: true})))

	unpinned := mustRender(t, renderer, render.Request{Revision: top.Head()})
	assert.Equal(t, second.Revision, unpinned.Revision)
	require.Len(t, unpinned.Warnings, 1)
	assert.Contains(t, unpinned.Warnings[0].Message, deep.URL()+" is not pinned")
}

// Histories hold pins, so a key that changed would leave their dependencies unpinned.
func TestThePinOfADependencyIsAStoredFormat(t *testing.T) {
	url := sourcetest.New(t).File("/app.yaml", configMap("a"))
	key := "app." + sourcetest.Digest(`["file" "` + url + `" "" ""]`)[len("sha256:"):][:8]
	mark := sourcetest.Digest(key + configMap("a"))[len("sha256:"):][:16]
	assert.Equal(t, "~"+key+"="+mark, latest(t, fetchingLocally(t, listing(url), source.Options{})).Pins)
}

func TestEachOfSeveralSourcesHasItsOwnPins(t *testing.T) {
	base := repoWith(t, baseWith("old"))
	plain, top := repoWith(t, files{"a.yaml": configMap("plain")}), repoWith(t, listing(base.URL()+"//."))
	renderer := mustNew(t, specs(t, "[{repoURL: %q, path: .}, {repoURL: %q, path: .}]", top.URL(), plain.URL()), source.Options{FetchDependencies: true})
	first := latest(t, renderer)
	assert.True(t, strings.HasSuffix(first.Revision, base.Head()+","+plain.Head()), first.Revision)
	assert.Equal(t, first.Revision, resolved(t, renderer))
	base.Commit(baseWith("new"))
	assert.Equal(t, first, mustRender(t, renderer, render.Request{Revision: first.Revision}))
}

func TestARefOfABaseMeansWhatItDoesToGit(t *testing.T) {
	base := repoWith(t, baseWith("tag"))
	base.Tag("both")
	base.Tag("v1.0.0")
	base.Commit(baseWith("branch"))
	base.Branch("both")
	base.Branch("1.x")
	for ref, want := range (files{"both": "tag", "1.x": "branch", "refs/heads/both": "branch", "": "branch"}) {
		assert.Equal(t, []string{want}, names(latest(t, fetchingLocally(t, listing(base.URL()+"//.?ref="+ref), source.Options{AllowLocal: true}))), ref)
	}
}

func TestARepeatRenderFetchesNoContent(t *testing.T) {
	server := sourcetest.New(t)
	contents := listing(server.File("/a.yaml", configMap("a")), server.Git("base", repoWith(t, baseWith("b")))+"?ref=main")
	for _, renderer := range []render.Renderer{fetching(t, repoWith(t, contents).URL(), source.Options{}), fetchingLocally(t, contents, source.Options{})} {
		first := latest(t, renderer)
		assert.Len(t, server.Downloads(), 2)
		assert.Equal(t, first, latest(t, renderer))
		assert.Empty(t, server.Downloads())
	}
}

func TestWhatFloatsIsResolvedOnlyAsOftenAsAsked(t *testing.T) {
	server, began := sourcetest.New(t), time.Unix(1000, 0)
	renderer := fetching(t, repoWith(t, listing(server.File("/a.yaml", configMap("old")))).URL(), source.Options{ResolveEvery: time.Minute})
	mustRender(t, renderer, render.Request{Time: began})
	server.File("/a.yaml", configMap("new"))
	assert.Equal(t, []string{"old"}, names(mustRender(t, renderer, render.Request{Time: began.Add(time.Second)})))
	assert.Equal(t, []string{"new"}, names(mustRender(t, renderer, render.Request{Time: began.Add(time.Minute)})))
}

func TestAFileThatChangesWithinItsSecondIsSeenTo(t *testing.T) {
	server, modified := sourcetest.New(t), time.Unix(1000, 0).UTC()
	publish := func(name string, age time.Duration) string {
		return server.Handle("/a.yaml", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Date", modified.Add(age).Format(http.TimeFormat))
			http.ServeContent(w, r, "", modified, strings.NewReader(configMap(name)))
		}))
	}
	renderer := fetchingLocally(t, listing(publish("old", 0)), source.Options{})
	latest(t, renderer)
	publish("new", time.Second)
	assert.Equal(t, []string{"new"}, names(latest(t, renderer)))
	server.Requests()
	assert.Equal(t, []string{"new"}, names(latest(t, renderer)))
	assert.Empty(t, server.Downloads())
}

func TestAFileThatCannotBeHadAgainIsSaidToHaveChanged(t *testing.T) {
	server := sourcetest.New(t)
	contents := listing(server.File("/a.yaml", configMap("old")))
	top := repoWith(t, contents)
	renderer, local := fetching(t, top.URL(), source.Options{}), fetchingLocally(t, contents, source.Options{})
	first, pins := latest(t, renderer), latest(t, local).Pins
	server.File("/a.yaml", configMap("new"))
	second := latest(t, renderer)
	assert.Equal(t, first, mustRender(t, renderer, render.Request{Revision: first.Revision}), "it is still in memory")
	assert.Equal(t, []string{"old"}, names(mustRender(t, local, render.Request{Pins: pins})))

	elsewhere := mustRender(t, fetching(t, top.URL(), source.Options{}), render.Request{Revision: first.Revision})
	assert.Equal(t, second.Revision, elsewhere.Revision)
	require.Len(t, elsewhere.Warnings, 1)
	assert.Contains(t, elsewhere.Warnings[0].Message, server.URL+"/a.yaml has changed")
	_, err := fetchingLocally(t, contents, source.Options{}).Render(t.Context(), render.Request{Pins: pins})
	assert.ErrorContains(t, err, "has changed while the operation ran")
}

func TestASourceThatCannotBeRenderedResolvesWithoutPins(t *testing.T) {
	top := repoWith(t, listing(sourcetest.New(t).URL+"/missing.yaml"))
	assert.Equal(t, top.Head(), resolved(t, fetching(t, top.URL(), source.Options{})))
}

func TestADownloadThatIsTooLargeToKeepIsFetchedAgain(t *testing.T) {
	server := sourcetest.New(t)
	opts := source.Options{Cache: source.NewCache(source.CacheOptions{DownloadSize: 10})}
	renderer := fetchingLocally(t, listing(server.File("/a.yaml", configMap("a"))), opts)
	assert.Equal(t, latest(t, renderer), latest(t, renderer))
	assert.Len(t, server.Downloads(), 2)
}
