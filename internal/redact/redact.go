// Package redact removes credentials from URLs that are shown or stored.
//
// It does not use net/url: a malformed URL must lose its password too, and a password with an unescaped "/" would be
// parsed as a path.
package redact

import "strings"

// URL removes the login, query and fragment from a URL, a Git address of the form user@host:path, or a local path.
// An SSH user without a password, such as "git@", is part of the address and stays. Over HTTP a user name alone is
// often a token, and is removed.
func URL(url string) string {
	scheme, rest := cutScheme(url)
	if scheme == "" { // in a path, "?" and "#" are ordinary characters
		return Pattern(url)
	}
	return scheme + withoutQuery(withoutLogin(scheme, rest))
}

// Pattern is [URL] for a glob pattern, in which "?" is a wildcard. It starts a query only if "=" follows.
func Pattern(pattern string) string {
	scheme, rest := cutScheme(pattern)
	rest = withoutLogin(scheme, rest)
	if location := withoutQuery(rest); strings.Contains(rest[len(location):], "=") {
		rest = location
	}
	return scheme + rest
}

// cutScheme returns the scheme with its "://". A "://" inside a password does not count.
func cutScheme(url string) (scheme, rest string) {
	if name, rest, found := strings.Cut(url, "://"); found && !strings.ContainsAny(name, ":@") {
		return name + "://", rest
	}
	return "", url
}

func withoutLogin(scheme, rest string) string {
	at := strings.LastIndex(rest, "@")
	if at < 0 {
		return rest
	}
	login := rest[:at]
	switch scheme = strings.ToLower(strings.TrimSpace(scheme)); {
	case strings.ContainsAny(login, "?#"):
		// Either side of the "@" may be the secret: a password that contains "?", or a query that contains "@".
		return "(hidden)"
	case !strings.Contains(login, ":") && (scheme == "" || scheme == "ssh://" || scheme == "file://"):
		return rest
	default:
		return rest[at+1:]
	}
}

func withoutQuery(url string) string {
	if i := strings.IndexAny(url, "?#"); i >= 0 {
		return url[:i]
	}
	return url
}
