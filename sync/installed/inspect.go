package installed

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// mostExplained bounds the objects whose pods one inspection looks at.
const mostExplained = 10

// Status is an application with its live objects. Missing objects are not listed, as only the manifests could name them.
type Status struct {
	Application
	// Health is the worst health among the objects that count for it, as in [sync.Status]. Hooks do not count.
	Health health.Status `json:"health"`
	// Objects are in the order of their keys.
	Objects []Object `json:"objects"`
}

// Object is a live object that has the application's marks.
type Object struct {
	Object cluster.Key   `json:"object"`
	Hook   bool          `json:"hook,omitempty"`
	Health health.Result `json:"health,omitzero"`
	// Pod is a failing pod of the object. It is set for at most ten unhealthy objects, if pods may be listed, and never for
	// a hook from before the latest successful sync.
	Pod Pod `json:"pod,omitzero"`
}

// Inspect returns an application's status. Its inventory is looked for in the destination, unless ref says otherwise.
// If only a part cannot be read, it returns the rest with the error.
func (r Reader) Inspect(ctx context.Context, ref sync.AppRef) (Status, error) {
	app, reader, err := r.open(ctx, ref)
	if reader == nil {
		return Status{}, err
	}
	status := Status{Application: app, Health: health.Unknown}
	snapshot, failure := reader.Snapshot(ctx, nil)
	if failure != nil {
		return status, errors.Join(err, publish(failure))
	}
	members := slices.SortedFunc(slices.Values(snapshot.Members), func(a, b *unstructured.Unstructured) int {
		return cluster.KeyOf(a).Compare(cluster.KeyOf(b))
	})
	status.Objects, status.Health = r.assess(members)
	for _, gap := range snapshot.Gaps {
		status.Health, err = health.Unknown, errors.Join(err, publish(gap.Err))
	}
	pods := newPodReader(r.Cluster, reader, snapshot)
	troubled := status.troubled(members)
	for i, pod := range lists.InParallel(concurrency, troubled, func(i int) Pod { return pods.explain(ctx, members[i]) }) {
		status.Objects[troubled[i]].Pod = pod
	}
	for i, o := range status.Objects {
		if o.Object.GroupKind() == object.Pod && o.Health.Message != "" { // A node may quote a container's environment.
			status.Objects[i].Health.Message = pods.mask(ctx, members[i], o.Health.Message)
		}
	}
	return status, err
}

func newLiveReader(config live.Config) *live.Reader {
	return live.NewReader(config, &desired.Request{}, logr.Discard())
}

func (r Reader) assess(members []*unstructured.Unstructured) (objects []Object, worst health.Status) {
	worst = health.Healthy
	for _, obj := range members {
		o := Object{Object: cluster.KeyOf(obj), Hook: object.HookSpec(obj).Hook, Health: r.Health.Assess(obj)}
		if !o.Hook && object.CountsForHealth(obj, o.Health.Status) {
			worst = health.Worst(worst, o.Health.Status)
		}
		objects = append(objects, o)
	}
	return objects, worst
}

// troubled returns the indexes of the objects whose pods are worth a look: Degraded ones first, and then the newest.
func (s Status) troubled(members []*unstructured.Unstructured) (indexes []int) {
	var lastSuccess time.Time
	if entries := s.History.Entries; len(entries) > 0 {
		lastSuccess = entries[len(entries)-1].StartedAt.Truncate(time.Second)
	}
	var progressing []int
	for i, o := range s.Objects {
		switch {
		case !live.HasPods(members[i]) || o.Hook && members[i].GetCreationTimestamp().Time.Before(lastSuccess):
		case o.Health.Status == health.Degraded:
			indexes = append(indexes, i)
		case o.Health.Status == health.Progressing:
			progressing = append(progressing, i)
		}
	}
	slices.SortStableFunc(indexes, func(a, b int) int {
		return members[b].GetCreationTimestamp().Compare(members[a].GetCreationTimestamp().Time)
	})
	indexes = append(indexes, progressing...)
	return indexes[:min(len(indexes), mostExplained)]
}
