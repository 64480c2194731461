package main

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestAnOperationGoesOnOnlyOnItsOwnCluster(t *testing.T) {
	for _, tt := range []struct {
		name, server, flags   string
		otherCluster, hideUID bool
		code                  int
	}{
		{name: "the same cluster through a tunnel", server: "https://127.0.0.1:8443"},
		{name: "the same address, and no right to read the UID", hideUID: true},
		{name: "another cluster at the same address", otherCluster: true, code: 2},
		{name: "another address, and no right to read the UID", server: "https://me:hunter2@other.example", hideUID: true, code: 2},
		{name: "offline", flags: "--offline -n shop", code: 2},
	} {
		for _, verb := range []string{"sync", "terminate"} {
			t.Run(tt.name+"/"+verb, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					x, path := pausedOnHook(t, "")
					before, target := readFile(t, path), x.fake
					target.Release(migrateKey)
					if tt.otherCluster {
						target = fake.New(fake.Config{Namespaces: []string{"shop"}})
					}
					target.Intercept(func(r fake.Request) error {
						if tt.hideUID && r.Key.Name == "kube-system" {
							return apierrors.NewForbidden(schema.GroupResource{Resource: "namespaces"}, r.Key.Name, errors.New("no role"))
						}
						return nil
					})
					target.ResetRequests()
					x.env.destination = func(string, string) destination { return fixedDestination{target, tt.server} }

					got := x.expect(tt.code, migrateHook+web(1), verb+" --state "+path+" "+tt.flags)
					assert.NotContains(t, got.stderr, "hunter2")
					if tt.code != 0 {
						assert.Contains(t, got.stderr, "unfinished sync on https://test.example")
						assert.Equal(t, before, readFile(t, path))
						assert.Empty(t, target.Writes())
					}
				})
			})
		}
	}
}

func TestAFinishedOperationLeavesItsFileToAnyCluster(t *testing.T) {
	x, path := newTool(t), t.TempDir()+"/state"
	x.expect(0, web(1), "sync --offline --state "+path)
	x.expect(0, web(1), "sync --state "+path)
	assert.Contains(t, readFile(t, path), `"server": "https://test.example"`)
	assert.NotContains(t, readFile(t, path), "offline")
}
