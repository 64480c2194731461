package kube

import (
	"errors"
	"fmt"

	"k8s.io/client-go/rest"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Impersonate implements [cluster.Impersonator]. The result shares this Cluster's discovery, its bound on requests
// in flight and its back-off. A Cluster made by [NewFromClients] cannot impersonate.
func (c *Cluster) Impersonate(req cluster.ImpersonateRequest) (cluster.Cluster, error) {
	switch {
	case c.config == nil:
		return nil, errors.New("kube: impersonating needs a Cluster made by New, as given clients keep their own credentials")
	case req.User == "":
		return nil, errors.New("kube: no user to impersonate")
	}
	config := withDefaults(c.config)
	config.Impersonate = rest.ImpersonationConfig{UserName: req.User}
	clients, watches, err := connect(config)
	if err != nil {
		return nil, fmt.Errorf("kube: configuring the client for %s: %w", req.User, err)
	}
	as := *c
	as.objects, as.metadata, as.logs, as.watches = clients.Dynamic, clients.Metadata, clients.Discovery.RESTClient(), watches
	return &as, nil
}
