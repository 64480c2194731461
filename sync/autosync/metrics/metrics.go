// Package metrics turns the events of any number of loops into Prometheus metrics.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
)

const applicationLabel = "application"

var (
	verdicts = []sync.Verdict{sync.Synced, sync.OutOfSync, sync.Unknown}
	healths  = []health.Status{health.Healthy, health.Progressing, health.Suspended, health.Missing, health.Degraded, health.Unknown}
	// durationBuckets are in seconds, from a small change to a long rollout.
	durationBuckets = []float64{0.5, 2, 10, 30, 120, 600, 1800}
)

// vector is a metric with the application among its labels.
type vector interface {
	prometheus.Collector
	DeletePartialMatch(labels prometheus.Labels) int
}

// Collector is a [prometheus.Collector] with a fixed number of series for each application. It is safe for concurrent use.
type Collector struct {
	sync, health, compared, fights *prometheus.GaugeVec
	operations, errors             *prometheus.CounterVec
	durations                      *prometheus.HistogramVec
}

// New returns a Collector without applications. Register it, and pass it the events of each loop.
func New() *Collector {
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, append(labels, applicationLabel))
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append(labels, applicationLabel))
	}
	return &Collector{
		sync:       gauge("syncline_sync_status", "1 for the application's sync status, and 0 for the others.", "status"),
		health:     gauge("syncline_health_status", "1 for the application's health, and 0 for the others.", "status"),
		compared:   gauge("syncline_last_comparison_timestamp_seconds", "When the application was last compared with the cluster."),
		fights:     gauge("syncline_fights", "The fields that self-heal keeps taking back from another manager."),
		operations: counter("syncline_operations_total", "The operations that have ended, by result.", "result"),
		errors:     counter("syncline_errors_total", "The renders, comparisons, starts, steps and uses of the history that have failed."),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "syncline_operation_duration_seconds", Help: "How long operations have taken.", Buckets: durationBuckets,
		}, []string{applicationLabel}),
	}
}

// Observe takes note of an event of an application's loop.
func (c *Collector) Observe(application string, event autosync.Event) {
	// Create the counters at zero, so that Prometheus sees their first increase.
	failures := c.errors.WithLabelValues(application)
	c.operations.WithLabelValues(string(sync.Succeeded), application)
	c.operations.WithLabelValues(string(sync.Failed), application)
	switch status := event.Status; event.Type {
	case autosync.EventCompared:
		setOne(c.sync, application, verdicts, status.Comparison.Sync)
		setOne(c.health, application, healths, status.Comparison.Health)
		c.compared.WithLabelValues(application).Set(float64(event.Time.Unix()))
		fallthrough
	case autosync.EventDecided, autosync.EventFight:
		c.fights.WithLabelValues(application).Set(float64(len(status.Decision.Fights)))
	case autosync.EventFinished:
		c.operations.WithLabelValues(string(status.Operation.Phase), application).Inc()
		c.durations.WithLabelValues(application).Observe(status.Operation.FinishedAt.Sub(status.Operation.StartedAt.Time).Seconds())
	case autosync.EventError:
		failures.Inc()
	}
}

func setOne[T ~string](gauge *prometheus.GaugeVec, application string, all []T, current T) {
	for _, value := range all {
		level := 0.0
		if value == current {
			level = 1
		}
		gauge.WithLabelValues(string(value), application).Set(level)
	}
}

// Forget drops the series of an application whose loop has ended.
func (c *Collector) Forget(application string) {
	for _, v := range c.vectors() {
		v.DeletePartialMatch(prometheus.Labels{applicationLabel: application})
	}
}

func (c *Collector) vectors() []vector {
	return []vector{c.sync, c.health, c.compared, c.fights, c.operations, c.errors, c.durations}
}

// Describe implements [prometheus.Collector].
func (c *Collector) Describe(into chan<- *prometheus.Desc) {
	for _, v := range c.vectors() {
		v.Describe(into)
	}
}

// Collect implements [prometheus.Collector].
func (c *Collector) Collect(into chan<- prometheus.Metric) {
	for _, v := range c.vectors() {
		v.Collect(into)
	}
}
