// Package fake is an in-memory Kubernetes cluster for tests.
//
// It answers as an API server does: patches, server-side apply and field ownership, resource versions, dry runs,
// finalizers, garbage collection, namespaces, custom resources, selectors, paging and watches. What a real
// cluster does eventually, it does before the request returns, so a test never needs to sleep. Workloads become
// healthy when they are written, unless the test calls [Cluster.Hold] or [Cluster.Fail].
//
// [Cluster.RESTConfig] lets client-go and controller-runtime share the cluster with the engine.
//
// It creates no Pods for workloads. It fills in defaults and knows the rules of each kind only with [Config.Strict].
package fake

import (
	"context"
	"fmt"
	"io/fs"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Config is the argument of [New]. The zero value works.
type Config struct {
	// Namespaces exist from the start, beside default, kube-system, kube-public and kube-node-lease.
	Namespaces []string
	// Clock dates creation, deletion, status and managedFields. Nil is the real time.
	//
	// The engine compares those times with its own clock, so give both the same one.
	Clock clock.PassiveClock
	// Strict adds a server's defaults, allocated values and validation for the kinds that operators make, and the defaults
	// in a CRD's schema. It applies to [Cluster.Add] and [Cluster.Edit] too.
	//
	// The kinds are workloads, Pods, Jobs, CronJobs, Services, PersistentVolumeClaims, disruption budgets, ConfigMaps,
	// Secrets, Ingresses, network policies, roles and bindings. Services have only IPv4. A PersistentVolumeClaim grows only
	// if its StorageClass exists and allows expansion.
	Strict bool
	// CRDs holds manifests of CustomResourceDefinitions to install, such as os.DirFS("config/crd"). All .yaml, .yml and
	// .json files are read, at any depth. Other documents, and Kustomize's patches of a CRD, are passed over.
	CRDs fs.FS
	// Scheme lets [Cluster.Add] take its Go types. Each of its custom kinds that CRDs does not define gets a CRD that
	// takes any field, with the status subresource if the type has a field named Status. Such a kind is namespaced
	// unless it is in ClusterScoped.
	Scheme *runtime.Scheme
	// ClusterScoped has one object of each cluster-scoped kind in Scheme, since a Go type does not tell its scope.
	ClusterScoped []runtime.Object
}

// Cluster is an in-memory [cluster.Cluster], with all the optional interfaces. It is safe for concurrent use.
//
// The methods without a context are the test's controls. They are neither recorded nor intercepted, and panic
// for a key that lacks its group or namespace.
type Cluster struct {
	clock clock.PassiveClock
	// schemes holds client-go's, and then Config.Scheme if there is one.
	schemes []*runtime.Scheme

	// mu guards all below. It is never held while a caller's function runs.
	mu       sync.Mutex
	store    *store
	kinds    *registry
	outcomes map[cluster.Key]outcome
	logs     map[containerID]string
	denials  []*denial
	requests []Request
	before   []*interceptor
	after    []*interceptor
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

// New returns a cluster that holds only namespaces and CRDs. It panics if one of them is invalid, or if Config.CRDs holds
// no CRD.
func New(config Config) *Cluster {
	c := &Cluster{
		clock:    config.Clock,
		schemes:  []*runtime.Scheme{scheme.Scheme},
		store:    newStore(),
		kinds:    newRegistry(),
		outcomes: map[cluster.Key]outcome{},
		logs:     map[containerID]string{},
	}
	if c.clock == nil {
		c.clock = clock.RealClock{}
	}
	if config.Scheme != nil {
		c.schemes = append(c.schemes, config.Scheme)
	}
	if config.Strict {
		c.kinds.makeStrict()
	}
	names := sets.New(metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease)
	for _, name := range sets.List(names.Insert(config.Namespaces...)) {
		if err := c.Add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
			panic(fmt.Sprintf("fake.New: %v", err))
		}
	}
	if err := c.install(config); err != nil {
		panic(fmt.Sprintf("fake.New: %v", err))
	}
	return c
}

// Discover reports the built-in kinds and those of established CRDs. The answer is never stale.
func (c *Cluster) Discover(ctx context.Context, _ cluster.DiscoverRequest) (*cluster.Discovery, error) {
	return serve(ctx, c, Request{Verb: VerbDiscover}, func() (*cluster.Discovery, error) {
		return c.kinds.discover(), nil
	})
}

// Version implements [cluster.Versioner]. It returns the Kubernetes release whose behaviour the fake is tested against.
func (c *Cluster) Version(ctx context.Context, _ cluster.VersionRequest) (version.Info, error) {
	return serve(ctx, c, Request{Verb: VerbVersion}, func() (version.Info, error) {
		return version.Info{Major: "1", Minor: "34", GitVersion: "v1.34.0"}, nil
	})
}

// now returns the clock's time in whole seconds, which is the precision that survives JSON.
func (c *Cluster) now() metav1.Time {
	return metav1.NewTime(c.clock.Now()).Rfc3339Copy()
}
