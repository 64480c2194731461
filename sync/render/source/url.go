package source

import (
	"path/filepath"
	"slices"
	"strings"
)

// schemeOf returns the scheme in lower case, or "" for a path and for the form user@host:path.
func schemeOf(url string) string {
	scheme, _, found := strings.Cut(strings.TrimSpace(url), "://")
	if !found {
		return ""
	}
	return strings.ToLower(scheme)
}

func isHTTP(url string) bool { return slices.Contains([]string{"http", "https"}, schemeOf(url)) }

// isLocal holds for every URL that package git would look for on this machine's disk.
func isLocal(url string) bool {
	url = strings.TrimSpace(url)
	if strings.Contains(url, "://") {
		return schemeOf(url) == "file"
	}
	first, _, _ := strings.Cut(url, "/")
	return filepath.IsAbs(url) || !strings.Contains(first, ":")
}

// withoutCredentials does not parse the URL, as a malformed one must lose its password too.
func withoutCredentials(url string) string {
	scheme, rest, found := strings.Cut(url, "://")
	if !found {
		if user, address, found := strings.Cut(url, "@"); found && strings.Contains(user, ":") {
			return address[strings.LastIndex(address, "@")+1:]
		}
		return url
	}
	at, query := strings.LastIndex(rest, "@"), strings.IndexAny(rest, "?#")
	if query >= 0 && query < at { // Either side may be the secret: a password with "?", or a query with "@".
		return scheme + "://" + hiddenText
	}
	if query >= 0 {
		rest = rest[:query]
	}
	// Over HTTP, a user name alone is often a token. Over SSH it is part of the address.
	if at >= 0 && (strings.Contains(rest[:at], ":") || !slices.Contains([]string{"ssh", "file"}, schemeOf(url))) {
		rest = rest[at+1:]
	}
	return scheme + "://" + rest
}
