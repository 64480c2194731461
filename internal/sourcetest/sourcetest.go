// Package sourcetest serves files, Helm repositories, Git repositories and OCI artifacts on loopback, and notes each request.
package sourcetest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
)

// Server is one host. It is safe for concurrent use, and ends with the test.
type Server struct {
	*httptest.Server
	t testing.TB

	mu       sync.Mutex
	routes   map[string]http.Handler
	guard    func(http.ResponseWriter, *http.Request) bool
	releases map[string][]string // the lines of the index, by chart
	tags     map[string][]string // by repository
	requests []Request
}

// Request is one that the server has had.
type Request struct {
	Method, Path string
	Header       http.Header
	// Content is set if it was answered with a file, an archive, a layer or a commit.
	Content bool
}

// New starts a server that speaks plain HTTP.
func New(t testing.TB) *Server { return start(t, (*httptest.Server).Start) }

// NewTLS starts a server that speaks HTTPS.
func NewTLS(t testing.TB) *Server { return start(t, (*httptest.Server).StartTLS) }

func start(t testing.TB, listen func(*httptest.Server)) *Server {
	s := &Server{t: t, routes: map[string]http.Handler{}, releases: map[string][]string{}, tags: map[string][]string{}}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.Config.ErrorLog = log.New(io.Discard, "", 0) // Tests have handshakes fail.
	listen(s.Server)
	t.Cleanup(s.Close)
	return s
}

// Host returns the address and the port.
func (s *Server) Host() string { return s.Listener.Addr().String() }

// serve notes a request before it answers, so that a client which has its answer finds it noted.
func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	guard, handler := s.guard, s.routes[r.URL.Path]
	if repository, _, isGit := strings.Cut(r.URL.Path, ".git/"); isGit && handler == nil {
		handler = s.routes[repository+".git/"]
	}
	s.mu.Unlock()
	answer := httptest.NewRecorder()
	switch {
	case guard != nil && !guard(answer, r):
	case handler == nil:
		http.NotFound(answer, r)
	default:
		handler.ServeHTTP(answer, r)
	}
	isListing := r.Method == http.MethodHead || slices.ContainsFunc([]string{"/info/refs", "/tags/list", "/token"}, func(end string) bool {
		return strings.HasSuffix(r.URL.Path, end)
	})
	s.mu.Lock()
	s.requests = append(s.requests, Request{r.Method, r.URL.Path, r.Header, answer.Code == http.StatusOK && !isListing})
	s.mu.Unlock()
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes())
}

// Requests returns those that have come since the last call.
func (s *Server) Requests() (requests []Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, s.requests = s.requests, nil
	return requests
}

// Downloads returns the paths of those of [Server.Requests] that were answered with content.
func (s *Server) Downloads() (paths []string) {
	for _, request := range s.Requests() {
		if request.Content {
			paths = append(paths, request.Path)
		}
	}
	return paths
}

// Guard has every request answered only if admits returns true.
func (s *Server) Guard(admits func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.guard = admits
}

// Handle answers a path, in the place of any earlier handler, and returns its URL.
func (s *Server) Handle(path string, handler http.Handler) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.routes[path] = handler
	return s.URL + path
}

// Redirect leads from a path to a URL, and returns the URL of the path.
func (s *Server) Redirect(path, to string) string {
	return s.Handle(path, http.RedirectHandler(to, http.StatusFound))
}

// File serves content with an ETag, and returns its URL.
func (s *Server) File(path, content string) string {
	return s.Handle(path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"`+Digest(content)+`"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}))
}

// Git serves a repository as /NAME.git, and returns its URL. It skips the test without the git program.
func (s *Server) Git(name string, repo *gittest.Repo) string {
	program, err := exec.LookPath("git")
	if err != nil {
		s.t.Skip("git is not on PATH")
	}
	backend := &cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Root: "/" + name + ".git", Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + repo.Dir() + "/.git", "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull},
	}
	return strings.TrimSuffix(s.Handle("/"+name+".git/", backend), "/")
}

// Chart adds an archive to the Helm repository at the server's root.
func (s *Server) Chart(name, version, archive string) {
	file := name + "-" + version + ".tgz"
	s.File("/"+file, archive)
	s.List(name, version, file, Digest(archive))
}

// List adds a release to the index of the Helm repository at the server's root.
func (s *Server) List(name, version, url, digest string) {
	s.mu.Lock()
	s.releases[name] = append(s.releases[name], fmt.Sprintf("{apiVersion: v2, name: %s, version: %q, urls: [%q], digest: %q}",
		name, version, url, strings.TrimPrefix(digest, "sha256:")))
	index := "apiVersion: v1\nentries:\n"
	for _, chart := range slices.Sorted(maps.Keys(s.releases)) {
		index += fmt.Sprintf("  %s: [%s]\n", chart, strings.Join(s.releases[chart], ", "))
	}
	s.mu.Unlock()
	s.File("/index.yaml", index)
}

// Digest returns "sha256:" and the content's hash.
func Digest(content string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) }

// Archive returns a .tar.gz of files by path, and then of entries without content, such as links.
func Archive(t testing.TB, files map[string]string, entries ...tar.Header) string {
	t.Helper()
	var data bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&data, gzip.BestSpeed)
	require.NoError(t, err)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(files[name]))}))
		_, err := io.WriteString(archive, files[name])
		require.NoError(t, err)
	}
	for _, entry := range entries {
		require.NoError(t, archive.WriteHeader(&entry))
	}
	require.NoError(t, archive.Close())
	require.NoError(t, zipped.Close())
	return data.String()
}
