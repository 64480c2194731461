package operator

import (
	"errors"
	"maps"
	gosync "sync"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// metrics are the series of the resources that this process looks after.
type metrics struct {
	status     *prometheus.GaugeVec
	operations *prometheus.CounterVec
	seconds    *prometheus.CounterVec
}

// sharedMetrics serve every kind, as controller-runtime has one registry for the process.
var sharedMetrics = gosync.OnceValues(func() (*metrics, error) {
	m := &metrics{
		status: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "syncline_app_status", Help: "1, with the application's sync status and health as labels.",
		}, []string{"kind", "namespace", "name", "sync", "health"}),
		operations: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "syncline_app_operations_total", Help: "Operations that have ended.",
		}, []string{"kind", "namespace", "name", "phase"}),
		seconds: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "syncline_app_operation_seconds_total", Help: "Time taken by the operations that have ended.",
		}, []string{"kind", "namespace", "name", "phase"}),
	}
	registry := ctrlmetrics.Registry
	return m, errors.Join(registry.Register(m.status), registry.Register(m.operations), registry.Register(m.seconds))
})

// labels identify the resource's series. As in an application's identity, the kind is that of its owner, if it has one.
func (s *session) labels() prometheus.Labels {
	labels := prometheus.Labels{"kind": "", "namespace": s.key.Namespace, "name": s.key.Name}
	if owner := s.config.App.Owner; owner != nil {
		labels["kind"] = schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind().String()
	}
	return labels
}

// observe moves a resource's series from the status that was stored before to the one that is stored now.
func (m *metrics) observe(resource prometheus.Labels, before, now *Status) {
	standing := func(s *Status) prometheus.Labels {
		return with(resource, prometheus.Labels{"sync": string(s.Sync), "health": string(s.Health)})
	}
	if now.Sync != "" {
		m.status.With(standing(now)).Set(1)
	}
	if now.Sync != before.Sync || now.Health != before.Health {
		m.status.Delete(standing(before))
	}
	if state := now.Operation; before.Operation.Active() && state.Done() {
		labels := with(resource, prometheus.Labels{"phase": outcomeOf(state)})
		m.operations.With(labels).Inc()
		m.seconds.With(labels).Add(max(state.FinishedAt.Sub(state.StartedAt.Time).Seconds(), 0))
	}
}

func with(resource, more prometheus.Labels) prometheus.Labels {
	maps.Copy(more, resource)
	return more
}

func (m *metrics) forget(resource prometheus.Labels) {
	m.status.DeletePartialMatch(resource)
	m.operations.DeletePartialMatch(resource)
	m.seconds.DeletePartialMatch(resource)
}
