// Package access gives the contenders of this module the same way to the server.
package access

import (
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/syncline-io/syncline/internal/bench/worker"
)

// Config returns the job's configuration, unthrottled and counted on meter.
func Config(job worker.Job, meter *worker.Meter) (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", job.Kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	config.Wrap(meter.Wrap)
	return config, nil
}
