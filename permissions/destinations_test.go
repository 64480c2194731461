package permissions_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/permissions"
)

const prodURL = "https://prod.example.com:6443"

var (
	prod     = permissions.Cluster{Name: "prod", Server: prodURL}
	anywhere = permissions.Destination{Server: "*", Namespace: "*"}
)

func compile(t *testing.T, project permissions.Project) *permissions.Policy {
	t.Helper()
	project.Name = "team"
	policy, err := permissions.Compile(project)
	require.NoError(t, err)
	return policy
}

// assertDecidedBy expects permission for an empty rule, and else a denial by that list, or by that entry, as "list[1]".
func assertDecidedBy(t *testing.T, rule string, err error) {
	t.Helper()
	if rule == "" {
		assert.NoError(t, err)
		return
	}
	var denial *permissions.Denial
	require.ErrorAs(t, err, &denial)
	if denial.Entry == "" {
		assert.Equal(t, rule, denial.List)
	} else {
		assert.Equal(t, rule, denial.Entry[:len(denial.List+"[0]")])
	}
	assert.ErrorContains(t, err, `project "team"`)
	assert.ErrorContains(t, err, rule)
}

func TestDestinations(t *testing.T) {
	type list = []permissions.Destination
	nameOnly, serverOnly := permissions.Cluster{Name: "prod"}, permissions.Cluster{Server: prodURL}
	for _, tc := range []struct {
		name    string
		entries list
		cluster permissions.Cluster
		rule    string
	}{
		{"no entry", nil, prod, "destinations"},
		{"by server", list{{Server: prodURL, Namespace: "shop"}}, prod, ""},
		{"by name", list{{Name: "prod", Namespace: "shop"}}, prod, ""},
		{"either suffices", list{{Server: "https://other", Name: "prod", Namespace: "shop"}}, prod, ""},
		{"star crosses slashes", list{{Server: "https:*:6443", Namespace: "shop"}}, prod, ""},
		{"glob syntax", list{{Name: "{dev,pr?d}", Namespace: `[r-t][!a]\op`}}, prod, ""},
		{"whole string", list{{Name: "prod", Namespace: "sho"}}, prod, "destinations"},
		{"no namespace", list{{Name: "prod"}}, prod, "destinations"},
		{"other cluster", list{{Name: "dev", Namespace: "*"}}, prod, "destinations"},
		{"halves of two entries", list{{Name: "dev", Namespace: "shop"}, {Name: "prod", Namespace: "x"}}, prod, "destinations"},
		{"lone negated namespace permits the rest", list{{Server: "*", Namespace: "!kube-*"}}, prod, ""},
		{"lone negated server permits the rest", list{{Server: "!https://dev", Namespace: "*"}}, prod, ""},
		{"negated name vetoes", list{anywhere, {Name: "!prod", Namespace: "shop"}}, prod, "destinations[1]"},
		{"negated name vetoes in any namespace", list{anywhere, {Name: "!prod", Namespace: "x"}}, prod, "destinations[1]"},
		{"negated name that holds", list{anywhere, {Name: "!dev", Namespace: "x"}}, prod, ""},
		{"negated server vetoes", list{anywhere, {Server: "!" + prodURL, Namespace: "shop"}}, prod, "destinations[1]"},
		{"negated server spares other namespaces", list{anywhere, {Server: "!" + prodURL, Namespace: "x"}}, prod, ""},
		{"negated namespace vetoes by server", list{anywhere, {Server: prodURL, Namespace: "!shop"}}, prod, "destinations[1]"},
		{"negated namespace vetoes by name", list{anywhere, {Name: "prod", Namespace: "!shop"}}, prod, "destinations[1]"},
		{"negated namespace spares other clusters", list{anywhere, {Name: "dev", Namespace: "!shop"}}, prod, ""},
		{"two failing negations do not veto", list{anywhere, {Server: "!" + prodURL, Namespace: "!shop"}}, prod, ""},
		{"an entry that permits does not veto", list{{Server: "*", Name: "!prod", Namespace: "*"}}, prod, ""},
		{"star matches an unknown server", list{anywhere}, nameOnly, ""},
		{"star matches an unknown name", list{{Name: "*", Namespace: "*"}}, serverOnly, ""},
		{"unknown server is not permitted by URL", list{{Server: prodURL, Namespace: "*"}}, nameOnly, "destinations"},
		{"unknown server may be the negated one", list{anywhere, {Server: "!https://dev", Namespace: "*"}}, nameOnly, "destinations[1]"},
		{"unknown server may be the restricted one", list{anywhere, {Server: prodURL, Namespace: "!shop"}}, nameOnly, "destinations[1]"},
		{"unknown name may be the negated one", list{anywhere, {Name: "!dev", Namespace: "*"}}, serverOnly, "destinations[1]"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			policy := compile(t, permissions.Project{Destinations: tc.entries})
			assertDecidedBy(t, tc.rule, policy.CheckDestination(tc.cluster, "shop"))
			assertDecidedBy(t, tc.rule, policy.CheckObject(tc.cluster, permissions.Object{Kind: "Pod", Namespace: "shop", Name: "a"}))
		})
	}
}

func TestOnlyProjectScopedClusters(t *testing.T) {
	const setting = "permitOnlyProjectScopedClusters"
	policy := compile(t, permissions.Project{
		PermitOnlyProjectScopedClusters: true, Destinations: []permissions.Destination{{Server: "*", Namespace: "shop"}},
	})
	for assignedTo, rule := range map[string]string{"team": "", "other": setting, "": setting} {
		assertDecidedBy(t, rule, policy.CheckDestination(permissions.Cluster{Server: prodURL, Project: assignedTo}, "shop"))
	}
	assertDecidedBy(t, "destinations", policy.CheckDestination(permissions.Cluster{Server: prodURL, Project: "team"}, "x"))
}

func TestOrderOfDestinationsDoesNotMatter(t *testing.T) {
	entry := rapid.Custom(func(t *rapid.T) permissions.Destination {
		return permissions.Destination{
			Server:    rapid.SampledFrom([]string{"", "*", prodURL, "!" + prodURL, "x", "!x"}).Draw(t, "server"),
			Name:      rapid.SampledFrom([]string{"", "*", "prod", "!prod", "x", "!x"}).Draw(t, "name"),
			Namespace: rapid.SampledFrom([]string{"", "*", "shop", "!shop", "x", "!x"}).Draw(t, "namespace"),
		}
	})
	testkit.Check(t, func(t *rapid.T) {
		permits := func(entries []permissions.Destination) bool {
			policy, err := permissions.Compile(permissions.Project{Destinations: entries})
			require.NoError(t, err)
			return policy.CheckDestination(prod, "shop") == nil
		}
		entries := rapid.SliceOfNDistinct(entry, 0, 4, rapid.ID).Draw(t, "entries")
		assert.Equal(t, permits(entries), permits(rapid.Permutation(slices.Clone(entries)).Draw(t, "shuffled")))
	})
}

func TestServiceAccounts(t *testing.T) {
	type list = []permissions.DestinationServiceAccount
	entry := func(server, namespace, account string) permissions.DestinationServiceAccount {
		return permissions.DestinationServiceAccount{Server: server, Namespace: namespace, DefaultServiceAccount: account}
	}
	const prefix, name = "system:serviceaccount:", "destinationServiceAccounts"
	for _, tc := range []struct {
		name                    string
		entries                 list
		server, namespace, user string
		rule                    string
	}{
		{"none listed", nil, prodURL, "shop", "", ""},
		{"in the destination", list{entry(prodURL, "shop", "a")}, prodURL, "shop", prefix + "shop:a", ""},
		{"in its own namespace", list{entry("*", "*", "ci:a")}, prodURL, "shop", prefix + "ci:a", ""},
		{"first match", list{entry("x", "*", "a"), entry("*", "x", "b"), entry("*", "s*", "c"), entry("*", "shop", "d")}, prodURL, "shop", prefix + "shop:c", ""},
		{"no match", list{entry("*", "x", "a")}, prodURL, "shop", "", name},
		{"no namespace at all", list{entry("*", "*", "a")}, prodURL, "", "", name + "[0]"},
		{"unknown server and a star", list{entry(prodURL, "x", "a"), entry("*", "*", "b")}, "", "shop", prefix + "shop:b", ""},
		{"unknown server does not fall through", list{entry(prodURL, "*", "a"), entry("*", "*", "admin")}, "", "shop", "", name + "[0]"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			policy := compile(t, permissions.Project{DestinationServiceAccounts: tc.entries})
			user, err := policy.ServiceAccount(permissions.Cluster{Server: tc.server}, tc.namespace)
			assertDecidedBy(t, tc.rule, err)
			assert.Equal(t, tc.user, user)
		})
	}
}
