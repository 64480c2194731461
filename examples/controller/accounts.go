package main

import (
	"fmt"
	gosync "sync"

	"github.com/go-logr/logr"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/cache"
)

// accounts has a cache for the deployer of each namespace with GitApps. The GitApps of one namespace share that cache's
// watches, and its objects never reach a GitApp that acts as another account.
type accounts struct {
	cluster cluster.Impersonator
	log     logr.Logger

	mu          gosync.Mutex
	byNamespace map[string]*account
}

type account struct {
	cache *cache.Cluster
	users int
}

// open returns the cluster as a namespace's deployer sees it. The last call of release ends its watches.
func (a *accounts) open(namespace string) (as cluster.Cluster, release func(), err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	shared := a.byNamespace[namespace]
	if shared == nil {
		user := fmt.Sprintf("system:serviceaccount:%s:%s", namespace, deployer)
		direct, err := a.cluster.Impersonate(cluster.ImpersonateRequest{User: user})
		if err != nil {
			return nil, nil, err
		}
		if a.byNamespace == nil {
			a.byNamespace = map[string]*account{}
		}
		shared = &account{cache: cache.New(direct, cache.Options{Logger: a.log.WithValues("account", user)})}
		a.byNamespace[namespace] = shared
	}
	shared.users++
	return shared.cache, func() {
		if a.leave(namespace) {
			shared.cache.Close()
		}
	}, nil
}

// leave counts one user less for a namespace's account, and reports whether that was the last.
func (a *accounts) leave(namespace string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	shared := a.byNamespace[namespace]
	shared.users--
	if shared.users == 0 {
		delete(a.byNamespace, namespace)
	}
	return shared.users == 0
}
