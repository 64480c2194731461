package argocd

import (
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"k8s.io/utils/ptr"

	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync"
)

// Argo CD's defaults for retries.
const (
	automatedRetryLimit = 5
	retryDuration       = 5 * time.Second
	retryFactor         = 2
	retryMaxDuration    = 3 * time.Minute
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
	Refresh bool `json:"refresh"`
	Backoff struct {
		Duration    duration `json:"duration"`
		Factor      *int     `json:"factor"`
		MaxDuration duration `json:"maxDuration"`
	} `json:"backoff"`
}

// duration is a length of time with units, or a bare number of seconds.
type duration struct {
	value time.Duration
	given bool
}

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
	*d = duration{value: value, given: true}
	return nil
}

func (d duration) or(fallback time.Duration) time.Duration {
	if d.given {
		return d.value
	}
	return fallback
}

func (d *document) readSyncPolicy(policy syncPolicySpec, app *Application) {
	const at field = "spec.syncPolicy"
	set, err := options.ParseApplication(policy.SyncOptions)
	d.failEach(err, func(string) field { return at.key("syncOptions") })
	app.App.Options = policy.SyncOptions

	if metadata := policy.ManagedNamespaceMetadata; metadata != nil {
		app.App.NamespaceMetadata = &sync.NamespaceMetadata{Labels: metadata.Labels, Annotations: metadata.Annotations}
		if !(options.Effective{Application: set}).Get(options.CreateNamespace).IsTrue() {
			d.warn(at.key("managedNamespaceMetadata"), "does nothing without the sync option CreateNamespace=true")
		}
	}

	app.Retry = d.retry(ptr.Deref(policy.Retry, retrySpec{}))
	if a := policy.Automated; a != nil && ptr.Deref(a.Enabled, true) {
		app.Automated = &Automated{Prune: a.Prune, SelfHeal: a.SelfHeal, AllowEmpty: a.AllowEmpty, Retry: app.Retry}
		if policy.Retry == nil {
			app.Automated.Retry.Limit = automatedRetryLimit
		}
	}
}

func (d *document) retry(spec retrySpec) Retry {
	retry := Retry{
		Limit:       spec.Limit,
		Duration:    spec.Backoff.Duration.or(retryDuration),
		Factor:      ptr.Deref(spec.Backoff.Factor, retryFactor),
		MaxDuration: spec.Backoff.MaxDuration.or(retryMaxDuration),
		Refresh:     spec.Refresh,
	}
	if retry.Factor < 1 {
		d.fail("spec.syncPolicy.retry.backoff.factor", "must be at least 1")
	}
	return retry
}
