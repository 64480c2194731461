package git_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync/render/git"
)

const token = "s3cret-t0ken"

var plainGitEnv = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func gitProgram(t *testing.T) string {
	t.Helper()
	program, err := exec.LookPath("git")
	if err != nil {
		t.Skip("git is not on PATH")
	}
	return program
}

func runGit(t *testing.T, dir string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), gitProgram(t), args...)
	cmd.Dir, cmd.Env = dir, plainGitEnv
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func open(t *testing.T, opts git.RepositoryOptions) *git.Repository {
	t.Helper()
	repo, err := git.NewRepository(opts)
	require.NoError(t, err)
	return repo
}

// overEveryProtocol runs a test with a new repository on disk, behind HTTP and behind SSH.
func overEveryProtocol(t *testing.T, test func(t *testing.T, source *gittest.Repo, opts git.RepositoryOptions)) {
	t.Helper()
	for name, serve := range map[string]func(*testing.T, *gittest.Repo) git.RepositoryOptions{
		"local": func(_ *testing.T, source *gittest.Repo) git.RepositoryOptions {
			return git.RepositoryOptions{URL: source.URL()}
		},
		"http": func(t *testing.T, source *gittest.Repo) git.RepositoryOptions { return serveHTTP(t, source).options() },
		"ssh": func(t *testing.T, source *gittest.Repo) git.RepositoryOptions {
			return serveSSH(t).options(source.Dir())
		},
	} {
		t.Run(name, func(t *testing.T) {
			source := gittest.New(t)
			test(t, source, serve(t, source))
		})
	}
}

// httpServer is git http-backend behind a token.
type httpServer struct {
	*httptest.Server
	listings, fetches atomic.Int64
}

func backend(t *testing.T, source *gittest.Repo) http.Handler {
	t.Helper()
	return &cgi.Handler{
		Path: gitProgram(t), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: append([]string{"GIT_PROJECT_ROOT=" + source.Dir(), "GIT_HTTP_EXPORT_ALL=1"}, plainGitEnv...),
	}
}

func serveHTTP(t *testing.T, source *gittest.Repo) *httpServer {
	t.Helper()
	s, next := &httpServer{}, backend(t, source)
	s.Server = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); password != token && user != token {
			http.Error(w, "refused "+user+":"+password, http.StatusUnauthorized)
			return
		}
		if r.Method == http.MethodPost {
			s.fetches.Add(1)
		} else {
			s.listings.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	return s
}

func (s *httpServer) options() git.RepositoryOptions {
	return git.RepositoryOptions{URL: s.URL + "/.git", Token: token}
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// listen serves each connection on loopback until the test ends, and waits for all of them then.
func listen(t *testing.T, handle func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				defer conn.Close()
				handle(conn)
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return listener.Addr().String()
}

func newKey(t *testing.T) (ssh.Signer, ed25519.PrivateKey) {
	t.Helper()
	_, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	require.NoError(t, err)
	return signer, private
}

func encodeKey(t *testing.T, key ed25519.PrivateKey) []byte {
	t.Helper()
	block, err := ssh.MarshalPrivateKey(key, "")
	require.NoError(t, err)
	return pem.EncodeToMemory(block)
}

// sshServer runs commands for one user's key.
type sshServer struct {
	addr       string
	hostKey    ssh.PublicKey
	userKey    ed25519.PrivateKey
	userKeyPEM []byte
}

func serveSSH(t *testing.T, moreHostKeys ...ssh.Signer) *sshServer {
	t.Helper()
	gitProgram(t)
	return serveCommands(t, runCommand, moreHostKeys...)
}

func runCommand(command string, channel ssh.Channel) {
	cmd := exec.Command("sh", "-c", command)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, plainGitEnv...)
	cmd.Stdout, cmd.Stderr = channel, channel.Stderr()
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(stdin, channel)
		_ = stdin.Close()
	}()
	_ = cmd.Run()
}

func serveCommands(t *testing.T, run func(string, ssh.Channel), moreHostKeys ...ssh.Signer) *sshServer {
	t.Helper()
	host, _ := newKey(t)
	user, userKey := newKey(t)
	config := &ssh.ServerConfig{PublicKeyCallback: func(meta ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if meta.User() != "git" || !bytes.Equal(key.Marshal(), user.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	// Clients prefer this type, and no test lists it in known_hosts.
	unlisted, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	preferred, err := ssh.NewSignerFromKey(unlisted)
	require.NoError(t, err)
	for _, key := range append(moreHostKeys, host, preferred) {
		config.AddHostKey(key)
	}
	addr := listen(t, func(conn net.Conn) {
		_, channels, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for offered := range channels {
			serveChannel(offered, run)
		}
	})
	return &sshServer{addr: addr, hostKey: host.PublicKey(), userKey: userKey, userKeyPEM: encodeKey(t, userKey)}
}

func serveChannel(offered ssh.NewChannel, run func(string, ssh.Channel)) {
	channel, requests, err := offered.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	var payload struct{ Command string }
	if req := <-requests; req != nil && ssh.Unmarshal(req.Payload, &payload) == nil && req.Reply(true, nil) == nil {
		run(payload.Command, channel)
	}
}

func (s *sshServer) options(dir string) git.RepositoryOptions {
	return git.RepositoryOptions{URL: "ssh://" + s.addr + dir, SSHKey: s.userKeyPEM, KnownHosts: []byte(knownhosts.Line([]string{s.addr}, s.hostKey))}
}
