package main

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
)

// metrics are the series of the applications that this process looks after.
type metrics struct {
	status     *prometheus.GaugeVec
	operations *prometheus.CounterVec
	seconds    *prometheus.CounterVec
}

func newMetrics(registry prometheus.Registerer) (*metrics, error) {
	m := &metrics{
		status: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "syncline_app_status", Help: "1, with the application's sync status and health as labels.",
		}, []string{"namespace", "name", "sync", "health"}),
		operations: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "syncline_app_operations_total", Help: "Operations that have ended.",
		}, []string{"namespace", "name", "phase"}),
		seconds: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "syncline_app_operation_seconds_total", Help: "Time taken by the operations that have ended.",
		}, []string{"namespace", "name", "phase"}),
	}
	return m, errors.Join(registry.Register(m.status), registry.Register(m.operations), registry.Register(m.seconds))
}

// observe moves the application's series from the status that was stored before to the one that is stored now.
func (m *metrics) observe(app *GitApp, before Status) {
	now := app.Status
	if now.Sync != "" {
		m.status.WithLabelValues(app.Namespace, app.Name, string(now.Sync), string(now.Health)).Set(1)
	}
	if now.Sync != before.Sync || now.Health != before.Health {
		m.status.DeleteLabelValues(app.Namespace, app.Name, string(before.Sync), string(before.Health))
	}
	if state := now.Operation; before.Operation.Active() && state.Done() {
		labels := []string{app.Namespace, app.Name, outcomeOf(state)}
		m.operations.WithLabelValues(labels...).Inc()
		m.seconds.WithLabelValues(labels...).Add(max(state.FinishedAt.Sub(state.StartedAt.Time).Seconds(), 0))
	}
}

func (m *metrics) forget(key types.NamespacedName) {
	labels := prometheus.Labels{"namespace": key.Namespace, "name": key.Name}
	m.status.DeletePartialMatch(labels)
	m.operations.DeletePartialMatch(labels)
	m.seconds.DeletePartialMatch(labels)
}
