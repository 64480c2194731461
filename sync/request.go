package sync

import (
	"time"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
)

// Request describes an operation. The zero Request syncs the latest revision and deletes nothing.
type Request struct {
	// Revision is passed to the Renderer. It is empty for the latest.
	Revision string `json:"revision,omitempty"`
	// Options, unless empty, take the place of the application's.
	Options []string `json:"options,omitempty"`
	// AddOptions are added to Options or else to the application's options, and replace only options of the same name.
	// In a State they are already merged into Options.
	AddOptions []string `json:"addOptions,omitempty"`
	// Resources, unless empty, limit the sync to these objects and leave out hooks. A key without a namespace
	// matches in every namespace.
	Resources []cluster.Key `json:"resources,omitempty"`

	// ExpectPlan, unless empty, is a [Plan.Digest]. The operation starts only if it would do what that plan showed, and
	// then writes no other manifest and deletes no other object. Otherwise the error is [ErrPlanChanged].
	ExpectPlan string `json:"expectPlan,omitempty"`

	// Prune deletes the application's objects that are no longer desired.
	Prune bool `json:"prune,omitempty"`
	// AllowEmpty permits a prune that deletes something when no object is desired.
	AllowEmpty bool `json:"allowEmpty,omitempty"`
	// Delete deletes the application instead of syncing it. The manifests supply only its delete hooks: if they can no
	// longer be rendered, use a SyncContext with an empty render.Objects().
	Delete bool `json:"delete,omitempty"`
	// Confirmed approves the deletions that Prune=confirm and Delete=confirm hold back.
	Confirmed bool `json:"confirmed,omitempty"`
	// Force is Force=true for every object that does not set the option, except Namespaces, CRDs, PersistentVolumes and
	// PersistentVolumeClaims, and those that Prune=false, Delete=false or Helm's resource policy protect.
	Force bool `json:"force,omitempty"`
	// DryRun has the server try every write, and changes nothing.
	DryRun bool `json:"dryRun,omitempty"`
	// Automated says that no person asked for the sync, so that the manualSync of a window does not let it pass.
	Automated bool `json:"automated,omitempty"`
	// Preempt supersedes an operation of another holder at once, instead of waiting for it.
	Preempt bool `json:"preempt,omitempty"`
	// Wait also waits for the last wave to be healthy.
	Wait bool `json:"wait,omitempty"`

	// Timeout and WaveTimeout, unless zero, fail an operation or a wave that takes longer. JSON has nanoseconds.
	Timeout     time.Duration `json:"timeout,omitempty"`
	WaveTimeout time.Duration `json:"waveTimeout,omitempty"`
}

// heals reports whether the request is self-heal's, which only restores objects that have drifted.
func (r Request) heals() bool { return r.Automated && len(r.Resources) > 0 }

func (r Request) check() error {
	switch {
	case r.Timeout < 0 || r.WaveTimeout < 0:
		return fault.Newf(fault.Operation, fault.InvalidInput, "a timeout must not be negative")
	case r.ExpectPlan != "" && !digestForm.MatchString(r.ExpectPlan):
		return fault.Newf(fault.Operation, fault.InvalidInput, "the expected plan is not the digest of a plan: give the whole digest, as the plan has it")
	case r.Delete && len(r.Resources) > 0:
		return fault.Newf(fault.Operation, fault.InvalidInput, "a deletion takes the whole application: to remove single objects, prune them")
	default:
		return nil
	}
}
