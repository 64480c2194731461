package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/render"
)

// place is an object's phase and wave, which order it within its application's sync.
type place struct{ phase, wave int }

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.phase, other.phase), cmp.Compare(p.wave, other.wave))
}

// placeOf returns an object's phase and wave, and whether a sync applies the object at all. With an error, the result
// follows the annotations that are valid.
func placeOf(m render.Manifest) (at place, applied bool, err error) {
	spec, err := hooks.Parse(m.Object.GetAnnotations())
	if !spec.Hook {
		return place{wave: spec.Wave}, !spec.Skip, err
	}
	for i, phase := range []hooks.Phase{hooks.PreSync, hooks.Sync, hooks.PostSync} {
		if slices.Contains(spec.Phases, phase) {
			return place{phase: i - 1, wave: spec.Wave}, !spec.Skip, err
		}
	}
	return place{}, false, err
}

// ordering lays applications out wave by wave.
type ordering struct{ apps []*App }

// waves adds sibling applications, so that each wave waits for the whole of the previous wave. It returns the names that any
// later application must wait for.
func (o *ordering) waves(siblings []*App, after []string) []string {
	siblings = slices.Clone(siblings)
	slices.SortStableFunc(siblings, func(a, b *App) int { return cmp.Or(a.place.compare(b.place), cmp.Compare(a.Name, b.Name)) })
	for len(siblings) > 0 {
		first, at := len(o.apps), siblings[0].place
		var last []string
		for len(siblings) > 0 && siblings[0].place == at {
			last, siblings = append(last, o.family(siblings[0], after)...), siblings[1:]
		}
		after = last
		if len(siblings) > 0 {
			o.await(first)
		}
	}
	return after
}

func (o *ordering) await(first int) {
	for _, app := range o.apps[first:] {
		app.awaited = true
	}
}

// family adds an application and the applications that it renders. Its own objects are synced in one operation, which is
// ordered by the earliest of their waves.
func (o *ordering) family(app *App, after []string) []string {
	first, last, hasObjects := spanOf(app.Rendered.Manifests)
	var early, rest []*App
	for _, member := range app.members {
		if hasObjects && member.place.compare(first) < 0 {
			early = append(early, member)
		} else {
			rest = append(rest, member)
		}
	}
	start := len(o.apps)
	app.After = o.waves(early, after)
	o.await(start)
	o.apps = append(o.apps, app)
	app.awaited = hasObjects && slices.ContainsFunc(rest, func(member *App) bool { return member.place.compare(first) > 0 })
	if i := slices.IndexFunc(rest, func(member *App) bool { return member.place.compare(last) < 0 }); hasObjects && i >= 0 {
		app.warn(fmt.Sprintf("its own objects are synced together before the application %s, although some have a later wave: "+
			"move those to an application of their own", rest[i].Name))
	}
	return o.waves(rest, []string{app.Name})
}

// spanOf returns the earliest and the latest phase and wave among the objects, and whether a sync applies any of them.
func spanOf(manifests []render.Manifest) (first, last place, found bool) {
	for _, m := range manifests {
		at, applied, _ := placeOf(m) // The engine warns of bad annotations.
		if !applied {
			continue
		}
		if !found || at.compare(first) < 0 {
			first = at
		}
		if !found || at.compare(last) > 0 {
			last = at
		}
		found = true
	}
	return first, last, found
}
