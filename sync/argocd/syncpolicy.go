package argocd

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
)

type syncPolicySpec struct {
	Automated *struct {
		Enabled    *bool `json:"enabled"`
		Prune      bool  `json:"prune"`
		SelfHeal   bool  `json:"selfHeal"`
		AllowEmpty bool  `json:"allowEmpty"`
	} `json:"automated"`
	SyncOptions              []string   `json:"syncOptions"`
	Retry                    *retrySpec `json:"retry"`
	ManagedNamespaceMetadata *struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"managedNamespaceMetadata"`
}

type retrySpec struct {
	Limit   int  `json:"limit"`
	Refresh bool `json:"refresh"` // Unused, since a retry always takes the latest revision.
	Backoff struct {
		Duration    duration `json:"duration"`
		Factor      *int     `json:"factor"`
		MaxDuration duration `json:"maxDuration"`
	} `json:"backoff"`
}

// duration is a length of time with units, or a bare number of seconds.
type duration time.Duration

func (d *duration) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data)
	}
	if text == "" {
		return nil
	}
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	value, err := time.ParseDuration(text)
	if err != nil || value < 0 {
		return errors.New(`must be a number of seconds or a duration such as "1m30s", and not negative`)
	}
	*d = duration(value)
	return nil
}

func (d *document) readSyncPolicy(policy syncPolicySpec, app *Application) {
	const at field = "spec.syncPolicy"
	app.App.Options = d.syncOptions(at.key("syncOptions"), policy.SyncOptions)
	set, _ := options.ParseApplication(app.App.Options) // syncOptions has left out the invalid options.

	if metadata := policy.ManagedNamespaceMetadata; metadata != nil {
		app.App.NamespaceMetadata = &sync.NamespaceMetadata{Labels: metadata.Labels, Annotations: metadata.Annotations}
		if !(options.Effective{Application: set}).Get(options.CreateNamespace).IsTrue() {
			d.warn(at.key("managedNamespaceMetadata"), "does nothing without the sync option CreateNamespace=true")
		}
	}

	app.Policy.Paused = true
	if a := policy.Automated; a != nil && ptr.Deref(a.Enabled, true) {
		app.Policy = autosync.Policy{Prune: a.Prune, SelfHeal: a.SelfHeal, AllowEmpty: a.AllowEmpty}
	}
	if policy.Retry != nil {
		app.Policy.Retry = d.retry(*policy.Retry)
	}
}

// protections are the options that keep something from being deleted or overwritten.
var protections = []options.Name{
	options.Prune, options.Delete, options.PrunePropagationPolicy, options.FailOnSharedResource, options.ForceConflicts,
	options.RespectIgnoreDifferences, options.CreateOnly, options.TakeOver,
}

// syncOptions returns the valid options. One with a bad value is left out, as Argo CD ignores it, but is an error if it may
// be a misspelt protection.
func (d *document) syncOptions(at field, list []string) (usable []string) {
	for i, item := range list {
		name, _, _ := strings.Cut(strings.Join(strings.Fields(item), ""), "=")
		switch _, err := options.ParseApplication([]string{item}); {
		case err == nil:
			usable = append(usable, item)
		case slices.ContainsFunc(protections, func(p options.Name) bool { return strings.EqualFold(string(p), name) }):
			d.fail(at.index(i), "%w", err)
		default:
			d.warn(at.index(i), "is ignored: %w", err)
		}
	}
	return usable
}

func (d *document) retry(spec retrySpec) autosync.Retry {
	if ptr.Deref(spec.Backoff.Factor, 1) < 1 {
		d.warn("spec.syncPolicy.retry.backoff.factor", "is taken as 1, which is the least")
		spec.Backoff.Factor = new(1)
	}
	return autosync.Retry{Limit: &spec.Limit, Backoff: autosync.Backoff{
		Duration:    metav1.Duration{Duration: time.Duration(spec.Backoff.Duration)},
		Factor:      ptr.Deref(spec.Backoff.Factor, 0),
		MaxDuration: metav1.Duration{Duration: time.Duration(spec.Backoff.MaxDuration)},
	}}
}

func (d *document) historyLimit(limit *int) int {
	const at field = "spec.revisionHistoryLimit"
	switch {
	case limit == nil:
		return 0
	case *limit < 0:
		d.fail(at, "must not be negative")
	case *limit == 0:
		d.warn(at, "is taken as 1: the latest sync is always recorded")
	}
	return max(*limit, 1)
}
