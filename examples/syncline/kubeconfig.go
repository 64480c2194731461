package main

import (
	"cmp"
	"errors"
	"time"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as in kubectl
	"k8s.io/client-go/tools/clientcmd"

	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

// requestTimeout is also the API server's own default limit.
const requestTimeout = time.Minute

var errNoConfiguration = errors.New(
	"no cluster is configured: set KUBECONFIG, give --kubeconfig or --context, or use --offline for an in-memory cluster")

// destination is a kubeconfig context. No method sends a request.
type destination interface {
	namespace() (string, error)
	identity() (permissions.Cluster, error)
	// known lists every cluster of the kubeconfig under its own name, and under the name of each context that uses it.
	known() ([]permissions.Cluster, error)
	contexts() (fleet.Contexts, error)
	cluster(onWarning func(string)) (cluster.Cluster, error)
}

type kubeconfig struct {
	loader  clientcmd.ClientConfig
	context string
}

// loadKubeconfig finds the kubeconfig as kubectl does, except that it has no default server on localhost.
func loadKubeconfig(file, context string) destination {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = file
	rules.MigrationRules = nil // they copy files in the home directory
	rules.WarnIfAllMissing = false
	return kubeconfig{clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: context}), context}
}

func (k kubeconfig) namespace() (string, error) {
	namespace, _, err := k.loader.Namespace()
	if clientcmd.IsEmptyConfig(err) {
		return "", errNoConfiguration
	}
	return namespace, err
}

// identity returns the name and server of the context's cluster, or in-cluster if the tool uses its pod's service account.
func (k kubeconfig) identity() (permissions.Cluster, error) {
	raw, err := k.loader.RawConfig()
	if err != nil {
		return permissions.Cluster{}, err
	}
	current := raw.Contexts[cmp.Or(k.context, raw.CurrentContext)]
	if current == nil || raw.Clusters[current.Cluster] == nil {
		return inCluster, nil
	}
	return permissions.Cluster{Name: current.Cluster, Server: raw.Clusters[current.Cluster].Server}, nil
}

func (k kubeconfig) known() (all []permissions.Cluster, err error) {
	raw, err := k.loader.RawConfig()
	for name, entry := range raw.Clusters {
		all = append(all, permissions.Cluster{Name: name, Server: entry.Server})
	}
	for name, context := range raw.Contexts {
		if entry := raw.Clusters[context.Cluster]; entry != nil {
			all = append(all, permissions.Cluster{Name: name, Server: entry.Server})
		}
	}
	return all, err
}

func (k kubeconfig) cluster(onWarning func(string)) (cluster.Cluster, error) {
	config, err := k.loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errNoConfiguration
	}
	if err != nil {
		return nil, err
	}
	config.Timeout = requestTimeout
	config.WarningHandler = warningHandler(onWarning)
	return kube.New(config, kube.Options{})
}

type warningHandler func(string)

func (h warningHandler) HandleWarningHeader(_ int, _, text string) { h(text) }
