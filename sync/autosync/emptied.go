package autosync

import (
	"slices"
	"time"

	"github.com/syncline-io/syncline/sync"
)

// emptyFilePause is how long a file must have been empty before a loop takes it to be empty on purpose.
const emptyFilePause = 10 * time.Second

// emptyFiles tracks the files that are empty in a loop's renders, which may be in the middle of being written. It is not
// stored: a loop that starts distrusts every empty file, since it cannot know what the file held before.
type emptyFiles struct {
	// doubtedUntil has, for each file, the time from which a render confirms that it is empty on purpose. It is zero once
	// one has.
	doubtedUntil map[string]time.Time
}

// doubt is an empty file that may be in the middle of being written. The zero doubt is none.
type doubt struct {
	file  string
	until time.Time
}

// observe notes the empty files of a render that began and ended at these times. A render that failed has none.
func (e *emptyFiles) observe(files []string, began, ended time.Time) {
	before := e.doubtedUntil
	e.doubtedUntil = make(map[string]time.Time, len(files))
	for _, file := range files {
		until, known := before[file]
		if !known {
			until = ended.Add(emptyFilePause)
		} else if !began.Before(until) {
			until = time.Time{}
		}
		e.doubtedUntil[file] = until
	}
}

// atRisk reports whether a sync may prune an object. An object in use counts, as it is pruned once the sync has updated the
// workloads that use it.
func atRisk(o sync.ObjectStatus) bool { return o.Extraneous && !o.Kept || mayBeInUse(o) }

// confirmIfHarmless accepts every empty file if the comparison has nothing to prune, as none of them can have held objects.
func (e *emptyFiles) confirmIfHarmless(status sync.Status) {
	if status.Sync == sync.Unknown || slices.ContainsFunc(status.Objects, atRisk) {
		return
	}
	for file := range e.doubtedUntil {
		e.doubtedUntil[file] = time.Time{}
	}
}

// longestDoubt returns the empty file whose wait for confirmation ends last.
func (e *emptyFiles) longestDoubt() (longest doubt) {
	for file, until := range e.doubtedUntil {
		if until.After(longest.until) || until.Equal(longest.until) && file < longest.file {
			longest = doubt{file, until}
		}
	}
	return longest
}

// waitForFile holds back a sync, or the termination that makes way for one, while an empty file may be the reason that
// it would prune.
func (d *decider) waitForFile() (Decision, bool) {
	if d.doubt.until.IsZero() || !d.Policy.Prune || !slices.ContainsFunc(d.Status.Objects, atRisk) {
		return Decision{}, false
	}
	again := d.doubt.until
	if !again.After(d.Now) { // the file's wait ended after the last render began
		again = d.Now.Add(soon)
	}
	return wait(ReasonEmptyFile, again, "%s is empty and may be in the middle of being written: it is read again before anything is pruned", d.doubt.file), true
}
