package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/model/judge"
	"github.com/syncline-io/syncline/sync/cluster"
)

// Report is what came of a history. It ends with the first operation that broke a rule.
type Report struct {
	judge.Verdict
	lines []string
}

// String returns the steps with the writes of each operation, and then the violations.
func (r Report) String() string {
	lines := slices.Clone(r.lines)
	for _, violation := range r.Violations {
		lines = append(lines, "VIOLATION "+violation.String())
	}
	return strings.Join(lines, "\n")
}

// Rules returns all that a [Report] can name as exercised.
func Rules() []string {
	rules := append(judge.Rules(), planRules...)
	for _, ending := range []judge.Ending{judge.Refused, judge.Succeeded, judge.Failed, judge.Terminated, judge.Abandoned} {
		rules = append(rules, endsAs(ending))
	}
	return rules
}

func endsAs(ending judge.Ending) string { return "an operation ends as " + string(ending) }

type player struct {
	World
	names  []name
	report Report
	// departing counts, for each object that the slow finalizer holds, how often it has been seen so.
	departing map[types.UID]int
	pasts     map[string]judge.Past
	// lastGood is the main application's last whole sync that succeeded, or nil.
	lastGood *operation
	// owner is nil unless the main application has one.
	owner *judge.Object
}

// Play runs a history in a World that has not been used. An error is a failure of the World, and no verdict.
func Play(ctx context.Context, world World, h History) (report Report, err error) {
	p := &player{World: world, names: h.names(), departing: map[types.UID]int{}, pasts: map[string]judge.Past{}}
	defer func() { err = errors.Join(err, p.clear(ctx)) }()
	for _, n := range []name{anchor, lazyClass} {
		if err := p.create(ctx, p.site.build(object{name: n})); err != nil {
			return p.report, err
		}
	}
	if err := p.createOwner(ctx); err != nil {
		return p.report, err
	}
	for i, s := range h.steps {
		p.note("%d. %s", i+1, s)
		if s.operation != nil {
			err = p.operate(ctx, s.operation)
		} else if err = p.apply(ctx, s.change); err == nil {
			err = p.tick(ctx)
		}
		if err != nil || len(p.report.Violations) > 0 {
			break
		}
	}
	return p.report, err
}

func (p *player) createOwner(ctx context.Context) (err error) {
	if !p.owned {
		return nil
	}
	owner := p.site.build(object{name: name{"ServiceAccount", "the-owner"}})
	if err = p.create(ctx, owner); err == nil {
		p.owner, err = p.get(ctx, cluster.KeyOf(owner))
	}
	return err
}

func (p *player) note(format string, args ...any) {
	p.report.lines = append(p.report.lines, fmt.Sprintf(format, args...))
}

// snapshot returns the objects that the history names, and the children of its workloads.
func (p *player) snapshot(ctx context.Context) ([]*judge.Object, error) {
	var listed []string
	for _, n := range p.names {
		listed = append(listed, map[string][]string{deployment: {replicaSet, pod}, statefulSet: {claim, pod}, job: {job, pod}}[n.kind]...)
	}
	slices.Sort(listed)
	var objects []*judge.Object
	for _, kind := range slices.Compact(slices.Clone(listed)) {
		items, err := p.list(ctx, kind)
		if err != nil {
			return nil, err
		}
		objects = append(objects, items...)
	}
	for _, n := range p.names {
		if slices.Contains(listed, n.kind) {
			continue
		}
		obj, err := p.get(ctx, p.site.key(n))
		if err != nil {
			return nil, err
		}
		if obj != nil {
			objects = append(objects, obj)
		}
	}
	return objects, nil
}

// tick lets the rest of the cluster have its turn.
func (p *player) tick(ctx context.Context) error {
	live, err := p.snapshot(ctx)
	if err != nil {
		return err
	}
	errs := []error{p.runControllers(ctx, live)}
	for _, obj := range live {
		if obj.GetDeletionTimestamp() != nil && slices.Contains(obj.GetFinalizers(), slowFinalizer) {
			p.departing[obj.GetUID()]++
			if p.departing[obj.GetUID()] > 1 {
				errs = append(errs, p.setFinalizer(ctx, obj, slowFinalizer, false))
			}
		}
	}
	return errors.Join(errs...)
}

// clear deletes what would outlast the namespace on a real cluster.
func (p *player) clear(ctx context.Context) error {
	if p.fake != nil {
		return nil
	}
	live, err := p.snapshot(ctx)
	errs := []error{err, p.delete(ctx, p.site.key(lazyClass))}
	for _, obj := range live {
		errs = append(errs, p.patch(ctx, obj, fields{"finalizers": nil}))
		if obj.GetNamespace() == "" && obj.GetDeletionTimestamp() == nil {
			errs = append(errs, p.delete(ctx, cluster.KeyOf(obj)))
		}
	}
	return errors.Join(errs...)
}
