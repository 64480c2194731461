package main

import (
	"context"
	"errors"
	"fmt"
	gosync "sync"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func (k kubeconfig) contexts() (fleet.Contexts, error) {
	raw, err := k.loader.RawConfig()
	found := fleet.Contexts{Current: choose(raw.CurrentContext, k.context, k.context != ""), Servers: map[string]string{}}
	for name, context := range raw.Contexts {
		if entry := raw.Clusters[context.Cluster]; entry != nil {
			found.Servers[name] = entry.Server
		}
	}
	return found, err
}

// connectAll returns a function that connects to each destination through its kubeconfig context. wrap,
// unless nil, is applied to each cluster.
func (s *session) connectAll(wrap func(cluster.Cluster) cluster.Cluster) (fleet.ConnectFunc, error) {
	if s.flags.offline {
		return s.connectOffline(), nil
	}
	contexts, err := s.env.destination(s.flags.kubeconfig, s.flags.context).contexts()
	if err != nil {
		return nil, &sync.Error{Layer: layerCluster, Code: sync.ErrInvalidInput, Err: err}
	}
	return contexts.Connect(func(ctx context.Context, name string) (fleet.Destination, error) {
		to, err := s.reach(ctx, name)
		if err == nil && wrap != nil {
			to.Cluster = wrap(to.Cluster)
		}
		return to, err
	}), nil
}

// reach returns the cluster of a context once it has answered.
func (s *session) reach(ctx context.Context, name string) (found fleet.Destination, err error) {
	to := s.env.destination(s.flags.kubeconfig, name)
	found.Cluster, err = to.cluster(s.serverWarns)
	if err == nil {
		found.Namespace, err = to.namespace()
	}
	if err != nil {
		return found, &sync.Error{Layer: layerCluster, Code: sync.ErrInvalidInput, Err: err}
	}
	_, err = firstAnswer(ctx, found.Cluster)
	if failure, ok := errors.AsType[*sync.Error](err); ok && name != "" {
		failure.Err = fmt.Errorf("context %s: %w", name, failure.Err)
	}
	return found, err
}

// connectOffline gives each destination an in-memory cluster of its own.
func (s *session) connectOffline() fleet.ConnectFunc {
	var made gosync.Map
	return func(_ context.Context, wanted fleet.Wanted) (fleet.Destination, error) {
		target, _ := made.LoadOrStore(wanted.Cluster, fake.New(fake.Config{Clock: s.env.clock}))
		return fleet.Destination{Cluster: target.(cluster.Cluster)}, nil
	}
}
