package git

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

// newRedactor hides credentials in text that came from elsewhere: a server may repeat what it was sent.
func newRedactor(addr address, opts RepositoryOptions) *strings.Replacer {
	secrets := []string{opts.Password, opts.Token, strings.TrimSpace(opts.Token), opts.SSHPassphrase, addr.password}
	if addr.scheme != schemeSSH && addr.password == "" && opts.Password == "" && opts.Token == "" {
		secrets = append(secrets, addr.user)
	}
	if auth := basicAuth(addr, opts); auth != nil {
		secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(auth.Username+":"+auth.Password)))
	}
	// One secret may start with another.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if secret == "" {
			continue
		}
		for _, form := range []string{secret, url.QueryEscape(secret), url.PathEscape(secret)} {
			pairs = append(pairs, form, "[redacted]")
		}
	}
	return strings.NewReplacer(pairs...)
}
