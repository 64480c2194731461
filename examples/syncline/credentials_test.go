package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render/source"
)

func TestTheTokenReachesTheServerAndNoOutput(t *testing.T) {
	logins := make(chan string, 16)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		logins <- user + ":" + password
		http.Error(w, "unknown token "+password, http.StatusUnauthorized)
	}))
	defer server.Close()
	for flags, want := range map[string]string{
		"": "x-access-token:hunter2-variable",
		"--repo-username me --repo-token-file " + ruleFile(t, "\ufeffhunter2-file\r\n"): "me:hunter2-file",
	} {
		x := newTool(t).withVariables(map[string]string{tokenVariable: "hunter2-variable"})
		got := x.must(2, "sync -v -o json --repo "+server.URL+"/shop.git "+flags)
		require.Len(t, logins, 1)
		assert.Equal(t, want, <-logins)
		assert.NotContains(t, got.stdout+got.stderr, "hunter2")
	}
}

func TestTheTokenIsForOneServer(t *testing.T) {
	stated := []source.Spec{{RepoURL: "https://charts.example", Chart: "shop"}, {RepoURL: "https://git.example/values", Ref: "values"}}
	for _, tt := range []struct {
		repo   string
		stated []source.Spec
		asks   string
		gets   bool
	}{
		{"https://git.example/a", nil, "https://GIT.example/b", true},
		{"https://git.example/a", nil, "http://git.example/a", false},
		{"https://git.example/a", nil, "https://git.example:8443/a", false},
		{"/srv/git/a", nil, "/srv/git/a", false},
		{"", stated, "https://git.example/values", true},
		{"", stated, "https://charts.example", false},
		{"", stated[:1], "https://charts.example", true},
		{"", nil, "https://named-by-the-history.example/a", false},
	} {
		s := newSession(newTool(t).withVariables(map[string]string{tokenVariable: "hunter2"}).env)
		s.flags.source.repo, s.application.Sources = tt.repo, tt.stated
		options, err := s.credentials(t.Context(), tt.asks)
		require.NoError(t, err)
		assert.Equal(t, tt.gets, options.Token == "hunter2", tt)
	}
}

func TestSSHCredentialsAreReadAnewEachTime(t *testing.T) {
	s := newSession(newTool(t).withVariables(map[string]string{"HOME": "home", passphraseVariable: "open"}).env)
	s.flags.credentials.sshKeyFile = ruleFile(t, "")
	for _, key := range []string{"old", "rotated"} {
		require.NoError(t, os.WriteFile(s.flags.credentials.sshKeyFile, []byte(key), 0o600))
		options, err := s.credentials(t.Context(), "git@git.example:shop")
		require.NoError(t, err)
		assert.Equal(t, key, string(options.SSHKey))
		assert.Equal(t, "open", options.SSHPassphrase)
		assert.Equal(t, filepath.Join("home", ".ssh", "known_hosts"), options.KnownHostsFile)
	}
}
