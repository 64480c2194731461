package live

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/lists"
)

// This file has the reads for an application that has no inventory, and so most likely no object. A cache cannot show
// that, but one short list of each kind can.

// VacancyFinder finds out which of a new application's names are free.
type VacancyFinder struct{ *Reader }

// VacanciesOf returns the VacancyFinder of a call.
func VacanciesOf(r *Reader) VacancyFinder { return VacancyFinder{r} }

// vacancyLasts is how long an automated operation trusts the comparison before it that a new application's names are free.
const vacancyLasts = 5 * time.Second

// vacancies are the scopes in which the server has shown no object with the application's label, each with the names
// that others have taken there. They do not change once they are made.
type vacancies struct {
	at    time.Time
	taken map[Scope]sets.Set[string]
}

// findVacancies gives the lister an empty listing for each scope in which a new application has no object.
// It acts once in a call.
func (r VacancyFinder) findVacancies(ctx context.Context, set *desired.Set) {
	if !r.cfg.HasCache || set == nil || r.request.Delete || r.request.Adopt {
		return
	}
	r.vacanciesOnce.Do(func() {
		earlier := r.cfg.Memory.vacancies.Swap(nil)
		if !r.seemsNew(ctx, earlier != nil) {
			return
		}
		found := earlier
		if r.mayRelyOn(earlier) {
			r.presumesVacancies.Store(true)
		} else {
			found = r.listVacancies(ctx, set)
		}
		r.cfg.Memory.vacancies.Store(found)
		r.members.noteVacant(found.taken)
	})
}

// seemsNew reports whether the application has no inventory. It makes a request to find out only if wasNew is set,
// which means that the previous call found none.
func (r VacancyFinder) seemsNew(ctx context.Context, wasNew bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.inventory == nil && !wasNew {
		return false
	}
	recorded, err := r.loadInventory(ctx, false)
	return err == nil && !recorded.Exists()
}

// mayRelyOn reports whether the free names that an earlier call has found can be used without listing again. The writes
// then confirm them: the server refuses to create an object whose name has been taken since, and that object is then read.
func (r VacancyFinder) mayRelyOn(earlier *vacancies) bool {
	return earlier != nil && r.FollowsComparison && r.cfg.Clock.Since(earlier.at).Abs() < vacancyLasts
}

// Presumed reports whether this call treats objects as missing only because an earlier call has found them missing.
// Their creation must then fail if they exist.
func (r VacancyFinder) Presumed() bool { return r.presumesVacancies.Load() }

// PresumeNew saves the read of the inventory when an operation is planned, if the comparison before it has just found
// no inventory. The first check of the claim still asks the server.
func (r VacancyFinder) PresumeNew() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.inventory == nil && !r.request.Delete && !r.request.Adopt && r.mayRelyOn(r.cfg.Memory.vacancies.Load()) {
		r.inventory, r.inventoryJudged = &inventory.Inventory{}, true
	}
}

func (r VacancyFinder) listVacancies(ctx context.Context, set *desired.Set) *vacancies {
	wanted := map[Scope][]*desired.Object{}
	for _, o := range set.Targets {
		if scope := ScopeOf(o.Key, o.GVK().Version); !o.Implied && (wanted[scope] != nil || r.obstacleTo(ctx, o) == nil) {
			wanted[scope] = append(wanted[scope], o)
		}
	}
	found, scopes := &vacancies{at: r.cfg.Clock.Now(), taken: map[Scope]sets.Set[string]{}}, sortedScopes(wanted)
	for i, taken := range lists.InParallel(r.cfg.Concurrency, scopes, func(scope Scope) sets.Set[string] {
		return r.namesIfVacant(ctx, scope, len(wanted[scope]))
	}) {
		if taken != nil {
			found.taken[scopes[i]] = taken
		}
	}
	return found
}

// namesIfVacant returns the names of all objects in a scope. It returns nil if one has the application's label, or if
// there are so many that listing them costs more than a get of each wanted object.
func (r VacancyFinder) namesIfVacant(ctx context.Context, scope Scope, wanted int) sets.Set[string] {
	request := cluster.ListRequest{GVK: scope.GVK(), Namespace: scope.Namespace, MetadataOnly: true}
	request.Options.Limit = int64(min((wanted+1)*listedPerGet, objectsPerPage))
	page, err := r.cfg.Cluster.List(ctx, request)
	if err != nil || page.GetContinue() != "" { // the ordinary reads follow, and report any error
		return nil
	}
	taken := sets.New[string]()
	for i := range page.Items {
		if r.members.isLabelled(&page.Items[i]) {
			return nil
		}
		taken.Insert(page.Items[i].GetName())
	}
	return taken
}

func (l *lister) noteVacant(scopes map[Scope]sets.Set[string]) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for scope, taken := range scopes {
		if _, listed := l.listings[scope]; !listed {
			l.listings[scope] = listing{objects: objectsByName{}, taken: taken}
		}
	}
}

// takenNames returns the names of a scope's objects, if findVacancies has found none of the application's there, or else nil.
func (l *lister) takenNames(scope Scope) sets.Set[string] {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.listings[scope].taken
}
