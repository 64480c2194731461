package diff_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/diff"
)

// notModifiedHere has the cases that Argo CD finds modified and Syncline does not, with the reason.
var notModifiedHere = map[string]string{
	"clusterrole-aggregated": "an aggregated role's rules belong to its controller",
	"service-webhook-label":  "the manifest matches and is owned in full, so the canned reply, which lacks a desired label, is never asked for",
}

func TestVerdictsOnTheCorpus(t *testing.T) {
	if os.Getenv("SYNCLINE_CORPUS") == "" {
		t.Skip("SYNCLINE_CORPUS is not set")
	}
	dir := filepath.Join(os.Getenv("SYNCLINE_CORPUS"), "diff")
	table, err := os.ReadFile(filepath.Join(dir, "expected.tsv"))
	require.NoError(t, err)
	byName := map[string]func(diff.Input) (*diff.Merge, error){
		"three-way": diff.ThreeWay, "structured-merge": diff.ServerSide, "server-side": diff.ServerSide,
	}
	ran := 0
	for line := range strings.Lines(string(table)) {
		row := strings.Split(line, "\t")
		if len(row) < 3 || byName[row[1]] == nil {
			continue // the header, or a row with options
		}
		ran++
		t.Run(row[0], func(t *testing.T) {
			read := func(name string) *object {
				files, err := filepath.Glob(filepath.Join(dir, row[0], name+".*"))
				require.NoError(t, err)
				require.Len(t, files, 1)
				data, err := os.ReadFile(files[0])
				require.NoError(t, err)
				return parse(string(data))
			}
			merge, err := byName[row[1]](diff.Input{
				Desired: read("desired"), Live: read("live"), Manager: "argocd-controller", MigrateFrom: []string{"kubectl-client-side-apply"},
			})
			require.NoError(t, err)
			want := row[2] == "true" && notModifiedHere[row[0]] == ""
			assert.Equal(t, want, merge.Result().Modified(), "locally: %q", lines(merge))
			if row[1] == "server-side" {
				require.NoError(t, merge.Confirm(t.Context(), answering(read("predicted"))))
				assert.Equal(t, want, merge.Result().Modified(), "after the dry run")
				assert.NotContains(t, merge.Result().Unified("web"), lastApplied)
			}
		})
	}
	assert.NotZero(t, ran)
}
