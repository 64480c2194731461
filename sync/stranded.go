package sync

import (
	"context"
	"fmt"
	"strings"

	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/live"
)

// This file has the warnings for an application without an inventory: it may be new, or have objects that the engine
// can no longer find.

const adoptAdvice = "App.Adopt (--adopt) finds them by a scan"

// lostInventory warns if objects have the application's marks although it has no inventory.
func (p *pass) lostInventory(found live.Snapshot) []fault.Warning {
	if found.Inventory.Exists() || len(found.Members) == 0 || p.sc.cfg.App.Adopt {
		return nil
	}
	return []fault.Warning{{Object: p.asked.Inventory, Message: "the inventory is missing, although the application has objects. " +
		"Any of a kind or in a namespace that the manifests no longer have will stay: " + adoptAdvice}}
}

// strandedObjects looks at the other inventories of the namespace, for a destination that has moved or a mistyped name.
func (pl planner) strandedObjects(ctx context.Context, op prepared) (warnings []fault.Warning) {
	const mostNamed = 5
	p := pl.pass
	if op.removals.Inventory.Exists() {
		return nil
	}
	var others []string
	for _, sibling := range p.reader.Siblings(ctx) {
		others = append(others, sibling.App+" in "+sibling.Destination)
		if len(sibling.Objects) == 0 {
			continue
		}
		warnings = append(warnings, fault.Warning{Message: fmt.Sprintf(
			"an application of this name has the destination %[1]s, where it has %[2]s. If the destination has moved, those stay until you delete the application there (-n %[1]s)",
			sibling.Destination, someOf(sibling.Objects, mostNamed))})
	}
	if !op.nothingToDelete {
		return warnings
	}
	text := "there is no such inventory, so nothing is deleted. Check the application's name and namespace"
	if len(others) > 0 {
		text += ": there are inventories of " + someOf(others, mostNamed)
	}
	if !p.sc.cfg.App.Adopt {
		text += ". If the inventory was lost and objects are left, " + adoptAdvice
	}
	return append(warnings, fault.Warning{Object: p.asked.Inventory, Message: text})
}

// someOf lists the first items, and counts the rest.
func someOf[T any](items []T, most int) string {
	var names []string
	for _, item := range items[:min(len(items), most)] {
		names = append(names, fmt.Sprint(item))
	}
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(items)-most)
	}
	return strings.Join(names, ", ")
}
