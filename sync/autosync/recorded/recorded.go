// Package recorded keeps the sources of package source in the history of package autosync, so that a rollback can
// render them again with nothing but the cluster at hand.
package recorded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

// ErrUnusable is the error for an entry whose source cannot be rendered again.
var ErrUnusable = errors.New("the source cannot be restored")

// Source converts sources for [autosync.Config.Source]. Values that may be secret go only into the result's Secret field.
func Source(specs []source.Spec) (autosync.Source, error) {
	shown, whole, err := source.Record(specs)
	return autosync.Source{Parameters: shown, Secret: autosync.Secret(whole)}, err
}

// Shown returns the sources of a history entry, with their secret values hidden. It returns none if another program recorded
// the entry in a format of its own.
func Shown(s autosync.Source) []source.Spec {
	var shown struct {
		Sources []source.Spec `json:"sources"`
	}
	if json.Unmarshal(s.Parameters, &shown) != nil {
		return nil
	}
	return shown.Sources
}

// Restore sets RendererFor and RepositoriesOf, so that a rollback renders an entry's own sources. newRenderer is
// [source.New] with the caller's options.
func Restore(config *autosync.Config, newRenderer func([]source.Spec) (render.Renderer, error)) {
	config.RendererFor = func(_ context.Context, s autosync.Source) (render.Renderer, error) {
		specs, err := restore(s)
		if err != nil {
			return nil, err
		}
		return newRenderer(specs)
	}
	config.RepositoriesOf = func(s autosync.Source) ([]string, error) {
		specs, err := restore(s)
		return source.Repositories(specs), err
	}
}

func restore(s autosync.Source) ([]source.Spec, error) {
	specs, err := source.Restore(s.Parameters, []byte(s.Secret))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	return specs, nil
}

// Followed is the source that automated sync follows. A rollback needs it as the current source, because the rollback's hold
// names that source's latest revision.
type Followed struct {
	// Specs are for the Renderer, and Source for [autosync.Config.Source].
	Specs  []source.Spec
	Source autosync.Source
	// PlacesOnly is set if Specs say only where the sources are, and not how to render them. Such Specs can resolve a
	// revision, but could have other dependencies, so turn FetchDependencies off. They are never rendered, as Source then
	// equals the source of no history entry.
	PlacesOnly bool
}

// FollowedIn returns the source of the latest automated sync, or else of the latest sync, or else of the latest rollback.
// It is zero if nothing was synced from a repository, and then no entry can be restored either.
func FollowedIn(history autosync.History) (Followed, error) {
	var entry autosync.Entry
	for _, e := range history.Entries {
		if e.Revision != "" && rank(e) >= rank(entry) {
			entry = e
		}
	}
	if entry.ID == 0 {
		return Followed{}, nil
	}
	if specs, err := source.Restore(entry.Source.Parameters, nil); err == nil {
		return Followed{Specs: specs, Source: autosync.Source{Parameters: entry.Source.Parameters}}, nil
	}
	shown := Shown(entry.Source)
	if len(shown) == 0 {
		return Followed{}, fmt.Errorf("entry %d: %w: another program recorded its source, and only that can roll back", entry.ID, ErrUnusable)
	}
	return Followed{Specs: shown}.Places(), nil
}

func rank(e autosync.Entry) int {
	switch {
	case e.ID == 0 || e.RollbackTo != 0:
		return 0
	case e.Automated:
		return 2
	default:
		return 1
	}
}

// Places returns a copy that says only where the sources are, without their rendering options. Call it
// before you change a TargetRevision.
func (f Followed) Places() Followed {
	places := Followed{Source: autosync.Source{Parameters: []byte(`{"sources":[]}`)}, PlacesOnly: true}
	for _, spec := range f.Specs {
		spec.Directory, spec.Helm, spec.Kustomize, spec.Plugin = nil, nil, nil, nil
		places.Specs = append(places.Specs, spec)
	}
	return places
}
