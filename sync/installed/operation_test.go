package installed

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/autosync"
)

func TestLastOperation(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	claim := func(id string, activity inventory.Activity, ago time.Duration, incomplete bool) inventory.Claim {
		return inventory.Claim{Operation: id, Activity: activity, RenewedAt: metav1.NewMicroTime(now.Add(-ago)), Incomplete: incomplete}
	}
	synced := autosync.History{Entries: []autosync.Entry{{ID: 4, Operation: "entry", FinishedAt: now.Add(-time.Hour)}}}
	failed, mended := synced, synced
	failed.LastFailure = autosync.Failure{Operation: "failure", After: 4, FinishedAt: now.Add(-time.Minute)}
	mended.LastFailure = autosync.Failure{Operation: "failure", After: 3}
	for name, c := range map[string]struct {
		claim   inventory.Claim
		history autosync.History
		want    string
	}{
		"no record":                      {want: " "},
		"an inventory without a claim":   {history: mended, want: "entry Succeeded"},
		"a failure that wrote nothing":   {claim("entry", inventory.Ended, time.Hour, false), failed, "failure Failed"},
		"running":                        {claim("new", inventory.Running, time.Second, true), failed, "new Running"},
		"paused":                         {claim("new", inventory.Paused, time.Minute, true), synced, "new Paused"},
		"crashed":                        {claim("new", inventory.Running, time.Minute, true), synced, "new Lapsed"},
		"a sync after a crash":           {claim("old", inventory.Running, 2*time.Hour, false), synced, "entry Succeeded"},
		"a deletion that failed":         {claim("new", inventory.Ended, time.Minute, true), synced, "new Failed"},
		"a selective sync":               {claim("new", inventory.Ended, time.Minute, false), synced, "entry Succeeded"},
		"a success that nobody recorded": {claim: claim("new", inventory.Ended, time.Minute, false), want: "new Succeeded"},
	} {
		got := lastOperation(c.claim, c.history, now)
		assert.Equal(t, c.want, got.ID+" "+string(got.Result), name)
	}
}
