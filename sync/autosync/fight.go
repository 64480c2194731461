package autosync

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

const (
	mostContested = 10
	// fightAfter is how many heals of one field make a fight.
	fightAfter = 3
)

// Fight is a field that self-heal keeps taking back. It holds none of the field's values.
type Fight struct {
	Object cluster.Key `json:"object"`
	// Path is a JSON pointer. It is empty if the whole object keeps being deleted.
	Path string `json:"path,omitempty"`
	// Count is how often the field has been taken back.
	Count int `json:"count"`
	// Advice names the other field manager and the remedy. Its Manager is empty if the server has no record of the
	// writer, as for a field that is removed.
	Advice diff.Advice `json:"advice"`
}

// String returns a line with the object, the path, the other manager and the remedy.
func (f Fight) String() string {
	what := f.Object.String()
	if f.Path != "" {
		what = f.Path + " of " + what
	}
	return fmt.Sprintf("%s has been taken back from %s %d times: %s", what, cmp.Or(f.Advice.Manager, "an unknown writer"), f.Count, f.Advice.Message)
}

// DeepCopyInto copies f into out, so that a Fight can sit in a Kubernetes API type.
func (f Fight) DeepCopyInto(out *Fight) {
	*out = f
	out.Advice.Paths = slices.Clone(f.Advice.Paths)
	if f.Advice.Rule != nil {
		rule := *f.Advice.Rule
		rule.JSONPointers, rule.JQPathExpressions = slices.Clone(rule.JSONPointers), slices.Clone(rule.JQPathExpressions)
		rule.ManagedFieldsManagers = slices.Clone(rule.ManagedFieldsManagers)
		out.Advice.Rule = &rule
	}
}

func fightsIn(m Memory) (fights []Fight) {
	for _, f := range m.DeepCopy().Contested {
		if f.Count >= fightAfter {
			fights = append(fights, f)
		}
	}
	return fights
}

// timesTakenBack returns the highest count among the fields in which an object differs.
func timesTakenBack(contested []Fight, o sync.ObjectStatus) (most int) {
	for _, f := range contested {
		if f.Object == o.Object && slices.ContainsFunc(o.Diff.Changes, func(c diff.Change) bool { return message.ClipTo(c.Path, longestMessage) == f.Path }) {
			most = max(most, f.Count)
		}
	}
	return most
}

// contest adds one to the count of each field that is about to be healed. If there are more than mostContested, it keeps
// the fights first, then the fields that have drifted again, then the newest.
func contest(before []Fight, objects []sync.ObjectStatus) []Fight {
	var returned, fresh []Fight
	for _, o := range objects {
		if o.Sync != sync.OutOfSync || o.Extraneous {
			continue
		}
		for _, change := range o.Diff.Changes {
			if change.Path == tracking.ConfigDigestPath { // this changes with the ConfigMaps and Secrets, and is not drift
				continue
			}
			path := message.ClipTo(change.Path, longestMessage)
			if i := slices.IndexFunc(before, func(f Fight) bool { return f.Object == o.Object && f.Path == path }); i >= 0 {
				returned = append(returned, newFight(o, change, before[i].Count+1))
				before = slices.Delete(before, i, i+1)
			} else if len(fresh) < mostContested {
				fresh = append(fresh, newFight(o, change, 1))
			}
		}
	}
	all := slices.Concat(returned, fresh, before)
	slices.SortStableFunc(all, func(a, b Fight) int { return min(b.Count, fightAfter) - min(a.Count, fightAfter) })
	return all[:min(len(all), mostContested)]
}

// contestInSync counts the changes by others that a sync of new desired state is about to undo. Otherwise a field
// would never make a fight while commits come more often than heals.
func (d *decider) contestInSync(attempt *Memory) {
	var edited []sync.ObjectStatus
	for _, o := range d.Status.Objects {
		o.Diff.Changes = slices.DeleteFunc(slices.Clone(o.Diff.Changes), func(c diff.Change) bool { return c.Cause != diff.CauseLive || c.Path == "" })
		if len(o.Diff.Changes) > 0 && d.fixes(o) && !o.Extraneous {
			edited = append(edited, o)
		}
	}
	if len(edited) > 0 {
		attempt.Contested, attempt.HealedAt = contest(attempt.Contested, edited), stamp(d.Now)
	}
}

func newFight(o sync.ObjectStatus, change diff.Change, count int) (fight Fight) {
	advice := diff.Advice{Remedy: diff.RemedyIgnore, Message: "stop whatever changes it, or ignore the field and set RespectIgnoreDifferences=true"}
	if i := slices.IndexFunc(o.Diff.Advice, func(a diff.Advice) bool { return slices.Contains(a.Paths, change.Path) }); i >= 0 {
		advice = o.Diff.Advice[i]
	} else if change.Path == "" {
		advice.Remedy, advice.Message = diff.RemedyRemoveField, "stop whatever deletes it, or remove it from the manifests"
	} else if change.Owner != nil {
		advice.Manager = change.Owner.Manager
	}
	advice.Paths = []string{message.ClipTo(change.Path, longestMessage)}
	Fight{Object: o.Object, Path: advice.Paths[0], Count: count, Advice: advice}.DeepCopyInto(&fight)
	return fight
}
