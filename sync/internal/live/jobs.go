package live

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// JobReader finds out how the Jobs with a time to live have ended.
type JobReader struct{ *Reader }

// Jobs returns the part of the Reader that follows Jobs.
func (r *Reader) Jobs() JobReader { return JobReader{r} }

// eventBurst is how many events a controller sends about one object before client-go begins to drop them.
const eventBurst = 25

// failureReasons are those of the event by which the Job controller reports that a Job has failed.
var failureReasons = []string{
	batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded, batchv1.JobReasonPodFailurePolicy,
	batchv1.JobReasonMaxFailedIndexesExceeded, batchv1.JobReasonFailedIndexes,
}

// Jobs remembers how far each Job with a time to live had come when this process last saw it.
type Jobs struct {
	mu   sync.Mutex
	seen map[cluster.Key]seenJob
}

type seenJob struct {
	uid types.UID
	inventory.JobSighting
}

// SightingOf says how far a Job has come that was read after the given time.
func SightingOf(job *unstructured.Unstructured, readAfter time.Time) inventory.JobSighting {
	for _, item := range object.Field[[]any](job.Object, "status", "conditions") {
		switch condition, _ := item.(map[string]any); {
		case condition["status"] != string(corev1.ConditionTrue):
		case condition["type"] == string(batchv1.JobComplete):
			return inventory.JobSighting{End: inventory.JobCompleted}
		case condition["type"] == string(batchv1.JobFailed):
			return inventory.JobSighting{End: inventory.JobFailed}
		}
	}
	if object.IsTerminating(job) {
		return inventory.JobSighting{End: inventory.JobDeleted}
	}
	return inventory.JobSighting{UnfinishedAt: metav1.NewMicroTime(readAfter.Truncate(time.Microsecond))}
}

// Note merges a newly seen state of a Job into what is remembered of it, and returns the result.
func (j *Jobs) Note(key cluster.Key, uid types.UID, sighting inventory.JobSighting) inventory.JobSighting {
	j.mu.Lock()
	defer j.mu.Unlock()
	known := j.seen[key]
	if known.uid != uid {
		known = seenJob{uid: uid}
	}
	if sighting.UnfinishedAt.After(known.UnfinishedAt.Time) {
		known.UnfinishedAt = sighting.UnfinishedAt
	}
	if sighting.End != "" && known.End != inventory.JobDeleted {
		known.End = sighting.End
	}
	if j.seen == nil {
		j.seen = map[cluster.Key]seenJob{}
	}
	j.seen[key] = known
	return known.JobSighting
}

// NoteJob remembers the state of a Job that the Reader has read after the given time. If a cache shows the Job
// unfinished, it is read again, as only the server can show that it was unfinished then.
func (r JobReader) NoteJob(ctx context.Context, job *unstructured.Unstructured, readAfter time.Time) {
	if view, cached := r.cfg.Cluster.(*View); cached && SightingOf(job, readAfter).End == "" {
		if job, _ = get(ctx, view.Cluster, cluster.KeyOf(job), job.GroupVersionKind().Version); job == nil {
			return // its events may still tell how it has ended
		}
	}
	r.cfg.Memory.Jobs.Note(cluster.KeyOf(job), job.GetUID(), SightingOf(job, readAfter))
}

// Drop forgets the Jobs that are obsolete.
func (j *Jobs) Drop(obsolete func(cluster.Key) bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	maps.DeleteFunc(j.seen, func(key cluster.Key, _ seenJob) bool { return obsolete(key) })
}

// noteEvent remembers the state of a Job with a time to live from a watch event. A Deleted event has the Job's last state.
func (j *Jobs) noteEvent(event watch.Event) {
	job, ok := event.Object.(*unstructured.Unstructured)
	if !ok || object.KindOf(job) != object.Job || object.Field[any](job.Object, "spec", "ttlSecondsAfterFinished") == nil {
		return
	}
	sighting := SightingOf(job, time.Time{}) // the event may be delayed, so it says nothing about when the Job was unfinished
	if event.Type == watch.Deleted && sighting.End == "" {
		sighting.End = inventory.JobDeleted
	}
	j.Note(cluster.KeyOf(job), job.GetUID(), sighting)
}

// EndOfJob says how a Job that is gone has ended, as far as that can be known: from the inventory, from what this
// process has seen, from the time, and then from the Job's events.
func (r JobReader) EndOfJob(ctx context.Context, key cluster.Key, run inventory.JobRun, ttl time.Duration, now time.Time) inventory.JobEnd {
	jobs := &r.cfg.Memory.Jobs
	known := jobs.Note(key, run.UID, run.JobSighting)
	end := known.End
	if now.Before(known.UnfinishedAt.Add(ttl - time.Second)) { // a Job's times have whole seconds
		end = inventory.JobDeleted
	} else if end == "" {
		if end = r.endByEvents(ctx, key.Namespace, run.UID); end == inventory.JobDeleted {
			return end // it is not remembered, as the last event may still be on its way
		}
	}
	return jobs.Note(key, run.UID, inventory.JobSighting{End: end}).End
}

// endByEvents finds out from a Job's events how it has ended, or returns "". The event of the end is a Job's last, so
// while the cluster keeps an earlier event, it keeps that one too.
func (r JobReader) endByEvents(ctx context.Context, namespace string, uid types.UID) inventory.JobEnd {
	events, _ := r.listAll(ctx, cluster.ListRequest{ // without the events, the end is not known
		GVK: corev1.SchemeGroupVersion.WithKind("Event"), Namespace: namespace,
		Options: metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("involvedObject.uid", string(uid)).String()},
	})
	var sent int64
	for _, event := range events {
		switch reason := object.Field[string](event.Object, "reason"); {
		case object.Field[string](event.Object, "source", "component") != "job-controller":
		case reason == "Completed":
			return inventory.JobCompleted
		case slices.Contains(failureReasons, reason):
			return inventory.JobFailed
		default:
			sent += max(object.Field[int64](event.Object, "count"), 1)
		}
	}
	if 0 < sent && sent < eventBurst {
		return inventory.JobDeleted
	}
	return ""
}
