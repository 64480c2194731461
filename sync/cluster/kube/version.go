package kube

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/version"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Version implements [cluster.Versioner]. Each call asks the server.
func (c *Cluster) Version(ctx context.Context, _ cluster.VersionRequest) (version.Info, error) {
	var info *version.Info
	err := c.slots.doHarmless(ctx, func() (err error) {
		info, err = c.discovery.readServerVersion(ctx)
		return err
	})
	if err != nil {
		return version.Info{}, err
	}
	return *info, nil
}

func (d discoverer) readServerVersion(ctx context.Context) (*version.Info, error) {
	if d.roots == nil {
		return await(ctx, d.client.ServerVersion)
	}
	body, err := d.roots.Get().AbsPath("/version").Do(ctx).Raw()
	if err != nil {
		return nil, err
	}
	info := &version.Info{}
	return info, json.Unmarshal(body, info)
}
