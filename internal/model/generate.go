package model

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/model/judge"
)

const (
	mainApp  = "shop"
	otherApp = "rival"
)

// bystander is in most renders, so that they are not empty.
var bystander = object{name: name{account, "bystander"}}

type generator struct {
	*rand.Rand
	theme
	// drafts holds the latest manifest of each application for each name, and listed whether it is rendered.
	drafts map[string][]object
	listed map[string][]bool
}

// Generate returns the history of a seed.
func Generate(seed uint64) History {
	g := generator{
		Rand: rand.New(rand.NewPCG(seed, 0)), theme: themes[seed%Themes()],
		drafts: map[string][]object{}, listed: map[string][]bool{},
	}
	var h History
	for i, last := 0, 2+g.IntN(3); i <= last; i++ {
		h.steps = append(h.steps, g.interference()...)
		h.steps = append(h.steps, step{operation: g.operation(mainApp, i > 0 && g.chance(10) || i == last && g.chance(45))})
	}
	return h
}

func (g generator) chance(percent int) bool { return g.IntN(100) < percent }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) namesOf(app string) []name {
	if app == otherApp && g.theirs != nil {
		return g.theirs
	}
	return g.names
}

func (g generator) interference() []step {
	var steps []step
	if g.chance(g.rivals) {
		steps = append(steps, step{operation: g.operation(otherApp, false)})
	}
	if target := pick(g, g.namesOf(otherApp)...); g.chance(g.plants) && !target.generated() {
		planted := object{name: target, content: 9, fixed: g.IntN(2)}
		if g.chance(g.hooks / 2) {
			planted.annotations = map[string]string{judge.Hook: "PreSync"}
		}
		steps = append(steps, step{change: change{plant, planted}})
		if g.chance(g.intrusions) {
			steps = append(steps, step{change: change{control, planted}})
		}
	}
	for range 2 {
		if i := g.IntN(len(g.names)); g.chance(g.edits) && g.listed[mainApp] != nil && g.listed[mainApp][i] {
			steps = append(steps, step{change: change{pick(g, g.actions...), object{name: g.names[i]}}})
		}
	}
	return steps
}

func (g generator) operation(app string, deletion bool) *operation {
	o := &operation{
		app: app, manifests: g.revise(app), rehearsed: g.chance(15), restarts: g.chance(20),
		whenStuck: pick(g, terminate, terminate, terminate, abandon, confirm, timeOut),
	}
	o.request.Delete, o.request.Confirmed, o.request.Wait = deletion, g.chance(20), g.chance(40)
	if app == otherApp {
		return o
	}
	if !deletion {
		o.request.Prune, o.request.Force, o.request.AllowEmpty = g.chance(85), g.chance(g.force*3/4), g.chance(40)
		if target := pick(g, g.names...); g.chance(5) && !target.generated() {
			o.only = []name{target}
		}
	}
	if g.chance(g.protections / 2) {
		o.options = append(o.options, pick(g, "Prune=false", "Delete=false", "Prune=confirm", "Delete=confirm"))
	}
	if g.chance(30) {
		o.options = append(o.options, pick(g, "ServerSideApply=true", "Replace=true", "PruneLast=true", "ApplyOutOfSyncOnly=true",
			"FailOnSharedResource=true", "PrunePropagationPolicy=background", "PrunePropagationPolicy=orphan"))
	}
	if len(g.appOptions) > 0 && g.chance(60) {
		if option := pick(g, g.appOptions...); !slices.Contains(o.options, option) {
			o.options = append(o.options, option)
		}
	}
	o.awaits, o.rollsBack, o.reviewed = g.chance(g.awaits), g.chance(40), g.chance(25)
	g.disturb(o)
	return o
}

func (g generator) disturb(o *operation) {
	switch {
	case g.chance(g.cuts):
		o.cutAfter, o.whenStuck = 1+g.IntN(3), pick(g, terminate, terminate, terminate, abandon)
	case g.chance(g.intrusions):
		o.race = intrude
	case o.reviewed && g.chance(50):
		o.meanwhile.action = pick(g, lateEdits...)
		o.meanwhile.object.name = g.likelyToGo(o)
		o.afterStart = o.meanwhile.action != withdraw && g.chance(70)
	case g.chance(8):
		o.race = pick(g, races...)
	case g.chance(6):
		o.lostReply = 1 + g.IntN(6)
	}
}

// likelyToGo picks a name that the operation has no manifest for, if there is one.
func (g generator) likelyToGo(o *operation) name {
	dropped := slices.DeleteFunc(slices.Clone(g.names), func(n name) bool {
		return !o.request.Delete && slices.ContainsFunc(o.manifests, func(manifest object) bool { return manifest.name == n })
	})
	if len(dropped) == 0 || o.meanwhile.action == withdraw {
		return pick(g, g.names...)
	}
	return pick(g, dropped...)
}

// revise changes an application's manifests a little, and returns those that are rendered.
func (g generator) revise(app string) []object {
	drafts, listed := g.drafts[app], g.listed[app]
	teardown := g.chance(g.teardowns)
	for i, n := range g.namesOf(app) {
		switch {
		case i == len(drafts):
			drafts = append(drafts, object{name: n, annotations: g.annotations(n), fixed: g.IntN(2), pods: g.podMode(n)})
			listed = append(listed, !g.chance(g.drops/2) && (app == mainApp || g.chance(60)))
		case listed[i]:
			drafts[i], listed[i] = g.edit(drafts[i]), !teardown && !g.chance(g.drops)
		default:
			drafts[i], listed[i] = g.edit(drafts[i]), g.chance(65)
		}
	}
	g.drafts[app], g.listed[app] = drafts, listed
	if app == otherApp && g.theirs != nil {
		return slices.Clone(drafts)
	}
	manifests := g.render(drafts, listed)
	if app == mainApp && len(manifests) < 2 && g.chance(80) {
		manifests = append(manifests, bystander)
	}
	return manifests
}

func (g generator) edit(o object) object {
	if g.chance(15) {
		o.content++
	}
	if g.chance(g.force / 2) {
		o.fixed = (o.fixed + 1 + g.IntN(2)) % 4
	}
	if g.chance(g.growth) {
		o.growth = max(0, o.growth+pick(g, 1, 1, 1, 1, -1))
	}
	if g.chance(20) {
		o.annotations = g.annotations(o.name)
	}
	o.pods = g.podMode(o.name)
	return o
}

func (g generator) podMode(n name) podMode {
	switch {
	case !g.chance(g.failures):
	case n.kind == job:
		return pick(g, podsFail, podsHang)
	case n.kind == deployment, n.kind == claim && g.chance(40):
		return podsHang
	}
	return podsWork
}

// render returns the listed drafts. Mostly, but not always, they need and use only one another.
func (g generator) render(drafts []object, listed []bool) []object {
	wanted := func(n name) bool { i := slices.Index(g.names, n); return i >= 0 && listed[i] }
	var manifests []object
	for i, o := range drafts {
		homeless := o.kind == widget && !wanted(widgets) || strings.HasPrefix(o.name.name, "annexed") && !wanted(annex)
		if !listed[i] || homeless && g.chance(50) {
			continue
		}
		if slices.Contains([]string{deployment, statefulSet, job, cronJob}, o.kind) && g.hooks < 50 {
			o.style, o.uses = g.IntN(referenceStyles), g.uses(wanted)
		}
		if g.dependencies > 0 { // only on names that come later in the theme, so that there is no cycle
			o.needs = slices.DeleteFunc(slices.Clone(g.names[i+1:]), func(n name) bool { return !g.chance(g.dependencies) || !wanted(n) && g.chance(75) })
		}
		manifests = append(manifests, o)
	}
	return manifests
}

func (g generator) uses(wanted func(name) bool) []name {
	return slices.DeleteFunc(slices.Clone(g.names), func(n name) bool {
		usable := slices.Contains([]string{configMap, secret, claim, account, priorityClass}, n.kind)
		if g.usesAll {
			return !usable || !wanted(n) && g.chance(50)
		}
		return !usable || wanted(n) && g.chance(25) || !wanted(n) && g.chance(85)
	})
}

func (g generator) annotations(n name) map[string]string {
	annotations := map[string]string{}
	if n.generated() || g.chance(g.hooks) {
		maps.Copy(annotations, g.hookAnnotations())
		if g.chance(g.whenChanged) {
			annotations[judge.HookWhen] = "changed"
		}
	} else if g.chance(2) {
		annotations[judge.Hook] = "Skip"
	}
	if g.chance(15) {
		annotations[judge.SyncWave] = pick(g, "-1", "1", "2")
	}
	var options []string
	switch {
	case n == widgets && g.chance(60):
		options = append(options, "Prune=true", "Delete=true")
	case g.chance(g.protections / 4):
		annotations[judge.HelmResource] = "keep"
	case g.chance(g.protections):
		options = append(options, pick(g, "Prune=false", "Prune=false", "Delete=false", "Delete=false", "Prune=confirm", "Delete=confirm",
			"Prune=true", "Delete=true", "Prnue=false"))
	}
	if g.chance(g.force / 2) {
		options = append(options, pick(g, "Force=true", "Force=true", "Force=true,Replace=true", "Replace=true", "Replace=true",
			"Force=false", "Force=false,Replace=true"))
	}
	if g.chance(8) {
		options = append(options, pick(g, "PruneLast=true", "ServerSideApply=true"))
	}
	if len(g.options) > 0 && g.chance(70) {
		options = append(options, pick(g, g.options...))
	}
	if len(options) > 0 {
		annotations[judge.SyncOptions] = strings.Join(options, ",")
	}
	return annotations
}

func (g generator) hookAnnotations() map[string]string {
	annotations := map[string]string{}
	dialect := pick(g, "argo", "argo", "helm", "both")
	if dialect != "helm" {
		annotations[judge.Hook] = pick(g, "PreSync", "PreSync", "PreSync", "Sync", "Sync", "PostSync", "PostSync", "PreSync,PostSync",
			"SyncFail", "PreDelete", "PostDelete")
		if policies := g.some("BeforeHookCreation", "HookSucceeded", "HookFailed"); policies != "" {
			annotations[judge.HookPolicy] = policies
		}
	}
	if dialect != "argo" {
		annotations[judge.HelmHook] = pick(g, "pre-install", "pre-install,pre-upgrade", "pre-upgrade", "post-install", "post-upgrade", "pre-delete")
		if policies := g.some("before-hook-creation", "hook-succeeded", "hook-failed"); policies != "" {
			annotations[judge.HelmPolicy] = policies
		}
	}
	return annotations
}

func (g generator) some(choices ...string) string {
	return strings.Join(slices.DeleteFunc(choices, func(string) bool { return g.chance(62) }), ",")
}
