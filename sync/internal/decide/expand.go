package decide

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Expansion is a PersistentVolumeClaim that is resized before its StatefulSet is recreated.
type Expansion struct {
	Claim *unstructured.Unstructured
	Size  resource.Quantity
}

var (
	templateSizePath = regexp.MustCompile(`^/spec/volumeClaimTemplates/\d+/spec/resources/requests/storage$`)
	ordinal          = regexp.MustCompile(`^\d+$`)
)

func changesAt(changes []diff.Change, path string) []diff.Change {
	return lists.Filter(changes, func(c diff.Change) bool { return c.Path == path || strings.HasPrefix(c.Path, path+"/") })
}

// grownTemplates returns the new size of each of a StatefulSet's volumeClaimTemplates that has grown, by name. It is
// nil if the templates have changed in any other way too.
func (d *Decision) grownTemplates() (grown map[string]resource.Quantity) {
	if d.Object.Key.GroupKind() != object.StatefulSet || d.Current() == nil {
		return nil
	}
	changes := changesAt(d.Diff().Changes, "/spec/volumeClaimTemplates")
	if len(changes) == 0 || slices.ContainsFunc(changes, func(c diff.Change) bool { return !templateSizePath.MatchString(c.Path) }) {
		return nil
	}
	grown, before := map[string]resource.Quantity{}, templateSizes(d.Live)
	for name, size := range templateSizes(d.Object.Body) {
		switch size.Cmp(before[name]) {
		case -1:
			return nil
		case 1:
			grown[name] = size
		}
	}
	return grown
}

func templateSizes(statefulSet *unstructured.Unstructured) map[string]resource.Quantity {
	sizes := map[string]resource.Quantity{}
	for _, item := range object.Field[[]any](statefulSet.Object, "spec", "volumeClaimTemplates") {
		template, _ := item.(map[string]any)
		sizes[object.Field[string](template, "metadata", "name")] = requestedSize(template)
	}
	return sizes
}

// requestedSize returns the storage that a PVC or its template requests, or zero if it has no valid size.
func requestedSize(claim map[string]any) resource.Quantity {
	size, _ := resource.ParseQuantity(fmt.Sprint(object.Field[any](claim, "spec", "resources", "requests", "storage")))
	return size
}

// changesIdentity reports whether an immutable field of a StatefulSet differs, other than its volumeClaimTemplates.
func (d *Decision) changesIdentity() bool {
	return slices.ContainsFunc([]string{"/spec/selector", "/spec/serviceName", "/spec/podManagementPolicy"}, func(path string) bool {
		return len(changesAt(d.Diff().Changes, path)) > 0
	})
}

// expandClaims turns the change of a StatefulSet whose volumeClaimTemplates have only grown into a recreation that
// resizes its PVCs first. A change to another immutable field still takes Force.
func (c Decider) expandClaims(ctx context.Context, d *Decision) {
	if !d.Object.Is(options.ExpandClaims) || d.Patched || !d.Object.Ordinary() {
		return
	}
	grown := d.grownTemplates()
	if grown == nil || d.Action != Recreate && (d.changesIdentity() || !c.recreate(d, ToForce, "")) || d.Refusal != nil {
		return
	}
	d.Reason = "its volumeClaimTemplates have grown, which the server refuses in an update"
	d.warnOfRoll()
	failure := cmp.Or(d.checkReplicasStay(), d.checkIgnoredStay())
	if failure == nil {
		d.Expansions, failure = c.findExpansions(ctx, d.Object.Key, grown)
	}
	switch n := len(d.Expansions); {
	case failure != nil:
		d.Refusal = d.Object.Fault(failure)
	case n == 1:
		d.Reason += fmt.Sprintf("; the PVC %s is resized first", d.Expansions[0].Claim.GetName())
	case n > 1:
		d.Reason += fmt.Sprintf("; %d PVCs are resized first, such as %s", n, d.Expansions[0].Claim.GetName())
	}
}

// warnOfRoll warns if others have written to the pod template, as "kubectl rollout restart" does. An update would keep
// what they have added, but the new StatefulSet is made from the manifest alone.
func (d *Decision) warnOfRoll() {
	if others := object.OtherWriters(d.Live, d.Manager, "spec", "template"); len(others) > 0 {
		d.warn("its pods will roll if %s has added anything to the pod template, as the new StatefulSet lacks that: "+
			"to avoid it, add the same to the manifest", strings.Join(others, " or "))
	}
}

// checkIgnoredStay refuses a recreation that would reset a field of the pod template which an ignore rule preserves, such
// as an image that an updater sets.
func (d *Decision) checkIgnoredStay() *fault.Error {
	ignored := changesAt(d.Diff().Ignored, "/spec/template")
	if len(ignored) == 0 || !d.Object.Is(options.RespectIgnoreDifferences) {
		return nil
	}
	return fault.Newf(fault.Validation, fault.InvalidInput,
		"its PVCs are not expanded, because recreating it would reset the ignored field %s: give that its live value in the manifest for this sync", ignored[0].Path)
}

// checkReplicasStay refuses a recreation that would scale the StatefulSet where an update would not. The new one is
// made from the manifest alone, so it loses a count that an autoscaler has set.
func (d *Decision) checkReplicasStay() *fault.Error {
	replicas := func(obj *unstructured.Unstructured) int64 {
		if count, set := object.Field[any](obj.Object, "spec", "replicas").(int64); set {
			return count
		}
		return 1
	}
	now, then := replicas(d.Live), replicas(d.Object.Body)
	if now == then || len(changesAt(d.WrittenChanges(), "/spec/replicas")) > 0 {
		return nil
	}
	return fault.Newf(fault.Validation, fault.InvalidInput,
		"its PVCs are not expanded, because recreating it would scale it from %d to %d: set replicas: %[1]d in its manifest for this sync", now, then)
}

// findExpansions returns the PVCs of a StatefulSet that are smaller than their templates, including those that remain
// from a larger count of replicas. It leaves out a PVC that has a manifest of its own.
func (c Decider) findExpansions(ctx context.Context, statefulSet cluster.Key, grown map[string]resource.Quantity) (found []Expansion, _ *fault.Error) {
	unreadable := func(err error) *fault.Error {
		return fault.OfRequest(fault.Observe, fmt.Errorf("its PVCs cannot be read, so they are not expanded: %w", err))
	}
	listed, err := c.Reader.Claims(ctx, statefulSet.Namespace)
	if err != nil {
		return nil, unreadable(err)
	}
	var classes lists.Memo[string, string]
	for i := range listed {
		key := object.Key(object.Claim, statefulSet.Namespace, listed[i].GetName())
		size, ours := sizeFor(key.Name, statefulSet.Name, grown)
		if !ours || c.Judge.set.Get(key) != nil {
			continue
		}
		claim, err := c.Reader.Get(ctx, key, "v1")
		if err != nil {
			return nil, unreadable(err)
		}
		if claim == nil || object.IsTerminating(claim) || size.Cmp(requestedSize(claim.Object)) <= 0 {
			continue
		}
		if why := c.whyNotExpandable(ctx, claim, &classes); why != "" {
			return nil, fault.Newf(fault.Validation, fault.Refused, "its PVC %s cannot be expanded, because %s", key.Name, why)
		}
		resized := claim.DeepCopy()
		_ = unstructured.SetNestedField(resized.Object, size.String(), "spec", "resources", "requests", "storage") // the server stores maps there
		if denial := c.App.Forbids(Write{Object: key, Action: Update, Desired: resized, Live: claim}); denial != nil {
			return nil, fault.Newf(denial.Layer, denial.Code, "its PVC %s may not be expanded: %w", key.Name, denial.Err)
		}
		found = append(found, Expansion{Claim: claim, Size: size})
	}
	return found, nil
}

// sizeFor returns the new size of a PVC, if it is from a grown template. Like the StatefulSet's controller, it goes by
// the PVC's name, "<template>-<StatefulSet>-<ordinal>".
func sizeFor(claim, statefulSet string, grown map[string]resource.Quantity) (resource.Quantity, bool) {
	for template, size := range grown {
		if rest, named := strings.CutPrefix(claim, template+"-"+statefulSet+"-"); named && ordinal.MatchString(rest) {
			return size, true
		}
	}
	return resource.Quantity{}, false
}

// whyNotExpandable says why a PVC cannot be resized, in words that can follow "because". It is empty if the PVC can be.
func (c Decider) whyNotExpandable(ctx context.Context, claim *unstructured.Unstructured, classes *lists.Memo[string, string]) string {
	class, annotated := object.Annotations(claim)[corev1.BetaStorageClassAnnotation]
	if !annotated {
		class = object.Field[string](claim.Object, "spec", "storageClassName")
	}
	switch rival := c.App.Owner.Rival(claim); {
	case rival != "":
		return "it belongs to " + rival + ": resize it there first"
	case class == "":
		return "it has no StorageClass: restore the template's size"
	case object.Field[string](claim.Object, "status", "phase") != string(corev1.ClaimBound):
		return "it is not bound to a volume: wait until it is, or delete it"
	default:
		return classes.Get(class, func() string { return c.whyClassRefuses(ctx, class) })
	}
}

// whyClassRefuses says why a StorageClass does not allow expansion, or returns "". It goes by the class's manifest if
// the operation applies that. If the class cannot be read, the dry run before the first resize finds out.
func (c Decider) whyClassRefuses(ctx context.Context, name string) string {
	key := object.Key(object.StorageClass, "", name)
	if o := c.Judge.set.Get(key); o != nil && o.Ordinary() && !o.CreateOnly() && c.Request.Selects(key) && o.Body.Object["allowVolumeExpansion"] == true {
		return ""
	}
	switch class, err := c.Reader.Get(ctx, key, "v1"); {
	case err != nil:
		return ""
	case class == nil:
		return fmt.Sprintf("its StorageClass %s does not exist: create that with allowVolumeExpansion: true", name)
	case class.Object["allowVolumeExpansion"] != true:
		return fmt.Sprintf("its StorageClass %s does not allow that: set allowVolumeExpansion: true there, or restore the template's size", name)
	default:
		return ""
	}
}
