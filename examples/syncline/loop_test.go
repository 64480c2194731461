package main

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	gosync "sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
)

// running is the verb run in the background.
type running struct {
	t      *testing.T
	signal context.CancelCauseFunc
	code   chan int

	mu      gosync.Mutex
	printed bytes.Buffer
}

func (r *running) Write(data []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.printed.Write(data)
}

func (r *running) log() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.printed.String()
}

// start sends both streams to the log, or only standard output if that is JSON.
func (x *tool) start(flags string) *running {
	ctx, cancel := context.WithCancelCause(x.ctx)
	r := &running{t: x.t, signal: cancel, code: make(chan int, 1)}
	env := x.env
	env.stdout.Writer, env.stderr.Writer = r, choose(r, &running{}, strings.Contains(flags, "-o json"))
	go func() { r.code <- run(ctx, strings.Fields("run --app shop "+flags), env) }()
	return r
}

func (r *running) stop() string {
	r.signal(errInterrupted)
	assert.Equal(r.t, 0, <-r.code, r.log())
	return r.log()
}

// pass lets time go by on a bubble's clock.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestRunFollowsALocalPathAndSaysWhy(t *testing.T) {
	for _, name := range []string{"", "a.yaml"} {
		synctest.Test(t, func(t *testing.T) {
			x, dir := newTool(t), writeFiles(t, map[string]string{"a.yaml": coloured("a", "red") + configMap("b")})
			loop := x.start(filepath.Join(dir, name) + " --prune --interval 1m --timeout 30s")
			pass(time.Second)
			x.edit(configMapKey("a"), "painter", "grey", "data", "colour")
			pass(2 * time.Minute)
			assert.Equal(t, "grey", x.colour("a"))

			require.NoError(t, os.WriteFile(filepath.Join(dir, "a.yaml"), []byte("apiVersion: v1\nkind: Pod\nmetadata: ["), 0o600))
			pass(5 * time.Minute)
			assert.NotNil(t, x.fake.Object(configMapKey("b")))

			require.NoError(t, os.WriteFile(filepath.Join(dir, "a.yaml"), []byte(coloured("a", "blue")), 0o600))
			pass(2 * time.Minute)
			assert.Equal(t, "blue", x.colour("a"))
			assert.Nil(t, x.fake.Object(configMapKey("b")))
			log := loop.stop()
			assert.Regexp(t, `(?s)Started: .*Sync \(NewRevision\).*Finished: .*Wait \(SelfHealOff\).*Compared: Unknown.*Sync \(ManifestChanged\).*Stopped: `, log)
			assert.Equal(t, 1, strings.Count(log, "Error: render: "+filepath.Join(dir, "a.yaml")), log)
		})
	}
}

func TestRunTakesTheApplicationsPolicyUnderTheFlags(t *testing.T) {
	const automated = "syncPolicy: {automated: {prune: true, selfHeal: true}}"
	for _, tt := range []struct {
		policy, flags          string
		synced, pruned, healed bool
	}{
		{automated, "", true, true, true},
		{automated, "--prune=false --self-heal=false", true, false, false},
		{"syncPolicy: {automated: {}}", "--self-heal", true, false, true},
		{"", "--prune --self-heal", false, false, false},
		{"syncPolicy: {automated: {enabled: false, prune: true}}", "--automated", true, false, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			x := newTool(t)
			x.expect(0, configMap("a")+configMap("old"), "sync")
			loop := x.start(writeFiles(t, map[string]string{"a.yaml": coloured("a", "blue")}) + " " + tt.flags + documentFlags(t, application(tt.policy), ""))
			pass(time.Second)
			assert.Equal(t, tt.synced, x.colour("a") == "blue", tt)
			assert.Equal(t, tt.pruned, x.fake.Object(configMapKey("old")) == nil, tt)
			x.edit(configMapKey("a"), "painter", "grey", "data", "colour")
			pass(10 * time.Second)
			assert.Equal(t, tt.healed, x.colour("a") == "blue", tt)
			assert.Equal(t, !tt.synced, strings.Contains(loop.stop(), "give --automated"), tt)
		})
	}
}

func TestRunRetriesAsOftenAsItIsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newTool(t)
		x.fake.Fail(migrateKey, "broken")
		loop := x.start(writeFiles(t, map[string]string{"a.yaml": migrateHook + configMap("a")}) + " --retry-limit 2")
		pass(time.Hour)
		log := loop.stop()
		assert.Equal(t, 2, strings.Count(log, "Sync (Retry)"), log)
		assert.Contains(t, log, "Wait (GaveUp)")
	})
}

func TestRunLeavesARollbackUntilANewRevisionComes(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(map[string]string{"a.yaml": coloured("a", "red")})
	repo.Branch("prod")
	synctest.Test(t, func(t *testing.T) {
		x := newTool(t)
		release := func(colour string) {
			repo.Commit(map[string]string{"a.yaml": coloured("a", colour)})
			repo.Branch("prod")
			repo.Commit(map[string]string{"a.yaml": coloured("a", "unreleased")})
			pass(4 * time.Minute)
			assert.Equal(t, colour, x.colour("a"))
		}
		loop := x.start("--self-heal --revision prod --repo " + repo.URL())
		pass(time.Second)
		release("blue")
		x.must(0, "sync --revision "+x.entries()[1].Revision+" --repo "+repo.URL())

		x.must(0, "rollback 1 --repo "+repo.URL())
		pass(time.Hour)
		assert.Equal(t, "red", x.colour("a"))
		release("green")
		assert.Contains(t, loop.stop(), "Wait (RolledBack)")
		assert.NotContains(t, x.must(0, "history").stdout, "Held")
	})
}

func TestAnAuthenticPushRefreshesAtOnce(t *testing.T) {
	repo, x := gittest.New(t), newTool(t).withVariables(map[string]string{webhookSecretVariable: "hunter2"})
	repo.Commit(map[string]string{"a.yaml": coloured("a", "red")})
	loop := x.start("--interval 1h --webhook-listen 127.0.0.1:0 --repo " + repo.URL())
	await := func(text string) {
		require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Contains(c, loop.log(), text) }, time.Minute, 5*time.Millisecond)
	}
	await("Wait (Synced)")
	address := regexp.MustCompile(`webhooks on (\S+)`).FindStringSubmatch(loop.log())[1]
	post := func(ref string, headers func(body string) http.Header) int {
		body := fmt.Sprintf(`{"object_kind": "push", "ref": %q, "repository": {"clone_url": %q, "default_branch": "main"}, "project": {"git_http_url": %[2]q, "default_branch": "main"}}`, ref, repo.URL())
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address, strings.NewReader(body))
		require.NoError(t, err)
		request.Header, request.Close = headers(body), true
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	gitHub := func(body string) http.Header {
		signature := hmac.New(sha256.New, []byte("hunter2"))
		signature.Write([]byte(body))
		return http.Header{"X-Github-Event": {"push"}, "X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", signature.Sum(nil))}}
	}
	gitLab := func(token string) func(string) http.Header {
		return func(string) http.Header {
			return http.Header{"X-Gitlab-Event": {"Push Hook"}, "X-Gitlab-Token": {token}}
		}
	}

	assert.Equal(t, http.StatusUnauthorized, post("refs/heads/main", gitLab("wrong")))
	assert.NotContains(t, loop.log(), "Pushed")
	assert.Equal(t, http.StatusAccepted, post("refs/heads/other", gitHub))
	assert.Contains(t, loop.log(), "refs/heads/other: ignored")
	for colour, sender := range map[string]func(string) http.Header{"blue": gitHub, "green": gitLab("hunter2")} {
		commit := repo.Commit(map[string]string{"a.yaml": coloured("a", colour)})
		assert.Equal(t, http.StatusAccepted, post("refs/heads/main", sender))
		await("Synced and Healthy at " + commit)
		assert.Equal(t, colour, x.colour("a"))
	}
	assert.Contains(t, x.must(2, "run --repo . --webhook-listen "+address).stderr, "--webhook-listen: ")
	assert.NotContains(t, loop.stop(), "hunter2")
}
