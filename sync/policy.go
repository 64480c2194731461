package sync

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/windows"
)

// CheckFunc is a caller's own rule. It is asked about every write before the first is made, and again before each.
// An error forbids the write. It is not asked about the inventory, nor about cleaning up a hook that it has permitted.
// Calls may be concurrent.
type CheckFunc func(CheckRequest) error

// CheckRequest is a write that the engine means to make. The objects hold real values, and must not be changed.
type CheckRequest struct {
	Object cluster.Key
	Action Action
	// Desired is nil for a deletion, and Live for an object that does not exist.
	Desired, Live *unstructured.Unstructured
}

// policy is the compiled project and windows of an application.
type policy struct {
	project *permissions.Policy
	windows *windows.Set
	// denials are about the application as a whole: its destination, repositories and service account.
	denials []*Error
	// writes is the cluster as the project's service account sees it, if there is one.
	writes cluster.Cluster
}

func newPolicy(cfg Config) (policy, error) {
	p := policy{writes: cfg.Cluster}
	var errs []*Error
	var err error
	if p.windows, err = windows.Compile(cfg.Windows); err != nil {
		errs = append(errs, newError(LayerWindow, ErrInvalidInput, err))
	}
	if cfg.Project != nil {
		if p.project, err = permissions.Compile(*cfg.Project); err == nil {
			err = p.admit(cfg)
		}
		if err != nil {
			errs = append(errs, newError(LayerPermission, ErrInvalidInput, err))
		}
	}
	return p, join(errs)
}

// admit checks the application itself against the project, and takes on the project's service account.
func (p *policy) admit(cfg Config) error {
	user, err := p.project.ServiceAccount(cfg.App.DestinationCluster, cfg.App.Namespace)
	denials := []error{p.project.CheckDestination(cfg.App.DestinationCluster, cfg.App.Namespace), err}
	for _, url := range cfg.App.Repositories {
		denials = append(denials, p.project.CheckRepository(url))
	}
	for _, denial := range filter(denials, func(err error) bool { return err != nil }) {
		p.denials = append(p.denials, newError(LayerPermission, ErrNotPermitted, denial))
	}
	if user == "" {
		return nil
	}
	impersonator, ok := cfg.Cluster.(cluster.Impersonator)
	if !ok {
		return fmt.Errorf("the project has writes made as %s, and the Cluster is no cluster.Impersonator", user)
	}
	p.writes, err = impersonator.Impersonate(cluster.ImpersonateRequest{User: user})
	return err
}

func (p policy) warnings() (warnings []Warning) {
	for _, message := range slices.Concat(p.project.Warnings(), p.windows.Warnings()) {
		warnings = append(warnings, Warning{Message: message})
	}
	return warnings
}

// forbids returns the project's denial of an object, or nil.
func (sc *SyncContext) forbids(key cluster.Key) *Error {
	err := sc.policy.project.CheckObject(sc.cfg.App.DestinationCluster, permissions.Object(key))
	if err == nil {
		return nil
	}
	return &Error{Layer: LayerPermission, Code: ErrNotPermitted, Object: key, Err: err}
}

// forbidsWrite asks the project, and then the caller's own check.
func (sc *SyncContext) forbidsWrite(req CheckRequest) *Error {
	if denial := sc.forbids(req.Object); denial != nil || sc.cfg.Check == nil {
		return denial
	}
	if err := sc.cfg.Check(req); err != nil {
		err = writer{desired: req.Desired, live: req.Live, sensitive: sc.cfg.SensitiveAnnotations}.redact(err)
		return &Error{Layer: LayerPermission, Code: ErrNotPermitted, Object: req.Object, Err: err}
	}
	return nil
}

func (p *pass) forbidsRemoval(r *removal) *Error {
	return p.forbidsWrite(CheckRequest{Object: r.key, Action: p.removalTask(r).Action, Live: r.live})
}

// forbiddenRemovals covers the writes to objects that are not desired: their adoption and their removal.
func (p *pass) forbiddenRemovals(removals removalSet) (denials []*Error) {
	for _, obj := range p.adoptions(removals) {
		denials = append(denials, p.forbidsAdoption(obj))
	}
	for _, r := range removals.due() {
		denials = append(denials, p.forbidsRemoval(r))
	}
	return filter(denials, func(denial *Error) bool { return denial != nil })
}

// forbidden returns the project's denial of a target. The implied namespace needs permission only to be written.
func (p *pass) forbidden(t *target) *Error {
	if denial := p.forbids(t.key); denial != nil && !t.implied {
		return t.fault(denial)
	}
	return nil
}

// violations are the denials that need no look at the cluster's objects.
func (p *pass) violations() []*Error {
	errs := slices.Clone(p.policy.denials)
	for _, t := range p.desired.targets {
		if denial := p.forbidden(t); denial != nil {
			errs = append(errs, denial)
		}
	}
	return errs
}

// Window says whether the application's windows let the request start now, and when that changes.
func (sc *SyncContext) Window(req Request) windows.Decision { return sc.window(req, time.Time{}) }

// window decides whether a request may write now. startedAt is zero for one that has not started.
func (sc *SyncContext) window(req Request, startedAt time.Time) windows.Decision {
	if req.Delete {
		return windows.Decision{Allowed: true}
	}
	app := sc.cfg.App
	return sc.policy.windows.Decide(windows.Query{
		Target: windows.Target{Application: app.Name, Namespace: app.Namespace, ClusterName: app.DestinationCluster.Name, ClusterServer: app.DestinationCluster.Server},
		At:     sc.cfg.Clock.Now(), Manual: !req.Automated, StartedAt: startedAt,
	})
}

// WindowError is the cause of an [ErrWindow].
type WindowError struct {
	Decision windows.Decision
}

// Error says which window blocks, and until when.
func (e *WindowError) Error() string {
	if e.Decision.NextChange.IsZero() {
		return e.Decision.Reason
	}
	return fmt.Sprintf("%s; a sync may run from %s", e.Decision.Reason, e.Decision.NextChange.UTC().Format(time.RFC3339))
}

func (p *pass) closedWindow() []*Error {
	if decision := p.Window(p.request); !decision.Allowed {
		return []*Error{newError(LayerWindow, ErrWindow, &WindowError{decision})}
	}
	return nil
}

func (s *step) refuse(denials []*Error) {
	for _, denial := range denials {
		s.record(denial)
	}
	s.giveUp()
}

// mayWrite enforces the policy as it is now, which need not be what it was at the start. If it returns false, the
// step has failed or is waiting for a window.
func (s *step) mayWrite() bool {
	if !s.permitted {
		if errs := s.violations(); len(errs) > 0 {
			s.refuse(errs)
			return false
		}
		s.permitted = true
	}
	decision := s.window(s.request, s.state.StartedAt.Time)
	cursor := &s.state.Cursor
	switch {
	case !decision.Allowed:
		s.wait(Wait{For: WaitForWindow, Reason: (&WindowError{decision}).Error()}, "")
		s.windowOpens, cursor.Blocked = decision.NextChange, true
	case cursor.Blocked: // the wave's time begins anew
		cursor.Since, cursor.Blocked = s.now(), false
	}
	return decision.Allowed
}
