package autosync_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
)

func TestHealAtOncePausesOnlyInAFight(t *testing.T) {
	const s = time.Second
	var many []string
	for i := range 22 {
		many = append(many, fmt.Sprint("object-", i))
	}
	for name, tt := range map[string]struct {
		drifting []string
		pauses   []time.Duration
	}{
		"one field keeps returning":   {[]string{"a", "a", "a", "a", "a"}, []time.Duration{0, 0, 0, 5 * s, 10 * s}},
		"other drift beside a fight":  {[]string{"a", "a", "a", "a", "b"}, []time.Duration{0, 0, 0, 5 * s, 0}},
		"ever new objects, endlessly": {many, append(make([]time.Duration, 20), 5*s, 10*s)},
	} {
		t.Run(name, func(t *testing.T) {
			in := syncedAtNoon()
			in.Policy = autosync.Policy{SelfHeal: true, HealAtOnce: true}
			var pauses []time.Duration
			for _, object := range tt.drifting {
				in.Now = in.Now.Add(s)
				key, seen := cluster.Key{Kind: "ConfigMap", Namespace: "shop", Name: object}, in.Now
				in.Status = compared(in.Memory.Revision, changed(key, diff.CauseLive, "rival", seen))
				decision := autosync.Decide(in)
				if decision.Action == autosync.ActionWait {
					in.Memory, in.Now = decision.Memory, decision.At
					decision = autosync.Decide(in)
				}
				assert.Equal(t, autosync.ActionSync, decision.Action, decision.Message)
				pauses = append(pauses, in.Now.Sub(seen))
				attempt(&in, decision, sync.Succeeded)
			}
			assert.Equal(t, tt.pauses, pauses)
		})
	}
}
