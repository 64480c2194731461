package sync

import (
	"slices"
	"strings"

	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
)

// optionsFor returns the sync options of an operation: the request's or else the application's, with the added ones in
// place of any of the same name.
func optionsFor(req Request, app App) []string {
	base := app.Options
	if len(req.Options) > 0 {
		base = req.Options
	}
	nameOf := func(option string) string {
		name, _, _ := strings.Cut(option, "=")
		return strings.ToLower(strings.TrimSpace(name))
	}
	return append(lists.Filter(base, func(option string) bool {
		return !slices.ContainsFunc(req.AddOptions, func(added string) bool { return nameOf(added) == nameOf(option) })
	}), req.AddOptions...)
}

// protectiveOptions are the values of an application's options that keep something from being deleted or taken over.
var protectiveOptions = []struct {
	name   options.Name
	values []string
}{
	{options.Prune, []string{options.False, options.Confirm}},
	{options.Delete, []string{options.False, options.Confirm}},
	{options.PrunePropagationPolicy, []string{options.Orphan}},
	{options.FailOnSharedResource, []string{options.True}},
	{options.TakeOver, []string{options.Unowned, options.Never}},
	{options.CreateOnly, []string{options.True}},
	{options.ForceConflicts, []string{options.False}},
	{options.RespectIgnoreDifferences, []string{options.True}},
}

// droppedProtections warns of each protective option of the application's that the request's options do not mention.
func (p *pass) droppedProtections() (warnings []fault.Warning) {
	own, _ := options.ParseApplication(p.sc.cfg.App.Options) // NewSyncContext has checked them
	given, _ := options.ParseApplication(p.request.Options)  // without an owner's defaults
	for _, protective := range protectiveOptions {
		value := options.Effective{Application: own}.Get(protective.name)
		dropped := options.Effective{Application: given}.Get(protective.name).Level == options.Default
		if slices.Contains(protective.values, value.Value) && dropped && p.asked.Option(protective.name).Value != value.Value {
			warnings = append(warnings, fault.Warning{Message: "the request's options take the place of the application's, so " + value.Setting.String() +
				" does not hold: to add to them instead, use Request.AddOptions (--add-option)"})
		}
	}
	return warnings
}
