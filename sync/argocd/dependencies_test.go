package argocd_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/internal/sourcetest"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render/source"
)

const plainConfigMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"

// dependent is a repository whose directory "far" has a file by URL, and whose directory "near" has none.
type dependent struct {
	t       *testing.T
	web     *sourcetest.Server
	repo    *gittest.Repo
	cluster *fake.Cluster
}

func newDependent(t *testing.T) dependent {
	d := dependent{t, sourcetest.New(t), gittest.New(t), fake.New(fake.Config{Namespaces: []string{"shop"}})}
	d.repo.Commit(map[string]string{
		"far/kustomization.yaml": fmt.Sprintf("resources: [%q]", d.web.File("/a.yaml", plainConfigMap)), "near/a.yaml": plainConfigMap,
	})
	return d
}

func (d dependent) configure(path, permitted string) (*sync.SyncContext, *autosync.Ledger) {
	app := mustApplication(d.t, application("", destination+fmt.Sprintf("  source: {repoURL: %q, path: %s}", d.repo.URL(), path)))
	project := mustProject(d.t, appProject(fmt.Sprintf("  destinations: [{name: prod, namespace: shop}]\n  sourceRepos: [%q]", permitted)))
	setup, err := argocd.Configure(sync.Config{Cluster: d.cluster}, app, project, argocd.Options{Source: source.Options{AllowLocal: true, FetchDependencies: true}})
	require.NoError(d.t, err)
	sc, err := sync.NewSyncContext(setup.Config)
	require.NoError(d.t, err)
	ledger, err := autosync.NewLedger(setup.Autosync())
	require.NoError(d.t, err)
	return sc, ledger
}

func (d dependent) sync(path string) {
	sc, ledger := d.configure(path, "*")
	result, err := sc.Sync(d.t.Context(), sync.Request{})
	require.NoError(d.t, err)
	_, err = ledger.Record(d.t.Context(), autosync.RecordRequest{State: result.State})
	require.NoError(d.t, err)
}

func TestTheProjectHoldsForTheDependenciesOfTodaysAndOfRestoredSources(t *testing.T) {
	d := newDependent(t)
	d.sync("far")
	d.sync("near")
	d.web.Requests()

	sc, _ := d.configure("far", d.repo.URL())
	_, err := sc.Sync(t.Context(), sync.Request{})
	assert.ErrorIs(t, err, sync.ErrNotPermitted)
	_, ledger := d.configure("near", d.repo.URL())
	_, err = ledger.Rollback(t.Context(), autosync.RollbackRequest{ID: 1})
	assert.ErrorIs(t, err, sync.ErrNotPermitted)
	assert.Empty(t, d.web.Requests())
}

func TestARollbackWhileADependencyIsDownStillHoldsOnceThatIsBack(t *testing.T) {
	d := newDependent(t)
	d.sync("near")
	d.sync("far")
	d.web.Guard(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(http.StatusBadGateway); return false })
	sc, ledger := d.configure("far", "*")
	_, err := ledger.Rollback(t.Context(), autosync.RollbackRequest{ID: 1})
	require.NoError(t, err)

	d.web.Guard(nil)
	status, err := sc.Compare(t.Context())
	require.NoError(t, err)
	history, err := ledger.History(t.Context())
	require.NoError(t, err)
	require.NotEqual(t, history.Hold.Revision, status.Revision)
	assert.Equal(t, autosync.ReasonRolledBack, autosync.Decide(autosync.Input{Status: status, History: history, Now: history.Hold.Since}).Reason)
}
