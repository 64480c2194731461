package schedule_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fixture"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/schedule"
)

type texts = []string

func Example() {
	set, req := fixture.Scene{Desired: texts{
		"Deployment web; pod.serviceAccountName: runner",
		"ServiceAccount runner",
		"Job migrate; hook: PreSync; pod.serviceAccountName: runner",
	}}.Resolve()
	s := schedule.New(set, req, nil)
	for at, more := s.First(); more; at, more = s.After(at) {
		for _, o := range s.Writes(at) {
			fmt.Printf("%s: %s\n", at, o.Key)
		}
	}
	// Output:
	// PreSync wave 0: ServiceAccount prod/runner
	// PreSync wave 0: batch/Job prod/migrate
	// Sync wave 0: apps/Deployment prod/web
}

// removalsOf takes an object with the field inUse as one whose prune is put off, and one with last as having PruneLast.
func removalsOf(objects texts) (removals []*decide.Removal) {
	for _, text := range objects {
		obj := fixture.Object(text)
		r := &decide.Removal{Deletion: decide.Deletion{Live: obj}, Key: cluster.KeyOf(obj), Wave: object.HookSpec(obj).Wave, Last: obj.Object["last"] == true}
		if obj.Object["inUse"] == true {
			r.Verdict = decide.Verdict{Keep: "it is in use", Use: &decide.Use{}}
		}
		removals = append(removals, r)
	}
	return removals
}

func tasksOf(s *schedule.Schedule, removals []*decide.Removal) []schedule.Task {
	return s.Tasks(removals, func(o *desired.Object) *decide.Decision { return &decide.Decision{Object: o} })
}

// stagesOf returns a line for each stage that follows from success, with a minus before what is removed.
func stagesOf(s *schedule.Schedule, removals []*decide.Removal) (lines texts) {
	names := map[schedule.Position]string{}
	for _, task := range tasksOf(s, removals) {
		if task.Removal != nil {
			names[task.Position] += " -" + task.Removal.Key.Name
		} else {
			names[task.Position] += " " + task.Decision.Object.Key.Name
		}
	}
	for at, more := s.First(); more; at, more = s.After(at) {
		lines = append(lines, fmt.Sprintf("%s %d%s:%s", at.Phase, at.Wave, map[bool]string{true: " gated"}[s.Gated(at)], names[at]))
	}
	return lines
}

func TestStages(t *testing.T) {
	for name, c := range map[string]struct {
		desired, removed, want texts
		deleting               bool
	}{
		"kinds, then names": {
			desired: texts{"Widget a", "Deployment c", "Deployment b", "Secret d", "Namespace e", "Namespace prod"},
			want:    texts{"Sync 0: prod e d b c a"},
		},
		"phases, then waves": {
			desired: texts{"Job post; hook: PostSync", "Job fail; hook: SyncFail", "Secret b; wave: 10", "Secret a; wave: -2", "Job pre; hook: PreSync; wave: 20"},
			want:    texts{"PreSync 20 gated: pre", "Sync -2 gated: a", "Sync 10 gated: b", "PostSync 0 gated: post"},
		},
		"a hook stays in its stage": {
			desired: texts{"ServiceAccount account; hook: PostSync", "Pod pod; pod.serviceAccountName: account"},
			want:    texts{"Sync 0 gated: pod", "PostSync 0 gated: account"},
		},
		"prunes mirror their waves": {
			desired: texts{"Secret new; wave: 1"}, removed: texts{"Secret a; wave: 1", "Secret b; wave: 2", "Secret c; wave: 7"},
			want: texts{"Sync 1 gated: -c new", "Sync 2 gated: -b", "Sync 7: -a"},
		},
		"PruneLast is waited for": {
			desired: texts{"Deployment web; wave: 3"}, removed: texts{"Secret old; last: true"},
			want: texts{"Sync 3 gated: web", "Sync 4: -old"},
		},
		"what is in use goes last, and is not waited for": {
			desired: texts{"Deployment web"}, removed: texts{"Secret used; inUse: true", "Secret unused"},
			want: texts{"Sync 0: -unused web", "Sync 1: -used"},
		},
		"a deletion": {
			deleting: true, desired: texts{"Job pre; hook: PreDelete", "Job post; hook: PostDelete"},
			removed: texts{"Namespace prod", "Namespace zone; wave: 5", "Secret low", "Secret high; wave: 1"},
			want:    texts{"PreDelete 0 gated: pre", "Delete 1 gated: -high", "Delete 0 gated: -low", "PostDelete 0 gated: post", "Cleanup 0 gated: -zone -prod"},
		},
	} {
		set, req := fixture.Scene{Desired: c.desired, Request: desired.Request{Delete: c.deleting}}.Resolve()
		removals := removalsOf(c.removed)
		assert.Equal(t, c.want, stagesOf(schedule.New(set, req, removals), removals), name)
	}
}

// application draws objects of all the kinds that need one another, each in any wave, and some of them as hooks. The
// map says what each needs.
func application(t *rapid.T) (objects texts, needs map[cluster.Key]texts) {
	needs = map[cluster.Key]texts{}
	add := func(text string, needed ...string) {
		if rapid.IntRange(0, 4).Draw(t, "left out") == 4 {
			return
		}
		if len(needed) > 0 && fixture.Key(text).Kind != "ServiceAccount" && !strings.HasSuffix(fixture.Key(text).Kind, "Class") {
			text += rapid.SampledFrom(texts{"", "", "; hook: PreSync", "; hook: PreSync,PostSync", "; hook: SyncFail"}).Draw(t, "hook")
		}
		objects, needs[fixture.Key(text)] = append(objects, fmt.Sprint(text, "; wave: ", rapid.IntRange(-2, 2).Draw(t, "wave"))), needed
	}
	const gatewayClasses = "CustomResourceDefinition gatewayclasses; spec: {group: gateway.networking.k8s.io, names: {kind: GatewayClass}}"
	for _, text := range []string{"Namespace annex", "Namespace prod", fixture.WidgetCRD, gatewayClasses, "PriorityClass z", "RuntimeClass z", "StorageClass z", "IngressClass z"} {
		add(text)
	}
	add("ServiceAccount annex/z", "Namespace annex")
	add("GatewayClass z", gatewayClasses)
	add("Gateway a; spec.gatewayClassName: z", "Namespace prod", "GatewayClass z")
	add("Ingress a; spec.ingressClassName: z", "Namespace prod", "IngressClass z")
	add("PersistentVolumeClaim annex/a; spec.storageClassName: z", "Namespace annex", "StorageClass z")
	add("DaemonSet a; pod.priorityClassName: z; pod.runtimeClassName: z", "Namespace prod", "PriorityClass z", "RuntimeClass z")
	add("Job annex/a; pod.serviceAccountName: z; pod.priorityClassName: z", "Namespace annex", "ServiceAccount annex/z", "PriorityClass z")
	add("Widget annex/a; spec.serviceAccountName: z", "Namespace annex", "ServiceAccount annex/z", fixture.WidgetCRD)
	return objects, needs
}

func TestWhatAnObjectNeedsIsWrittenInAnEarlierBatch(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		objects, needs := application(t)
		set, req := fixture.Scene{Desired: objects}.Resolve()
		s := schedule.New(set, req, nil)
		written, done := map[cluster.Key]bool{}, map[schedule.Position]int{}
		for tasks := tasksOf(s, nil); len(tasks) > 0; {
			at := tasks[0].Position
			batch := s.NextBatch(at, done[at])
			require.NotEmpty(t, batch)
			for _, o := range batch {
				for _, needed := range needs[o.Key] {
					require.Equal(t, set.Get(fixture.Key(needed)) != nil, written[fixture.Key(needed)], "%s needs %s", o.Key, fixture.Key(needed))
				}
			}
			for _, o := range batch {
				written[o.Key] = true
			}
			tasks, done[at] = tasks[len(batch):], done[at]+len(batch)
		}
		require.ElementsMatch(t, set.Targets, s.AllWrites())
	})
}

func TestResumeGivesTheSameStagesAfterRemovalsHaveGone(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		objects, _ := application(t)
		var removed texts
		for i := range rapid.SampledFrom([]int{0, 1, 4, 70}).Draw(t, "removals") { // the last has more in use than an Outline names
			text := rapid.SampledFrom(texts{"Secret s%d; wave: %d; inUse: true", "Secret s%d; wave: %d", "Pod p%d; wave: %d; last: true", "Namespace n%d; wave: %d"}).Draw(t, "kind")
			removed = append(removed, fmt.Sprintf(text, i, rapid.IntRange(-3, 3).Draw(t, "wave")))
		}
		scene := fixture.Scene{Desired: objects, Request: desired.Request{Delete: rapid.Bool().Draw(t, "deleting")}}
		set, req := scene.Resolve()
		all := removalsOf(removed)
		for _, r := range all {
			if req.Delete { // a deletion puts nothing off
				r.Verdict, r.Last = decide.Verdict{}, false
			}
		}
		started := schedule.New(set, req, all)
		require.Len(t, tasksOf(started, all), len(set.Targets)+len(all))
		require.LessOrEqual(t, len(started.Outline().InUse), 20)

		left := slices.DeleteFunc(slices.Clone(all), func(*decide.Removal) bool { return rapid.Bool().Draw(t, "gone") })
		want := stagesOf(started, left)
		for _, r := range left {
			r.Verdict = decide.Verdict{} // its use has ended
		}
		scene.Desired = rapid.Permutation(objects).Draw(t, "render")
		set, req = scene.Resolve()
		resumed, same := schedule.Resume(set, req, started.Outline())
		require.True(t, same)
		require.Equal(t, want, stagesOf(resumed, left))
		for at := range resumed.Removals(left) {
			require.True(t, resumed.Removes(at), at)
		}
	})
}

func TestResumeKeepsTheOrderOfTheStartOrSaysThatItCannot(t *testing.T) {
	moving, req := fixture.Scene{Desired: texts{"Pod pod; pod.priorityClassName: class", "PriorityClass class"}}.Resolve()
	plain, _ := fixture.Scene{Desired: texts{"Pod pod", "PriorityClass class"}}.Resolve()
	_, same := schedule.Resume(plain, req, schedule.New(moving, req, nil).Outline())
	assert.False(t, same)

	resumed, same := schedule.Resume(moving, req, schedule.New(plain, req, nil).Outline())
	assert.True(t, same)
	assert.Equal(t, texts{"Sync 0: pod class"}, stagesOf(resumed, removalsOf(texts{"Secret unforeseen"})))
}

func TestBatchesOfRemovals(t *testing.T) {
	const finalized = "Widget held; metadata.finalizers: [example.com/hold]"
	join := func(removals []*decide.Removal) string {
		var names texts
		for _, r := range removals {
			names = append(names, r.Key.Name)
		}
		return strings.Join(names, "+")
	}
	for want, removed := range map[string]texts{
		"web, a+b, annex":                      {"Secret b", "Namespace annex", "Deployment web", "Secret a"},
		"web, class":                           {"PriorityClass class", "Deployment web; pod.priorityClassName: class"},
		"held, token":                          {"Secret token", finalized},
		"free, operator":                       {"Deployment operator", "Widget free"},
		"free+held, operator after held, role": {"Role role", "Deployment operator", finalized, "Widget free"},
	} {
		set, req := fixture.Scene{}.Resolve()
		removals := removalsOf(removed)
		batches := schedule.New(set, req, removals).Removals(removals)[schedule.Position{Phase: hooks.Sync}]
		var got texts
		for _, batch := range batches {
			got = append(got, strings.TrimSuffix(join(batch.Removals)+" after "+join(batch.After), " after "))
		}
		assert.Equal(t, want, strings.Join(got, ", "))
	}
}

func TestOnlyObjectsOfTheSameKindArePredecessors(t *testing.T) {
	set, req := fixture.Scene{}.Resolve()
	removals := removalsOf(texts{"Service old", "Secret old"})
	batches := schedule.New(set, req, removals).Removals(removals)[schedule.Position{Phase: hooks.Sync}]
	assert.Equal(t, removals[:1], schedule.Predecessors(batches, object.Service))
	assert.Empty(t, schedule.Predecessors(batches, object.ConfigMap))
}

func TestOnlyAFailureLeadsToSyncFail(t *testing.T) {
	set, req := fixture.Scene{Desired: texts{"Job a; hook: SyncFail; wave: 2", "Job b; hook: SyncFail; wave: 1"}}.Resolve()
	s := schedule.New(set, req, nil)
	assert.Empty(t, stagesOf(s, nil))
	var waves []int
	for at, more := s.FirstAfterFailure(); more; at, more = s.After(at) {
		waves = append(waves, at.Wave)
	}
	assert.Equal(t, []int{1, 2}, waves)
}
