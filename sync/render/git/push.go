package git

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// Push is a branch or tag that was created, moved or deleted.
type Push struct {
	// URLs are the forms of the repository's URL that the sender gave, without credentials.
	URLs []string
	// Ref is the full name, such as "refs/heads/main".
	Ref string
	// DefaultBranch is the short name of the branch that HEAD means, if the sender gave it.
	DefaultBranch string
}

// Concerns reports whether the push may have changed what a revision of the repository at url resolves to.
// The HTTPS, SSH and scp forms of a URL match each other, whatever their case, user, port and ".git".
func (p Push) Concerns(url, revision string) bool {
	return p.isOf(url) && p.moves(revision)
}

func (p Push) isOf(url string) bool {
	wanted, err := parseAddress(url)
	return err == nil && slices.ContainsFunc(p.URLs, func(given string) bool {
		addr, err := parseAddress(given)
		return err == nil && addr.identity() == wanted.identity()
	})
}

func (p Push) moves(revision string) bool {
	if revision == "" || revision == headRef {
		return p.DefaultBranch == "" || p.Ref == branchPrefix+p.DefaultBranch
	}
	// A range or a version may be among tags with any prefix.
	_, isRange := parseRange(revision)
	if strings.HasPrefix(p.Ref, tagPrefix) && (isRange || isVersion(revision) && strings.HasSuffix(p.Ref, revision)) {
		return true
	}
	return slices.Contains(refNames(revision), p.Ref)
}

// payloadRepository has the fields of GitHub's "repository", and of GitLab's "project" and "repository".
type payloadRepository struct {
	CloneURL      string `json:"clone_url"`
	SSHURL        string `json:"ssh_url"`
	HTMLURL       string `json:"html_url"`
	GitHTTPURL    string `json:"git_http_url"`
	GitSSHURL     string `json:"git_ssh_url"`
	WebURL        string `json:"web_url"`
	DefaultBranch string `json:"default_branch"`
}

func parsePush(body []byte) (Push, error) {
	var payload struct {
		Ref        string            `json:"ref"`
		Repository payloadRepository `json:"repository"`
		Project    payloadRepository `json:"project"`
	}
	if err := json.Unmarshal(body, &payload); err != nil {
		return Push{}, errors.New("the payload is not the JSON of a push")
	}
	push := Push{Ref: payload.Ref}
	for _, repo := range []payloadRepository{payload.Repository, payload.Project} {
		if repo.DefaultBranch != "" {
			push.DefaultBranch = repo.DefaultBranch
		}
		for _, url := range []string{repo.CloneURL, repo.SSHURL, repo.HTMLURL, repo.GitHTTPURL, repo.GitSSHURL, repo.WebURL} {
			if addr, err := parseAddress(url); err == nil && !slices.Contains(push.URLs, addr.display) {
				push.URLs = append(push.URLs, addr.display)
			}
		}
	}
	if push.Ref == "" || len(push.URLs) == 0 {
		return Push{}, errors.New("the payload names no ref or no repository")
	}
	return push, nil
}
