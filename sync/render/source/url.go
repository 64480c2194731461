package source

import (
	"path/filepath"
	"slices"
	"strings"
)

// Repositories returns the URLs that the sources read, each once. A project checks them as the application's
// Repositories.
func Repositories(specs []Spec) (urls []string) {
	for _, spec := range specs {
		if !slices.Contains(urls, spec.RepoURL) {
			urls = append(urls, spec.RepoURL)
		}
	}
	return urls
}

// schemeOf returns the scheme in lower case, or "" for a path and for the form user@host:path.
func schemeOf(url string) string {
	scheme, _, found := strings.Cut(strings.TrimSpace(url), "://")
	if !found {
		return ""
	}
	return strings.ToLower(scheme)
}

func isHTTP(url string) bool { return slices.Contains([]string{"http", "https"}, schemeOf(url)) }

// isLocal reports whether package git would look for the URL on this machine's disk.
func isLocal(url string) bool {
	url = strings.TrimSpace(url)
	if strings.Contains(url, "://") {
		return schemeOf(url) == "file"
	}
	first, _, _ := strings.Cut(url, "/")
	return filepath.IsAbs(url) || !strings.Contains(first, ":")
}
