package main

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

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

func TestTheInputsOfAStoredStatusStillMatch(t *testing.T) {
	assert.Equal(t, "731f1c21ced68509", inputsOf(&GitApp{Spec: Spec{Source: Source{RepoURL: "https://git.invalid/shop"}, Prune: true}}))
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
