package main

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// watchingUsers stands in for the fake's impersonated users, which cannot watch.
type watchingUsers struct{ *fake.Cluster }

func (u watchingUsers) Impersonate(cluster.ImpersonateRequest) (cluster.Cluster, error) {
	return u.Cluster, nil
}

func TestAnIdleGitAppIsComparedFromItsAccountsCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}")
		w.reconciler.factory.accounts.cluster = watchingUsers{w.cluster}
		w.settle()
		synctest.Wait()
		w.settle()
		synctest.Wait()
		w.cluster.ResetRequests()
		w.settle()
		require.NotEmpty(t, w.cluster.Requests(), "nothing was compared")
		for _, r := range w.cluster.Requests() {
			assert.Equal(t, fake.VerbDiscover, r.Verb, "%s, and package kube remembers only discovery", r)
		}
	})
}

func TestACacheIsSharedOnlyWithinANamespaceAndEndsWithItsLastUser(t *testing.T) {
	all := &accounts{cluster: fake.New(fake.Config{})}
	open := func(namespace string) (cluster.Cluster, func()) {
		as, release, err := all.open(namespace)
		require.NoError(t, err)
		return as, release
	}
	first, releaseFirst := open("team")
	second, releaseSecond := open("team")
	other, releaseOther := open("other")
	assert.Same(t, first, second)
	assert.NotSame(t, first, other)
	releaseFirst()
	releaseOther()
	assert.Len(t, all.byNamespace, 1)
	releaseSecond()
	assert.Empty(t, all.byNamespace)
}
