package main

import (
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/autosync/metrics"
)

// monitor has what run serves at --metrics-listen.
type monitor struct {
	loops *metrics.Collector
	gone  *prometheus.GaugeVec
	// ready is set once the application has been compared, or with --all once the applications have been found. It
	// says nothing of their health: a pod that is not ready would get no webhook with the repair.
	ready atomic.Bool
}

func newMonitor() *monitor {
	return &monitor{loops: metrics.New(), gone: prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "syncline_gone", Help: "1 for an application that the documents no longer give, and whose objects have been left.",
	}, []string{"application"})}
}

func (m *monitor) observe(event fleet.Event) {
	switch name := event.Application; event.Type {
	case fleet.EventGone:
		m.loops.Forget(name)
		m.gone.WithLabelValues(name).Set(1)
	case fleet.EventChanged: // The old loop's metrics must not remain if no new loop starts.
		m.loops.Forget(name)
	case fleet.EventAdded:
		m.gone.DeleteLabelValues(name)
	default:
		m.loops.Observe(name, event.Event)
	}
}

func (m *monitor) handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.loops, m.gone, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !m.ready.Load() {
			http.Error(w, "the source has not been read yet", http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	})
	return mux
}
