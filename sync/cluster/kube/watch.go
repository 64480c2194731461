package kube

import (
	"context"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Watch implements [cluster.Watcher]. A watch does not count towards [Options.MaxInFlight].
func (c *Cluster) Watch(ctx context.Context, req cluster.WatchRequest) (watch.Interface, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var stream watch.Interface
	t := target{gvk: req.GVK, namespace: req.Namespace, collection: true}
	err := c.route(ctx, t, func(at endpoint) (err error) {
		stream, err = at.on(c.watches).Watch(ctx, req.Options)
		return err
	})
	if err != nil {
		return nil, err
	}
	return boundWatch{Interface: stream, unbind: context.AfterFunc(ctx, stream.Stop)}, nil
}

// boundWatch ends with its context. On their own, client-go's fake watches ignore the context, and its real ones
// linger until someone reads their last event.
type boundWatch struct {
	watch.Interface
	unbind func() bool
}

func (w boundWatch) Stop() {
	w.unbind()
	w.Interface.Stop()
}
