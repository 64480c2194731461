package diff_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/testkit"
)

// notModifiedHere has the cases that Argo CD finds modified and Syncline does not, with the reason.
var notModifiedHere = map[string]string{
	"clusterrole-aggregated": "an aggregated role's rules belong to its controller, which would undo the write at once",
}

const corpusContainer = "/spec/template/spec/containers/0"

// corpusPaths has the paths that must show in each modified row. No other may.
var corpusPaths = map[string][]string{
	"service-target-port":  {"/spec/ports/1/targetPort"},
	"service-port-removed": {"/spec/ports/2"},
	"service-type-removed": {"/spec/ports/1/targetPort", "/spec/type"},
	"service-ports-added":  {"/spec/ports/2", "/spec/ports/4"},

	"service-webhook-label":                           {"/metadata/labels/app.kubernetes.io~1instance"},
	"service-webhook-label include-webhook-mutations": {"/metadata/labels/app.kubernetes.io~1instance", "/metadata/labels/event"},
	// The reply also reorders the ports that stay, so the list shows as one change.
	"deployment-fields-removed":     {corpusContainer + "/ports"},
	"deployment-nested-added":       {corpusContainer + "/env/1", corpusContainer + "/ports/1"},
	"deployment-after-manual-apply": {corpusContainer + "/ports/1"},
	"service-label-removed":         {"/metadata/labels/delete-me"},
	"deployment-port-composite-key": {corpusContainer + "/ports/2"},
	"configmap-key-removed":         {"/data/key3"},

	// Argo CD hides the replicas here. But 1 was last applied and the manifest now says 3: to hide that would lose a
	// change in Git, which a rule for a manager never does here.
	"deployment-managed-replicas ignore-manager=kube-controller-manager": {"/spec/replicas", "/spec/revisionHistoryLimit"},
	"deployment-managed-replicas ignore-manager=some-other-manager":      {"/spec/replicas", "/spec/revisionHistoryLimit"},
	"deployment-managed-replicas ignore-pointer=/spec/replicas":          {"/spec/revisionHistoryLimit"},
	"deployment-managed-replicas ignore-jq=.spec.replicas":               {"/spec/revisionHistoryLimit"},
}

func TestVerdictsOnTheCorpus(t *testing.T) {
	dir := testkit.Corpus(t, "diff")
	table, err := os.ReadFile(filepath.Join(dir, "expected.tsv"))
	require.NoError(t, err)
	rows := strings.Split(strings.TrimSpace(string(table)), "\n")[1:]
	require.NotEmpty(t, rows)
	for _, line := range rows {
		row := strings.Split(line, "\t")
		strategy, option, _ := strings.Cut(row[1], "+")
		name := strings.TrimSpace(row[0] + " " + option)
		t.Run(name, func(t *testing.T) {
			result := compareCorpusCase(t, filepath.Join(dir, row[0]), strategy, option)
			assert.Equal(t, row[2] == "true" && notModifiedHere[row[0]] == "", result.Modified())
			assert.Equal(t, corpusPaths[name], pathsOf(result.Changes))
			assert.NotContains(t, result.Unified("web"), lastApplied)
		})
	}
}

func compareCorpusCase(t *testing.T, dir, strategy, option string) diff.Result {
	read := func(name string) *object {
		files, err := filepath.Glob(filepath.Join(dir, name+".*"))
		require.NoError(t, err)
		require.Len(t, files, 1)
		data, err := os.ReadFile(files[0])
		require.NoError(t, err)
		return parse(string(data))
	}
	in := diff.Input{Desired: read("desired"), Live: read("live"), Manager: "argocd-controller", MigrateFrom: []string{"kubectl-client-side-apply"}}
	var ask diff.AskOptions
	switch name, value, _ := strings.Cut(option, "="); name {
	case "ignore-manager":
		in.Ignore = compiled(t, byManager(value))
	case "ignore-pointer":
		in.Ignore = compiled(t, byPointer(value))
	case "ignore-jq":
		in.Ignore = compiled(t, byJQ(value))
	case "include-webhook-mutations":
		ask.IncludeMutations = true
	default:
		require.Contains(t, []string{"", "ignore-aggregated-roles"}, name, "the rules of aggregated roles are always left alone")
	}
	if strategy == "three-way" {
		return threeWay(t, in).Result()
	}
	merge, err := diff.ServerSide(in)
	require.NoError(t, err)
	if strategy == "server-side" {
		require.NoError(t, merge.AskServer(t.Context(), answering(read("predicted")), ask))
	}
	return merge.Result()
}
