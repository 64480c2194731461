package desired

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/secret"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Object is a manifest with its identity in the cluster.
type Object struct {
	*Manifest
	Key cluster.Key
	// Body is what is applied: the manifest with its namespace and, for a hook, its name and finalizer.
	Body    *unstructured.Unstructured
	Options options.Effective
	// Phase is Sync for an ordinary object. A hook is a target once for each of its phases.
	Phase    hooks.Phase
	Occasion Occasion
	// Implied is set for the destination Namespace that the option CreateNamespace adds. It has no manifest and gets no marks.
	Implied bool
	// DependsOn are the objects that must be ready before this one is written.
	DependsOn []cluster.Key
	// Definition is the CRD of the object's kind, if that is desired too.
	Definition *Object
	// Unscoped says why it is not known whether the kind is namespaced. The namespace in Key is then a guess.
	Unscoped *fault.Error
	// AwaitsApps is set while the applications that this one depends on may yet install the object's kind.
	AwaitsApps bool
}

// GVK returns the group, version and kind in which the object is written.
func (o *Object) GVK() schema.GroupVersionKind { return o.Body.GroupVersionKind() }

// Ordinary reports whether the object is neither a hook nor marked Skip.
func (o *Object) Ordinary() bool { return !o.Spec.Hook && !o.Spec.Skip }

// Is reports whether a sync option is true for the object.
func (o *Object) Is(name options.Name) bool { return o.Options.Get(name).IsTrue() }

// ExpectsKind reports whether the operation may make the cluster serve the object's kind, if it does not yet.
func (o *Object) ExpectsKind() bool {
	if o.Definition != nil {
		return crd.Serves(o.Definition.Body, o.GVK().Version)
	}
	return o.MayGetKindLate() || o.AwaitsApps && builtin.IsCustom(o.GVK())
}

// MayGetKindLate reports whether the manifest allows for a kind that an earlier write of the operation installs.
func (o *Object) MayGetKindLate() bool {
	return o.Is(options.SkipDryRunOnMissingResource) || len(o.DependsOn) > 0 && builtin.IsCustom(o.GVK())
}

// Layer is the layer in which a write of the object fails.
func (o *Object) Layer() fault.Layer {
	if o.Spec.Hook {
		return fault.Hook
	}
	return fault.Apply
}

// Fault returns err with the object and its manifest named, and without a Secret's invalid keys.
func (o *Object) Fault(err *fault.Error) *fault.Error {
	located := err.At(o.Key, o.Origin)
	located.Err = secret.KeysOf(o.Body).Redact(err.Err)
	return located
}

// Warning returns a warning that names the object and its manifest.
func (o *Object) Warning(format string, args ...any) fault.Warning {
	return fault.Warning{Object: o.Key, Origin: o.Origin, Message: secret.KeysOf(o.Body).Hide(fmt.Sprintf(format, args...))}
}

// Set is a Source as it applies to one cluster and one request.
type Set struct {
	// Objects has every manifest once, whether or not the request covers it.
	Objects []*Object
	// Targets are what the request writes, in no particular order.
	Targets []*Object
	// Idle are the runs of hooks that the request skips: the hook is unchanged, or is only for an install or an upgrade.
	Idle     []*Object
	Warnings []fault.Warning

	byKey    map[cluster.Key]*Object
	perPair  map[inventory.Pair]int
	unscoped map[schema.GroupKind]bool
}

// Scope says whether the cluster serves a kind, in any version, as a namespaced one.
type Scope func(schema.GroupVersionKind) (namespaced bool, unknown *fault.Error)

// Resolve gives each manifest its identity, and picks what the request writes.
func Resolve(source *Source, req *Request, scope Scope) (*Set, error) {
	s := &Set{
		Warnings: slices.Clone(source.Warnings),
		byKey:    make(map[cluster.Key]*Object, len(source.Manifests)),
		perPair:  map[inventory.Pair]int{}, unscoped: map[schema.GroupKind]bool{},
	}
	for _, message := range req.Options.Warnings() {
		s.Warnings = append(s.Warnings, fault.Warning{Message: message})
	}
	s.add(resolveAll(source.Manifests, req, scope))
	if own := s.byKey[req.Inventory]; own != nil {
		return nil, own.Fault(fault.Newf(fault.Inventory, fault.InvalidInput, "this name is reserved for the application's inventory"))
	}
	if !req.Delete {
		s.withhold(resolveAll(source.Withheld, req, scope))
	}
	s.Targets = targetsOf(s.Objects, req)
	return s.SetAside(req), nil
}

// withhold lets Get find objects that are not desired, so that they are not pruned.
func (s *Set) withhold(objects []*Object) {
	for _, o := range objects {
		if s.byKey[o.Key] == nil {
			s.byKey[o.Key] = o
		}
	}
}

// LeaveOut returns the Set without the objects for which why gives a reason, and with a warning for each. Get still
// finds them, so that they are not pruned.
func (s *Set) LeaveOut(why func(*Object) string) *Set {
	out, left := *s, map[*Manifest]bool{}
	for _, o := range s.Objects {
		if reason := why(o); reason != "" {
			left[o.Manifest], out.Warnings = true, append(slices.Clip(out.Warnings), o.Warning("left out: %s", reason))
		}
	}
	if len(left) > 0 {
		stays := func(o *Object) bool { return !left[o.Manifest] }
		out.Objects, out.Targets = lists.Filter(s.Objects, stays), lists.Filter(s.Targets, stays)
	}
	return &out
}

// Get returns the object with a key, or nil. A nil Set, which stands for manifests that could not be read, has none.
func (s *Set) Get(key cluster.Key) *Object {
	if s == nil {
		return nil
	}
	return s.byKey[key]
}

// Count returns how many objects of one kind are desired in one namespace.
func (s *Set) Count(pair inventory.Pair) int { return s.perPair[pair] }

// Unscoped reports whether the keys of a kind's objects are guesses, so that it is not known which are desired.
func (s *Set) Unscoped(kind schema.GroupKind) bool { return s.unscoped[kind] }

// HasHooks reports whether the request runs any hook.
func (s *Set) HasHooks() bool {
	return s != nil && slices.ContainsFunc(s.Targets, func(o *Object) bool { return o.Spec.Hook })
}

// resolveAll turns manifests into Objects. It takes the CRDs first, because they give the scope of kinds
// that are not served yet.
func resolveAll(manifests []*Manifest, req *Request, scope Scope) []*Object {
	all := make([]*Object, len(manifests))
	definitions := map[schema.GroupKind]*Object{}
	for i, m := range manifests {
		if m.WrittenKey.GroupKind() == object.CRD && !m.Spec.Skip {
			all[i] = resolve(m, nil, req, scope)
			definitions[crd.Defines(m.Written)] = all[i]
		}
	}
	for i, m := range manifests {
		if all[i] == nil {
			all[i] = resolve(m, definitions[m.WrittenKey.GroupKind()], req, scope)
		}
		all[i].resolveDependencies(definitions, req, scope)
	}
	return all
}

func resolve(m *Manifest, definition *Object, req *Request, scope Scope) *Object {
	o := &Object{
		Manifest: m, Key: m.WrittenKey, Body: m.Written, Phase: hooks.Sync, Definition: definition, AwaitsApps: req.AwaitsApps,
		Options: options.Effective{Application: req.Options, Resource: m.Own},
	}
	if len(m.Spec.Phases) > 0 {
		o.Phase = m.Spec.Phases[0]
	}
	namespaced, unknown := scope(m.Written.GroupVersionKind())
	switch {
	case unknown == nil:
	case definition != nil:
		namespaced = crd.Namespaced(definition.Written)
	default:
		namespaced, o.Unscoped = true, unknown
	}
	o.Key = inScope(o.Key, namespaced, req.Namespace)
	if o.Key.Namespace == "" || o.Key.Namespace != m.WrittenKey.Namespace {
		o.Body = object.WithOwnMetadata(m.Written)
		o.Body.SetNamespace(o.Key.Namespace)
	}
	return o
}

// add keeps the last of the objects that share a key. Hooks that only share a generateName are distinct.
func (s *Set) add(all []*Object) {
	for _, o := range all {
		if o.Written.GetName() != "" {
			s.byKey[o.Key] = o
		}
	}
	for _, o := range all {
		if winner := s.byKey[o.Key]; winner != nil && winner != o {
			s.Warnings = append(s.Warnings, o.Warning("appears more than once; the last counts (%s)", winner.Origin))
			continue
		}
		for _, text := range o.idleOptions() {
			s.Warnings = append(s.Warnings, o.Warning("%s", text))
		}
		s.Objects = append(s.Objects, o)
		s.perPair[inventory.PairOf(o.Key)]++
		if o.Unscoped != nil {
			s.unscoped[o.Key.GroupKind()] = true
		}
	}
}
