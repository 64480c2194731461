package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	gosync "sync"

	"github.com/spf13/pflag"

	"github.com/syncline-io/syncline/sync/render/git"
)

// The environment variables that hold secrets. A flag's value would show in the list of processes.
const (
	tokenVariable         = "SYNCLINE_REPO_TOKEN"
	passphraseVariable    = "SYNCLINE_SSH_PASSPHRASE"
	webhookSecretVariable = "SYNCLINE_WEBHOOK_SECRET"
)

const maxCredentialSize = 1 << 20

type credentialFlags struct {
	username, tokenFile, caFile, sshKeyFile, knownHostsFile string
	tokenFor, registryConfig                                string
	plainHTTP                                               []string
}

func (f *flags) registerCredentials(set *pflag.FlagSet) {
	c := &f.credentials
	set.StringVar(&c.tokenFile, "repo-token-file", "", "the `FILE` with the repository's token or password (default: $"+tokenVariable+")")
	set.StringVar(&c.username, "repo-username", "", "the user `NAME` that goes with the token (default \"x-access-token\")")
	set.StringVar(&c.tokenFor, "repo-token-for", "", "the `URL` of the one server that gets the token (default: that of the source)")
	set.StringVar(&c.registryConfig, "registry-config", "", "the `FILE` with logins for OCI registries (default: Docker's config.json)")
	set.StringSliceVar(&c.plainHTTP, "plain-http", nil, "reach OCI registries without TLS: all, or as --plain-http=HOST only that `HOST` (repeatable)")
	set.Lookup("plain-http").NoOptDefVal = "*"
	set.StringVar(&c.caFile, "repo-ca-file", "", "a `FILE` of certificates to trust besides the system's")
	set.StringVar(&c.sshKeyFile, "ssh-key-file", "", "the `FILE` with the private key; its passphrase is $"+passphraseVariable)
	set.StringVar(&c.knownHostsFile, "ssh-known-hosts-file", "", "the `FILE` that lists the server's key (default ~/.ssh/known_hosts)")
}

// hasCredentials reports whether a URL has a password or, except over SSH, a user name, which is often a token.
func hasCredentials(repo string) bool {
	scheme, rest, isURL := strings.Cut(repo, "://")
	if !isURL {
		user, _, found := strings.Cut(repo, "@")
		return found && strings.Contains(user, ":") && !strings.ContainsAny(user, `/\`)
	}
	authority, _, _ := strings.Cut(rest, "/")
	user, _, found := strings.Cut(authority, "@")
	return found && (strings.Contains(user, ":") || !strings.EqualFold(scheme, "ssh"))
}

// credentials returns the options for logging in to a repository. It reads the files again for every render, so that they
// can be rotated while the verb run is running.
func (s *session) credentials(ctx context.Context, repoURL string) (git.RepositoryOptions, error) {
	given := s.flags.credentials
	options := git.RepositoryOptions{Proxy: http.ProxyFromEnvironment, KnownHostsFile: given.knownHostsFile, SSHPassphrase: s.env.getenv(passphraseVariable)}
	if home := s.env.getenv("HOME"); options.KnownHostsFile == "" && home != "" {
		options.KnownHostsFile = filepath.Join(home, ".ssh", "known_hosts")
	}
	if isSSH(repoURL) && given.sshKeyFile == "" {
		return options, errors.New("SSH needs a private key: give --ssh-key-file")
	}
	var caErr, keyErr, tokenErr error
	options.CABundle, caErr = s.secretFiles.read(ctx, "--repo-ca-file", given.caFile)
	options.SSHKey, keyErr = s.secretFiles.read(ctx, "--ssh-key-file", given.sshKeyFile)
	site := siteOf(repoURL)
	if site != "" && site == s.tokenSite() {
		options.Username = given.username
		options.Token, tokenErr = s.secret(ctx, "--repo-token-file", given.tokenFile, tokenVariable)
	}
	if strings.HasPrefix(site, registryScheme) && options.Token == "" && tokenErr == nil {
		tokenErr = s.addDockerLogin(ctx, site, &options)
	}
	return options, errors.Join(caErr, keyErr, tokenErr)
}

func isSSH(repoURL string) bool {
	if scheme, _, isURL := strings.Cut(repoURL, "://"); isURL {
		return strings.EqualFold(scheme, "ssh")
	}
	host, _, _ := strings.Cut(repoURL, "/")
	return strings.Contains(host, ":") && !filepath.IsAbs(repoURL)
}

// siteOf returns the scheme, host and port of an HTTP(S) or oci:// URL, and "" for any other.
func siteOf(repoURL string) string {
	parsed, err := url.Parse(strings.TrimSpace(repoURL))
	if err != nil || !slices.Contains([]string{"http", "https", "oci"}, parsed.Scheme) {
		return ""
	}
	return parsed.Scheme + "://" + strings.ToLower(parsed.Host)
}

// secret returns the text of a flag's file, or else of an environment variable, without surrounding white
// space or the file's byte-order mark.
func (s *session) secret(ctx context.Context, flag, file, variable string) (string, error) {
	if file == "" {
		return strings.TrimSpace(s.env.getenv(variable)), nil
	}
	data, err := s.secretFiles.read(ctx, flag, file)
	text := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if err == nil && text == "" {
		err = fmt.Errorf("the file of %s is empty", flag)
	}
	return text, err
}

// secretFiles reads files of credentials. It remembers what came from pipes, which can be read only once.
type secretFiles struct {
	mu    gosync.Mutex
	piped map[string][]byte
}

// read returns a file's content. Its errors name the flag and not the file, as the secret itself may have
// been given in place of a file name.
func (f *secretFiles) read(ctx context.Context, flag, file string) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if data, known := f.piped[file]; known || file == "" {
		return data, nil
	}
	data, err := unlessCancelled(ctx, func() ([]byte, error) { return readFileUpTo(file, maxCredentialSize) })
	if err != nil {
		return nil, fmt.Errorf("the file of %s: %w", flag, err)
	}
	if !isRegular(file) {
		if f.piped == nil {
			f.piped = map[string][]byte{}
		}
		f.piped[file] = data
	}
	return data, nil
}
