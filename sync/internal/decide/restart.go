package decide

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

const (
	// configAnnotation, on a pod template, holds the digest of the ConfigMaps and Secrets that it uses. It is a stored
	// format: another way to compute the digest would roll every workload.
	configAnnotation = "syncline.io/config-digest"
	// notKnownYet is shown in place of a digest that depends on a Secret which is yet to be created. It is never stored.
	notKnownYet = "(known once its Secrets are created)"
)

// restart is what RestartOnChange adds to the decision on a workload.
type restart struct {
	// digest is empty if the pod template gets none.
	digest string
	// awaited are the ConfigMaps and Secrets that the digest takes as they will be once they are written.
	awaited []cluster.Key
	// byHook is set if one of those ConfigMaps is changed by a hook, which only a whole sync runs.
	byHook bool
}

// Anticipates reports whether the decision counts on ConfigMaps or Secrets that are yet to be written. It can then be
// shown or tried, but must be made again before it is sent.
func (d *Decision) Anticipates() bool { return len(d.restart.awaited) > 0 }

// RestartReason says why the workload rolls for its ConfigMaps and Secrets. It is empty if it does not.
func (d *Decision) RestartReason() string {
	switch change := d.configChange(); {
	case change == nil || change.Type == diff.Removed:
		return ""
	case change.Type == diff.Added:
		return "it rolls once, as its pod template gets a digest of its ConfigMaps and Secrets"
	case d.Anticipates():
		return fmt.Sprintf("it rolls, as %s changes", d.restart.awaited[0])
	default:
		return "it rolls, as the ConfigMaps and Secrets that it uses have changed"
	}
}

func (d *Decision) configChange() *diff.Change {
	changes := d.Diff().Changes
	if i := slices.IndexFunc(changes, func(c diff.Change) bool { return c.Path == tracking.ConfigDigestPath }); i >= 0 {
		return &changes[i]
	}
	return nil
}

// attributeRestart keeps a new digest from counting as an edit of the workload's manifest, for which a loop would run a
// whole sync even without self-heal. If a ConfigMap's manifest is the cause, the ConfigMap's own difference says so.
func (d *Decision) attributeRestart() {
	if d.restart.digest == "" || d.restart.byHook {
		return
	}
	if change := d.configChange(); change != nil && change.Type != diff.Added && change.Cause == diff.CauseManifest {
		change.Cause, change.Owner = diff.CauseLive, nil
		if d.Anticipates() {
			change.Cause = "" // nothing in the cluster need have changed
		}
	}
}

// digestConfig works out the digest for a workload's pod template.
func (c Decider) digestConfig(ctx context.Context, d *Decision) *fault.Error {
	if len(d.Object.RestartsFor()) > 0 && c.dropsDigest(ctx, d.Object) {
		d.warn("RestartOnChange=true is ignored, as the schema of its CRD has no spec.template.metadata.annotations")
		return nil
	}
	var found findings
	for _, used := range d.Object.RestartsFor() {
		if !c.Config.follows(used.Key) {
			d.warn("RestartOnChange does not follow %s: of hooks, it follows only PreSync ConfigMaps that stay after the sync", used.Key)
			continue
		}
		state := c.Config.stateOf(ctx, used.Key)
		if state.err != nil {
			return fault.OfRequest(fault.Observe, fmt.Errorf("RestartOnChange=true needs to read %s: %w", used.Key, state.err))
		}
		if !c.Writing && c.prunes(state.undesired) {
			state.then, state.pending = absent, true
		}
		found.add(used, state, c.Writing)
		if state.pending && !c.Writing {
			d.restart.awaited, d.restart.byHook = append(d.restart.awaited, used.Key), d.restart.byHook || state.hook
		}
	}
	if len(found.lines) > 0 {
		d.restart.digest = found.digest(liveDigest(d.Current()), c.Config.Comparing)
	}
	return nil
}

// dropsDigest reports whether a custom workload's schema has no place for the digest.
func (c Decider) dropsDigest(ctx context.Context, o *desired.Object) bool {
	if !builtin.IsCustom(o.GVK()) {
		return false
	}
	schema, stamped := c.Server.CustomSchema(ctx, o), restart{digest: absent}.stamp(o.Body)
	return schema != nil && len(schema.Check(stamped).UnknownFields) > len(schema.Check(o.Body).UnknownFields)
}

// prunes reports whether the operation deletes a live object that is not desired, and not only after its last wave. The
// object may be nil.
func (c Decider) prunes(obj *unstructured.Unstructured) bool {
	if obj == nil || c.Config.Comparing {
		return false
	}
	removal := c.Judge.Rejudge(Deletion{Live: obj})
	return removal.Due() && !removal.Last
}

// findings sum up the ConfigMaps and Secrets of one workload.
type findings struct {
	// lines have the name and digest of each ConfigMap and Secret as the workload will find it, and linesNow as it is now.
	lines, linesNow []string
	// held is set if the workload must keep its present digest: new pods could not start, or would start with content
	// that the operation has failed to replace.
	held bool
	// unknown is set if a Secret is yet to be created, and differs if a write is to come that shows as a difference.
	unknown, differs bool
}

func (f *findings) add(used desired.Reference, state configState, writing bool) {
	digest := state.now
	if state.pending && !writing {
		digest = state.then
	}
	f.held = f.held || digest == absent && !used.Optional || state.pending && writing && !state.hook
	f.unknown = f.unknown || digest == notKnownYet
	f.differs = f.differs || state.pending && !state.inSync
	name := used.Key.Kind + " " + used.Key.Name + " "
	f.lines, f.linesNow = append(f.lines, name+digest), append(f.linesNow, name+state.now)
}

// digest returns the digest for the pod template. present is the live workload's digest, which may be empty.
func (f *findings) digest(present string, comparing bool) string {
	switch {
	case f.held && present != "":
		return present
	case comparing && !f.differs && present == lists.Digest(f.linesNow...): // no sync of what is OutOfSync would change it
		return present
	case f.unknown:
		return notKnownYet
	default:
		return lists.Digest(f.lines...)
	}
}

func liveDigest(workload *unstructured.Unstructured) string {
	if workload == nil {
		return ""
	}
	return object.Field[string](workload.Object, "spec", "template", "metadata", "annotations", configAnnotation)
}

// stamp returns the manifest with the digest in its pod template, if it gets one.
func (r restart) stamp(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	if r.digest == "" {
		return manifest
	}
	root := maps.Clone(manifest.Object)
	fields := root
	for _, name := range []string{"spec", "template", "metadata", "annotations"} {
		inner, isMap := fields[name].(map[string]any)
		if !isMap && fields[name] != nil {
			return manifest // validation reports the malformed field
		}
		copied := make(map[string]any, len(inner)+1)
		maps.Copy(copied, inner)
		fields[name], fields = copied, copied
	}
	fields[configAnnotation] = r.digest
	return &unstructured.Unstructured{Object: root}
}
