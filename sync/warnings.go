package sync

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/preflight"
)

// warnings gathers the warnings of the manifests, the decisions and the verdicts.
func (p *pass) warnings(ctx context.Context, decisions []*decide.Decision, removals decide.Removals) []fault.Warning {
	warnings := slices.Concat(p.set.Warnings, p.sc.policy.warnings(), removals.Warnings, p.lostInventory(removals.Snapshot))
	for _, d := range decisions {
		warnings = append(warnings, d.Warnings...)
		if d.Object.Ordinary() && d.Unknown == nil && !d.Diff().Modified() { // others are checked when written
			warnings = append(warnings, preflight.DroppedFields(d, d.Current())...)
		}
		// The server's refusal of an object does not count if its CRD is about to change.
		if definition := p.decisions[d.Object.Definition]; d.Objection() != nil && (definition == nil || !definition.Diff().Modified()) {
			warnings = append(warnings, d.ObjectionWarning())
		}
	}
	for _, unused := range p.unusedIgnoreRules(ctx) {
		warnings = append(warnings, fault.Warning{Message: unused})
	}
	for _, gap := range removals.Gaps {
		warnings = append(warnings, fault.Warning{
			Message: "objects that cannot be listed are not pruned, and the inventory goes on naming their kind: " + message.Clip(gap.Err.Err.Error()),
		})
	}
	for _, r := range removals.All {
		prune := r.Options.Get(options.Prune)
		switch {
		case r.Expected || r.Use != nil && (r.Use.Lasting || p.schedule == nil):
			warnings = append(warnings, keptWarning(r))
		case r.Due() && p.request.Delete && !r.Release && prune.Value == options.False:
			warnings = append(warnings, fault.Warning{
				Object: r.Key, Message: prune.Setting.String() + " does not keep it when the application is deleted; Delete=false does",
			})
		}
	}
	return warnings
}

func keptWarning(r *decide.Removal) fault.Warning {
	text := "not desired, but kept: " + r.Keep
	if r.Use != nil {
		text += "; a later sync prunes it once nothing uses it"
	}
	return fault.Warning{Object: r.Key, Message: text}
}

// unusedIgnoreRules describes the IgnoreDifferences rules that match nothing. It returns none unless every object has
// been read, since a rule may be about a field that only the live object has.
func (p *pass) unusedIgnoreRules(ctx context.Context) []string {
	var objects []*unstructured.Unstructured
	for _, o := range lists.Filter(p.set.Objects, (*desired.Object).Ordinary) {
		seen, observed := p.reader.Observed(o)
		if !observed {
			return nil
		}
		objects = append(objects, o.Body)
		if seen.Live != nil {
			objects = append(objects, seen.Live)
		}
	}
	return p.sc.app.Ignore.UnusedContext(ctx, objects)
}
