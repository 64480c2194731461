package git

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

// httpServer is a smart HTTP server. go-git follows its redirects, and drops the credentials at another host or port.
type httpServer struct {
	url     string
	auth    transport.AuthMethod
	roots   *x509.CertPool
	proxy   func(*http.Request) (*url.URL, error)
	maxSize int64
}

func newHTTPServer(addr address, opts RepositoryOptions, maxSize int64) (*httpServer, error) {
	if opts.Token != "" && opts.Password != "" {
		return nil, errors.New("give a token or a password, not both")
	}
	server := &httpServer{url: strings.TrimRight(addr.display, "/"), proxy: opts.Proxy, maxSize: maxSize}
	if auth := basicAuth(addr, opts); auth != nil {
		server.auth = auth
	}
	if len(opts.CABundle) == 0 {
		return server, nil
	}
	var err error
	if server.roots, err = x509.SystemCertPool(); err != nil {
		server.roots = x509.NewCertPool()
	}
	if !server.roots.AppendCertsFromPEM(opts.CABundle) {
		return nil, errors.New("the CA bundle holds no PEM certificate")
	}
	return server, nil
}

// basicAuth returns the credentials for HTTP from the options or the URL, or nil if there are none.
func basicAuth(addr address, opts RepositoryOptions) *githttp.BasicAuth {
	user := cmp.Or(opts.Username, addr.user)
	// A token that was read from a file often ends in a newline.
	if token := strings.TrimSpace(opts.Token); token != "" {
		return &githttp.BasicAuth{Username: cmp.Or(user, "x-access-token"), Password: token}
	}
	password := cmp.Or(opts.Password, addr.password)
	if user == "" && password == "" {
		return nil
	}
	return &githttp.BasicAuth{Username: user, Password: password}
}

func (h *httpServer) connect(ctx context.Context) (session, error) {
	// A redirect changes the endpoint, so each session has its own.
	endpoint, err := transport.NewEndpoint(h.url)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	conns := &connections{ctx: ctx}
	s := &httpSession{hangUp: func() { cancel(); conns.wait() }}
	client := &http.Client{Transport: checkedTransport{maxSize: h.maxSize, next: &http.Transport{
		Proxy:             h.proxy,
		TLSClientConfig:   &tls.Config{RootCAs: h.roots, MinVersion: tls.VersionTLS12},
		DisableKeepAlives: true,
		// The context that net/http dials with outlasts the request.
		DialContext: func(_ context.Context, _, hostPort string) (net.Conn, error) { return conns.dial(hostPort) },
	}}}
	if s.git, err = githttp.NewClient(client).NewUploadPackSession(endpoint, h.auth); err == nil {
		s.refs, err = s.git.AdvertisedReferencesContext(ctx)
	}
	if errors.Is(err, transport.ErrEmptyRemoteRepository) {
		s.refs, err = packp.NewAdvRefs(), nil
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

type httpSession struct {
	git    transport.UploadPackSession
	refs   *packp.AdvRefs
	hangUp func()
}

func (s *httpSession) advertised() *packp.AdvRefs { return s.refs }
func (s *httpSession) close()                     { s.hangUp() }

func (s *httpSession) uploadPack(ctx context.Context, req *packp.UploadPackRequest) (io.ReadCloser, error) {
	return s.git.UploadPack(ctx, req)
}

// checkedTransport bounds responses, and turns away those that are not Git's: go-git would put a whole error page
// into its error.
type checkedTransport struct {
	next    http.RoundTripper
	maxSize int64
}

func (t checkedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := checkRedirect(req); err != nil {
		return nil, err
	}
	response, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if err := checkResponse(response); err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{limitReader(response.Body, t.maxSize), response.Body}
	return response, nil
}

func checkResponse(response *http.Response) error {
	code := response.StatusCode
	status := fmt.Sprintf("the server answered %d %s", code, http.StatusText(code))
	switch {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return errors.New(status + ": the credentials are missing, wrong or not allowed to read the repository")
	case code == http.StatusNotFound:
		return errors.New(status + ": the repository does not exist, or needs credentials")
	case code >= http.StatusInternalServerError || code == http.StatusTooManyRequests:
		return outageError{errors.New(status)}
	case code >= http.StatusBadRequest:
		return errors.New(status)
	case code < http.StatusMultipleChoices && !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-git-upload-pack-"):
		return errors.New("the answer is not from a Git server that speaks smart HTTP: is this the clone URL, and are the credentials right?")
	}
	return nil
}
