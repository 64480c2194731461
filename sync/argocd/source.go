package argocd

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/syncline-io/syncline/sync/autosync/recorded"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

// sourcePlaces finds the fields of an Application's sources in its document, for the faults that only [Configure] sees.
type sourcePlaces struct {
	node *yaml.Node
	// single is set for spec.source.
	single bool
}

func (p sourcePlaces) fieldOf(fault *source.FieldError) field {
	if p.single {
		return field("spec.source." + fault.Field)
	}
	return field("spec.sources").index(fault.Source) + field("."+fault.Field)
}

func (d *document) readSources(spec applicationSpec, app *Application) {
	app.Sources, app.places = spec.Sources, sourcePlaces{node: d.node, single: len(spec.Sources) == 0}
	switch {
	case isGiven(spec.SourceHydrator):
		d.fail("spec.sourceHydrator", "is not supported: give the hydrated branch and path as spec.source")
		return
	case app.places.single && spec.Source == nil:
		d.fail("spec", "needs source or sources")
		return
	case app.places.single:
		app.Sources = []source.Spec{*spec.Source}
	case spec.Source != nil:
		d.warn("spec.source", "is ignored, because sources is given too")
	}
	for i := range app.Sources {
		d.dropBlankParameters(app.Sources[i].Helm, app.places.fieldOf(&source.FieldError{Source: i, Field: "helm.parameters"}))
		dropEmptyBlocks(&app.Sources[i])
	}
	for _, err := range each(source.Validate(app.Sources)) {
		// Leave unsupported features for Configure to report: the caller may have its own Renderer, or want only another
		// Application of the file.
		if fault, ok := errors.AsType[*source.FieldError](err); !ok {
			d.fail("spec.sources", "%w", err)
		} else if !errors.Is(err, errors.ErrUnsupported) {
			d.fail(app.places.fieldOf(fault), "%w", fault.Err)
		}
	}
}

// dropBlankParameters leaves out the parameters without a name, which Helm passes over.
func (d *document) dropBlankParameters(helm *source.Helm, at field) {
	isBlank := func(p source.Parameter) bool { return p.Name == "" }
	if helm != nil && slices.ContainsFunc(helm.Parameters, isBlank) {
		d.warn(at, "a parameter without a name is ignored")
		helm.Parameters = slices.DeleteFunc(helm.Parameters, isBlank)
	}
}

// dropEmptyBlocks removes a source's directory, helm or kustomize block if it has only zero values, so that it does not
// choose the tool. Argo CD's user interface and many templates write such blocks.
func dropEmptyBlocks(spec *source.Spec) {
	if d := spec.Directory; d != nil && *d == (source.Directory{Jsonnet: d.Jsonnet}) && isHollow(d.Jsonnet) {
		spec.Directory = nil
	}
	if isHollow(spec.Helm) {
		spec.Helm = nil
	}
	if isHollow(spec.Kustomize) {
		spec.Kustomize = nil
	}
}

// isHollow reports whether every field of a block is unset, or an empty list or mapping.
func isHollow(block any) bool {
	var fields map[string]unread
	data, err := json.Marshal(block) // It leaves out the zero values of a struct.
	return err == nil && json.Unmarshal(data, &fields) == nil && !slices.ContainsFunc(slices.Collect(maps.Values(fields)), isSet)
}

// each returns the errors that err joins.
func each(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()
	} else if err != nil {
		return []error{err}
	}
	return nil
}

func (s *Setup) addRenderer(app Application) (errs []error) {
	opts := s.Source
	if opts.Cache == nil { // A rollback makes a new renderer for each step, so they need a shared cache.
		opts.Cache = source.NewCache(source.CacheOptions{})
	}
	renderer, err := source.New(app.Sources, opts)
	if err != nil {
		for _, err := range each(err) {
			errs = append(errs, app.sourceError(err))
		}
		return errs
	}
	s.Config.Renderer = renderer
	s.loop.Source, err = recorded.Source(app.Sources)
	recorded.Restore(&s.loop, func(specs []source.Spec) (render.Renderer, error) {
		restored, err := source.New(specs, opts)
		if err != nil {
			return nil, fmt.Errorf("the recorded source: %w", err)
		}
		return restored, nil
	})
	return each(err)
}

func (a Application) sourceError(err error) error {
	fault, ok := errors.AsType[*source.FieldError](err)
	if !ok {
		return a.errorAt("spec", "%w", err)
	}
	at := a.places.fieldOf(fault)
	if key, _ := at.find(a.places.node); key != nil {
		a.Origin.Line = key.Line
	}
	return a.errorAt(at, "%w", fault.Err)
}
