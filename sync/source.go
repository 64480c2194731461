package sync

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/jsonvalue"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

// source is a checked render. It does not depend on the cluster and never changes, so steps can share it.
type source struct {
	manifests  []*manifest
	revision   string
	digest     string
	validUntil time.Time
	warnings   []Warning
}

// manifest is a rendered object with the meaning of its annotations.
type manifest struct {
	written *unstructured.Unstructured
	// writtenKey is the identity before a namespace is filled in or a name generated.
	writtenKey cluster.Key
	origin     render.Origin
	spec       hooks.Spec
	own        options.Set
}

func (p *pass) loadSource(ctx context.Context) error {
	if p.source != nil {
		return nil
	}
	hard := p.stale.Swap(false)
	result, err := p.render(ctx, hard)
	if err != nil {
		if hard { // it is still owed
			p.stale.Store(true)
		}
		return err
	}
	if p.source, err = newSource(result); err != nil {
		return err
	}
	p.log.V(1).Info("rendered", "objects", len(p.source.manifests), "revision", p.source.revision)
	return nil
}

// render is the only caller of the Renderer. It does not call it if the project forbids one of the application's
// repositories, so nothing is fetched from that or run on it.
func (p *pass) render(ctx context.Context, hard bool) (render.Result, error) {
	if slices.ContainsFunc(p.cfg.App.Repositories, func(url string) bool { return p.policy.project.CheckRepository(url) != nil }) {
		return render.Result{}, join(p.policy.denials)
	}
	if hard {
		p.dryRuns.drop(func(cluster.Key) bool { return true })
		p.seen.keepOnly(func(listScope) bool { return false })
		if err := p.kinds.load(ctx, true); err != nil { // first, as a chart may ask what is served
			return render.Result{}, err
		}
	}
	result, err := p.cfg.Renderer.Render(ctx, render.Request{Revision: p.request.Revision, Time: p.pinnedAt, HardRefresh: hard})
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil || isOutage(err):
		return result, newError(LayerRender, ErrUnavailable, err)
	default:
		return result, manifestErrors(err)
	}
}

// isOutage tells a source that cannot be reached from one that must be corrected.
func isOutage(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	return network || apierrors.IsServiceUnavailable(err) ||
		errors.Is(err, render.ErrUnreachable) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, ErrUnavailable)
}

// manifestErrors gives each fault in the manifests an Error of its own.
func manifestErrors(err error) error {
	if faults := faultsIn(err); faults != nil {
		return join(faults)
	}
	return newError(LayerRender, ErrInvalidInput, err)
}

// faultsIn returns nil unless err is nothing but joined render.Errors, as taking it apart would lose words otherwise.
func faultsIn(err error) (faults []*Error) {
	switch err := err.(type) { //nolint:errorlint // Wrapped errors are deliberately left whole.
	case *render.Error:
		return []*Error{newError(LayerRender, ErrInvalidInput, err.Err).about(cluster.Key{}, err.Origin)}
	case interface{ Unwrap() []error }:
		for _, inner := range err.Unwrap() {
			found := faultsIn(inner)
			if found == nil {
				return nil
			}
			faults = append(faults, found...)
		}
	}
	return faults
}

func newSource(result render.Result) (*source, error) {
	s := &source{revision: result.Revision, validUntil: result.ValidUntil}
	for _, skipped := range result.Skipped {
		s.warnings = append(s.warnings, Warning{Origin: render.Origin{File: skipped.File}, Message: "skipped: " + skipped.Reason})
	}
	var errs []*Error
	lastOfKind := map[string]map[string]any{}
	for _, rendered := range result.Manifests {
		m, err := readManifest(rendered)
		if err != nil {
			errs = append(errs, Errors(err)...)
			continue
		}
		key := m.writtenKey
		jsonvalue.Share(m.written.Object, lastOfKind[key.Kind])
		lastOfKind[key.Kind] = m.written.Object
		for _, message := range m.own.Warnings() {
			s.warnings = append(s.warnings, Warning{Object: key, Origin: m.origin, Message: message})
		}
		if isExcluded(key.GroupKind()) {
			s.warnings = append(s.warnings, Warning{Object: key, Origin: m.origin, Message: "left out: objects of this kind are never synced"})
			continue
		}
		s.manifests = append(s.manifests, m)
	}
	if len(errs) > 0 {
		return nil, join(errs)
	}
	s.digest = s.identityDigest()
	return s, nil
}

func readManifest(rendered render.Manifest) (*manifest, error) {
	obj, err := plainCopy(rendered.Object)
	if err != nil {
		return nil, newError(LayerRender, ErrInvalidInput, err).about(cluster.Key{}, rendered.Origin)
	}
	if err := (render.Manifest{Object: obj, Origin: rendered.Origin}).Validate(); err != nil {
		return nil, manifestErrors(err)
	}
	m := &manifest{written: obj, writtenKey: keyAsWritten(obj), origin: rendered.Origin}
	var errs []*Error
	fault := func(layer Layer, err error) {
		if err != nil {
			errs = append(errs, newError(layer, ErrInvalidInput, err).about(m.writtenKey, m.origin))
		}
	}
	annotations := annotationsOf(obj)
	m.spec, err = hooks.Parse(annotations)
	fault(LayerHook, err)
	m.own, err = options.ParseResource(annotations)
	fault(LayerOptions, err)
	if obj.GetName() == "" && !m.spec.Hook && !m.spec.Skip {
		fault(LayerRender, errors.New("only a hook may have generateName in place of a name"))
	}
	if diff.IsMasked(obj) {
		fault(LayerRender, errors.New("its values are masks from a diff or a listing: use the real manifest"))
	}
	return m, join(errs)
}

// plainCopy gives the engine an object of its own, made of what decoding JSON gives.
func plainCopy(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if obj == nil {
		return nil, errors.New("the Renderer returned a nil object")
	}
	if fields, plain := jsonvalue.Copy(obj.Object); plain {
		return &unstructured.Unstructured{Object: fields}, nil
	}
	data, err := json.Marshal(obj.Object)
	if err != nil {
		return nil, err
	}
	plain := &unstructured.Unstructured{}
	return plain, utiljson.Unmarshal(data, &plain.Object)
}

// annotationsOf does not lose every annotation to one null, as GetAnnotations would.
func annotationsOf(obj *unstructured.Unstructured) map[string]string {
	annotations, _, _ := unstructured.NestedNullCoercingStringMap(obj.Object, "metadata", "annotations")
	return annotations
}

func keyAsWritten(obj *unstructured.Unstructured) cluster.Key {
	key := cluster.KeyOf(obj)
	if key.Name == "" {
		key.Name = obj.GetGenerateName() + "*"
	}
	return key
}

// isExcluded holds for the kinds that record activity instead of declaring anything.
func isExcluded(kind schema.GroupKind) bool {
	return kind.Group == "events.k8s.io" || kind.Group == "metrics.k8s.io" ||
		kind == schema.GroupKind{Kind: "Event"} || kind == schema.GroupKind{Group: "coordination.k8s.io", Kind: "Lease"}
}

func (s *source) identityDigest() string {
	lines := make([]string, len(s.manifests))
	for i, m := range s.manifests {
		key := m.writtenKey
		lines[i] = fmt.Sprintf("%q %q %q %q %d %t %t %v",
			key.Group, key.Kind, key.Namespace, key.Name, m.spec.Wave, m.spec.Hook, m.spec.Skip, m.spec.Phases)
	}
	slices.Sort(lines)
	return digest(append(lines, s.revision)...)
}

func digest(lines ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:16])
}
