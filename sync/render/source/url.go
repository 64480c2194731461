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
	scheme, start, rest := schemeOf(url), "", url
	if at := strings.Index(url, "://"); at >= 0 {
		start, rest = url[:at+len("://")], url[at+len("://"):]
	}
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		// Over HTTP, a user name alone is often a token. Over SSH it is part of the address.
		if strings.Contains(rest[:at], ":") || start != "" && scheme != "ssh" && scheme != "file" {
			rest = rest[at+1:]
		}
	}
	if at := strings.IndexAny(rest, "?#"); at >= 0 && start != "" {
		rest = rest[:at]
	}
	return start + rest
}
