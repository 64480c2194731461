package permissions_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/permissions"
)

func FuzzWhatAPatternPermitsItsNegationForbids(f *testing.F) {
	f.Add("https://git.example.com/team/*", "https://git.example.com/team/Shop.git")
	f.Add("git@example.com:{a,b}/**", "ssh://git@example.com/a/b/c")
	f.Add("kube-[a-z]?*", "kube-system")
	f.Add("[", "")
	f.Fuzz(func(t *testing.T, pattern, value string) {
		if strings.HasPrefix(strings.TrimSpace(pattern), "!") {
			return
		}
		permits := func(patterns ...string) (repository, namespace, valid bool) {
			project := permissions.Project{Name: "p", SourceRepos: patterns}
			for _, p := range patterns {
				project.Destinations = append(project.Destinations, permissions.Destination{Server: "*", Namespace: p})
			}
			policy, err := permissions.Compile(project)
			if err != nil {
				require.Regexp(t, `^project "p": (sourceRepos|destinations)`, err.Error())
				return false, false, false
			}
			return policy.CheckRepository(value) == nil, policy.CheckDestination(permissions.Cluster{Server: "s"}, value) == nil, true
		}
		repository, namespace, _ := permits(pattern)
		if otherRepository, otherNamespace, valid := permits("*", "!"+pattern); valid {
			require.False(t, repository && otherRepository)
			require.NotEqual(t, namespace, otherNamespace)
		}
	})
}

func FuzzAPasswordIsNeverShown(f *testing.F) {
	f.Add("user", "", "git.example.com/shop.git")
	f.Add("a@b", "/?#@:", "example.com:8443/[?x=1")
	f.Fuzz(func(t *testing.T, user, restOfPassword, location string) {
		const password = "hunter2"
		if strings.Contains(location, password) {
			return
		}
		url := "https://" + user + ":" + restOfPassword + password + "@" + location
		policy, err := permissions.Compile(permissions.Project{SourceRepos: []string{"!" + url}})
		require.NotContains(t, fmt.Sprint(err, policy.Warnings(), policy.CheckRepository(url)), password)
	})
}
