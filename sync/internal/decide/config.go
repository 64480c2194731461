package decide

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Config computes digests of the ConfigMaps and Secrets that workloads use. It looks at each once, and only when asked,
// so make a new Config after any of them has been written. It is safe for concurrent use.
type Config struct {
	Set     *desired.Set
	Request *desired.Request
	Reader  *live.Reader
	// Decided returns the decision that the call has made on an object, or nil.
	Decided func(*desired.Object) *Decision
	// Comparing is set for a comparison, in which a write that a sync would send to an object without a
	// difference does not count.
	Comparing bool

	states lists.Memo[cluster.Key, configState]
}

// absent is the digest of an object that does not exist.
const absent = "absent"

// configState has the digests of one ConfigMap or Secret.
type configState struct {
	// now is the digest of the live object. If pending is set, a write is still to come that changes the digest to then.
	now, then     string
	pending, hook bool
	// inSync is set if the object shows no difference, although a whole sync may write it, as for an ignored field.
	inSync bool
	// undesired is the live object, if no manifest has it.
	undesired *unstructured.Unstructured
	err       error
}

// follows reports whether RestartOnChange tracks a ConfigMap or Secret. Of hooks it tracks only PreSync ConfigMaps that
// stay after the sync. A hook that is a Secret may get a new UID in every operation, which records that UID in its State.
func (c *Config) follows(key cluster.Key) bool {
	o := c.Set.Get(key)
	return o == nil || !o.Spec.Hook || key.GroupKind() == object.ConfigMap && slices.Contains(o.Spec.Phases, hooks.PreSync) &&
		!o.Spec.DeletesOn(hooks.HookSucceeded)
}

func (c *Config) stateOf(ctx context.Context, key cluster.Key) configState {
	return c.states.Get(key, func() configState {
		o := c.Set.Get(key)
		seen, observed := c.Reader.Observed(o)
		if seen.Unreadable != nil {
			return configState{err: seen.Unreadable.Err}
		}
		if !observed {
			var err error
			if seen.Live, err = c.Reader.Get(ctx, key, "v1"); err != nil {
				return configState{err: err}
			}
		}
		state := configState{now: absent, hook: o != nil && o.Spec.Hook}
		if seen.Current() != nil {
			state.now = entriesOf(seen.Live).digest(seen.Live)
		}
		if o == nil {
			state.undesired = seen.Current()
		}
		state.then = c.digestAfterWrite(o, seen)
		state.pending = state.then != "" && state.then != state.now
		if d := c.Decided(o); d != nil {
			state.inSync = !d.Diff().Modified()
		}
		return state
	})
}

// digestAfterWrite returns the digest that an object will have once the call has written it, or "" if no write is to come.
func (c *Config) digestAfterWrite(o *desired.Object, seen live.Observation) string {
	if o != nil && o.Spec.Hook && len(c.Request.Resources) == 0 && !c.Set.IsIdle(o.Key, hooks.PreSync) && (!o.CreateOnly() || seen.Current() == nil) {
		return entriesOf(o.Body).digest(o.Body)
	}
	d := c.Decided(o)
	if d == nil || d.Merge == nil || d.Live != seen.Live || d.Action == Unchanged || d.Action == Mark {
		return ""
	}
	isNew := d.Action == Create || d.Action == Recreate && (!c.Comparing || d.Diff().Modified())
	switch {
	case isNew && o.Key.GroupKind() == object.Secret:
		return notKnownYet
	case d.Action == Create || d.Action == Recreate:
		return entriesOf(o.Body).digest(seen.Live)
	case d.Action == Replace:
		whole, err := d.Merge.Update()
		if err != nil {
			return "" // the write fails in the same way
		}
		return entriesOf(whole).digest(d.Live)
	default:
		return d.entriesAfterApply().digest(d.Live)
	}
}

// entries holds the values of a ConfigMap or Secret by "<field>/<key>", decoded.
type entries map[string]string

func entriesOf(obj *unstructured.Unstructured) entries {
	values, isSecret := entries{}, object.KindOf(obj) == object.Secret
	for _, field := range []string{"data", "binaryData"} {
		for key, value := range object.Field[map[string]any](obj.Object, field) {
			text, _ := value.(string)
			if isSecret || field == "binaryData" {
				decoded, _ := base64.StdEncoding.DecodeString(text) // the object's own comparison reports a bad value
				text = string(decoded)
			}
			values[field+"/"+key] = text
		}
	}
	for key, value := range object.Field[map[string]any](obj.Object, "stringData") {
		values["data/"+key], _ = value.(string)
	}
	return values
}

// entriesAfterApply returns the values that the object will have: the manifest's where the apply changes something, and
// elsewhere the live ones, such as keys that someone else has added.
func (d *Decision) entriesAfterApply() entries {
	values, wanted, changes := entriesOf(d.Live), entriesOf(d.Object.Body), d.WrittenChanges()
	changed := make(map[string]bool, len(changes))
	for _, change := range changes {
		changed[strings.TrimPrefix(change.Path, "/")] = true
	}
	isChanged := func(name string) bool {
		field, _, _ := strings.Cut(name, "/")
		return changed[name] || changed[field]
	}
	maps.DeleteFunc(values, func(name, _ string) bool { return isChanged(name) })
	for name, value := range wanted {
		if isChanged(name) {
			values[name] = value
		}
	}
	return values
}

// digest returns an HMAC of the values. For a Secret its key is the Secret's UID. The server makes a UID at random, so
// without reading the Secret nobody can test a guess at its values.
func (values entries) digest(holder *unstructured.Unstructured) string {
	var key []byte
	if holder != nil && object.KindOf(holder) == object.Secret {
		key = []byte(holder.GetUID())
	}
	mac := hmac.New(sha256.New, key)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(mac, "%s %d %s", name, len(values[name]), values[name])
	}
	return hex.EncodeToString(mac.Sum(nil))
}
