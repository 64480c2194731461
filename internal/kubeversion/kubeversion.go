// Package kubeversion finds a cluster's version as charts and plugins expect it.
package kubeversion

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Of returns such as "1.34.3", or "" for a Cluster that is nil or cannot tell. It drops a vendor's suffix, as in
// "v1.34.3-eks-1a2b": that makes a pre-release, which fails ">=1.20".
func Of(ctx context.Context, c cluster.Cluster) (string, error) {
	versioner, ok := c.(cluster.Versioner)
	if !ok {
		return "", nil
	}
	info, err := versioner.Version(ctx, cluster.VersionRequest{})
	if errors.Is(err, errors.ErrUnsupported) {
		return "", nil
	}
	var parsed *version.Version
	if err == nil {
		parsed, err = version.ParseGeneric(info.GitVersion)
	}
	if err != nil {
		return "", fmt.Errorf("reading the cluster's version: %w", err)
	}
	return parsed.String(), nil
}
