package argocd_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/windows"
)

func FuzzDocumentsAreUsableOrPlacedErrors(f *testing.F) {
	f.Add([]byte(documents))
	f.Add([]byte(documents + `  syncWindows: [{kind: deny, schedule: "0 22 * * *", duration: 8h, applications: ["*"]}]
  sourceNamespaces: ["/team-.*/"]
  destinationServiceAccounts: [{server: "*", namespace: shop, defaultServiceAccount: "a:b"}]
`))
	f.Add([]byte(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop, annotations: {argocd.argoproj.io/compare-options: ServerSideDiff=true}}
spec:
  destination: {server: "https://cluster.example.com", namespace: shop}
  sources:
  - &git {repoURL: "https://git.example.com/shop", path: a, kustomize: {images: ["a=b:1"], replicas: [{name: a, count: 1}]}}
  - {<<: *git, kustomize: null, helm: {valuesObject: {a: [1]}, parameters: [{name: a, value: b}]}}
  ignoreDifferences: [{kind: Deployment, jsonPointers: [/spec/replicas], jqPathExpressions: [".spec"]}]
  syncPolicy: {retry: {limit: 2, backoff: {duration: 5s, factor: 2}}, managedNamespaceMetadata: {labels: {a: b}}}
`))
	f.Fuzz(func(t *testing.T, data []byte) {
		const file = "argo.yaml"
		apps, appErr := argocd.ParseApplications(file, data)
		require.Equal(t, appErr == nil, len(apps) > 0)
		projects, projectErr := argocd.ParseProjects(file, data)
		require.Equal(t, projectErr == nil, len(projects) > 0)
		for _, err := range []error{appErr, projectErr} {
			if err != nil {
				placed, ok := errors.AsType[*render.Error](err)
				require.True(t, ok, err)
				require.Equal(t, file, placed.Origin.File)
			}
		}
		for _, app := range apps {
			require.NotEmpty(t, app.App.Name)
			require.NotEmpty(t, app.Project)
			require.Positive(t, app.Origin.Line)
		}
		for _, project := range projects {
			_, err := permissions.Compile(project.Permissions)
			require.NoError(t, err)
			_, err = windows.Compile(project.Windows)
			require.NoError(t, err)
		}
	})
}
