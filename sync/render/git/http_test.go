package git_test

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
)

func withUser(rawURL, userinfo string) string {
	return strings.Replace(rawURL, "://", "://"+userinfo+"@", 1)
}

func TestHTTPCredentials(t *testing.T) {
	source := gittest.New(t)
	commitVersion(source, "one")
	at := serveHTTP(t, source).options().URL
	for name, with := range map[string]func(secret string) git.RepositoryOptions{
		"token": func(s string) git.RepositoryOptions { return git.RepositoryOptions{URL: at + "/", Token: s + "\n"} },
		"password": func(s string) git.RepositoryOptions {
			return git.RepositoryOptions{URL: at, Username: "me", Password: s}
		},
		"password in URL": func(s string) git.RepositoryOptions { return git.RepositoryOptions{URL: withUser(at, "me:"+s)} },
		"token in URL":    func(s string) git.RepositoryOptions { return git.RepositoryOptions{URL: withUser(at, s)} },
		"options over URL": func(s string) git.RepositoryOptions {
			return git.RepositoryOptions{URL: withUser(at, "me:stale"), Password: s}
		},
	} {
		t.Run(name, func(t *testing.T) {
			repo := open(t, with(token))
			requireVersion(t, repo, "", "one")
			assert.NotContains(t, repo.URL(), token)

			_, err := open(t, with("wr0ng")).Resolve(t.Context(), "")
			require.ErrorContains(t, err, "401 Unauthorized")
			assert.NotContains(t, err.Error(), "wr0ng")
		})
	}
}

func TestAServerMayInsistOnMultiAck(t *testing.T) {
	source := gittest.New(t)
	commitVersion(source, "one")
	next := backend(t, source)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || r.Method == http.MethodPost && !bytes.Contains(body, []byte("multi_ack")) {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
	requireVersion(t, open(t, git.RepositoryOptions{URL: server.URL + "/.git"}), "", "one")
}

func TestASignInPageWithAnyStatusIsNotRead(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<html>Sign in</html>", http.StatusNonAuthoritativeInfo)
	})
	_, err := open(t, git.RepositoryOptions{URL: server.URL}).Resolve(t.Context(), "")
	assert.ErrorContains(t, err, "is this the clone URL, and are the credentials right?")
}

func TestHTTPSIsVerified(t *testing.T) {
	source := gittest.New(t)
	commitVersion(source, "one")
	server := httptest.NewUnstartedServer(backend(t, source))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	opts := git.RepositoryOptions{URL: server.URL + "/.git"}

	_, err := open(t, opts).Resolve(t.Context(), "")
	require.ErrorContains(t, err, "certificate")
	opts.CABundle = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	requireVersion(t, open(t, opts), "", "one")
}

func TestHTTPGoesThroughAProxy(t *testing.T) {
	source := gittest.New(t)
	commitVersion(source, "one")
	proxy, err := url.Parse(serveHTTP(t, source).URL)
	require.NoError(t, err)
	direct := serve(t, http.NotFound)
	requireVersion(t, open(t, git.RepositoryOptions{URL: direct.URL + "/.git", Token: token, Proxy: http.ProxyURL(proxy)}), "", "one")
}

func TestCredentialsFollowARedirectOnlyOnTheSameServer(t *testing.T) {
	source := gittest.New(t)
	commitVersion(source, "one")
	next := backend(t, source)
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"))
		assert.NotContains(t, fmt.Sprint(r.Header), token)
		next.ServeHTTP(w, r)
	})
	first := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		assert.Equal(t, token, password)
		switch moved := "/.git/info/refs?" + r.URL.RawQuery; r.URL.Path {
		case "/away/info/refs":
			http.Redirect(w, r, other.URL+moved, http.StatusFound)
		case "/renamed/info/refs":
			http.Redirect(w, r, moved, http.StatusMovedPermanently)
		default:
			next.ServeHTTP(w, r)
		}
	})
	for _, path := range []string{"/away", "/renamed"} {
		requireVersion(t, open(t, git.RepositoryOptions{URL: first.URL + path, Token: token}), "", "one")
		requireVersion(t, open(t, git.RepositoryOptions{URL: withUser(first.URL, "me:"+token) + path}), "", "one")
	}
}

func TestAnswersThatAreNotGitsAreClearErrorsWithoutCredentials(t *testing.T) {
	advertise := func(w http.ResponseWriter, line string) error {
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		_, err := fmt.Fprintf(w, "%04x%s", len(line)+4, line)
		return err
	}
	for want, handler := range map[string]http.HandlerFunc{
		"404 Not Found":   http.NotFound,
		"502 Bad Gateway": func(w http.ResponseWriter, _ *http.Request) { http.Error(w, token, http.StatusBadGateway) },
		"smart HTTP":      func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Sign in</html>") },
		"no [redacted] in Basic [redacted]": func(w http.ResponseWriter, r *http.Request) {
			_ = advertise(w, "ERR no "+token+" in "+r.Header.Get("Authorization"))
		},
		"limit of 10000 bytes": func(w http.ResponseWriter, _ *http.Request) {
			id := strings.Repeat("a", 40)
			for err := advertise(w, id+" HEAD\x00shallow"); err == nil; {
				err = advertise(w, id+" refs/heads/endless")
			}
		},
	} {
		_, err := open(t, git.RepositoryOptions{URL: serve(t, handler).URL, Token: token, MaxSize: 10_000}).Resolve(t.Context(), "")
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), token)
		assert.Equal(t, want == "502 Bad Gateway", errors.Is(err, render.ErrUnreachable), want)
	}
}

func TestAServerThatHasStoppedIsUnreachable(t *testing.T) {
	server := serve(t, http.NotFound)
	server.Close()
	_, err := open(t, git.RepositoryOptions{URL: server.URL}).Resolve(t.Context(), "")
	require.ErrorIs(t, err, render.ErrUnreachable)
}

func TestASilentServerIsHungUpOn(t *testing.T) {
	host, key := newKey(t)
	for _, scheme := range []string{"http", "https", "ssh"} {
		t.Run(scheme, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			// The listener's cleanup returns only once the client has closed its connections.
			addr := listen(t, func(conn net.Conn) {
				_, _ = conn.Read(make([]byte, 1))
				cancel()
				_, _ = io.Copy(io.Discard, conn)
			})
			opts := git.RepositoryOptions{URL: scheme + "://" + addr + "/repo", SSHKey: encodeKey(t, key), KnownHosts: []byte("* " + keyText(host.PublicKey()))}
			_, err := open(t, opts).Resolve(ctx, "")
			require.ErrorIs(t, err, context.Canceled)

			opts.Timeout = 20 * time.Millisecond
			_, err = open(t, opts).Snapshot(t.Context(), "")
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		})
	}
}

func TestBadOptionsAreRefusedWithoutShowingCredentials(t *testing.T) {
	_, key := newKey(t)
	hosts := []byte("# none")
	for _, test := range []struct {
		opts git.RepositoryOptions
		want string
	}{
		{git.RepositoryOptions{}, "empty"},
		{git.RepositoryOptions{URL: "https://me:" + token + "%zz@127.0.0.1/repo"}, "malformed"},
		{git.RepositoryOptions{URL: "https://" + token + "/more@127.0.0.1/repo"}, "percent-encoded"},
		{git.RepositoryOptions{URL: "https://127.0.0.1/repo?token=" + token}, "query"},
		{git.RepositoryOptions{URL: "me:" + token + "@127.0.0.1/repo"}, "not of the form"},
		{git.RepositoryOptions{URL: token + "@127.0.0.1/repo"}, "not of the form"},
		{git.RepositoryOptions{URL: "git://me:" + token + "@127.0.0.1/repo"}, "scheme"},
		{git.RepositoryOptions{URL: "https:///repo"}, "no host"},
		{git.RepositoryOptions{URL: "file://relative/repo"}, "file:///"},
		{git.RepositoryOptions{URL: "git@127.0.0.1:re\npo"}, "control character"},
		{git.RepositoryOptions{URL: "https://127.0.0.1/repo", Token: token, Password: token}, "not both"},
		{git.RepositoryOptions{URL: "https://127.0.0.1/repo", CABundle: []byte(token)}, "no PEM certificate"},
		{git.RepositoryOptions{URL: "ssh://git:" + token + "@127.0.0.1/repo", KnownHosts: hosts}, "private key"},
		{git.RepositoryOptions{URL: "git@127.0.0.1:repo", SSHKey: encodeKey(t, key)}, "known_hosts"},
		{git.RepositoryOptions{URL: "git@127.0.0.1:repo", SSHKey: []byte(token), KnownHosts: hosts}, "key cannot be read"},
		{git.RepositoryOptions{URL: "git@127.0.0.1:--help", SSHKey: encodeKey(t, key), KnownHosts: hosts}, `starts with "-"`},
	} {
		_, err := git.NewRepository(test.opts)
		require.ErrorContains(t, err, test.want)
		assert.NotContains(t, fmt.Sprint(err, test.opts), token)
	}
}

func TestPrintingShowsNoCredentials(t *testing.T) {
	opts := git.RepositoryOptions{URL: "https://me:" + token + "@127.0.0.1/repo", Token: token, SSHKey: []byte(token), SSHPassphrase: token}
	hook := git.WebhookOptions{Secret: token}
	var out bytes.Buffer
	for _, value := range []any{opts, &opts, struct{ Git git.RepositoryOptions }{opts}, hook, &hook, open(t, opts)} {
		fmt.Fprintf(&out, "%v %+[1]v %#[1]v %[1]s\n", value)
	}
	slog.New(slog.NewJSONHandler(&out, nil)).Info("options", "git", opts, "hook", hook)
	assert.NotContains(t, out.String(), token)
	assert.Contains(t, out.String(), "https://127.0.0.1/repo")
}
