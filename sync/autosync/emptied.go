package autosync

import (
	"slices"
	"time"

	"github.com/syncline-io/syncline/sync"
)

// emptyFilePause is how long a file must have been empty before a loop takes that to be meant.
const emptyFilePause = 10 * time.Second

// emptyFiles follows the files that are empty in a loop's renders. It is not stored: a loop that starts doubts every
// empty file, since it cannot know what that held before.
type emptyFiles struct {
	// doubtedUntil has the time from which a render confirms each file. It is zero for one that is confirmed.
	doubtedUntil map[string]time.Time
}

// doubt is an empty file that may be in the middle of being written. The zero doubt is none.
type doubt struct {
	file  string
	until time.Time
}

// observe takes note of a render that began and ended at these times. One that failed has no empty files.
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

// atRisk holds for an object that a sync may prune. One that is in use goes once the sync has updated its users.
func atRisk(o sync.ObjectStatus) bool { return o.Extraneous && !o.Kept || mayBeInUse(o) }

// confirmIfHarmless confirms every file if the comparison has nothing to prune, as none of them can have had objects.
func (e *emptyFiles) confirmIfHarmless(status sync.Status) {
	if status.Sync == sync.Unknown || slices.ContainsFunc(status.Objects, atRisk) {
		return
	}
	for file := range e.doubtedUntil {
		e.doubtedUntil[file] = time.Time{}
	}
}

// longestDoubt returns the file that is the last to be confirmed.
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
	if !again.After(d.Now) { // it passed after the last render began
		again = d.Now.Add(soon)
	}
	return wait(ReasonEmptyFile, again, "%s is empty and may be in the middle of being written: it is read again before anything is pruned", d.doubt.file), true
}
