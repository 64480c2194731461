package autosync

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	defaultInterval     = 3 * time.Minute
	defaultHistoryLimit = 10
	// largestSourcePart is the most bytes in Source.Parameters or Source.Secret. It lets ten entries fit in a ConfigMap.
	largestSourcePart = 96 << 10
)

// Config configures a [Loop] or a [Ledger]. Only Sync is required.
type Config struct {
	// Sync is the application. Its Clock and Logger serve this package too.
	Sync sync.Config

	// Source describes Sync.Renderer, and is recorded with each sync.
	Source Source
	// RendererFor returns the Renderer for an entry's Source. Without it, a rollback to an entry whose Source differs from
	// the current one is refused.
	RendererFor func(ctx context.Context, source Source) (render.Renderer, error)
	// RepositoriesOf lists the repositories that an entry's Source reads. They are added to Sync.App.Repositories, so a
	// rollback is refused if the project forbids one.
	RepositoriesOf func(source Source) ([]string, error)
	// Store keeps the history. The default is a ConfigMap beside the inventory, and a Secret if any Source has one.
	Store Store
	// HistoryLimit is the most entries that are kept. The default is 10.
	HistoryLimit int

	// Policy, Interval and OnEvent are for a Loop alone.
	Policy Policy
	// Interval is the time between polls of the source, give or take a tenth. The default is 3 minutes.
	Interval time.Duration
	// OnEvent receives what the loop sees and decides; the progress of operations goes to Sync.OnEvent. Calls do not
	// overlap, and the loop waits for each.
	OnEvent func(Event)
}

func (c Config) withDefaults() Config {
	if c.Sync.Clock == nil {
		c.Sync.Clock = clock.RealClock{}
	}
	c.Source = Source{Parameters: slices.Clone(c.Source.Parameters), Secret: slices.Clone(c.Source.Secret), Withheld: slices.Clone(c.Source.Withheld)}
	c.Policy = *c.Policy.DeepCopy()
	c.HistoryLimit = cmp.Or(max(c.HistoryLimit, 0), defaultHistoryLimit)
	c.Interval = cmp.Or(max(c.Interval, 0), defaultInterval)
	return c
}

func (c Config) check() error {
	errs := []error{c.Policy.Validate(), checkSourcePart("Parameters", c.Source.Parameters), checkSourcePart("Secret", c.Source.Secret)}
	if c.HistoryLimit < 0 || c.Interval < 0 {
		errs = append(errs, invalid("HistoryLimit and Interval must not be negative"))
	}
	return errors.Join(errs...)
}

// checkSourcePart checks that a part of a Source is JSON and not too large. Its error omits the parser's, which would quote
// the JSON.
func checkSourcePart(name string, part []byte) error {
	switch {
	case len(part) > largestSourcePart:
		return invalid("Source.%s has %d bytes, and the most is %d", name, len(part), largestSourcePart)
	case len(part) > 0 && !json.Valid(part):
		return invalid("Source.%s is not JSON", name)
	default:
		return nil
	}
}
