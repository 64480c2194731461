package judge_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/internal/simulation/judge"
)

const (
	inventory = "ConfigMap/inventory"
	version   = "ConfigMap/version"
	migrate   = "Job/migrate"
)

// scene is a cluster that scripted operations write to.
type scene struct {
	*judge.Judge
	objects map[string]judge.Object
}

// script is an operation that wants the version to be its ID.
type script struct {
	scene
	id      string
	process *judge.Process
}

func newScene() scene { return scene{judge.New(), map[string]judge.Object{}} }

func (s scene) start(id string, preempt bool) script {
	op := script{s, id, &judge.Process{Holder: id}}
	s.Enter(op.process, id)
	op.get(inventory)
	s.Start(op.process)
	s.Store(op.process, id, judge.Want{Values: map[string]string{version: id}, Prune: true, Preempt: preempt})
	return op
}

func (s script) get(name string) {
	s.Serve(s.process, judge.Request{Verb: "get", Object: name, Inventory: name == inventory})
}

func (s script) write(verb, name string, after judge.Object) script {
	if verb != "delete" {
		after.UID = name
	}
	s.Serve(s.process, judge.Request{Verb: verb, Object: name, Inventory: name == inventory, SentAt: time.Now(), Before: s.objects[name], After: after})
	s.objects[name] = after
	return s
}

func (s script) claim(activity string) script {
	return s.write("update", inventory, judge.Object{Value: rand.Text(), Activity: activity})
}
func (s script) set(name string) script { return s.write("patch", name, judge.Object{Value: s.id}) }
func (s script) remove(name string)     { s.write("delete", name, judge.Object{}) }
func (s script) succeed()               { s.Finish(s.process, judge.Success, "Succeeded") }

func (s script) runHook() script {
	return s.write("create", migrate, judge.Object{Run: s.id, Finalizer: true})
}

func TestEachRuleCanBeBroken(t *testing.T) {
	preempt := func(s scene) script { return s.start("new", true).claim("Running") }
	for _, tt := range []struct {
		name, rule string
		// play goes on from an operation that has just claimed the application.
		play func(s scene, old script)
	}{
		{"a checked write comes late", "", func(s scene, old script) { preempt(s); old.set(version) }},
		{"a late write after news", "write without the claim", func(s scene, old script) { preempt(s); old.get(inventory); old.set(version) }},
		{"a late write in the next step", "write without the claim", func(s scene, old script) {
			preempt(s)
			s.Enter(old.process, old.id)
			old.set(version)
		}},
		{"a second late write after a freeze", "write without the claim", func(s scene, old script) {
			preempt(s)
			time.Sleep(time.Minute)
			old.set(version).set("ConfigMap/other")
		}},
		{"a late deletion of a newer object", "newer object changed", func(s scene, old script) { preempt(s).set(version); old.remove(version) }},
		{"a takeover after the lapse", "", func(s scene, _ script) { time.Sleep(30 * time.Second); s.start("new", false).claim("Running") }},
		{"a takeover before it", "live claim taken", func(s scene, _ script) { time.Sleep(29 * time.Second); s.start("new", false).claim("Running") }},
		{"the older one claims again", "claim taken from a later operation", func(s scene, old script) { preempt(s).claim("Ended"); old.claim("Running") }},
		{"a hook runs twice", "hook repeated", func(_ scene, old script) { old.runHook().remove(migrate); old.runHook() }},
		{"a running hook is deleted", "live hook killed", func(s scene, old script) { old.runHook(); s.start("new", false).remove(migrate) }},
		{"or released", "live hook released", func(s scene, old script) {
			old.runHook()
			s.start("new", false).write("patch", migrate, judge.Object{Run: old.id})
		}},
		{"a success without its write", "false success", func(_ scene, old script) { old.claim("Ended").succeed() }},
		{"a write after a success", "wrong end", func(_ scene, old script) { old.set(version).succeed(); old.remove(version) }},
		{"a success that keeps its hook", "finalizer stays", func(_ scene, old script) { old.set(version).runHook().succeed() }},
		{"a sweep that keeps one", "finalizer stays", func(s scene, old script) { old.runHook(); s.Swept() }},
		{"superseded alone", "superseded by nothing", func(s scene, old script) { s.Finish(old.process, judge.TakenOver, "") }},
		{"failed alone", "failure without a cause", func(s scene, old script) { s.Finish(old.process, judge.OtherFailure, "") }},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newScene()
				tt.play(s, s.start("old", false).claim("Running"))
				s.End()
				rule, _, _ := strings.Cut(strings.Join(s.Violations, "\n"), ":")
				assert.Equal(t, tt.rule, rule, s.Trace())
			})
		})
	}
}

func Example() {
	j, p := judge.New(), &judge.Process{Holder: "pipeline"}
	j.Enter(p, "id")
	j.Start(p)
	j.Serve(p, judge.Request{Verb: "create", Object: "ConfigMap/web", After: judge.Object{UID: "1"}})
	fmt.Println(j.Violations[0])
	// Output: write without the claim: op0 has sent the create of ConfigMap/web, although it has not read the inventory in this step
}
