package kube

import (
	"cmp"
	"net/http"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
)

// withDefaults returns a copy of config in which this package's defaults stand in for client-go's.
func withDefaults(config *rest.Config) *rest.Config {
	own := *config
	// rest.CopyConfig, which every client's constructor calls, writes through this pointer.
	own.ExecProvider = config.ExecProvider.DeepCopy()

	if own.RateLimiter == nil && own.QPS > 0 {
		// Left to themselves, the clients would each get the whole allowance.
		own.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(own.QPS, cmp.Or(own.Burst, rest.DefaultBurst))
	}
	if own.RateLimiter == nil {
		own.QPS = -1
	}
	if own.WarningHandler == nil && own.WarningHandlerWithContext == nil {
		own.WarningHandlerWithContext = rest.NoWarnings{}
	}
	own.WarningHandler, own.WarningHandlerWithContext = nil, warningFilter{own.WarningHandler, own.WarningHandlerWithContext}
	if own.UserAgent == "" {
		own.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	if own.Transport == nil && own.Proxy == nil && usesNoTLSSettings(&own) {
		// Such a config gets http.DefaultTransport, which keeps only two idle connections. Naming that
		// transport's own proxy rule makes client-go build one with a full pool.
		own.Proxy = http.ProxyFromEnvironment
	}
	return &own
}

func usesNoTLSSettings(config *rest.Config) bool {
	return config.CAFile == "" && len(config.CAData) == 0 && config.CertFile == "" && len(config.CertData) == 0 &&
		!config.Insecure
}

// connect builds all clients on one pool of connections. The one for watches has no overall timeout.
func connect(config *rest.Config) (clients Clients, watches dynamic.Interface, err error) {
	shared, err := rest.HTTPClientFor(config)
	if err != nil {
		return Clients{}, nil, err
	}
	if clients.Dynamic, err = newDynamicClient(config, shared); err != nil {
		return Clients{}, nil, err
	}
	if clients.Discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, shared); err != nil {
		return Clients{}, nil, err
	}
	if clients.Metadata, err = metadata.NewForConfigAndClient(config, shared); err != nil {
		return Clients{}, nil, err
	}
	if watches, err = dynamic.NewForConfigAndClient(config, &http.Client{Transport: shared.Transport}); err != nil {
		return Clients{}, nil, err
	}
	return clients, watches, nil
}
