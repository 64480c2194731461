package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/sync/cluster"
)

// redirected is a real kubeconfig whose every context leads to the fake cluster.
type redirected struct {
	destination
	target cluster.Cluster
}

func (r redirected) cluster(func(string)) (cluster.Cluster, error) { return r.target, nil }

func withTwoClusters(t *testing.T) *tool {
	x := withKubeconfig(t, `# YAML
{apiVersion: v1, kind: Config, current-context: dev,
 clusters: [{name: lab, cluster: {server: 'https://lab.example'}}, {name: lab-too, cluster: {server: 'https://LAB.example:443/'}},
   {name: europe, cluster: {server: 'https://europe.example'}}],
 contexts: [{name: dev, context: {cluster: lab}}, {name: prod, context: {cluster: europe}}]}`)
	x.env.destination = func(file, context string) destination { return redirected{loadKubeconfig(file, context), x.fake} }
	return x
}

func TestAnApplicationIsHeldAgainstTheKubeconfig(t *testing.T) {
	const refused = "error: cluster: "
	for _, tt := range []struct{ destination, flags, want string }{
		{"name: dev", "", ""},
		{"name: lab", "", ""},
		{"name: lab-too", "", ""},
		{"server: 'https://lab.example/'", "", ""},
		{"name: in-cluster", "", ""},
		{"server: 'https://kubernetes.default.svc'", "", ""},
		{"name: prod", "--context prod", ""},
		{"name: prod", "--offline", ""},
		{"name: prod", "", refused},
		{"name: europe", "", refused},
		{"name: prod", "--cluster-name prod --cluster-server https://lab.example", refused},
		{"server: 'https://europe.example'", "", refused},
		{"server: 'https://ada:hunter2@Europe.example:443/'", "", refused},
		{"name: prod", "--context dev", "prod is another cluster than the one that --context chose, lab at https://lab.example"},
		{"name: asia", "", "asia is not the name of the kubeconfig's context"},
		{"server: 'https://lab.example:6443'", "", "https://lab.example:6443 is not the server of"},
	} {
		t.Run(fmt.Sprint(tt.destination, " ", tt.flags), func(t *testing.T) {
			x := withTwoClusters(t)
			got := x.expect(choose(0, 2, tt.want == refused), configMap("a"), "sync "+tt.flags+documentFlags(t, application("", "name: in-cluster", tt.destination), ""))
			assert.Contains(t, got.stderr, tt.want)
			assert.Equal(t, tt.want != "", strings.Contains(got.stderr, "spec.destination"), got.stderr)
			assert.NotContains(t, got.stderr, "hunter2")
		})
	}
}

func TestNoVerbContactsTheWrongCluster(t *testing.T) {
	flags := documentFlags(t, application("", "name: in-cluster", "name: prod"), "")
	for _, verb := range []string{"sync -", "sync - --dry-run", "plan -", "diff -", "status -", "wait -", "delete", "run -", "history", "rollback 1"} {
		x := withTwoClusters(t)
		assert.Contains(t, x.must(2, verb+flags).stderr,
			"Application/shop: spec.destination: prod is another cluster in the kubeconfig than the current one, lab at https://lab.example: choose the cluster with --context")
		assert.Empty(t, x.fake.Requests(), verb)
	}
}

func TestAClusterSecretSaysWhereADestinationIs(t *testing.T) {
	set := strings.Replace(fmt.Sprintf(clusterSet, "https://git.example/a"), `server: "{{server}}"`, `name: "{{name}}"`, 1)
	for _, tt := range []struct {
		server, flags string
		code          int
		want          string
	}{
		{"https://europe.example", "", 2, "east is another cluster in the kubeconfig"},
		{"https://asia.example", "", 2, "east is at https://asia.example by --clusters"},
		{"https://asia.example", " --context dev", 0, "than the one that --context chose"},
		{"https://europe.example", " --context prod", 0, ""},
		{"https://lab.example", "", 0, ""},
		{"https://kubernetes.default.svc", "", 0, ""},
	} {
		clusters := " --clusters " + ruleFile(t, strings.Replace(clusterSecret, "https://east.example", tt.server, 1))
		for _, documents := range []string{set, memberApplication("https://git.example/a", "edge-east", "east", 0)} {
			got := withTwoClusters(t).run(configMap("a"), "sync - --app edge-east --application "+ruleFile(t, documents)+clusters+tt.flags)
			assert.Equal(t, tt.code, got.code, got.stderr)
			assert.Contains(t, got.stderr, tt.want)
			assert.Equal(t, tt.want != "", strings.Contains(got.stderr, "spec.destination"), got.stderr)
		}
	}
}
