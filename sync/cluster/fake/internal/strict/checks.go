package strict

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// A check records a validation error for what is wrong at a node. Only required, needs and format refuse an absent value.
type check func(node)

// table holds checks by the paths that [node.all] takes.
type table map[string]check

// apply runs the checks in the order of their paths, also on a field that is absent from an object that is present.
func (t table) apply(n node) {
	if !n.present() {
		return
	}
	for _, path := range slices.Sorted(maps.Keys(t)) {
		for _, target := range targets(n, path) {
			t[path](target)
		}
	}
}

func targets(n node, path string) (found []node) {
	if strings.HasSuffix(path, "[]") {
		return n.all(path)
	}
	dot := strings.LastIndex(path, ".")
	for _, parent := range n.all(path[:max(dot, 0)]) {
		found = append(found, parent.at(path[dot+1:]))
	}
	return found
}

func (n node) add(errs ...*field.Error) { *n.errs = append(*n.errs, errs...) }

// invalidIf records an Invalid error if wrong is set. The error shows the value only if it is a scalar.
func (n node) invalidIf(wrong bool, why string) {
	if !wrong {
		return
	}
	switch n.value.(type) {
	case string, int64, bool:
		n.add(field.Invalid(n.path, n.value, why))
	default:
		n.add(field.Invalid(n.path, field.OmitValueType{}, why))
	}
}

func (n node) forbiddenIf(wrong bool, why string) {
	if wrong {
		n.add(field.Forbidden(n.path, why))
	}
}

func (n node) requiredIf(missing bool, why string) {
	if missing {
		n.add(field.Required(n.path, why))
	}
}

// unique refuses a value that is already in seen, and then adds the value to seen.
func (n node) unique(seen map[string]bool, value string) {
	if seen[value] {
		n.add(field.Duplicate(n.path, value))
	}
	seen[value] = true
}

// immutable refuses a change of the fields at the paths. old is absent for a new object.
func immutable(old, n node, paths ...string) {
	for _, path := range paths {
		n.at(path).invalidIf(old.present() && !n.at(path).equals(old.at(path)), "field is immutable")
	}
}

func required(n node) { n.requiredIf(n.empty(), "") }

// needs refuses an empty value, and checks any other.
func needs(then check) check {
	return func(n node) {
		required(n)
		if !n.empty() {
			then(n)
		}
	}
}

func both(first, second check) check { return func(n node) { first(n); second(n) } }

// format checks a string, which must be there, with one of apimachinery's helpers.
func format(problems func(string) []string) check {
	return func(n node) {
		for _, problem := range problems(n.text()) {
			n.add(field.Invalid(n.path, n.text(), problem))
		}
	}
}

// optional lets an absent value and an empty string pass.
func optional(then check) check {
	return func(n node) {
		if !n.empty() {
			then(n)
		}
	}
}

// given skips the check only for an absent value. It is for fields in which a server tells an absent value from an empty
// string.
func given(then check) check {
	return func(n node) {
		if n.present() {
			then(n)
		}
	}
}

var (
	dnsLabel      = format(validation.IsDNS1123Label)
	dnsSubdomain  = format(validation.IsDNS1123Subdomain)
	qualifiedName = format(validation.IsQualifiedName)
	labelValue    = format(validation.IsValidLabelValue)
	dataKey       = format(validation.IsConfigMapKey)
	portName      = format(validation.IsValidPortName)
	protocol      = oneOf("SCTP", "TCP", "UDP")
)

func oneOf(values ...string) check {
	return func(n node) {
		if n.present() && !n.is(values...) {
			n.add(field.NotSupported(n.path, n.text(), values))
		}
	}
}

func between(least, most int64) check {
	return func(n node) {
		n.invalidIf(n.present() && (n.number() < least || n.number() > most),
			fmt.Sprintf("must be between %d and %d, inclusive", least, most))
	}
}

func notNegative(n node) { n.invalidIf(n.number() < 0, "must be greater than or equal to 0") }
func positive(n node)    { n.invalidIf(n.present() && n.number() <= 0, "must be greater than 0") }

// port checks that a value is a valid port number or port name.
func port(n node) {
	if _, named := n.value.(string); named {
		portName(n)
		return
	}
	between(1, 65535)(n)
}

// count returns the number in an integer or a percentage, and zero for anything else.
func (n node) count() int64 {
	if len(validation.IsValidPercent(n.text())) > 0 {
		number, _ := strconv.ParseInt(n.text(), 10, 64)
		return n.number() + number
	}
	number, _ := strconv.ParseInt(strings.TrimSuffix(n.text(), "%"), 10, 64)
	return number
}

func countOrPercent(n node) {
	if _, isText := n.value.(string); isText {
		format(validation.IsValidPercent)(n)
	}
	notNegative(n)
}

// share checks that a value is a count, or a percentage of at most 100.
func share(n node) {
	countOrPercent(n)
	n.invalidIf(strings.HasSuffix(n.text(), "%") && n.count() > 100, "must not be greater than 100%")
}

func ipAddress(n node) {
	_, err := netip.ParseAddr(n.text())
	n.invalidIf(err != nil, "must be a valid IP address")
}

func cidr(n node) {
	_, err := netip.ParsePrefix(strings.TrimSpace(n.text()))
	n.invalidIf(err != nil, "must be a valid CIDR value, such as 10.9.8.0/24")
}

func noBacksteps(n node) {
	n.invalidIf(slices.Contains(strings.Split(n.text(), "/"), ".."), "must not contain '..'")
}

func relativePath(n node) {
	n.invalidIf(strings.HasPrefix(n.text(), "/"), "must be a relative path")
	noBacksteps(n)
}

func labelSet(n node) { n.add(metavalidation.ValidateLabels(n.labels(), n.path)...) }

// selector returns the label selector at the node, or nil if there is none.
func (n node) selector() *metav1.LabelSelector {
	selector := &metav1.LabelSelector{}
	if !n.present() || runtime.DefaultUnstructuredConverter.FromUnstructured(n.fields(), selector) != nil {
		return nil
	}
	return selector
}

func labelSelector(n node) {
	n.add(metavalidation.ValidateLabelSelector(n.selector(), metavalidation.LabelSelectorValidationOptions{}, n.path)...)
}

// onlyOne returns the first of the fields that is present, and refuses the others.
func (n node) onlyOne(what string, names ...string) (chosen node) {
	for i, found := range n.all(names...) {
		if i == 0 {
			chosen = found
		}
		found.forbiddenIf(i > 0, "may not specify more than 1 "+what)
	}
	n.requiredIf(!chosen.present(), "must specify a "+what)
	return chosen
}
