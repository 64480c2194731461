package permissions_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/permissions"
)

func project(t *testing.T, spec string) (p permissions.Project) {
	t.Helper()
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &p))
	return p
}

func TestResourceLists(t *testing.T) {
	deployment := permissions.Object{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
	secret := permissions.Object{Kind: "Secret", Namespace: "shop", Name: "key"}
	namespace := permissions.Object{Kind: "Namespace", Name: "team-a"}
	const (
		nsAllow, nsDeny           = "namespaceResourceWhitelist", "namespaceResourceBlacklist"
		clusterAllow, clusterDeny = "clusterResourceWhitelist", "clusterResourceBlacklist"
		all                       = `: [{group: "*", kind: "*"}]`
	)
	for _, tc := range []struct {
		name, spec string
		object     permissions.Object
		rule       string
	}{
		{"namespaced, absent", "", deployment, ""},
		{"namespaced, empty", nsAllow + ": []", deployment, nsAllow},
		{"namespaced, listed", nsAllow + ": [{group: apps, kind: Deployment}]", deployment, ""},
		{"namespaced, not listed", nsAllow + ": [{group: apps, kind: Deployment}]", secret, nsAllow},
		{"empty group is core", nsAllow + `: [{group: "", kind: "*"}]`, secret, ""},
		{"empty group is core alone", nsAllow + `: [{group: "", kind: "*"}]`, deployment, nsAllow},
		{"star includes core", nsAllow + all, secret, ""},
		{"shell patterns", nsAllow + `: [{group: "ap?s", kind: "[C-E]*"}]`, deployment, ""},
		{"no braces", nsAllow + `: [{group: apps, kind: "{Deployment,X}"}]`, deployment, nsAllow},
		{"namespaced, empty blacklist", nsDeny + ": []", secret, ""},
		{"namespaced, blacklist wins", nsAllow + all + ", " + nsDeny + ": [{kind: Pod}, {kind: Secret}]", secret, nsDeny + "[1]"},
		{"cluster lists spare namespaced objects", clusterDeny + all, secret, ""},
		{"cluster, absent", "", namespace, clusterAllow},
		{"cluster, empty", clusterAllow + ": []", namespace, clusterAllow},
		{"cluster, listed", clusterAllow + ": [{kind: Namespace}]", namespace, ""},
		{"cluster, listed by name", clusterAllow + ": [{kind: Namespace, name: team-*}]", namespace, ""},
		{"cluster, other name", clusterAllow + ": [{kind: Namespace, name: x-*}]", namespace, clusterAllow},
		{"cluster, blacklist wins", clusterAllow + all + ", " + clusterDeny + ": [{kind: Namespace}]", namespace, clusterDeny + "[0]"},
		{"cluster, blacklisted by name", clusterAllow + all + ", " + clusterDeny + ": [{kind: Namespace, name: team-*}]", namespace, clusterDeny + "[0]"},
		{"cluster, other name blacklisted", clusterAllow + all + ", " + clusterDeny + ": [{kind: Namespace, name: x}]", namespace, ""},
		{"namespace lists permit no cluster object", nsAllow + all, namespace, clusterAllow},
		{"namespace lists forbid no cluster object", clusterAllow + all + ", " + nsDeny + all, namespace, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := project(t, tc.spec)
			p.Destinations = []permissions.Destination{{Name: "prod", Namespace: "shop"}}
			err := compile(t, p).CheckObject(prod, tc.object)
			assertDecidedBy(t, tc.rule, err)
			if tc.rule != "" {
				assert.ErrorContains(t, err, tc.object.Name)
			}
		})
	}
}

func TestEmptyWhitelistSurvivesJSON(t *testing.T) {
	for _, list := range [][]permissions.GroupKind{nil, {}} {
		data, err := json.Marshal(permissions.Project{NamespaceResourceWhitelist: list})
		require.NoError(t, err)
		var back permissions.Project
		require.NoError(t, json.Unmarshal(data, &back))
		assert.Equal(t, list, back.NamespaceResourceWhitelist)
	}
}

func TestRepositories(t *testing.T) {
	const shop, unlisted = "https://git.example.com/team/shop", "sourceRepos"
	for _, tc := range []struct{ name, entries, url, rule string }{
		{"empty", "", shop, unlisted},
		{"lone star", "*", shop, ""},
		{"exact", shop, shop, ""},
		{"case, spaces and suffix", shop, " https://Git.example.com/Team/shop.git ", ""},
		{"suffix in the entry", shop + ".GIT", shop, ""},
		{"star within a segment", "https://git.example.com/team/*", shop, ""},
		{"star stops at a slash", "https://git.example.com/*", shop, unlisted},
		{"double star does not", "https://git.example.com/**", shop, ""},
		{"alternatives", "https://git.example.com/team/{shop,cart}", shop, ""},
		{"short SSH form", "ssh://git@example.com/team/*", "git@example.com:team/shop.git", ""},
		{"long SSH form", "git@example.com:team/*", "ssh://git@example.com/team/shop", ""},
		{"any SSH address", "ssh://**", "git@example.com:team/shop", ""},
		{"SSH is not HTTPS", "ssh://**", shop, unlisted},
		{"SSH is no local path", "ssh://**", "/srv/shop", unlisted},
		{"SSH port is no path", "git@example.com:22/shop", "ssh://git@example.com:22/shop", unlisted},
		{"another host behind a login", "https://git.example.com/**", "https://git.example.com@other.example.com/a", unlisted},
		{"negation vetoes", "* !" + shop, shop + ".git", "sourceRepos[1]"},
		{"negation vetoes from the front", "!" + shop + " *", shop, "sourceRepos[0]"},
		{"lone negation permits the rest", "!" + shop, "https://example.com/other", ""},
		{"negation in SSH form", "* !git@example.com:team/*", "ssh://git@example.com/team/shop", "sourceRepos[1]"},
		{"negation despite a login", "* !" + shop, "https://me@git.example.com/team/shop", "sourceRepos[1]"},
		{"negation despite a slash", "* !" + shop, shop + ".git/", "sourceRepos[1]"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			policy := compile(t, permissions.Project{SourceRepos: strings.Fields(tc.entries)})
			assertDecidedBy(t, tc.rule, policy.CheckRepository(tc.url))
		})
	}
}

func TestCredentialsAreNeverShown(t *testing.T) {
	for _, url := range []string{
		"https://me:zzz@host/a", "https://zzz@host/a", "https://me:z/z@z@host/a", "https://me:z?z#z@host/a",
		"https://host/a?token=zzz", "https://host/a?token=z@z", "ssh://me:zzz@host/a", "me:zzz@host:a", "me:z://z@host/a",
	} {
		t.Run(url, func(t *testing.T) {
			unlisted := compile(t, permissions.Project{}).CheckRepository(url)
			negating := compile(t, permissions.Project{SourceRepos: []string{"!" + url}})
			_, malformed := permissions.Compile(permissions.Project{SourceRepos: []string{url + "["}})
			for _, err := range []error{unlisted, negating.CheckRepository(url), malformed} {
				require.Error(t, err)
				assert.NotContains(t, err.Error(), "z")
			}
			assert.NotContains(t, negating.Warnings()[0], "z")
		})
	}
}

func TestCompileNamesEveryFault(t *testing.T) {
	policy, err := permissions.Compile(project(t, `
		sourceRepos: ["!*", a, a, "[a"],
		destinations: [{server: "*", namespace: "!*"}, {name: a}, {name: a}, {name: "{a"}],
		clusterResourceBlacklist: [{kind: A, name: "a["}], namespaceResourceBlacklist: [{kind: "A*["}],
		destinationServiceAccounts: [{server: "*", defaultServiceAccount: " "}, {server: "*", defaultServiceAccount: "a*"},
			{server: "*", defaultServiceAccount: "a:b:c"}, {server: "!a", defaultServiceAccount: a}, {defaultServiceAccount: a}],
		permitOnlyProjectScopedClusters: true`))
	assert.Nil(t, policy)
	require.Error(t, err)
	want := []string{
		"sourceRepos[0]", "sourceRepos[3]", "destinations[0]", "destinations[3]",
		"clusterResourceBlacklist[0]", "namespaceResourceBlacklist[0]",
		"Accounts[0]", "Accounts[1]", "Accounts[2]", "Accounts[3]", "Accounts[4]", "needs a project with a name",
	}
	lines := strings.Split(err.Error(), "\n")
	require.Len(t, lines, len(want), err)
	for i, line := range lines {
		assert.Contains(t, line, want[i])
	}
}

func TestWarnings(t *testing.T) {
	for spec, want := range map[string]string{
		`sourceRepos: [a, "!b"]`:   "permits every other repository",
		`sourceRepos: ["*", "!b"]`: "",
		`destinations: [{name: a, namespace: shop}, {name: a, namespace: "!b"}]`:             "permits every other namespace",
		`destinations: [{name: a, namespace: "*"}, {server: "*", namespace: "!b"}]`:          "permits every other namespace",
		`destinations: [{name: a, namespace: "*"}, {name: a, namespace: "!b"}]`:              "",
		`destinations: [{server: "!a", namespace: "*"}]`:                                     "permits every other cluster",
		`destinations: [{server: "*", namespace: "*"}, {name: "!a", namespace: "*"}]`:        "",
		`destinations: [{name: "*", namespace: a}, {server: "*", name: "!a", namespace: a}]`: "may be permitted by the other",
		`destinations: [{namespace: a}]`:                                                     "matches no cluster",
		`namespaceResourceBlacklist: [{group: apps/v1, kind: Deployment}]`:                   "a group has no version",
		`namespaceResourceBlacklist: [{group: core, kind: Secret}]`:                          "a group has no version",
		`namespaceResourceBlacklist: [{kind: secrets}]`:                                      "needs a kind",
		`namespaceResourceBlacklist: [{group: apps}]`:                                        "needs a kind",
		`clusterResourceBlacklist: [{kind: Namespace, name: "{a,b}"}]`:                       "plain characters",
		`clusterResourceBlacklist: [{group: "*", kind: "*", name: "kube-*"}]`:                "",
	} {
		t.Run(spec, func(t *testing.T) {
			warnings := compile(t, project(t, spec)).Warnings()
			if want == "" {
				assert.Empty(t, warnings)
				return
			}
			require.Len(t, warnings, 1)
			assert.Contains(t, warnings[0], want)
		})
	}
}

func TestNilPolicyPermitsEverything(t *testing.T) {
	var policy *permissions.Policy
	assert.NoError(t, policy.CheckDestination(prod, "shop"))
	assert.NoError(t, policy.CheckObject(prod, permissions.Object{Kind: "Node", Name: "a"}))
	assert.NoError(t, policy.CheckRepository("https://example.com/a"))
	assert.Empty(t, policy.Warnings())
	user, err := policy.ServiceAccount(prod, "shop")
	assert.NoError(t, err)
	assert.Empty(t, user)
}
