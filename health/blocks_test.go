package health_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/health"
)

type blockCase struct {
	name    string
	block   health.Assessor
	fields  string
	want    health.Status
	message string
}

func checkBlocks(t *testing.T, cases []blockCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			got := tc.block.Assess(object(t, widget, tc.fields))
			assert.Equal(t, tc.want, got.Status, got.Message)
			assert.Contains(t, got.Message, tc.message)
			assert.Equal(t, tc.name == "failed", got.Final)
			assert.Equal(t, health.Missing, tc.block.Assess(nil).Status)
		})
	}
}

const changed = "metadata: {generation: 2}, "

func TestByConditions(t *testing.T) {
	const ready, synced = `{type: Ready, status: "True"}`, `{type: Synced, status: "True"}`
	block := health.ByConditions{
		Suspended:   []health.Condition{{Type: "Paused"}},
		Failed:      []health.Condition{{Type: "Ready", Status: "False", Reasons: []string{"Invalid*", "Gone"}}},
		Degraded:    []health.Condition{{Type: "*Error"}},
		Progressing: []health.Condition{{Type: "Updating"}},
		Healthy:     []health.Condition{{Type: "Ready"}, {Type: "Synced"}},
	}
	checkBlocks(t, []blockCase{
		{"no status", block, "", health.Progressing, "waiting for the condition Ready"},
		{"all there", block, conditions(ready + "," + synced), health.Healthy, "Ready is True"},
		{"one absent", block, conditions(ready), health.Progressing, "Synced"},
		{"status in another case", block, conditions(`{type: Ready, status: "true"},` + synced), health.Healthy, ""},
		{"other reason", block, conditions(`{type: Ready, status: "False", reason: Starting, message: soon}`), health.Progressing, "Ready is False: Starting: soon"},
		{"failed", block, conditions(`{type: DiskError, status: "True"}, {type: Ready, status: "False", reason: InvalidSize}`), health.Degraded, "InvalidSize"},
		{"degraded before progressing", block, conditions(`{type: Updating, status: "True"}, {type: DiskError, status: "True"}`), health.Degraded, "DiskError"},
		{"progressing before healthy", block, conditions(ready + "," + synced + `, {type: Updating, status: "True"}`), health.Progressing, "Updating"},
		{"suspended first", block, conditions(`{type: DiskError, status: "True"}, {type: Paused, status: "True"}`), health.Suspended, "Paused"},
		{"stale status", block, changed + "status: {observedGeneration: 1, conditions: [" + ready + "," + synced + "]}", health.Progressing, "generation 2"},
		{"stale success", block, changed + `status: {observedGeneration: 2, conditions: [{type: Ready, status: "True", observedGeneration: 1},` + synced + "]}", health.Progressing, "generation 2"},
		{"stale failure", block, changed + `status: {observedGeneration: 2, conditions: [{type: DiskError, status: "True", observedGeneration: 1}]}`, health.Progressing, "generation 2"},
		{"elsewhere", health.ByConditions{Path: "status.a.b", Healthy: block.Healthy[:1]}, "status: {a: {b: [" + ready + "]}}", health.Healthy, ""},
		{"passes on without Healthy", health.ByConditions{Degraded: block.Degraded}, conditions(ready), "", ""},
		{"malformed", block, "status: {conditions: fine}", health.Unknown, "status.conditions is not a list"},
	})
}

func TestByPhase(t *testing.T) {
	block := health.ByPhase{
		Healthy: []string{"Up"}, Suspended: []string{"Asleep"}, Progressing: []string{"Starting"},
		Degraded: []string{"Retrying"}, Failed: []string{"Dead"},
	}
	strict := block
	strict.Otherwise = health.Unknown
	checkBlocks(t, []blockCase{
		{"no status", strict, "", health.Progressing, "has not reported status.phase"},
		{"healthy in any case", block, "status: {phase: UP}", health.Healthy, "status.phase is UP"},
		{"suspended", block, "status: {phase: Asleep}", health.Suspended, ""},
		{"progressing", strict, "status: {phase: Starting}", health.Progressing, ""},
		{"degraded", block, "status: {phase: Retrying, reason: Quota, message: no disks}", health.Degraded, "Retrying: Quota: no disks"},
		{"failed", block, "status: {phase: Dead, message: {odd: form}}", health.Degraded, "Dead"},
		{"unlisted", block, "status: {phase: Odd}", health.Progressing, "Odd"},
		{"otherwise", strict, "status: {phase: Odd}", health.Unknown, "Odd"},
		{"stale", block, changed + "status: {observedGeneration: 1, phase: Dead}", health.Progressing, "generation 2"},
		{"elsewhere", health.ByPhase{Path: "status.db.state", MessagePath: "status.db.why", Degraded: []string{"bad"}}, "status: {db: {state: bad, why: full}}", health.Degraded, "bad: full"},
		{"passes on without Healthy", health.ByPhase{Degraded: block.Degraded}, "status: {phase: Up}", "", ""},
		{"malformed", block, "status: {phase: 3}", health.Unknown, "status.phase is not a string"},
	})
}

func TestByReplicas(t *testing.T) {
	var plain health.ByReplicas
	rolling := health.ByReplicas{DesiredPath: "spec.size", CountPaths: []string{"status.new", "status.up"}, TotalPath: "status.all"}
	checkBlocks(t, []blockCase{
		{"no status", plain, "spec: {replicas: 0}", health.Progressing, "report a status"},
		{"one by default", plain, "status: {readyReplicas: 0}", health.Progressing, "0 of 1"},
		{"none asked for", plain, "spec: {replicas: 0}, status: {replicas: 0}", health.Healthy, "0 of 0"},
		{"short", plain, `spec: {replicas: 2}, status: {readyReplicas: 1, conditions: [{type: Ready, status: "False", reason: NoNodes}]}`, health.Progressing, "1 of 2: NoNodes"},
		{"ready", plain, "spec: {replicas: 2}, status: {readyReplicas: 2}", health.Healthy, "2 of 2"},
		{"stale", plain, changed + "status: {observedGeneration: 1, readyReplicas: 1}", health.Progressing, "generation 2"},
		{"second count short", rolling, "spec: {size: 2}, status: {new: 2, up: 1, all: 2}", health.Progressing, "status.up is 1 of 2"},
		{"old ones left", rolling, "spec: {size: 2}, status: {new: 2, up: 3, all: 3}", health.Progressing, "1 of 3 replicas are still to be removed"},
		{"rolled out", rolling, "spec: {size: 2}, status: {new: 2, up: 2, all: 2}", health.Healthy, ""},
		{"malformed", plain, "status: {readyReplicas: all}", health.Unknown, "not a count"},
	})
}

func TestBySuspended(t *testing.T) {
	var plain health.BySuspended
	const stale = changed + "status: {observedGeneration: 1}, "
	checkBlocks(t, []blockCase{
		{"set", plain, "spec: {suspend: true}", health.Suspended, "spec.suspend is true"},
		{"unset", plain, "spec: {suspend: false}", "", ""},
		{"elsewhere", health.BySuspended{Path: "spec.run.paused"}, "spec: {run: {paused: true}}", health.Suspended, "spec.run.paused"},
		{"stale", plain, stale + "spec: {suspend: true}", health.Progressing, "generation 2"},
		{"even if stale", health.BySuspended{EvenIfStale: true}, stale + "spec: {suspend: true}", health.Suspended, ""},
		{"resumed and stale", health.BySuspended{EvenIfStale: true}, stale + "spec: {}", health.Progressing, "generation 2"},
		{"malformed", plain, "spec: {suspend: soon}", health.Unknown, "not a boolean"},
	})
}

func TestChain(t *testing.T) {
	chain := health.Chain(health.BySuspended{}, nil, health.ByPhase{Failed: []string{"Dead"}})
	checkBlocks(t, []blockCase{
		{"the first decides", chain, "spec: {suspend: true}, status: {phase: Dead}", health.Suspended, ""},
		{"failed", chain, "status: {phase: Dead}", health.Degraded, "Dead"},
		{"none decides", chain, "status: {phase: Up}", "", ""},
	})
}
