package redact_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/internal/redact"
)

func ExampleURL() {
	fmt.Println(redact.URL("https://me:hunter2@git.example.com/shop.git"))
	// Output: https://git.example.com/shop.git
}

func TestURLAndPattern(t *testing.T) {
	for _, tt := range []struct {
		name, given, url string
		pattern          string // if it differs from url
	}{
		{name: "empty"},
		{name: "no credentials", given: "https://host:8443/a.git", url: "https://host:8443/a.git"},
		{name: "password", given: "https://me:secret@host/a", url: "https://host/a"},
		{name: "token as the user", given: "https://secret@host/a", url: "https://host/a"},
		{name: "unknown scheme", given: "oci://secret@host/a", url: "oci://host/a"},
		{name: "password with / and @", given: "https://me:se/cr@et@host/a", url: "https://host/a"},
		{name: "password with ?", given: "https://me:sec?ret@host/a", url: "https://(hidden)"},
		{name: "password with #", given: "https://me:sec#ret@host/a", url: "https://(hidden)"},
		{name: "password with ://", given: "me:sec://ret@host/a", url: "host/a"},
		{name: "query", given: "https://host/a?token=secret", url: "https://host/a"},
		{name: "query with @", given: "https://host/a?user=a@b&token=secret", url: "https://(hidden)"},
		{name: "query and login", given: "https://me:secret@host/a?token=secret", url: "https://host/a"},
		{name: "query without a scheme", given: "git@host:a?token=secret", url: "git@host:a"},
		{name: "fragment", given: "https://host/a#token=secret", url: "https://host/a"},
		{name: "bare query or wildcard", given: "https://host/a?b", url: "https://host/a", pattern: "https://host/a?b"},
		{name: "SSH user", given: "ssh://git@host/a", url: "ssh://git@host/a"},
		{name: "SSH user, untidy scheme", given: " SSH://git@host/a", url: " SSH://git@host/a"},
		{name: "SSH password", given: "ssh://git:secret@host/a", url: "ssh://host/a"},
		{name: "short SSH user", given: "git@host:a/b", url: "git@host:a/b"},
		{name: "short SSH password", given: "git:secret@host:a", url: "host:a"},
		{name: "short SSH password after an email address", given: "me@example.com:secret@host:a", url: "host:a"},
		{name: "file with @", given: "file:///srv/job@2/a", url: "file:///srv/job@2/a"},
		{name: "path with @ and #", given: "/srv/job@2/c#", url: "/srv/job@2/c#"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			assert.Equal(t, tt.url, redact.URL(tt.given))
			assert.Equal(t, cmp.Or(tt.pattern, tt.url), redact.Pattern(tt.given))
		})
	}
}
