package kube

import (
	"context"

	"k8s.io/apimachinery/pkg/version"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Version implements [cluster.Versioner]. Each call asks the server.
func (c *Cluster) Version(ctx context.Context, _ cluster.VersionRequest) (version.Info, error) {
	var info *version.Info
	err := c.slots.doHarmless(ctx, func() (err error) {
		info, err = c.discovery.ServerVersionWithContext(ctx)
		return err
	})
	if err != nil {
		return version.Info{}, err
	}
	return *info, nil
}
