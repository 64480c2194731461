// Package model plays random histories of applications against the engine, and has each operation judged.
//
// [Generate] makes a [History] from a seed. [Play] runs it on a [World] through the public API of package sync,
// and records every write. Package judge checks the writes against the rules for deleting, and this package checks
// them against the operation's Plan and its dry run. [Shrink] cuts a failing history down to what matters.
package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/sync"
)

// History is a series of operations, and of changes that others make between them.
type History struct {
	steps []step
}

// step holds an operation, or else a change.
type step struct {
	operation *operation
	change    change
}

// name identifies an object in any World.
type name struct{ kind, name string }

func (n name) String() string { return n.kind + " " + n.name }

// object describes a manifest, or an object that someone else makes.
type object struct {
	name
	// content is a version of the fields that may change, and fixed one of those that the server keeps from changing.
	content, fixed int
	annotations    map[string]string
	// growth is the number of GiB by which a StatefulSet's claim template is larger than the least.
	growth int
	// uses are the objects that a workload's pods refer to, and style picks among the ways to refer to them.
	uses  []name
	style int
	pods  podMode
	// needs are the objects that it depends on.
	needs []name
}

// podMode is what becomes of a workload's pods. The values are those that the end-to-end tests' kubelet knows.
// A claim that hangs is never bound.
type podMode string

const (
	podsWork podMode = ""
	podsFail podMode = "fail"
	podsHang podMode = "unready"
)

type operation struct {
	app       string
	options   []string
	manifests []object
	// request has neither Resources, for which only stands, nor a timeout.
	request sync.Request
	only    []name
	// rehearsed operations have a dry run first.
	rehearsed bool
	// restarts gives each step a new SyncContext.
	restarts bool
	// whenStuck is done once the operation waits in vain, or after cutAfter steps unless that is zero.
	whenStuck remedy
	cutAfter  int
	// race is done to an object just before the first request to delete it, or for intrude to create it.
	race action
	// lostReply, unless zero, is the number of the write whose reply is lost.
	lostReply int
	// awaits makes the application depend on the other one.
	awaits bool
	// reviewed operations are held to their plan. meanwhile, unless zero, is done before the start, or with afterStart after it.
	reviewed, afterStart bool
	meanwhile            change
	// rollsBack has a failure followed by a sync of the manifests that last succeeded, which has restores set.
	rollsBack, restores bool
}

// remedy is a way out of an operation that waits.
type remedy string

const (
	terminate remedy = "terminate"
	abandon   remedy = "abandon"
	confirm   remedy = "confirm"
	timeOut   remedy = "time out"
)

// change is something that is done to the cluster by anyone but the engine.
type change struct {
	action action
	object object
}

func (o object) String() string {
	parts := []string{o.name.String(), fmt.Sprintf("content=%d fixed=%d", o.content, o.fixed)}
	for _, key := range slices.Sorted(maps.Keys(o.annotations)) {
		parts = append(parts, fmt.Sprintf("[%s: %s]", strings.TrimPrefix(key, "argocd.argoproj.io/"), o.annotations[key]))
	}
	if o.growth > 0 {
		parts = append(parts, fmt.Sprintf("claims of %dGi", 1+o.growth))
	}
	if len(o.uses) > 0 {
		parts = append(parts, fmt.Sprintf("uses %v in style %d", o.uses, o.style))
	}
	if len(o.needs) > 0 {
		parts = append(parts, fmt.Sprintf("depends on %v", o.needs))
	}
	if o.pods != podsWork {
		parts = append(parts, "pods: "+string(o.pods))
	}
	return strings.Join(parts, " ")
}

func (o *operation) String() string {
	line := "sync " + o.app
	if o.request.Delete {
		line = "delete " + o.app
	}
	for _, detail := range []struct {
		set  bool
		text string
	}{
		{o.request.Prune, "Prune"}, {o.request.Force, "Force"}, {o.request.AllowEmpty, "AllowEmpty"},
		{o.request.Confirmed, "Confirmed"}, {o.request.Wait, "Wait"},
		{len(o.only) > 0, fmt.Sprint("only ", o.only)},
		{len(o.options) > 0, fmt.Sprint("options ", o.options)},
		{o.rehearsed, "after a dry run"},
		{o.restarts, "a new process for each step"},
		{o.cutAfter == 0, "if stuck, " + string(o.whenStuck)},
		{o.cutAfter > 0, fmt.Sprintf("after step %d, %s", o.cutAfter, o.whenStuck)},
		{o.awaits, "depends on " + otherApp}, {o.rollsBack, "rolls back on failure"}, {o.reviewed, "held to its plan"},
		{o.meanwhile.action != "", fmt.Sprintf("after the plan (started: %t) %s", o.afterStart, step{change: o.meanwhile})},
		{o.race == intrude, "someone " + string(intrude)},
		{o.race != "" && o.race != intrude, "just before the first deletion someone " + string(o.race) + " its object"},
		{o.lostReply > 0, fmt.Sprintf("the reply to write %d is lost", o.lostReply)},
	} {
		if detail.set {
			line += "; " + detail.text
		}
	}
	for _, manifest := range o.manifests {
		line += "\n     " + manifest.String()
	}
	return line
}

func (s step) String() string {
	switch {
	case s.operation != nil:
		return s.operation.String()
	case s.change.action == plant:
		return fmt.Sprintf("someone %s %s", plant, s.change.object)
	}
	return fmt.Sprintf("someone %s %s", s.change.action, s.change.object.name)
}

// names returns the objects that the history mentions.
func (h History) names() []name {
	var names []name
	add := func(o object) {
		if o.kind != "" && !slices.Contains(names, o.name) {
			names = append(names, o.name)
		}
	}
	for _, s := range h.steps {
		add(s.change.object)
		if s.operation != nil {
			for _, manifest := range s.operation.manifests {
				add(manifest)
			}
		}
	}
	return names
}
