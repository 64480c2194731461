package operator

import (
	"maps"
	"slices"
	gosync "sync"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// metrics are the series of the resources that this process reconciles. They have the label "kind" only if the application
// has an owner, as only then is the kind part of its identity.
type metrics struct{ owned, unowned vectors }

type vectors struct {
	status              *prometheus.GaugeVec
	operations, seconds *prometheus.CounterVec
}

// sharedMetrics serve every kind, as controller-runtime has one registry for the process.
var sharedMetrics = gosync.OnceValues(func() (*metrics, error) {
	m := &metrics{owned: newVectors("kind", "namespace", "name"), unowned: newVectors("namespace", "name")}
	return m, ctrlmetrics.Registry.Register(m)
})

func newVectors(identity ...string) vectors {
	labels := func(more ...string) []string { return slices.Concat(identity, more) }
	return vectors{
		status: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "syncline_app_status", Help: "1, with the application's sync status and health as labels.",
		}, labels("sync", "health")),
		operations: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "syncline_app_operations_total", Help: "Operations that have ended.",
		}, labels("phase")),
		seconds: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "syncline_app_operation_seconds_total", Help: "Time taken by the operations that have ended.",
		}, labels("phase")),
	}
}

// Describe implements prometheus.Collector. It sends nothing, as a registry would refuse two sets of labels for one name.
func (*metrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	for _, v := range []vectors{m.owned, m.unowned} {
		v.status.Collect(out)
		v.operations.Collect(out)
		v.seconds.Collect(out)
	}
}

// of returns the vectors that have a resource's series, and the labels that identify those.
func (m *metrics) of(s *session) (vectors, prometheus.Labels) {
	labels, owner := prometheus.Labels{"namespace": s.key.Namespace, "name": s.key.Name}, s.config.App.Owner
	if owner == nil {
		return m.unowned, labels
	}
	labels["kind"] = schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind().String()
	return m.owned, labels
}

// observe updates the resource's metrics from the status that has just been stored.
func (p *pass) observe() {
	v, resource := p.metrics.of(p.session)
	standing := with(resource, prometheus.Labels{"sync": string(p.status.Sync), "health": string(p.status.Health)})
	if p.status.Sync != "" {
		v.status.With(standing).Set(1)
	}
	if !maps.Equal(p.shown, standing) {
		v.status.Delete(p.shown)
		p.shown = standing
	}
	if state := p.status.Operation; p.stored.Operation.Active() && state.Done() {
		labels := with(resource, prometheus.Labels{"phase": p.outcome()})
		v.operations.With(labels).Inc()
		v.seconds.With(labels).Add(max(state.FinishedAt.Sub(state.StartedAt.Time).Seconds(), 0))
	}
}

func with(resource, more prometheus.Labels) prometheus.Labels {
	maps.Copy(more, resource)
	return more
}

func (m *metrics) forget(s *session) {
	v, resource := m.of(s)
	v.status.DeletePartialMatch(resource)
	v.operations.DeletePartialMatch(resource)
	v.seconds.DeletePartialMatch(resource)
}
