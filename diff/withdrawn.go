package diff

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/crd"
)

// withdrawal is a field, a list item or a whole map that the manager has applied, and that has left the manifest.
type withdrawal struct {
	// members is the path to the field in a fieldSet, and ours is what the manager owns of it.
	members []string
	ours    fieldSet
}

// String returns a path as the server writes it in a conflict, such as .spec.containers[{"name":"web"}].
func (w withdrawal) String() string {
	var text strings.Builder
	for _, member := range w.members {
		if kind, name, _ := strings.Cut(member, ":"); kind == "f" {
			text.WriteString("." + name)
		} else {
			text.WriteString("[" + name + "]")
		}
	}
	return text.String()
}

// withdrawals returns the fields that are in ours but no longer in desired. The items of a list, labels, annotations and
// the keys of a Secret or ConfigMap have nothing to do with one another, so each is returned by itself.
func withdrawals(at []string, ours fieldSet, desired any) (found []withdrawal) {
	wanted := byMember(ours, desired)
	for _, member := range sortedNames(nil, ours) {
		inner, below := asFields(ours[member]), append(slices.Clip(at), member)
		value, stays := wanted[member]
		loose := namesItems(inner) || member == "f:metadata" || len(at) > 0 && at[len(at)-1] == "f:metadata" ||
			len(at) == 0 && (member == "f:data" || member == "f:binaryData")
		switch {
		case member == ".":
		case !isLeaf(inner) && (stays || loose):
			found = append(found, withdrawals(below, inner, value)...)
		case !stays && (!loose || len(at) > 0 && !isLabelsOrAnnotations(member[len("f:"):])):
			found = append(found, withdrawal{members: below, ours: inner})
		}
	}
	return found
}

// leftover is a block that has left the manifest, in which other managers own fields.
type leftover struct {
	path     string
	managers []string
}

func (l leftover) warning() string {
	return fmt.Sprintf("%s has left the manifest, but what %s set in it stays: remove that by hand if it is not needed", l.path, quoted(l.managers))
}

func quoted(names []string) string {
	return `"` + strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), `" and "`) + `"`
}

// withdraw takes away other managers' ownership where it would stop the apply from removing fields that have left the
// manifest.
func (m *migration) withdraw(d documents, applied map[string]any) {
	gone := withdrawals(nil, m.ours.fields(), applied)
	shared, whole := fieldSet{}, fieldSet{}
	for _, w := range gone {
		put(shared, w.members, w.ours)
		put(whole, w.members, nil)
	}
	losers := m.take(func(e managedEntry) fieldSet {
		switch {
		case !e.direct() || !slices.Contains(d.FormerManagers, e.manager()) || e.claimsOnly(shared):
			return nil
		case e.applies():
			return shared
		default:
			return whole // an update also owns the defaults that the server has filled in there
		}
	})
	if len(losers) > 0 {
		m.reasons = append(m.reasons, "fields that have left the manifest are removed, although they are also owned by "+quoted(losers))
	}
	if d.ClearLeftovers {
		m.clearLeftovers(d, gone)
	}
}

// claimsOnly reports whether an entry is from an apply of nothing but these fields, with the values that they had. That is
// how a field is handed over to another manager. The server gives no time to an apply that changes no value.
func (e managedEntry) claimsOnly(fields fieldSet) bool {
	if !e.applies() || e["time"] != nil {
		return false
	}
	rest := less(e.fields(), fields)
	for _, name := range []string{"f:labels", "f:annotations"} {
		if at := []string{"f:metadata", name}; isLeaf(asFields(lookup(rest, at...))) { // an empty map is owned too
			rest = less(rest, setAt(at, nil))
		}
	}
	return len(rest) == 0
}

// clearLeftovers takes away other managers' fields in a block that has left the manifest, so that the apply removes it whole.
// It does so if those fields are only an injected caBundle, or if the server has shown the block to be invalid without ours.
func (m *migration) clearLeftovers(d documents, gone []withdrawal) {
	cleared := fieldSet{}
	for _, w := range gone {
		block, bundlesOnly := leftover{path: w.String()}, true
		for _, e := range m.others {
			if theirs := asFields(lookup(e.fields(), w.members...)); !isLeaf(theirs) {
				block.managers, bundlesOnly = append(block.managers, e.manager()), bundlesOnly && holdsOnlyBundles(theirs)
			}
		}
		switch {
		case len(block.managers) == 0:
		case bundlesOnly || d.remedy.cleared[block.path]:
			put(cleared, w.members, nil)
			m.reasons = append(m.reasons, fmt.Sprintf("%s is removed with what %s left in it", block.path, quoted(block.managers)))
		default:
			m.leftovers = append(m.leftovers, block)
		}
	}
	if d.strandsBundle(hasMember(m.ours.fields(), "f:spec", "f:service")) {
		bundle := setAt(fieldMembers(serviceBundle), nil)
		m.ours, m.unrecorded = m.ours.with("fieldsV1", joined(m.ours.fields(), bundle)), joined(m.unrecorded, bundle)
		m.reasons, m.due = append(m.reasons, strandedBundle), true
		put(cleared, fieldMembers(serviceBundle), nil)
	}
	m.take(func(managedEntry) fieldSet { return cleared })
}

func holdsOnlyBundles(set fieldSet) bool {
	for member, inner := range set {
		if member != "." && member != "f:caBundle" && (isLeaf(asFields(inner)) || !holdsOnlyBundles(asFields(inner))) {
			return false
		}
	}
	return true
}

// serviceBundle is the path of an APIService's caBundle. It is beside spec.service, to which it belongs, and not inside it.
var serviceBundle = []string{"spec", "caBundle"}

const strandedBundle = "its caBundle is removed, since the manifest allows none"

// strandsBundle reports whether an APIService has an injected caBundle that the server would refuse after the apply: it
// no longer has a service, or no longer verifies it.
func (d documents) strandsBundle(appliedService bool) bool {
	if d.normalizer.gvk.GroupKind() != (schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}) ||
		lookup(d.live, serviceBundle...) == nil || lookup(d.desired, serviceBundle...) != nil {
		return false
	}
	return appliedService && lookup(d.desired, "spec", "service") == nil || lookup(d.desired, "spec", "insecureSkipTLSVerify") == true
}

// withoutOrphanedBundle hides from the ignore rules the caBundle of a conversion webhook that the apply removes. A rule
// for the injected value would otherwise bring back a block that has nothing else in it.
func (d documents) withoutOrphanedBundle(merged map[string]any) map[string]any {
	if len(d.rules) == 0 || d.normalizer.gvk != crd.GVK || lookup(merged, "spec", "conversion", "webhook") != nil {
		return d.live
	}
	return without(d.live, "spec", "conversion", "webhook", "clientConfig", "caBundle")
}
