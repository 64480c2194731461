package sync

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/write"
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

// policy is the compiled project and windows of an application, with the caller's own check.
type policy struct {
	project     *permissions.Policy
	windows     *windows.Set
	destination permissions.Cluster
	check       CheckFunc
	sensitive   []string
	// denials are about the application as a whole: its destination, repositories and service account.
	denials []*fault.Error
	// forbidsSource is set if a repository is among the denials.
	forbidsSource bool
	// writes is the cluster as the project's service account sees it, if there is one.
	writes cluster.Cluster
	user   string
}

func newPolicy(cfg Config) (policy, error) {
	p := policy{writes: cfg.Cluster, destination: cfg.App.DestinationCluster, check: cfg.Check, sensitive: cfg.SensitiveAnnotations}
	var errs []*fault.Error
	var err error
	if p.windows, err = windows.Compile(cfg.Windows); err != nil {
		errs = append(errs, fault.New(fault.Window, fault.InvalidInput, err))
	}
	if cfg.Project != nil {
		if p.project, err = permissions.Compile(*cfg.Project); err == nil {
			err = p.admit(cfg)
		}
		if err != nil {
			errs = append(errs, fault.New(fault.Permission, fault.InvalidInput, err))
		}
	}
	return p, fault.Join(errs...)
}

// admit checks the application itself against the project, and takes on the project's service account.
func (p *policy) admit(cfg Config) error {
	denies := func(denial error) bool {
		if denial != nil {
			p.denials = append(p.denials, fault.New(fault.Permission, fault.NotPermitted, denial))
		}
		return denial != nil
	}
	denies(p.project.CheckDestination(p.destination, cfg.App.Namespace))
	user, err := p.project.ServiceAccount(p.destination, cfg.App.Namespace)
	denies(err)
	for _, url := range cfg.App.Repositories {
		p.forbidsSource = denies(p.project.CheckRepository(url)) || p.forbidsSource
	}
	if user == "" {
		return nil
	}
	impersonator, ok := cfg.Cluster.(cluster.Impersonator)
	if !ok {
		return fmt.Errorf("the project has writes made as %s, and the Cluster is no cluster.Impersonator", user)
	}
	p.user = user
	p.writes, err = impersonator.Impersonate(cluster.ImpersonateRequest{User: user})
	return err
}

func (p policy) warnings() (warnings []fault.Warning) {
	for _, message := range slices.Concat(p.project.Warnings(), p.windows.Warnings()) {
		warnings = append(warnings, fault.Warning{Message: message})
	}
	return warnings
}

// forbids returns the project's denial of an object, or nil.
func (p policy) forbids(key cluster.Key) *fault.Error {
	if err := p.project.CheckObject(p.destination, permissions.Object(key)); err != nil {
		return fault.New(fault.Permission, fault.NotPermitted, err).For(key)
	}
	return nil
}

// forbidsWrite asks the project, and then the caller's own check.
func (p policy) forbidsWrite(w decide.Write) *fault.Error {
	if denial := p.forbids(w.Object); denial != nil || p.check == nil {
		return denial
	}
	if err := p.check(CheckRequest{Object: w.Object, Action: Action(w.Action), Desired: w.Desired, Live: w.Live}); err != nil {
		return fault.New(fault.Permission, fault.NotPermitted, write.Redact(err, p.sensitive, w.Desired, w.Live)).For(w.Object)
	}
	return nil
}

// violations are the denials that need no look at the cluster's objects. The namespace of CreateNamespace needs
// permission only if it has to be written.
func (p policy) violations(set *desired.Set) []*fault.Error {
	errs := slices.Clone(p.denials)
	for _, o := range set.Targets {
		if denial := p.forbids(o.Key); denial != nil && !o.Implied {
			errs = append(errs, o.Fault(denial))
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
