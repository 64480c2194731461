package sync

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
)

// pass is what one call knows of the manifests and the cluster. It learns each part when that is first needed, so a
// step that only waits reads no more than its wave.
type pass struct {
	*SyncContext
	id      string
	log     logr.Logger
	request Request
	options options.Set
	// pinnedAt is the time for the Renderer.
	pinnedAt time.Time

	source       *source
	desired      *desiredSet
	kinds        kindCatalog
	inventory    *inventory.Inventory
	listings     map[listScope]listing
	descriptions memo[schema.GroupVersion, cluster.Description]
	// confirmsAll has the server confirm every difference, for a call whose point is to show them.
	confirmsAll bool
	// adopts is set while the objects that a scan finds count as members.
	adopts bool
	scan   *scan
	// podLookups counts the requests spent on explaining waits.
	podLookups int
}

func newID() string { return strings.ToLower(rand.Text()[:12]) }

// newPass begins a call outside of an operation, or the first of one.
func (sc *SyncContext) newPass(id string, req Request, now time.Time) (*pass, error) {
	if len(req.Options) == 0 {
		req.Options = sc.cfg.App.Options
	}
	req.Options, req.Resources = slices.Clone(req.Options), slices.Clone(req.Resources)
	return sc.resumePass(id, req, now)
}

// resumePass takes the request's options as final, as they are pinned for an operation.
func (sc *SyncContext) resumePass(id string, req Request, pinnedAt time.Time) (*pass, error) {
	appOptions, err := parseAppOptions(req.Options)
	if err = errors.Join(err, req.check()); err != nil {
		return nil, err
	}
	return &pass{
		SyncContext: sc,
		id:          id,
		log:         sc.cfg.Logger.WithValues("syncID", id, "app", sc.cfg.App.Name),
		request:     req,
		options:     appOptions,
		pinnedAt:    pinnedAt,
		adopts:      sc.cfg.App.Adopt,
		kinds:       kindCatalog{cluster: sc.cfg.Cluster},
		listings:    map[listScope]listing{},
	}, nil
}

func (r Request) check() error {
	switch {
	case r.Timeout < 0 || r.WaveTimeout < 0:
		return newError(LayerOperation, ErrInvalidInput, errors.New("a timeout must not be negative"))
	case r.Delete && len(r.Resources) > 0:
		return newError(LayerOperation, ErrInvalidInput,
			errors.New("a deletion takes the whole application: to remove single objects, prune them"))
	default:
		return nil
	}
}

// appOption returns the value of an option that only the application can set.
func (p *pass) appOption(name options.Name) options.Value {
	return options.Effective{Application: p.options}.Get(name)
}

// confirmed reports whether deletions that ask for confirmation have it. An approval has whole seconds.
func (p *pass) confirmed() bool {
	approved := p.cfg.App.DeletionApproved
	return p.request.Confirmed || !approved.IsZero() && !approved.Before(p.pinnedAt.Truncate(time.Second))
}

func (p *pass) loadInventory(ctx context.Context) error {
	if p.inventory != nil {
		return nil
	}
	loaded, err := p.store.Load(ctx)
	if err != nil {
		return p.inventoryError(err)
	}
	p.inventory = &loaded
	return nil
}

func (p *pass) inventoryError(err error) *Error {
	failure := requestError(LayerInventory, err)
	if errors.Is(err, inventory.ErrUnusable) {
		failure.Code = ErrNotOwned
	}
	return failure.on(p.store.Key())
}

// inParallel maps items to results, with at most limit calls at a time.
func inParallel[T, R any](limit int, items []T, do func(T) R) []R {
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			results[i] = do(item)
			return nil
		})
	}
	_ = group.Wait() // errors are among the results
	return results
}

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
