package main

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

// clusterMark tells one cluster from another in a state file. The library binds a State only by the UID, and only once
// it steps. The mark also has the address, for users who may not read the UID, and is checked before the file is written.
type clusterMark struct {
	Server string `json:"server,omitempty"`
	// UID is that of the namespace kube-system, if the user may read it.
	UID     types.UID `json:"uid,omitempty"`
	Offline bool      `json:"offline,omitempty"`
}

// matches reports whether two marks are of the same cluster. It prefers the UID, as tunnels can give one cluster many
// addresses, and many clusters the same address.
func (m clusterMark) matches(other clusterMark) bool {
	if m.UID != "" && other.UID != "" {
		return m.UID == other.UID
	}
	return m.Offline == other.Offline && sameServer(m.Server, other.Server)
}

func (m clusterMark) String() string {
	if m.Offline {
		return "the cluster of --offline"
	}
	return m.Server + choose("", " with the UID "+string(m.UID), m.UID != "")
}

func (s *session) markOfCluster(ctx context.Context) clusterMark {
	if s.flags.offline {
		return clusterMark{Offline: true}
	}
	mark := clusterMark{Server: withoutUserInfo(s.server)}
	system, err := s.target.Get(ctx, cluster.GetRequest{GVK: schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, Name: metav1.NamespaceSystem})
	if err == nil {
		mark.UID = system.GetUID()
	}
	return mark
}

// bindToCluster notes the cluster for a new operation, and refuses to go on with one that began on another.
func (s *session) bindToCluster(ctx context.Context, file *stateFile, stored sync.State) error {
	const chooseCluster = "choose that cluster with --kubeconfig or --context, or name another file"
	reached := s.markOfCluster(ctx)
	switch {
	case !stored.Active():
		file.cluster = reached
	case file.cluster == clusterMark{} && stored.Turn.Cluster != "" && reached.UID != "" && stored.Turn.Cluster != reached.UID:
		return file.unusable("it holds an unfinished %s on the cluster with the UID %s, not on %s: %s", sortOf(stored.Request), stored.Turn.Cluster, reached, chooseCluster)
	case file.cluster == clusterMark{}:
		s.warn(sync.Warning{Message: file.path + " does not name its cluster, which is taken to be " + reached.String()})
		file.cluster = reached
	case !file.cluster.matches(reached):
		return file.unusable("it holds an unfinished %s on %s, not on %s: %s", sortOf(stored.Request), file.cluster, reached, chooseCluster)
	}
	return nil
}

// withoutUserInfo leaves out the part of a URL that may hold a password.
func withoutUserInfo(url string) string { return userInfo.ReplaceAllString(url, "//") }
