package metrics_test

import (
	"fmt"
	"log"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/autosync/metrics"
)

func Example() {
	collector, registry := metrics.New(), prometheus.NewRegistry()
	registry.MustRegister(collector)

	// A loop calls this from its Config.OnEvent.
	compared := func(application string, verdict sync.Verdict) {
		status := autosync.Status{Comparison: sync.Status{Sync: verdict, Health: health.Healthy}}
		collector.Observe(application, autosync.Event{Type: autosync.EventCompared, Status: status})
	}
	compared("shop", sync.OutOfSync)
	compared("shop", sync.Synced)
	compared("blog", sync.Synced)
	collector.Forget("blog")

	families, err := registry.Gather()
	if err != nil {
		log.Fatal(err)
	}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if labels := series.GetLabel(); len(labels) == 2 && series.GetGauge().GetValue() == 1 {
				fmt.Println(family.GetName(), labels[0].GetValue(), labels[1].GetValue())
			}
		}
	}
	// Output:
	// syncline_health_status shop Healthy
	// syncline_sync_status shop Synced
}
