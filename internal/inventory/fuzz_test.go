package inventory

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// outermostYear matches a time that may have no year of four digits in UTC, in which it is written back.
var outermostYear = regexp.MustCompile(`"(0000|9999)-`)

func FuzzAnInventoryIsUnusableOrSurvivesAWrite(f *testing.F) {
	const (
		head  = `{"version": 1, "app": "shop", "destination": "prod"`
		at    = `"2026-01-02T03:04:05.000006+01:00"`
		claim = `{"sequence": 3, "operation": "a", "rank": {"after": 2, "startedAt": ` + at + `}, "activity": "Paused", "since": null, "installing": true}`
		ran   = `{"hooks": {"PreSync/a": {"digest": "d", "name": "a-1"}}, "jobs": {"prod/b": {"uid": "u", "unfinishedAt": ` + at + `, "end": "Failed"}}}`
	)
	for _, seed := range []string{
		head + `, "kinds": [{"group": "apps", "kind": "Deployment", "namespace": "prod"}, {"kind": "Namespace"}], "namespaces": ["a"]}`,
		head + `, "patched": [{"kind": "ConfigMap", "namespace": "b", "name": "c"}], "later": true}`,
		head + `, "kinds": 7}`, `{"version": 2, "kinds": 7}`, "null", "",
	} {
		f.Add(seed, claim, ran)
	}
	f.Add(head+"}", `{"sequence": 1}`, `{"jobs": {}}`)
	f.Add(head+"}", `{"since": "today"}`, "null")
	store := Store{App: "shop", Destination: "prod", Namespace: "prod"}
	f.Fuzz(func(t *testing.T, text, claim, outcomes string) {
		if outermostYear.MatchString(claim + outcomes) {
			return
		}
		stored := &unstructured.Unstructured{Object: map[string]any{"data": map[string]any{dataKey: text}, "binaryData": map[string]any{
			claimKey: base64.StdEncoding.EncodeToString([]byte(claim)), outcomesKey: base64.StdEncoding.EncodeToString([]byte(outcomes)),
		}}}
		stored.SetLabels(map[string]string{idLabel: store.SetID()})
		first, err := store.read(stored)
		if err != nil {
			require.ErrorIs(t, err, ErrUnusable)
			require.Zero(t, first)
			return
		}
		written, err := store.encode(stored, first.Union(Contents{}))
		require.NoError(t, err)
		require.NoError(t, encodeClaim(written, first.Claim))
		require.NoError(t, encodeOutcomes(written, first.Outcomes))
		again, err := store.read(written)
		require.NoError(t, err)
		require.True(t, first.Minus(again.Contents).IsEmpty(), "a place was forgotten")
		require.True(t, again.Minus(first.Contents).IsEmpty(), "a place was made up")
		before, _ := json.Marshal([]any{first.Claim, first.Outcomes})
		after, _ := json.Marshal([]any{again.Claim, again.Outcomes})
		require.Equal(t, string(before), string(after))
	})
}
