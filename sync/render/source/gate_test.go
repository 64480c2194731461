package source_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/internal/sourcetest"
	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/source"
)

func project(t *testing.T, sourceRepos ...string) *permissions.Policy {
	policy, err := permissions.Compile(permissions.Project{Name: "team", SourceRepos: sourceRepos})
	require.NoError(t, err)
	return policy
}

func assertDenied(t *testing.T, err error) {
	t.Helper()
	assert.ErrorAs(t, err, new(*permissions.Denial))
}

// listing is a kustomization with resources.
func listing(resources ...string) files {
	return files{"kustomization.yaml": fmt.Sprintf("resources: [%s]", `"`+strings.Join(resources, `", "`)+`"`)}
}

// baseWith is a kustomization with one object.
func baseWith(name string) files {
	return files{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap(name)}
}

func repoWith(t *testing.T, contents files) *gittest.Repo {
	repo := gittest.New(t)
	repo.Commit(contents)
	return repo
}

// fetching renders the top of a repository with its dependencies.
func fetching(t *testing.T, url string, opts source.Options) *source.Renderer {
	opts.FetchDependencies = true
	return mustNew(t, specs(t, "[{repoURL: %q, path: .}]", url), opts)
}

func fetchingLocally(t *testing.T, contents files, opts source.Options) render.Renderer {
	opts.FetchDependencies = true
	return mustLocal(t, contents, "{}", opts)
}

func needing(repository, version string) files {
	return files{"Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{name: demo, version: %q, repository: %q}]}", version, repository)}
}

func TestNothingIsFetchedUnlessThatIsAskedFor(t *testing.T) {
	server := sourcetest.New(t)
	top := repoWith(t, listing("sub"))
	top.SubmoduleAt("sub", server.URL+"/sub.git", top.Head())
	for _, renderer := range []render.Renderer{
		mustLocal(t, listing(server.File("/a.yaml", configMap("a"))), "{}", source.Options{}),
		mustLocal(t, listing(server.URL+"/base.git?ref=main"), "{}", source.Options{}),
		mustLocal(t, needing(server.URL, "1.x"), "{}", source.Options{}),
		mustNew(t, specs(t, "[{repoURL: %q, path: .}]", top.URL()), source.Options{}),
	} {
		require.Error(t, failure(t, renderer))
	}
	assert.Empty(t, server.Requests())
}

func TestAForbiddenURLIsNeverContacted(t *testing.T) {
	good, bad := sourcetest.New(t), sourcetest.New(t)
	good.List("demo", "1.0.0", bad.URL+"/demo.tgz", "")
	good.Redirect("/moved/index.yaml", bad.URL+"/index.yaml")
	good.Redirect("/moved.git/info/refs", bad.URL+"/base.git/info/refs?service=git-upload-pack")
	holder := repoWith(t, listing("sub"))
	holder.SubmoduleAt("sub", bad.URL+"/sub.git", holder.Head())
	ways := map[string]files{
		"a file":                    listing(bad.URL + "/a.yaml"),
		"a file behind a redirect":  listing(good.Redirect("/a.yaml", bad.URL+"/a.yaml")),
		"a base":                    listing(bad.URL + "/base.git?ref=main"),
		"a base behind a redirect":  listing(good.URL + "/moved.git?ref=main"),
		"a base of a base":          listing(repoWith(t, listing(bad.URL+"/base.git?ref=main")).URL() + "//."),
		"a submodule of a base":     listing(holder.URL() + "//."),
		"a chart":                   needing(bad.URL, "1.x"),
		"a chart in a registry":     needing("oci://"+bad.Host()+"/charts", "1.x"),
		"a chart behind a redirect": needing(good.URL+"/moved", "1.x"),
		"a chart that an index has": needing(good.URL, "1.x"),
		"a chart in helmCharts":     {"kustomization.yaml": fmt.Sprintf("helmCharts: [{name: demo, repo: %q}]", bad.URL)},
	}
	refusal := errors.New("not that one")
	for name, contents := range ways {
		t.Run(name, func(t *testing.T) {
			opts := source.Options{AllowLocal: true, PlainHTTP: []string{"*"}}
			opts.Permissions = project(t, "file://**", good.URL, good.URL+"/*")
			assertDenied(t, failure(t, fetchingLocally(t, contents, opts)))
			opts.Permissions = project(t, "*", "!*://"+bad.Host()+"**")
			assertDenied(t, failure(t, fetchingLocally(t, contents, opts)))
			opts.Permissions, opts.Credentials = nil, func(_ context.Context, url string) (git.RepositoryOptions, error) {
				if strings.Contains(url, bad.Host()) {
					return git.RepositoryOptions{}, refusal
				}
				return git.RepositoryOptions{}, nil
			}
			assert.ErrorIs(t, failure(t, fetchingLocally(t, contents, opts)), refusal)
			assert.Empty(t, bad.Requests())
		})
	}
}

func TestASourcesOwnRepositoryMayKeepItsArchivesOnAHostThatIsNotDenied(t *testing.T) {
	index, store := sourcetest.New(t), sourcetest.New(t)
	archive := sourcetest.Archive(t, files{"demo/Chart.yaml": "{apiVersion: v2, name: demo, version: 1.0.0}", "demo/templates/a.yaml": configMap("a")})
	index.List("demo", "1.0.0", store.File("/demo.tgz", archive), sourcetest.Digest(archive))
	under := func(entries ...string) render.Renderer {
		opts := source.Options{FetchDependencies: true, Permissions: project(t, entries...)}
		return mustNew(t, specs(t, "[{repoURL: %q, chart: demo, targetRevision: 1.0.0}]", index.URL), opts)
	}
	assertDenied(t, failure(t, under("*", "!*://"+store.Host()+"**")))
	assert.Empty(t, store.Requests())

	need(t, "helm")
	result, err := under(index.URL).Render(t.Context(), render.Request{})
	require.NoError(t, err)
	assert.Len(t, result.Manifests, 1)
}

func TestAURLIsJudgedByWhereItLeads(t *testing.T) {
	server := sourcetest.New(t)
	opts := source.Options{Permissions: project(t, server.URL+"/open/**", "http://*.example/**")}
	for _, url := range []string{
		server.URL + "/open/../closed/a.yaml", server.URL + "/open/%2e%2e/closed/a.yaml",
		server.URL + "?.example/a.yaml", "http://a.example:@" + server.Host() + "/a.yaml",
	} {
		assert.ErrorContains(t, failure(t, fetchingLocally(t, listing(url), opts)), "sourceRepos", url)
	}
	assert.Empty(t, server.Requests())
}

func TestARenderThatIsKeptIsNoLongerGivenOnceADependencyIsForbidden(t *testing.T) {
	base := repoWith(t, baseWith("a"))
	top, opts := repoWith(t, listing(base.URL()+"//.?ref="+base.Head())), source.Options{Cache: source.NewCache(source.CacheOptions{})}
	assert.Equal(t, top.Head(), latest(t, fetching(t, top.URL(), opts)).Revision, "a commit needs no pin")
	opts.Permissions = project(t, top.URL())
	assertDenied(t, failure(t, fetching(t, top.URL(), opts)))
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	private, public := sourcetest.New(t), sourcetest.New(t)
	private.RequireLogin("me", "hunter2")
	resources := listing(private.File("/a.yaml", configMap("a")), public.File("/b.yaml", configMap("b")),
		private.Redirect("/c.yaml", public.File("/c.yaml", configMap("c")))+"?signature=secret")
	opts := source.Options{Credentials: credentialsFor(private.URL, git.RepositoryOptions{Username: "me", Password: "hunter2"})}
	assert.ElementsMatch(t, []string{"a", "b", "c"}, names(latest(t, fetchingLocally(t, resources, opts))))
	assertNoCredentials(t, public)

	err := failure(t, fetchingLocally(t, listing("http://me:hunter3@"+private.Host()+"/a.yaml?key=hunter4"), source.Options{}))
	assert.ErrorContains(t, err, "401")
	assert.NotContains(t, err.Error(), "hunter")
}

func TestOnlyWhatIsOnThisMachineLeadsToItsDisk(t *testing.T) {
	server, local := sourcetest.New(t), repoWith(t, baseWith("local")).URL()+"//."
	assert.ErrorContains(t, failure(t, fetchingLocally(t, listing(local), source.Options{})), "local disk")

	leading, opts := repoWith(t, listing(local)), source.Options{AllowLocal: true}
	served, holder := server.Git("leading", leading), repoWith(t, listing("sub"))
	holder.SubmoduleAt("sub", served, leading.Head())
	for _, renderer := range []render.Renderer{fetching(t, served, opts), fetching(t, holder.URL(), opts), fetchingLocally(t, listing(served), opts)} {
		assert.ErrorContains(t, failure(t, renderer), "local disk")
	}
	beside := listing(server.Git("other", repoWith(t, baseWith("served"))), local)
	assert.ElementsMatch(t, []string{"served", "local"}, names(latest(t, fetchingLocally(t, beside, opts))))
}

func TestAFetchThatFailsOrPassesALimitIsAnError(t *testing.T) {
	server, release := sourcetest.New(t), make(chan struct{})
	defer close(release)
	answering := func(path string, answer func(http.ResponseWriter)) files {
		return listing(server.Handle(path, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { answer(w) })))
	}
	server.List("demo", "1.0.0", server.File("/demo.tgz", "other"), sourcetest.Digest("listed"))
	for want, contents := range map[string]files{
		"404":                      listing(server.URL + "/missing.yaml"),
		"an empty file":            listing(server.File("/empty.yaml", "")),
		"a web page":               listing(server.File("/page.yaml", "<!DOCTYPE html><p>Sign in</p>")),
		"more than 1 dependencies": listing(server.File("/a.yaml", configMap("a")), server.File("/b.yaml", configMap("b"))),
		"more than 33554432 bytes": answering("/huge.yaml", func(w http.ResponseWriter) { _, _ = w.Write(make([]byte, render.DefaultMaxFileSize+1)) }),
		"does not have the digest": needing(server.URL, "1.0.0"),
	} {
		assert.ErrorContains(t, failure(t, fetchingLocally(t, contents, source.Options{MaxDependencies: 1})), want)
	}
	down := answering("/down.yaml", func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) })
	assert.ErrorIs(t, failure(t, fetchingLocally(t, down, source.Options{})), render.ErrUnreachable)
	impatient := source.Options{Credentials: credentialsFor("", git.RepositoryOptions{Timeout: time.Millisecond})}
	silent := answering("/silent.yaml", func(http.ResponseWriter) { <-release })
	assert.ErrorIs(t, failure(t, fetchingLocally(t, silent, impatient)), context.DeadlineExceeded)
}
