package main

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/syncline-io/syncline/permissions"
)

// Every test drops its sessions, so a watch that is left over is a leak.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestBadFlagsAreRefused(t *testing.T) {
	for arg, want := range map[string]string{
		"--selector=a b":       "--selector: ",
		"--repositories=[":     "--repositories: ",
		"--lease-duration=1ms": "at least 1s",
		"--workers=0":          "at least 1",
		"stray":                `unexpected argument "stray"`,
	} {
		_, err := parseFlags(flag.NewFlagSet("controller", flag.ContinueOnError), []string{arg})
		assert.ErrorContains(t, err, want, arg)
	}
}

func TestOnlyAnAuthorsChangeWakesTheReconciler(t *testing.T) {
	wakes := func(changed metav1.ObjectMeta) bool {
		return byAuthors().Update(event.UpdateEvent{ObjectOld: &GitApp{}, ObjectNew: &GitApp{ObjectMeta: changed}})
	}
	assert.False(t, wakes(metav1.ObjectMeta{ResourceVersion: "2", Finalizers: []string{finalizer}}))
	assert.True(t, wakes(metav1.ObjectMeta{Generation: 2}))
	assert.True(t, wakes(metav1.ObjectMeta{Annotations: map[string]string{syncAnnotation: "1"}}))
	assert.True(t, wakes(metav1.ObjectMeta{Labels: map[string]string{shardLabel: "a"}}))
}

func TestTheDefaultRepositoriesAreRemoteAndEncrypted(t *testing.T) {
	s, err := parseFlags(flag.NewFlagSet("controller", flag.ContinueOnError), nil)
	require.NoError(t, err)
	policy, err := permissions.Compile(*factory{repositories: s.repositories}.project("team"))
	require.NoError(t, err)
	for url, permitted := range map[string]bool{
		"https://git.invalid/a/b.git": true, "ssh://git@git.invalid/a/b": true, "git@git.invalid:a/b.git": true,
		"http://git.invalid/a": false, "file:///srv/a": false, "/srv/a": false,
	} {
		assert.Equal(t, permitted, policy.CheckRepository(url) == nil, url)
	}
}
