package sync

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/secret"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/schedule"
)

// The parts of a plan's digest. The revision is in none of them, so the plan of a pull request holds for its merge commit.
const (
	partActions = iota
	partContent
	partLiveValues
	partDeletions
	partCount
)

// A plan's digest is "1-", a short hint for each part, "-", and a long digest of all parts. The long digest decides
// whether two plans match, and the hints only say which parts differ.
const (
	digestPrefix = "1-"
	hintLength   = 4
)

var digestForm = regexp.MustCompile(fmt.Sprintf("^%s[0-9a-f]{%d}-[0-9a-f]{32}$", digestPrefix, partCount*hintLength))

// planFacts are all that enters the digest of a plan. They are the same in every call on the same manifests and objects.
type planFacts struct {
	// secret is the HMAC key of the digests of values, so that they cannot be used to test a guess. See [planner.findAnchor].
	secret types.UID
	parts  [partCount][]string
	// deletions name each live object that the operation deletes or releases, by action and UID. doomed has
	// the same objects' keys.
	deletions []string
	doomed    []cluster.Key
}

func (pl planner) factsOf(op prepared, secret types.UID) *planFacts {
	p, f := pl.pass, &planFacts{secret: secret}
	f.note(partActions, p.sc.appID(), p.asked.Inventory, p.request.Delete, slices.Sorted(slices.Values(p.request.Options)), p.awaitedApps())
	for _, stray := range op.strays {
		f.note(partActions, "adopt", cluster.KeyOf(stray), stray.GetUID())
	}
	for _, task := range op.tasks {
		if r := task.Removal; r != nil {
			// The removal's stage is left out, as that depends on which pods are running.
			f.noteDeletion(r.Write())
		} else if task.Decision.Action != decide.Unchanged {
			f.noteWrite(task)
		}
	}
	for _, hook := range op.owed {
		f.noteDeletion(cleanUpOf(hook))
	}
	for container, others := range op.takesAlong {
		f.note(partDeletions, container, others)
	}
	return f
}

func (f *planFacts) noteWrite(task schedule.Task) {
	d, o := task.Decision, task.Decision.Object
	action := d.Action
	if o.Spec.Hook && action == decide.Mark { // the two differ only by an unfinished operation's finalizer
		action = decide.Update
	}
	f.note(partActions, task.Position, o.WrittenKey, action, d.Command, d.Patched) // the written key has no generated name
	f.parts[partContent] = append(f.parts[partContent], manifestDigest(f.secret, o))
	if d.Action == decide.Recreate {
		f.noteDeletion(decide.Write{Object: o.Key, Action: d.Action, Live: d.Live})
	}
	for _, expansion := range d.Expansions {
		f.note(partActions, "expand", expansion.Claim.GetUID())
	}
	if !o.Spec.Hook && d.Current() != nil { // a hook differs from its last run in the operation's ID
		for _, value := range overwritten(d) {
			f.parts[partLiveValues] = append(f.parts[partLiveValues], keyedDigest(f.secret, o.WrittenKey, value))
		}
	}
}

// overwritten returns the live values that a write replaces or removes.
func overwritten(d *decide.Decision) (values []any) {
	wasHook := object.HookSpec(d.Live).Hook
	for _, change := range d.WrittenChanges() {
		if wasHook && strings.HasPrefix(change.Path, "/metadata/finalizers") { // the operation first releases a left-over hook
			continue
		}
		values = append(values, []any{change.Path, change.Type, change.Live})
		if secret.Holds(d.Live) { // its values are masked in the change, and its UID keeps a guess at them from being tested
			values = append(values, []any{d.Live.GetUID(), object.Field[any](d.Live.Object, fieldsOf(change.Path)...)})
		}
	}
	if d.Action == decide.Replace || d.Action == decide.Recreate { // also what others have added, which is no difference
		whole := maps.Clone(d.Live.Object)
		whole["metadata"], whole["status"] = []any{d.Live.GetUID(), d.Live.GetLabels(), object.Annotations(d.Live)}, nil
		values = append(values, whole)
	}
	return values
}

// fieldsOf returns the names in a JSON pointer.
func fieldsOf(pointer string) []string {
	names := strings.Split(pointer, "/")[1:]
	for i, name := range names {
		names[i] = strings.ReplaceAll(strings.ReplaceAll(name, "~1", "/"), "~0", "~")
	}
	return names
}

// noteDeletion adds the removal of an object to the facts, unless the object is already being deleted.
func (f *planFacts) noteDeletion(w decide.Write) {
	if !object.IsTerminating(w.Live) {
		f.note(partDeletions, w.Object, deletionName(w))
		f.deletions, f.doomed = append(f.deletions, deletionName(w)), append(f.doomed, w.Object)
	}
}

func (f *planFacts) note(part int, values ...any) {
	f.parts[part] = append(f.parts[part], keyedDigest("", values...))
}

// deletionName identifies a removal by its action and the live object's UID. A stored State depends on this format.
func deletionName(w decide.Write) string { return string(w.Action) + " " + string(w.Live.GetUID()) }

func (f *planFacts) digest() string {
	var hints strings.Builder
	sums := make([]string, partCount)
	for part, lines := range f.parts {
		sums[part] = unorderedDigest(lines)
		hints.WriteString(sums[part][:hintLength])
	}
	return digestPrefix + hints.String() + "-" + lists.Digest(sums...)
}

// differingParts compares the hints of two digests, which must have the right form.
func differingParts(a, b string) (parts []int) {
	for part := range partCount {
		if at := len(digestPrefix) + part*hintLength; a[at:at+hintLength] != b[at:at+hintLength] {
			parts = append(parts, part)
		}
	}
	return parts
}

// manifestsDigest covers the content of every object that a request may write.
func manifestsDigest(secret types.UID, set *desired.Set) string {
	lines := make([]string, len(set.Targets))
	for i, o := range set.Targets {
		lines[i] = manifestDigest(secret, o)
	}
	return unorderedDigest(lines)
}

func manifestDigest(secret types.UID, o *desired.Object) string {
	return keyedDigest(secret, o.Written.Object)
}

func unorderedDigest(lines []string) string {
	return lists.Digest(slices.Sorted(slices.Values(lines))...)
}

func keyedDigest(secret types.UID, values ...any) string {
	mac := hmac.New(sha256.New, []byte(secret))
	_ = json.NewEncoder(mac).Encode(values) // a manifest that is no JSON cannot be written either
	return hex.EncodeToString(mac.Sum(nil))
}
