package permissions

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/syncline-io/syncline/internal/redact"
)

const repositoriesList = "sourceRepos"

type repositoryRule struct {
	rule
	url pattern
	// sshOnly is set for a permitting entry that starts with ssh://. It permits only SSH URLs, although
	// normalizing drops the scheme.
	sshOnly bool
}

// CheckRepository returns a [Denial] unless one entry of the project's sourceRepos permits the URL and no negated one
// matches it. The error never shows credentials that are in the URL.
func (p *Policy) CheckRepository(url string) error {
	if p == nil {
		return nil
	}
	shown := redact.URL(strings.TrimSpace(url))
	subject := "repository " + strconv.Quote(shown)
	// A URL with a login or a trailing slash names the same repository, so neither may bypass a negated entry.
	normal, bare := normalizeRepository(url), normalizeRepository(strings.TrimRight(shown, "/"))
	permitted := false
	for _, r := range p.repositories {
		holds := r.url.holds(normal)
		if r.url.negated && (!holds || !r.url.holds(bare)) {
			return p.forbiddenBy(r.rule, subject)
		}
		permitted = permitted || holds && (!r.sshOnly || isSSH(url))
	}
	if !permitted {
		return p.notListed(repositoriesList, subject)
	}
	return nil
}

func (c *compiler) repositories(entries []string) []repositoryRule {
	rules := make([]repositoryRule, len(entries))
	for i, entry := range entries {
		url, negated := strings.CutPrefix(strings.TrimSpace(entry), "!")
		sign := ""
		if negated {
			sign = "!"
		}
		r := rule{repositoriesList, i, strconv.Quote(sign + redact.Pattern(url))}
		if first := slices.Index(entries, entry); first < i {
			c.warn(r, fmt.Sprintf("repeats entry %d", first))
		}
		if negated && !slices.Contains(entries, "*") {
			c.warn(r, "a negation does not only forbid: this entry permits every other repository")
		}
		rules[i] = repositoryRule{r, c.pattern(r, sign+normalizeRepository(url), '/'), !negated && isSSH(url) && strings.Contains(url, "://")}
	}
	return rules
}

func isSSH(url string) bool {
	scheme, _, hasScheme := strings.Cut(strings.TrimSpace(url), "://")
	if hasScheme {
		return strings.EqualFold(scheme, "ssh")
	}
	host, _, found := strings.Cut(url, ":")
	return found && !strings.Contains(host, "/")
}

// normalizeRepository gives the spellings of one Git URL one form.
func normalizeRepository(url string) string {
	url = strings.ToLower(strings.TrimSpace(url))
	if user, rest, ok := strings.Cut(url, "@"); ok && !strings.Contains(url, "://") {
		url = user + "@" + strings.Replace(rest, ":", "/", 1)
	}
	return strings.TrimSuffix(strings.TrimPrefix(url, "ssh://"), ".git")
}
