package argocd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync/render"
)

const (
	apiGroup   = "argoproj.io"
	apiVersion = apiGroup + "/v1alpha1"
)

// unread is a field that may hold anything.
type unread = json.RawMessage

// envelope is what both kinds have around their spec.
type envelope struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Status     unread            `json:"status"`
}

// document is one object being read, and what is wrong with it.
type document struct {
	render.Manifest
	node     *yaml.Node // nil if lines within the document are unknown
	faults   []*render.Error
	warnings []string
}

// parse reads the documents of one kind, and passes over the others. It returns all of them or none.
func parse[T any](name string, data []byte, kind string, read func(*document) T) ([]T, error) {
	documents, err := documentsOf(name, data, func(m render.Manifest) bool { return isKind(m, kind) })
	if err != nil {
		return nil, err
	}
	seen := map[string]render.Origin{}
	var all []T
	var errs []error
	for _, found := range documents {
		d := &document{Manifest: found.Manifest, node: found.node}
		d.checkIdentity(seen)
		all = append(all, read(d))
		errs = append(errs, d.errors()...)
	}
	if len(all) == 0 {
		errs = append(errs, &render.Error{Origin: render.Origin{File: name}, Err: fmt.Errorf("the file has no %s of %s", kind, apiVersion)})
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return all, nil
}

func documentsOf(name string, data []byte, wanted func(render.Manifest) bool) (documents []Document, err error) {
	if len(data) > MaxSize {
		return nil, &render.Error{Origin: render.Origin{File: name}, Err: fmt.Errorf("the file is larger than the limit of %d MiB", MaxSize>>20)}
	}
	rendered, err := render.Bytes(name, data).Render(context.Background(), render.Request{})
	if err != nil {
		return nil, err
	}
	nodes := objectNodes(data)
	for _, m := range rendered.Manifests {
		if wanted(m) {
			documents = append(documents, Document{m, nodes[objectPlace{m.Origin.Line, m.Object.GetKind(), m.Object.GetName()}]})
		}
	}
	return documents, nil
}

// isKind reports whether m is Argo CD's kind of that name, and not another product's.
func isKind(m render.Manifest, kind string) bool {
	return m.Object.GetKind() == kind && m.Object.GroupVersionKind().Group == apiGroup
}

func (d *document) checkIdentity(seen map[string]render.Origin) {
	if d.Object.GetAPIVersion() != apiVersion {
		d.fail("apiVersion", "must be %s", apiVersion)
	}
	if d.Object.GetName() == "" {
		d.fail("metadata.name", "is required")
	}
	id := d.Object.GetNamespace() + "/" + d.Object.GetName()
	if first, repeated := seen[id]; repeated {
		d.fail("metadata.name", "is already defined at %s", first)
	}
	seen[id] = d.Origin
}

// errors returns the faults in the order of their lines.
func (d *document) errors() []error {
	slices.SortStableFunc(d.faults, func(a, b *render.Error) int { return a.Origin.Line - b.Origin.Line })
	errs := make([]error, len(d.faults))
	for i, fault := range d.faults {
		errs[i] = fault
	}
	return errs
}

func (d *document) errorAt(at field, format string, args ...any) *render.Error {
	origin := d.Origin
	if key, _ := at.find(d.node); key != nil {
		origin.Line = key.Line
	}
	return &render.Error{Origin: origin,
		Err: fmt.Errorf("%s/%s: %s: %w", d.Object.GetKind(), d.Object.GetName(), at, fmt.Errorf(format, args...))}
}

func (d *document) fail(at field, format string, args ...any) {
	d.faults = append(d.faults, d.errorAt(at, format, args...))
}

func (d *document) warn(at field, format string, args ...any) {
	d.warnings = append(d.warnings, d.errorAt(at, format, args...).Error())
}

// failEach reports each of the errors that err joins, at the field that locate finds for it.
func (d *document) failEach(err error, locate func(message string) field) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			d.failEach(one, locate)
		}
	} else if err != nil {
		d.fail(locate(err.Error()), "%w", err)
	}
}

// isSet reports whether a field has content. It is false for null, {} and [], which exported objects have for unset fields.
func isSet(value unread) bool {
	return !slices.Contains([]string{"", "null", "{}", "[]"}, strings.TrimSpace(string(value)))
}

// isGiven reports whether a field is present and not null. An empty block counts.
func isGiven(value unread) bool { return len(value) > 0 && string(value) != "null" }
