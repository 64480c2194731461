package sync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
)

// desiredSet is a source as it applies to this cluster and this request.
type desiredSet struct {
	// objects has every manifest once, whether or not the request concerns it.
	objects []*target
	byKey   map[cluster.Key]*target
	perPair map[inventory.Pair]int
	// unscoped holds the kinds whose scope is not known, so that the keys of their objects are guesses.
	unscoped map[schema.GroupKind]bool
	// targets are what the request writes, in order: objects, and a hook once for each of its phases.
	targets  []*target
	byStage  map[position][]*target
	warnings []Warning
}

// target is a desired object, and what the pass has learned about it.
type target struct {
	*manifest
	key      cluster.Key
	object   *unstructured.Unstructured
	options  options.Effective
	position position
	// implied is set for the destination namespace that CreateNamespace stands for. It is never marked.
	implied bool
	// definition is the CRD of the object's kind, if that is desired too.
	definition *target
	// unserved says why the object's kind and version cannot be used now.
	unserved *Error

	observed bool
	live     *unstructured.Unstructured
	// unreadable says why it is not known whether the object exists.
	unreadable *Error
	decision   *decision
	// changed is set once this pass has written the object.
	changed bool
}

func (t *target) gvk() schema.GroupVersionKind { return t.object.GroupVersionKind() }

// ordinary reports whether the object has a sync status.
func (t *target) ordinary() bool { return !t.spec.Hook && !t.spec.Skip }

// awaitsKind reports whether the object's kind is not served yet and is expected to be.
func (t *target) awaitsKind() bool {
	if t.unserved == nil || t.unserved.Code != ErrKindNotServed {
		return false
	}
	if t.definition != nil {
		return crd.Serves(t.definition.object, t.gvk().Version)
	}
	return t.options.Get(options.SkipDryRunOnMissingResource).IsTrue()
}

// definitionChanges reports whether the same operation changes the object's CRD, so that the server's present word on
// the object does not count.
func (t *target) definitionChanges() bool {
	return t.definition != nil && t.definition.decision != nil && t.definition.decision.diff().Modified()
}

func (t *target) fault(err *Error) *Error { return err.about(t.key, t.origin) }

func (t *target) warning(format string, args ...any) Warning {
	return Warning{Object: t.key, Origin: t.origin, Message: fmt.Sprintf(format, args...)}
}

// forget discards what is known of the live object.
func (t *target) forget() { t.observed, t.live, t.unreadable, t.decision = false, nil, nil, nil }

func (p *pass) loadDesired(ctx context.Context) error {
	if p.desired != nil {
		return nil
	}
	if err := p.loadSource(ctx); err != nil {
		return err
	}
	if err := p.kinds.load(ctx, false); err != nil {
		return err
	}
	d := &desiredSet{byKey: make(map[cluster.Key]*target, len(p.source.manifests)), perPair: map[inventory.Pair]int{}, unscoped: map[schema.GroupKind]bool{}}
	d.warnings = slices.Clone(p.source.warnings)
	for _, message := range p.options.Warnings() {
		d.warnings = append(d.warnings, Warning{Message: message})
	}
	d.add(p.resolveAll(ctx, d))
	if own := d.byKey[p.store.Key()]; own != nil {
		return own.fault(newError(LayerInventory, ErrInvalidInput, errors.New("this name is reserved for the application's inventory")))
	}
	if err := p.chooseTargets(d); err != nil {
		return err
	}
	p.desired = d
	return nil
}

// resolveAll takes the CRDs first, because they give the scope of kinds that are not served yet.
func (p *pass) resolveAll(ctx context.Context, d *desiredSet) []*target {
	all := make([]*target, len(p.source.manifests))
	definitions := map[schema.GroupKind]*target{}
	for i, m := range p.source.manifests {
		if m.writtenKey.GroupKind() == crd.GVK.GroupKind() && !m.spec.Skip {
			all[i] = p.resolve(ctx, d, m, nil)
			definitions[crd.Defines(m.written)] = all[i]
		}
	}
	for i, m := range p.source.manifests {
		if all[i] == nil {
			all[i] = p.resolve(ctx, d, m, definitions[m.writtenKey.GroupKind()])
		}
	}
	return all
}

// resolve gives a manifest its identity in this cluster.
func (p *pass) resolve(ctx context.Context, d *desiredSet, m *manifest, definition *target) *target {
	t := &target{
		manifest: m, key: m.writtenKey, definition: definition,
		options: options.Effective{Application: p.options, Resource: m.own},
	}
	gvk := m.written.GroupVersionKind()
	resource, unserved := p.kinds.find(ctx, gvk)
	t.unserved = unserved
	if unserved != nil {
		resource, unserved = p.kinds.find(ctx, gvk.GroupKind().WithVersion(""))
	}
	switch {
	case unserved == nil:
	case definition != nil:
		resource.Namespaced = crd.Namespaced(definition.written)
	default:
		resource.Namespaced, d.unscoped[gvk.GroupKind()] = true, true
	}
	if !resource.Namespaced {
		t.key.Namespace = ""
	} else if t.key.Namespace == "" {
		t.key.Namespace = p.cfg.App.Namespace
	}
	if t.object = m.written; t.key.Namespace == "" || t.key.Namespace != m.writtenKey.Namespace {
		t.object = withOwnMetadata(m.written)
		t.object.SetNamespace(t.key.Namespace)
	}
	return t
}

// withOwnMetadata returns a copy whose name, namespace and other direct fields of metadata can be set.
func withOwnMetadata(obj *unstructured.Unstructured) *unstructured.Unstructured {
	fields := maps.Clone(obj.Object)
	metadata, _ := fields["metadata"].(map[string]any)
	fields["metadata"] = maps.Clone(metadata)
	return &unstructured.Unstructured{Object: fields}
}

// add keeps the last of the objects that share a key. Hooks that only share a generateName are distinct.
func (d *desiredSet) add(all []*target) {
	for _, t := range all {
		if t.written.GetName() != "" {
			d.byKey[t.key] = t
		}
	}
	for _, t := range all {
		if winner := d.byKey[t.key]; winner != nil && winner != t {
			d.warnings = append(d.warnings, t.warning("appears more than once; the last counts (%s)", winner.origin))
			continue
		}
		d.objects = append(d.objects, t)
		d.perPair[inventory.PairOf(t.key)]++
	}
}
