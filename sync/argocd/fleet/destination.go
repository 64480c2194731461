package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/redact"
	"github.com/syncline-io/syncline/internal/serverurl"
	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

// inCluster is how Argo CD knows the cluster that it runs in.
var inCluster = permissions.Cluster{Name: "in-cluster", Server: "https://kubernetes.default.svc"}

// ConnectFunc connects to the cluster that an Application names as its destination.
type ConnectFunc func(ctx context.Context, wanted Wanted) (Destination, error)

// Wanted is an Application's destination.
type Wanted struct {
	// Cluster has the name or the server, and both for in-cluster and where a cluster Secret pairs them.
	permissions.Cluster
	// ByName is set if the Application gives the name, and not the server.
	ByName bool
}

// Destination is a cluster that has been reached.
type Destination struct {
	// Cluster is shared by all applications with this destination. For [Fleet.Run], put a cache in front of it.
	Cluster cluster.Cluster
	// Identity supplies the name or server that is still unknown, so that a project's rules match by both.
	Identity permissions.Cluster
	// Namespace is used for the applications that name no destination namespace. The default is "default".
	Namespace string
	// Remote is set if the cluster is known to be another than in-cluster.
	Remote bool
}

func (f *Fleet) connect(ctx context.Context, app *App) (Destination, error) {
	stated := app.Application.App.DestinationCluster
	wanted := Wanted{Cluster: f.clusters.complete(stated), ByName: stated.Name != ""}
	if f.cfg.Connect == nil {
		return Destination{Identity: completed(stated, wanted.Cluster)}, nil
	}
	// Argo CD would write the Application to its parent's cluster, and in-cluster would then mean the parent's cluster.
	if app.parent != nil && app.parent.remote && serverurl.Same(wanted.Server, inCluster.Server) {
		return Destination{}, faultIn(app.Document, "spec.destination: in-cluster is ambiguous, as its parent %s is for another cluster "+
			"than the current one: name the cluster", app.Parent)
	}
	to, err := f.destinations.get(wanted, func() (Destination, error) { return f.cfg.Connect(ctx, wanted) })
	if err != nil && len(sync.Errors(err)) == 0 {
		err = faultIn(app.Document, "spec.destination: %w", err)
	}
	app.site = strings.TrimRight(cmp.Or(to.Identity.Server, wanted.Server, wanted.Name), "/")
	to.Identity, app.remote = completed(stated, completed(wanted.Cluster, to.Identity)), to.Remote
	return to, err
}

func completed(c, by permissions.Cluster) permissions.Cluster {
	return permissions.Cluster{Name: cmp.Or(c.Name, by.Name), Server: cmp.Or(c.Server, by.Server), Project: cmp.Or(c.Project, by.Project)}
}

// clusters are the clusters that Argo CD's cluster Secrets describe.
type clusters []permissions.Cluster

// complete returns the one cluster that a name or a server stands for, or else what it was given.
func (all clusters) complete(stated permissions.Cluster) permissions.Cluster {
	matches := func(c permissions.Cluster) bool {
		return stated.Name != "" && c.Name == stated.Name || stated.Server != "" && serverurl.Same(c.Server, stated.Server)
	}
	switch found := slices.DeleteFunc(slices.Clone(all), func(c permissions.Cluster) bool { return !matches(c) }); {
	case len(found) == 1:
		return found[0]
	case matches(inCluster):
		return inCluster
	default:
		return stated
	}
}

// Contexts describes the contexts of a kubeconfig.
type Contexts struct {
	// Current stands for in-cluster. It is empty where a pod's service account is used.
	Current string
	// Servers has the server of each context by its name.
	Servers map[string]string
}

// Connect returns a [ConnectFunc] that maps a destination to the context with its name or server, and in-cluster to the
// current context. Any other destination is an error. It calls open for each context only until a call succeeds.
func (c Contexts) Connect(open func(ctx context.Context, name string) (Destination, error)) ConnectFunc {
	var opened memo[string, Destination]
	return func(ctx context.Context, wanted Wanted) (Destination, error) {
		name, err := c.find(wanted)
		if err != nil {
			return Destination{}, err
		}
		opened.forgetFailures()
		to, err := opened.get(name, func() (Destination, error) { return open(ctx, name) })
		to.Identity = completed(to.Identity, permissions.Cluster{Name: name, Server: c.Servers[name]})
		to.Remote = !serverurl.Same(c.Servers[name], c.Servers[c.Current])
		return to, err
	}
}

func (c Contexts) find(wanted Wanted) (string, error) {
	_, named := c.Servers[wanted.Name]
	isInCluster := serverurl.Same(wanted.Server, inCluster.Server)
	switch {
	case wanted.ByName && named && wanted.Name != inCluster.Name:
		return wanted.Name, nil
	case isInCluster || wanted.ByName && wanted.Name == inCluster.Name:
		return c.Current, nil
	case wanted.ByName:
		return "", fmt.Errorf("the kubeconfig has no context named %q: add one", wanted.Name)
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(c.Servers)), func(name string) bool { return !serverurl.Same(c.Servers[name], wanted.Server) })
	switch server := redact.URL(wanted.Server); {
	case len(names) == 0:
		return "", errors.New("the kubeconfig has no context with the server " + server + ": add one")
	case len(names) == 1:
		return names[0], nil
	case slices.Contains(names, wanted.Name):
		return wanted.Name, nil
	case slices.Contains(names, c.Current):
		return c.Current, nil
	default:
		return "", fmt.Errorf("the contexts %s all have the server %s: make one the current one, or name it as the destination", strings.Join(names, ", "), server)
	}
}
