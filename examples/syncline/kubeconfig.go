package main

import (
	"errors"
	"time"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as in kubectl
	"k8s.io/client-go/tools/clientcmd"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

// requestTimeout is also the API server's own default limit.
const requestTimeout = time.Minute

var errNoConfiguration = errors.New(
	"no cluster is configured: set KUBECONFIG, give --kubeconfig or --context, or use --offline for an in-memory cluster")

// destination is a kubeconfig context. Neither method sends a request.
type destination interface {
	namespace() (string, error)
	cluster(onWarning func(string)) (cluster.Cluster, error)
}

type kubeconfig struct{ loader clientcmd.ClientConfig }

// loadKubeconfig follows kubectl, except that it has no default server on localhost.
func loadKubeconfig(file, context string) destination {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = file
	rules.MigrationRules = nil // they copy files in the home directory
	rules.WarnIfAllMissing = false
	return kubeconfig{clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: context})}
}

func (k kubeconfig) namespace() (string, error) {
	namespace, _, err := k.loader.Namespace()
	if clientcmd.IsEmptyConfig(err) {
		return "", errNoConfiguration
	}
	return namespace, err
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
