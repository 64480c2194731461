package git

import (
	"errors"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
)

const (
	schemeFile  = "file"
	schemeHTTP  = "http"
	schemeHTTPS = "https"
	schemeSSH   = "ssh"
)

// address is a repository's URL taken apart.
type address struct {
	scheme, host, port, path string
	user, password           string
	display                  string // without credentials
}

var scpForm = regexp.MustCompile(`^(?:([^@:/]+)@)?(\[[0-9A-Fa-f:.]+\]|[^@:/\[\]]+):([^@]+)$`)

// parseAddress parses a repository's URL or path. Its errors never quote the input: there is no telling where a malformed
// URL has its password.
func parseAddress(raw string) (address, error) {
	raw = strings.TrimSpace(raw)
	firstElement, _, _ := strings.Cut(raw, "/")
	switch {
	case raw == "":
		return address{}, errors.New("the URL is empty")
	case strings.ContainsFunc(raw, unicode.IsControl):
		return address{}, errors.New("the URL contains a control character")
	case strings.Contains(raw, "://"):
		return parseURL(raw)
	case filepath.IsAbs(raw) || !strings.ContainsAny(firstElement, ":@"):
		return address{scheme: schemeFile, path: raw, display: raw}, nil
	}
	parts := scpForm.FindStringSubmatch(raw)
	if parts == nil {
		return address{}, errors.New("the URL is not of the form scheme://host/path or user@host:path")
	}
	return address{scheme: schemeSSH, user: parts[1], host: strings.Trim(parts[2], "[]"), path: parts[3], display: raw}, nil
}

func parseURL(raw string) (address, error) {
	u, err := url.Parse(raw)
	if err != nil {
		return address{}, errors.New("the URL is malformed; special characters in a password must be percent-encoded")
	}
	addr := address{scheme: u.Scheme, host: u.Hostname(), port: u.Port(), path: u.Path, user: u.User.Username()}
	addr.password, _ = u.User.Password()
	if err := checkURL(u); err != nil {
		return address{}, err
	}
	u.User = nil
	// Over HTTP, a user name alone is often a token.
	if addr.scheme == schemeSSH && addr.user != "" {
		u.User = url.User(addr.user)
	}
	if addr.scheme == schemeSSH && strings.HasPrefix(addr.path, "/~") {
		addr.path = addr.path[1:]
	}
	addr.display = u.String()
	return addr, nil
}

func checkURL(u *url.URL) error {
	switch {
	case u.RawQuery != "" || u.Fragment != "":
		return errors.New("the URL has a query or a fragment; give the revision, path and credentials apart from it")
	case u.Scheme == schemeFile:
		if u.Host != "" && u.Host != "localhost" || u.Path == "" {
			return errors.New("the URL is not of the form file:///absolute/path")
		}
	case u.Scheme != schemeHTTP && u.Scheme != schemeHTTPS && u.Scheme != schemeSSH:
		return errors.New("the URL's scheme is not https, http, ssh or file")
	case u.Hostname() == "":
		return errors.New("the URL has no host")
	case strings.Contains(u.EscapedPath(), "@"):
		// This is how a password with a slash in it parses.
		return errors.New(`the URL has "@" in its path; special characters in a password or path must be percent-encoded`)
	}
	return nil
}

// identity returns a text that is the same for the HTTPS, SSH and scp forms of one repository, whose ports and users differ.
func (a address) identity() string {
	// GitHub and GitLab serve SSH on port 443 under these names.
	host := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(a.host), "ssh."), "altssh.")
	return host + strings.TrimSuffix(strings.ToLower(path.Clean("/"+a.path)), ".git")
}
