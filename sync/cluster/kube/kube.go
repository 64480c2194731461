// Package kube implements [cluster.Cluster] and its optional interfaces for a real API server, on client-go.
//
// Make one [Cluster] for each server and share it: its connections, its memory of the served kinds and its bound
// on requests in flight then cover every application.
//
// The server paces the client. There is no client-side throttle unless the configuration asks for one, and a
// request answered with Retry-After is sent again after that delay, up to ten times. It keeps its place among the
// requests in flight while it waits, so an overloaded server sees less traffic. A read or a dry run that meets a
// server error or a broken connection is tried twice more; a write never is, as it may have been made.
//
// While the server is down, all callers back off together, watches and impersonated views included. After five
// requests in a row have met a server error or no answer, the server is asked for its version. If that fails three
// times in a row, requests fail without being sent, and one probe a second goes out until the server answers again.
// So a broken webhook, aggregated API or kind holds back no other request.
package kube

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/syncline-io/syncline/sync/cluster"
)

const (
	// defaultMaxInFlight is the number of idle connections that client-go keeps, so that none is thrown away
	// between bursts even without HTTP/2.
	defaultMaxInFlight = 25
	defaultPageSize    = 500
)

// Options tune a [Cluster]. The zero value is ready to use.
type Options struct {
	// MaxInFlight bounds the requests that are under way at once, over all callers. Watches do not count.
	// Zero means 25.
	MaxInFlight int
	// PageSize is the number of objects asked for at a time while reading a complete list. Zero means 500.
	PageSize int64
}

// Clients are the client-go clients that [NewFromClients] builds on.
//
// client-go's fakes are recognised, also inside wrappers. They would carry out a dry run, so none is sent to them: it is
// answered from the stored object. They have no server-side apply, validation, UIDs, resource versions, finalizers,
// garbage collection or status, and panic at a list of a kind that they were not given. Package
// [github.com/syncline-io/syncline/sync/cluster/fake] has all of that.
type Clients struct {
	// Dynamic is required.
	Dynamic dynamic.Interface
	// Discovery is required. The Cluster remembers its answers, so it needs no cache of its own; one that has a
	// cache is invalidated before each use. Avoid client-go's disk cache, which conceals unavailable groups.
	Discovery discovery.DiscoveryInterface
	// Metadata is optional. Without it, a metadata-only list downloads whole objects and trims them.
	Metadata metadata.Interface
}

// Cluster is a Kubernetes API server. It is safe for concurrent use and needs no closing.
type Cluster struct {
	objects  dynamic.Interface
	watches  dynamic.Interface
	metadata metadata.Interface
	// logs reads pods' logs. It is nil for client-go's fake discovery, which has no REST client.
	logs      rest.Interface
	discovery discoverer
	kinds     *kindCache
	slots     slots
	pageSize  int64
	documents *documents
	detector  *fakeDetector
	// config is kept for impersonating. It is nil for a Cluster from NewFromClients.
	config *rest.Config
}

var (
	_ cluster.Cluster      = (*Cluster)(nil)
	_ cluster.Watcher      = (*Cluster)(nil)
	_ cluster.Describer    = (*Cluster)(nil)
	_ cluster.Versioner    = (*Cluster)(nil)
	_ cluster.Impersonator = (*Cluster)(nil)
	_ cluster.Authorizer   = (*Cluster)(nil)
	_ cluster.LogReader    = (*Cluster)(nil)
)

// New returns the Cluster that config describes. It reads the credential files that config names, but sends no
// request and leaves config as it is.
//
// Three things differ from client-go's defaults. Requests are throttled only if config sets QPS or RateLimiter.
// The server's warnings are dropped unless config has a handler for them, which gets none of the values that a request
// sends in a Secret. Timeout does not cut watches short.
func New(config *rest.Config, options Options) (*Cluster, error) {
	if config == nil {
		return nil, errors.New("kube: the rest.Config is nil")
	}
	own := withDefaults(config)
	if err := backOffTogether(own); err != nil {
		return nil, fmt.Errorf("kube: configuring the client for %s: %w", config.Host, err)
	}
	clients, watches, err := connect(own)
	if err != nil {
		return nil, fmt.Errorf("kube: configuring the client for %s: %w", config.Host, err)
	}
	c, err := NewFromClients(clients, options)
	if err != nil {
		return nil, err
	}
	c.watches, c.config = watches, own
	return c, nil
}

// NewFromClients returns a Cluster on the caller's own clients, and sends no request. Throttling, timeouts and
// warnings are as those clients were configured; client-go's default is five requests a second. Callers do not back off
// together while the server is down, as that needs the transport which [New] builds.
func NewFromClients(clients Clients, options Options) (*Cluster, error) {
	if err := errors.Join(clients.validate(), options.validate()); err != nil {
		return nil, err
	}
	inFlight := newSlots(cmp.Or(options.MaxInFlight, defaultMaxInFlight))
	source := discoverer{client: clients.Discovery, slots: inFlight}
	if cached, ok := clients.Discovery.(discovery.CachedDiscoveryInterface); ok {
		source.cache = cached
	}
	if plain, ok := clients.Discovery.(*discovery.DiscoveryClient); ok && !plain.UseLegacyDiscovery {
		source.roots = plain.RESTClient()
	}
	return &Cluster{
		objects:   clients.Dynamic,
		watches:   clients.Dynamic,
		metadata:  clients.Metadata,
		logs:      clients.Discovery.RESTClient(),
		discovery: source,
		kinds:     &kindCache{discover: source.discover},
		slots:     inFlight,
		detector:  &fakeDetector{clients: clients},
		pageSize:  cmp.Or(options.PageSize, defaultPageSize),
		documents: &documents{client: clients.Discovery.RESTClient(), latest: map[schema.GroupVersion]cluster.Description{}},
	}, nil
}

func (c Clients) validate() error {
	var problems []error
	if c.Dynamic == nil {
		problems = append(problems, errors.New("kube: Clients.Dynamic is required"))
	}
	if c.Discovery == nil {
		problems = append(problems, errors.New("kube: Clients.Discovery is required"))
	}
	return errors.Join(problems...)
}

func (o Options) validate() error {
	var problems []error
	if o.MaxInFlight < 0 {
		problems = append(problems, fmt.Errorf("kube: Options.MaxInFlight is %d, and must not be negative", o.MaxInFlight))
	}
	if o.PageSize < 0 {
		problems = append(problems, fmt.Errorf("kube: Options.PageSize is %d, and must not be negative", o.PageSize))
	}
	return errors.Join(problems...)
}
