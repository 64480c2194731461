package fake_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestManagedFieldsAreDatedAndOrderedByTheClock(t *testing.T) {
	for name, start := range map[string]time.Time{
		"past": time.Now().AddDate(-20, 0, 0), "present": time.Now(), "future": time.Now().AddDate(20, 0, 0),
	} {
		t.Run(name, func(t *testing.T) {
			clock := clocktesting.NewFakeClock(start)
			c := fake.New(fake.Config{Clock: clock})
			obj := deployment(t, "web")
			expectAndAdvance := func(want ...string) {
				t.Helper()
				var got []string
				for _, entry := range c.Object(cluster.KeyOf(obj)).GetManagedFields() {
					got = append(got, fmt.Sprint(entry.Manager, " ", entry.Time.Unix()-start.Unix()))
				}
				assert.Equal(t, want, got)
				clock.Step(time.Minute)
			}
			apply(t, c, obj)
			expectAndAdvance("test 0", "kube-controller-manager 0")
			obj.SetLabels(map[string]string{"k": "v"})
			apply(t, c, obj)
			expectAndAdvance("test 60", "kube-controller-manager 0")
			apply(t, c, obj)
			expectAndAdvance("test 60", "kube-controller-manager 0")
			require.NoError(t, c.Edit(cluster.KeyOf(obj), "alice", func(obj *object) { obj.SetLabels(map[string]string{"k": "v", "l": "v"}) }))
			expectAndAdvance("test 60", "kube-controller-manager 0", "alice 180")
			c.Hold(cluster.KeyOf(obj))
			expectAndAdvance("test 60", "alice 180", "kube-controller-manager 240")
		})
	}
}
