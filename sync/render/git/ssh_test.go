package git_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync/render/git"
)

func keyText(key ssh.PublicKey) string { return string(ssh.MarshalAuthorizedKey(key)) }

func certifiedHostKey(t *testing.T, authority ssh.Signer) ssh.Signer {
	t.Helper()
	key, _ := newKey(t)
	cert := &ssh.Certificate{Key: key.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{"127.0.0.1"}, ValidBefore: ssh.CertTimeInfinity}
	require.NoError(t, cert.SignCert(rand.Reader, authority))
	signer, err := ssh.NewCertSigner(cert, key)
	require.NoError(t, err)
	return signer
}

func TestTheHostKeyIsVerified(t *testing.T) {
	source := gittest.New(t)
	commitVersion(source, "one")
	authority, _ := newKey(t)
	stranger, _ := newKey(t)
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	rsaHost, err := ssh.NewSignerFromKey(rsaKey)
	require.NoError(t, err)
	server := serveSSH(t, certifiedHostKey(t, authority), rsaHost)
	host := knownhosts.Normalize(server.addr)
	right, wrong, ca := " "+keyText(server.hostKey), " "+keyText(stranger.PublicKey()), " "+keyText(authority.PublicKey())

	for name, test := range map[string]struct{ knownHosts, want string }{
		"right key":          {host + right, ""},
		"RSA key":            {host + " " + keyText(rsaHost.PublicKey()), ""},
		"one of two":         {host + wrong + "other," + host + right, ""},
		"hashed":             {knownhosts.HashHostname(host) + right, ""},
		"wildcard":           {"[127.0.0.?]:*" + right, ""},
		"as people save it":  {"\ufeff" + host + strings.TrimRight(right, "\n") + " note\r\n\r\n# comment\r\nnot a key\r\n", ""},
		"authority":          {"@cert-authority " + host + ca, ""},
		"wrong key":          {host + wrong, "is not the one in known_hosts"},
		"other port":         {"127.0.0.1" + right, "no host key for " + host},
		"other hashed host":  {knownhosts.HashHostname("other") + right, "no host key"},
		"negated":            {"*,!" + host + right, "no host key"},
		"unknown marker":     {"@other " + host + right, "no host key"},
		"revoked":            {host + right + "@revoked *" + right, "revoked"},
		"wrong authority":    {"@cert-authority " + host + wrong, "no authorities"},
		"revoked authority":  {"@cert-authority " + host + ca + "@revoked *" + ca, "revoked"},
		"authority as a key": {host + ca, "is not the one in known_hosts"},
	} {
		t.Run(name, func(t *testing.T) {
			opts := server.options(source.Dir())
			opts.KnownHosts = []byte(test.knownHosts)
			_, err := open(t, opts).Resolve(t.Context(), "")
			if test.want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, test.want)
			}
		})
	}
}

func TestTheKnownHostsFileIsReadForEveryConnection(t *testing.T) {
	source := gittest.New(t)
	commitVersion(source, "one")
	opts := serveSSH(t).options(source.Dir())
	text := opts.KnownHosts
	opts.KnownHosts, opts.KnownHostsFile = nil, filepath.Join(t.TempDir(), "known_hosts")
	repo := open(t, opts)

	_, err := repo.Resolve(t.Context(), "")
	require.ErrorContains(t, err, "known_hosts file cannot be read")
	require.NoError(t, os.WriteFile(opts.KnownHostsFile, text, 0o600))
	requireVersion(t, repo, "", "one")
}

func TestSSHKeys(t *testing.T) {
	source := gittest.New(t)
	commitVersion(source, "one")
	server := serveSSH(t)
	opts := server.options(source.Dir())

	block, err := ssh.MarshalPrivateKeyWithPassphrase(server.userKey, "", []byte(token))
	require.NoError(t, err)
	opts.SSHKey = pem.EncodeToMemory(block)
	_, err = git.NewRepository(opts)
	require.ErrorContains(t, err, "passphrase")
	opts.SSHPassphrase = token
	requireVersion(t, open(t, opts), "", "one")

	_, stranger := newKey(t)
	opts.SSHKey = encodeKey(t, stranger)
	_, err = open(t, opts).Resolve(t.Context(), "")
	assert.ErrorContains(t, err, "unable to authenticate")
}

func TestThePathStaysTextInTheSSHCommand(t *testing.T) {
	source := gittest.New(t)
	commitVersion(source, "one")
	odd := filepath.Join(t.TempDir(), "it's $HOME; really")
	server := serveSSH(t)

	_, err := open(t, server.options(odd)).Resolve(t.Context(), "")
	require.ErrorContains(t, err, "does not appear to be a git repository")
	require.NoError(t, os.Symlink(source.Dir(), odd))
	requireVersion(t, open(t, server.options(odd)), "", "one")
}

func TestAStalledSSHFetchIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	id := strings.Repeat("a", 40)
	server := serveCommands(t, func(_ string, channel ssh.Channel) {
		line := id + " HEAD\x00shallow\n"
		_, _ = fmt.Fprintf(channel, "%04x%s0000", len(line)+4, line)
		_, _ = channel.Read(make([]byte, 1))
		cancel()
		_, _ = io.Copy(io.Discard, channel)
	})
	_, err := open(t, server.options("/repo")).Snapshot(ctx, id)
	assert.ErrorIs(t, err, context.Canceled)
}
