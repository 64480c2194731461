package git

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"time"
)

const (
	defaultTimeout      = 2 * time.Minute
	defaultMaxSize      = 256 << 20
	defaultCacheSize    = 128 << 20
	defaultCacheCommits = 32
)

// RepositoryOptions says where a repository is and how to reach it. Only URL is required. Credentials that the URL's
// protocol has no use for are ignored, and a limit that is zero or negative has its default.
//
// Printing or logging RepositoryOptions shows the URL without credentials, and nothing else.
type RepositoryOptions struct {
	// URL is https://host/path, http://host/path, ssh://user@host/path, user@host:path, file:///path or a local path.
	URL string

	// Username and Password are for HTTP(S), and win over those in the URL. Username is also the user for SSH
	// if the URL has none; the default there is "git".
	Username, Password string
	// Token is an access token for HTTP(S). It is sent as the password of Username, by default "x-access-token".
	Token string
	// IdentityToken is only for an OCI registry, which package source reaches with these options too. It is the refresh token
	// that Docker stores under that name, and the registry's token service exchanges it for an access token.
	IdentityToken string
	// CABundle holds PEM certificates to trust for HTTPS, besides those of the system.
	CABundle []byte
	// Proxy picks a proxy for HTTP(S), as [http.ProxyFromEnvironment] does. Nil means none.
	Proxy func(*http.Request) (*url.URL, error)

	// SSHKey is a private key in PEM or OpenSSH form. SSH requires it.
	SSHKey []byte
	// SSHPassphrase decrypts SSHKey.
	SSHPassphrase string
	// KnownHosts is the text of an OpenSSH known_hosts file. SSH requires that it or KnownHostsFile lists the
	// server's key.
	//
	// It may have hashed hosts, wildcards, @cert-authority and @revoked.
	KnownHosts []byte
	// KnownHostsFile is the path of such a file. It is read for every connection, so keys can be rotated.
	KnownHostsFile string

	// Timeout bounds one call of a [Repository]. The default is 2 minutes.
	Timeout time.Duration
	// MaxSize is the most bytes, uncompressed, in one fetch and in the files of one commit. The default is 256 MiB.
	MaxSize int64
	// CacheSize and CacheCommits bound the commits that are kept in memory, in bytes and in number. The commit
	// used last is kept whatever its size. The defaults are 128 MiB and 32.
	CacheSize    int64
	CacheCommits int
}

// String shows no credentials.
func (o RepositoryOptions) String() string {
	addr, err := parseAddress(o.URL)
	if err != nil {
		return "git.RepositoryOptions{URL: invalid}"
	}
	return fmt.Sprintf("git.RepositoryOptions{URL: %q}", addr.display)
}

// GoString shows no credentials.
func (o RepositoryOptions) GoString() string { return o.String() }

// LogValue shows no credentials.
func (o RepositoryOptions) LogValue() slog.Value { return slog.StringValue(o.String()) }
