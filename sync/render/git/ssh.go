package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"golang.org/x/crypto/ssh"
)

const maxServerMessage = 1024

// sshServer runs git-upload-pack over SSH. go-git's own transport is of no use here: it connects without a context,
// and obeys ~/.ssh/config and proxy variables.
type sshServer struct {
	hostPort, user string
	command        string
	key            ssh.Signer
	knownHosts     []byte
	knownHostsFile string
	maxSize        int64
}

func newSSHServer(addr address, opts RepositoryOptions, maxSize int64) (*sshServer, error) {
	switch {
	case len(opts.SSHKey) == 0:
		return nil, errors.New("SSH needs a private key: set SSHKey")
	case len(opts.KnownHosts) == 0 && opts.KnownHostsFile == "":
		return nil, errors.New("SSH needs known_hosts to verify the server")
	case addr.path == "" || strings.HasPrefix(addr.path, "-"):
		return nil, errors.New(`the URL's path is empty or starts with "-"`)
	}
	key, err := parseKey(opts.SSHKey, opts.SSHPassphrase)
	if err != nil {
		return nil, fmt.Errorf("the SSH key cannot be read: %w", err)
	}
	return &sshServer{
		hostPort:       net.JoinHostPort(addr.host, cmp.Or(addr.port, "22")),
		user:           cmp.Or(addr.user, opts.Username, "git"),
		command:        "git-upload-pack '" + strings.ReplaceAll(addr.path, "'", `'\''`) + "'",
		key:            key,
		knownHosts:     bytes.Clone(opts.KnownHosts),
		knownHostsFile: opts.KnownHostsFile,
		maxSize:        maxSize,
	}, nil
}

func parseKey(pem []byte, passphrase string) (ssh.Signer, error) {
	pem = bytes.TrimPrefix(pem, []byte(byteOrderMark))
	key, err := ssh.ParsePrivateKey(pem)
	if _, encrypted := errors.AsType[*ssh.PassphraseMissingError](err); encrypted && passphrase != "" {
		return ssh.ParsePrivateKeyWithPassphrase(pem, []byte(passphrase))
	}
	return key, err
}

func (h *sshServer) connect(ctx context.Context) (session, error) {
	ctx, cancel := context.WithCancel(ctx)
	conns := &connections{ctx: ctx}
	s := &sshSession{hangUp: func() { cancel(); conns.wait() }}
	var err error
	if s.client, err = h.logIn(conns); err == nil {
		err = s.start(h.command, h.maxSize)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (h *sshServer) hostKeys() (hostKeys, error) {
	if h.knownHostsFile == "" {
		return findHostKeys(h.hostPort, h.knownHosts)
	}
	text, err := os.ReadFile(h.knownHostsFile)
	if err != nil {
		return hostKeys{}, fmt.Errorf("the known_hosts file cannot be read: %w", err)
	}
	return findHostKeys(h.hostPort, h.knownHosts, text)
}

func (h *sshServer) logIn(conns *connections) (*ssh.Client, error) {
	known, err := h.hostKeys()
	if err != nil {
		return nil, err
	}
	conn, err := conns.dial(h.hostPort)
	if err != nil {
		return nil, err
	}
	secured, channels, requests, err := ssh.NewClientConn(conn, h.hostPort, &ssh.ClientConfig{
		User:              h.user,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(h.key)},
		HostKeyCallback:   known.verify,
		HostKeyAlgorithms: known.algorithms(),
	})
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(secured, channels, requests), nil
}

type sshSession struct {
	client         *ssh.Client
	stdin          io.WriteCloser
	stdout, stderr io.Reader
	refs           *packp.AdvRefs
	fetched        bool
	hangUp         func()
}

func (s *sshSession) start(command string, maxSize int64) error {
	process, err := s.client.NewSession()
	if err != nil {
		return err
	}
	stdin, inErr := process.StdinPipe()
	stdout, outErr := process.StdoutPipe()
	stderr, errErr := process.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr, process.Start(command)); err != nil {
		return err
	}
	s.stdin, s.stdout, s.stderr = stdin, limitReader(stdout, maxSize), stderr
	advertised := packp.NewAdvRefs()
	switch err := advertised.Decode(s.stdout); {
	case errors.Is(err, packp.ErrEmptyInput):
		// The command has ended, and says why on its standard error.
		message, _ := io.ReadAll(io.LimitReader(s.stderr, maxServerMessage))
		return fmt.Errorf("the server refused to read the repository: %q", bytes.TrimSpace(message))
	case err != nil && !errors.Is(err, packp.ErrEmptyAdvRefs):
		return err
	}
	s.refs = advertised
	return nil
}

func (s *sshSession) advertised() *packp.AdvRefs { return s.refs }

func (s *sshSession) uploadPack(_ context.Context, req *packp.UploadPackRequest) (io.ReadCloser, error) {
	s.fetched = true
	var message bytes.Buffer
	if err := errors.Join(req.UploadRequest.Encode(&message), pktline.NewEncoder(&message).EncodeString("done\n")); err != nil {
		return nil, err
	}
	if _, err := message.WriteTo(s.stdin); err != nil {
		return nil, err
	}
	response := packp.NewUploadPackResponse(req)
	return response, response.Decode(io.NopCloser(s.stdout))
}

func (s *sshSession) close() {
	if s.refs != nil && !s.fetched {
		// Asking for nothing lets the server end without logging an error.
		_ = pktline.NewEncoder(s.stdin).Flush()
	}
	s.hangUp()
	if s.client != nil {
		_ = s.client.Wait()
	}
}
