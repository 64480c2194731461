// Package serverurl compares the addresses of API servers.
package serverurl

import (
	"net/url"
	"strings"
)

// Same disregards the case of the host, a default port, a login and a closing slash.
func Same(a, b string) bool { return normal(a) == normal(b) }

func normal(server string) string {
	if !strings.Contains(server, "://") { // as a kubeconfig allows
		server = "https://" + server
	}
	parsed, err := url.Parse(server)
	if err != nil {
		return server
	}
	defaultPort := ":443"
	if parsed.Scheme == "http" {
		defaultPort = ":80"
	}
	return parsed.Scheme + "://" + strings.TrimSuffix(strings.ToLower(parsed.Host), defaultPort) + strings.TrimRight(parsed.Path, "/")
}
