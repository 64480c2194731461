package git_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render/git"
)

const (
	gitHubPush = `{"ref": "refs/heads/main", "repository": {"default_branch": "main",
		"clone_url": "https://example.com/acme/shop.git", "ssh_url": "git@example.com:acme/shop.git"}}`
	gitLabPush = `{"ref": "refs/heads/main", "project": {"default_branch": "main",
		"git_http_url": "https://example.com/acme/shop.git", "git_ssh_url": "git@example.com:acme/shop.git"},
		"repository": {"git_http_url": "https://example.com/acme/shop.git"}}`
)

func post(body string, headers ...string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json; charset=utf-8")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return r
}

func sign(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

func fromGitHub(event, body string, headers ...string) *http.Request {
	return post(body, append([]string{"X-GitHub-Event", event, "X-Hub-Signature-256", sign(token, body)}, headers...)...)
}

func fromGitLab(event, secret string) *http.Request {
	return post(gitLabPush, "X-Gitlab-Event", event, "X-Gitlab-Token", secret)
}

func TestWebhookTellsOfAuthenticPushesOnly(t *testing.T) {
	const form, signature = "application/x-www-form-urlencoded", "X-Hub-Signature-256"
	chunked := fromGitHub("push", gitHubPush+strings.Repeat(" ", 1000))
	chunked.ContentLength = -1
	for name, test := range map[string]struct {
		request *http.Request
		status  int
	}{
		"GitHub":           {fromGitHub("push", gitHubPush), 202},
		"GitHub form":      {fromGitHub("push", "payload="+url.QueryEscape(gitHubPush), "Content-Type", form), 202},
		"JSON as a form":   {fromGitHub("push", gitHubPush, "Content-Type", form), 202},
		"GitLab":           {fromGitLab("Push Hook", token), 202},
		"GitLab tag":       {fromGitLab("Tag Push Hook", token), 202},
		"ping":             {fromGitHub("ping", "{}"), 200},
		"other event":      {fromGitLab("Issue Hook", token), 200},
		"unsigned":         {post(gitHubPush, "X-GitHub-Event", "push"), 401},
		"unsigned ping":    {post("{}", "X-GitHub-Event", "ping"), 401},
		"other secret":     {fromGitHub("push", gitHubPush, signature, sign("other", gitHubPush)), 401},
		"other body":       {fromGitHub("push", "not JSON", signature, sign(token, gitHubPush)), 401},
		"empty signature":  {fromGitHub("push", gitHubPush, signature, "sha256="), 401},
		"wrong token":      {fromGitLab("Push Hook", token+"x"), 401},
		"empty token":      {fromGitLab("Push Hook", ""), 401},
		"not JSON":         {fromGitHub("push", "not JSON"), 400},
		"no repository":    {fromGitHub("push", `{"ref": "refs/heads/main"}`), 400},
		"GET":              {httptest.NewRequest(http.MethodGet, "/", nil), 405},
		"too large":        {fromGitHub("push", gitHubPush+strings.Repeat(" ", 1000)), 413},
		"too large, later": {chunked, 413},
		"XML":              {fromGitHub("push", gitHubPush, "Content-Type", "text/xml"), 415},
	} {
		t.Run(name, func(t *testing.T) {
			var got, want []git.Push
			hook, err := git.NewWebhook(git.WebhookOptions{
				Secret: token + "\n", MaxBodySize: 1000,
				OnPush: func(_ context.Context, push git.Push) { got = append(got, push) },
			})
			require.NoError(t, err)
			response := httptest.NewRecorder()
			hook.ServeHTTP(response, test.request)

			assert.Equal(t, test.status, response.Code)
			if test.status == http.StatusAccepted {
				urls := []string{"https://example.com/acme/shop.git", "git@example.com:acme/shop.git"}
				want = []git.Push{{URLs: urls, Ref: "refs/heads/main", DefaultBranch: "main"}}
			}
			assert.Equal(t, want, got)
		})
	}
}

func TestWebhookNeedsASecretAndAListener(t *testing.T) {
	_, err := git.NewWebhook(git.WebhookOptions{Secret: " \n", OnPush: func(context.Context, git.Push) {}})
	require.ErrorContains(t, err, "secret")
	_, err = git.NewWebhook(git.WebhookOptions{Secret: token})
	assert.ErrorContains(t, err, "OnPush")
}

func TestAPushConcernsEveryFormOfItsURL(t *testing.T) {
	push := git.Push{URLs: []string{"https://example.com/acme/shop.git"}, Ref: "refs/heads/main"}
	for url, want := range map[string]bool{
		"https://example.com/acme/shop": true, "https://me:pw@EXAMPLE.com:443/Acme/Shop.git/": true,
		"git@example.com:acme/shop.git": true, "example.com:/acme/shop": true, "ssh://git@ssh.example.com:443/acme/shop.git": true,
		"https://example.com/acme/shop2": false, "https://example.com/acme": false, "https://example.org/acme/shop": false,
		"example.com/acme/shop": false, "": false,
	} {
		assert.Equal(t, want, push.Concerns(url, "main"), url)
	}
}

func TestAPushConcernsTheRevisionsThatItMayMove(t *testing.T) {
	const at = "https://example.com/shop"
	for _, test := range []struct {
		ref, defaultBranch, revision string
		want                         bool
	}{
		{"refs/heads/main", "main", "", true},
		{"refs/heads/dev", "main", "HEAD", false},
		{"refs/heads/dev", "", "HEAD", true},
		{"refs/heads/dev", "main", "refs/heads/dev", true},
		{"refs/heads/feature/dev", "main", "dev", false},
		{"refs/tags/v1", "main", "v1", true},
		{"refs/tags/v1", "main", "refs/heads/v1", false},
		{"refs/tags/shop/v1.2.0", "main", "1.x", true},
		{"refs/heads/main", "main", "1.x", false},
		{"refs/heads/main", "main", strings.Repeat("a", 40), false},
	} {
		push := git.Push{URLs: []string{at}, Ref: test.ref, DefaultBranch: test.defaultBranch}
		assert.Equal(t, test.want, push.Concerns(at, test.revision), "%+v", test)
	}
}
