package appset_test

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/argocd/appset"
	"github.com/syncline-io/syncline/sync/render"
)

func FuzzClustersAreDistinctAndHaveNoCredentials(f *testing.F) {
	f.Add(clusterSecret+"stringData: {name: a, server: 'https://a'}\n"+clusterSecret+"data: {server: aHR0cHM6Ly9i}", "was $")
	f.Add(clusterSecret+"stringData: {server: 'https://me:pw@a'}\n"+clusterSecret+"data: {server: 1}", `{"copy": "%"}`)
	f.Add("{apiVersion: v1, kind: List, items: []}", "red")
	const config = "correct-horse-battery"
	encoded := base64.StdEncoding.EncodeToString([]byte(config))
	f.Fuzz(func(t *testing.T, file, annotation string) {
		clusters, err := appset.ParseClusters("clusters.yaml", []byte(file))
		if err != nil {
			require.ErrorAs(t, err, new(*render.Error))
		}
		require.Equal(t, err != nil, len(clusters) == 0)
		names := map[string]bool{"": true}
		for _, cluster := range clusters {
			require.NotContains(t, names, cluster.Name)
			names[cluster.Name] = true
			server, err := url.Parse(cluster.Server)
			require.NoError(t, err)
			require.Nil(t, server.User)
		}

		// In the annotation, "$" stands for the credentials and "%" for their base64.
		clusters, err = appset.ParseClusters("clusters.yaml", fmt.Appendf(nil, `apiVersion: v1
kind: Secret
metadata: {name: c, labels: {argocd.argoproj.io/secret-type: cluster}, annotations: {note: %+q}}
stringData: {server: "https://a", config: %s}`, strings.NewReplacer("$", config, "%", encoded).Replace(annotation), config))
		require.NotContains(t, fmt.Sprint(clusters, err), config)
		require.NotContains(t, fmt.Sprint(clusters, err), encoded)
	})
}
