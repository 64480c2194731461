package fleet_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/sourcetest"
	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd/appset"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
)

func TestRenderedApplicationsComeInTheirWaves(t *testing.T) {
	hook := func(kind, name string) string {
		return application(name, "annotations: {}", "annotations: {argocd.argoproj.io/hook: "+kind+"}")
	}
	w := newWorld(t, application("root")+inWave(1, application("last")), files{
		"root/all.yaml": configMap("own") + inWave(-1, application("early")) + application("beside") + inWave(2, set("apps")) +
			inWave(1, application("middle")) + hook("PostSync", "smoke") + hook("Skip", "skipped"),
		"middle/all.yaml": application("leaf"), "apps/a/c.yaml": configMap("a"), "apps/b/c.yaml": configMap("b"),
		"early/c.yaml": configMap("early"), "beside/c.yaml": configMap("beside"), "leaf/c.yaml": configMap("leaf"),
		"last/c.yaml": configMap("last"), "smoke/c.yaml": configMap("smoke"),
	})
	w.config.Connect = nil
	var got []string
	for _, app := range w.render().Apps {
		require.NoError(t, app.Err)
		assert.Equal(t, w.repo.Head(), app.Rendered.Revision)
		got = append(got, fmt.Sprintf("%s of %q %q after %v, %d objects", app.Name, app.Parent, app.Set, app.After, len(app.Rendered.Manifests)))
	}
	assert.Equal(t, []string{
		`early of "root" "" after [], 1 objects`,
		`root of "" "" after [early], 1 objects`,
		`beside of "root" "" after [root], 1 objects`,
		`middle of "root" "" after [beside], 0 objects`,
		`leaf of "middle" "" after [middle], 1 objects`,
		`a of "root" "apps" after [leaf], 1 objects`,
		`b of "root" "apps" after [leaf], 1 objects`,
		`smoke of "root" "" after [a b], 1 objects`,
		`last of "" "" after [smoke], 1 objects`,
	}, got)

	listed, err := w.fleet().List(t.Context())
	require.NoError(t, err)
	assert.Len(t, listed.Apps, 2)
}

func TestObjectsOnBothSidesOfAMemberDrawAWarning(t *testing.T) {
	w := newWorld(t, application("root"), files{
		"root/all.yaml": inWave(-1, configMap("first")) + application("a") + inWave(1, configMap("late")), "a/c.yaml": configMap("a"),
	})
	root := w.render().Apps[0]
	require.Len(t, root.Warnings, 1)
	assert.Contains(t, root.Warnings[0].Message, "before the application a")
}

func TestWhatRefusesTheWhole(t *testing.T) {
	line := files{}
	for i := range fleet.MaxDepth {
		line[fmt.Sprintf("a%d/next.yaml", i)] = application(fmt.Sprintf("a%d", i+1))
	}
	for name, tt := range map[string]struct {
		top     string
		content files
		want    string
	}{
		"itself":           {application("a"), files{"a/a.yaml": application("a")}, "cycle, a -> a"},
		"a cycle":          {application("a"), files{"a/b.yaml": application("b"), "b/a.yaml": application("a")}, "cycle, a -> b -> a"},
		"a cycle of a set": {set("apps"), files{"apps/a/set.yaml": set("apps")}, "cycle"},
		"twice":            {application("a") + application("a", "name: a,", "name: a, namespace: x,"), files{"a/c.yaml": ""}, "repeated"},
		"also of a set":    {application("a") + set("apps"), files{"apps/a/c.yaml": ""}, "by the ApplicationSet apps"},
		"two projects":     {application("a") + project("p", "x") + project("p", "y"), files{"a/c.yaml": ""}, "another project"},
		"too deep":         {application("a0"), line, "more than 16"},
		"self-defeating":   {inProject("p", application("a")), files{"a/p.yaml": project("p", "shop")}, "are rendered by applications that they forbid"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newWorld(t, tt.top, tt.content).fleet().Render(t.Context())
			require.ErrorIs(t, err, sync.ErrInvalidInput)
			assert.ErrorContains(t, err, tt.want)
		})
	}
}

func TestNoApplicationEscapesAProject(t *testing.T) {
	tenant, admin := project("team", "shop")+inProject("team", application("root")), project("admin", "*")+inProject("admin", application("root"))
	elsewhere := application("a", "namespace: shop", "namespace: other")
	const denied = sync.ErrNotPermitted
	for name, tt := range map[string]struct {
		top, rendered string
		root, a       sync.Code
	}{
		"the same project":         {top: tenant, rendered: inProject("team", application("a"))},
		"which holds":              {top: tenant, rendered: inProject("team", elsewhere), a: denied},
		"no project":               {top: tenant, rendered: application("a"), a: denied},
		"a wider one":              {top: tenant + project("wide", "*"), rendered: inProject("wide", application("a")), a: denied},
		"by a set":                 {top: tenant, rendered: set("apps"), a: denied},
		"one of its own making":    {top: tenant, rendered: project("mine", "*") + inProject("mine", application("a")), root: denied},
		"repeating its own":        {top: tenant, rendered: project("team", "shop") + inProject("team", application("a"))},
		"an administrator chooses": {top: admin, rendered: project("team", "shop") + inProject("team", application("a"))},
		"but not none":             {top: admin, rendered: application("a"), a: denied},
		"a forbidden kind": {
			top:      project("team", "shop", "namespaceResourceBlacklist: [{group: argoproj.io, kind: '*'}]") + inProject("team", application("root")),
			rendered: inProject("team", application("a")), a: denied,
		},
		"a misspelt project":  {top: project("team", "shop") + application("root"), rendered: inProject("taem", application("a")), a: sync.ErrInvalidInput},
		"no projects at all":  {top: application("root"), rendered: inProject("team", elsewhere)},
		"a sibling's project": {top: application("root") + inProject("team", elsewhere), rendered: project("team", "shop"), a: denied},
		"a late default":      {top: application("root") + elsewhere, rendered: project("default", "{shop,argocd}"), a: denied},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, tt.top, files{"root/all.yaml": tt.rendered, "a/c.yaml": configMap("a"), "apps/a/c.yaml": configMap("a")})
			want := map[string]sync.Code{"root": tt.root, "a": tt.a}
			if tt.root != "" {
				delete(want, "a")
			}
			assert.Equal(t, want, w.sync(sync.Request{}))
		})
	}
}

func TestASetReadsOnlyWhatItsParentMay(t *testing.T) {
	w := newWorld(t, strings.Replace(project("team", "shop"), "['*']", "['REPO']", 1)+inProject("team", application("root")), files{
		"root/set.yaml": strings.Replace(set("apps"), "'REPO'", "'REPO/../other'", 1),
	})
	assert.Equal(t, map[string]sync.Code{"root": "", "ApplicationSet/apps": sync.ErrNotPermitted}, w.sync(sync.Request{}))
}

func TestARevisionIsReplacedInSourcesAndGenerators(t *testing.T) {
	w := newWorld(t, application("root"), files{
		"root/all.yaml": set("apps") + application("pinned", "main", "v1") + application("head", "main", "HEAD"),
		"apps/a/c.yaml": configMap("a"), "pinned/c.yaml": configMap("pinned"), "head/c.yaml": configMap("head"),
	})
	base := w.repo.Head()
	tagged := w.commit(files{"pinned/d.yaml": configMap("more")})
	w.repo.Tag("v1")
	w.commit(files{"apps/b/c.yaml": configMap("b")})
	w.config.Replace = fleet.Replacement{To: base}
	got := map[string]string{}
	for _, app := range w.render().Apps {
		got[app.Name] = app.Rendered.Revision
	}
	assert.Equal(t, map[string]string{"root": base, "a": base, "head": base, "pinned": tagged}, got)

	w.config.Replace.Repository = "https://git.example/other.git"
	_, err := w.fleet().Render(t.Context())
	require.ErrorContains(t, err, "replaces nothing")
	w.config.Replace.Repository, w.documents = "", w.documents+application("x", "REPO", "https://git.example/other.git")
	_, err = w.fleet().Render(t.Context())
	assert.ErrorContains(t, err, "several Git repositories")
}

func TestADestinationIsNeverGuessed(t *testing.T) {
	contexts := fleet.Contexts{Current: "home", Servers: map[string]string{
		"home": "https://home.example", "home-admin": "https://home.example", "east": "https://east.example:443",
		"west-a": "https://west.example", "west-b": "https://west.example", "north-a": "https://north.example", "north": "https://north.example",
	}}
	for destination, want := range map[string]string{
		"name: in-cluster":                         "home",
		"server: 'https://kubernetes.default.svc'": "home",
		"name: local":                              "home",
		"name: east":                               "east",
		"server: 'https://EAST.example/'":          "east",
		"server: 'https://home.example'":           "home",
		"server: 'https://north.example'":          "north",
		"server: 'https://west.example'":           "west-a, west-b all have",
		"name: south":                              `no context named "south"`,
		"server: 'https://u:hidden@south.example'": "no context with the server",
	} {
		t.Run(destination, func(t *testing.T) {
			w := newWorld(t, application("a", "name: in-cluster", destination), files{"a/c.yaml": configMap("a")})
			w.config.Clusters = []appset.Cluster{
				{Name: "local", Server: "https://kubernetes.default.svc"}, {Name: "north", Server: "https://north.example"},
				{Name: "south", Server: "https://east.example/south"},
			}
			var opened string
			w.config.Connect = contexts.Connect(func(_ context.Context, name string) (fleet.Destination, error) {
				opened = name
				return fleet.Destination{Cluster: w.cluster}, nil
			})
			app := w.render().Apps[0]
			if strings.Contains(want, " ") {
				require.ErrorContains(t, app.Err, want)
				assert.NotContains(t, app.Err.Error(), "hidden")
				assert.Empty(t, opened)
				return
			}
			require.NoError(t, app.Err)
			assert.Equal(t, want, opened)
			if want == "north" {
				assert.Equal(t, permissions.Cluster{Name: "north", Server: "https://north.example"}, app.Config.Sync.App.DestinationCluster)
			}
		})
	}
}

func TestInClusterIsAmbiguousBelowAParentOnAnotherCluster(t *testing.T) {
	contexts := fleet.Contexts{Current: "home", Servers: map[string]string{"home": "https://home.example", "east": "https://east.example"}}
	for parent, want := range map[string]sync.Code{"home": "", "east": sync.ErrInvalidInput} {
		w := newWorld(t, application("root", "in-cluster", parent), files{"root/a.yaml": application("a"), "a/c.yaml": configMap("a")})
		w.config.Connect = contexts.Connect(func(context.Context, string) (fleet.Destination, error) {
			return fleet.Destination{Cluster: w.cluster}, nil
		})
		assert.Equal(t, codes{"root": "", "a": want}, w.sync(sync.Request{}))
	}
}

func TestAServersDocumentsCannotNameALocalRepository(t *testing.T) {
	w := newWorld(t, "", files{"root/a.yaml": application("a") + set("apps"), "a/c.yaml": configMap("a"), "apps/b/c.yaml": configMap("b")})
	w.documents = application("root", "REPO", sourcetest.New(t).Git("repo", w.repo))
	apps := w.render().Apps
	require.Len(t, apps, 3)
	for _, app := range apps[1:] {
		assert.ErrorContains(t, app.Err, "on the local disk", app.Name)
	}
}

func TestRequestsToARepositoryDoNotGrowWithItsApplications(t *testing.T) {
	requests := func(count int) int {
		content, server := files{}, sourcetest.New(t)
		for i := range count {
			content[fmt.Sprintf("apps/a%d/c.yaml", i)] = configMap("a")
		}
		w := newWorld(t, "", content)
		w.documents = strings.ReplaceAll(set("apps"), "REPO", server.Git("repo", w.repo))
		apps := w.render().Apps
		require.Len(t, apps, count)
		require.Len(t, apps[count-1].Rendered.Manifests, 1)
		return len(server.Requests())
	}
	assert.Equal(t, requests(1), requests(20))
}
