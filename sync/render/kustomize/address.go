package kustomize

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	// fetched matches all that Kustomize would download, and a little more.
	fetched = regexp.MustCompile(`(?i)^https?:`)
	// cloned and onGitHub are for text in lower case, which Kustomize compares too: (?i) would miss that "İ" becomes "i".
	cloned   = regexp.MustCompile(`(?s)^(git::|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@.*[/:]|github\.com[/:])`)
	onGitHub = regexp.MustCompile(`^github\.com[/:]`)

	// urlSecrets are a URL's user and query.
	urlSecrets = regexp.MustCompile(`[^/]*@|\?.*`)
	// sshUser matches the user in an SSH address. It is no secret, and helps to tell one form of address from another.
	sshUser = regexp.MustCompile(`(?i)^(ssh://)?[a-z][a-z0-9-]*@`)

	addressStart = regexp.MustCompile(`(?s)^(?i:git::)?([a-zA-Z]+://)?([a-zA-Z][a-zA-Z0-9-]*@)?(.*)`)
	// repositoryEnds split a path into the repository and a directory of it. The first that matches holds.
	repositoryEnds = []*regexp.Regexp{
		regexp.MustCompile(`(?s)^(.*?_git/[^/]*)(.*)$`),
		regexp.MustCompile(`(?s)^(.*?)//(.*)$`),
		regexp.MustCompile(`(?s)^(.*?\.git)(.*)$`),
	}
	ownerAndName = regexp.MustCompile(`(?s)^([^/]*/[^/]*)(.*)$`)
	manifestFile = regexp.MustCompile(`(?i)^[^?#]*\.(ya?ml|json)(/raw)?($|[?#])|^[^?]*\?(.*&)?path=[^&]*\.(ya?ml|json)($|&)`)
)

// isCloned is true for every reference that Kustomize would clone, and a few more.
func isCloned(reference string) bool { return cloned.MatchString(strings.ToLower(reference)) }

func withoutSecrets(address string) string {
	user := sshUser.FindString(address)
	return user + urlSecrets.ReplaceAllString(address[len(user):], "")
}

// remoteBase is a directory of a Git repository.
type remoteBase struct {
	Repository
	dir string
}

// String has the form of a reference, without credentials.
func (r remoteBase) String() string {
	text := withoutSecrets(r.URL)
	if r.dir != "." {
		text += "//" + r.dir
	}
	if r.Ref != "" {
		text += "?ref=" + r.Ref
	}
	return text
}

// parseRemoteBase reads a reference by Kustomize's rules.
func parseRemoteBase(reference string) (remoteBase, error) {
	address, query, _ := strings.Cut(reference, "?")
	server, rest := cutServer(address)
	repository, dir := cutRepository(rest, server == "file://")
	base := remoteBase{Repository: repositoryOptions(query), dir: path.Clean(strings.TrimLeft(dir, "/"))}
	base.URL = server + repository
	switch {
	case server == "" || repository == "":
		return base, errors.New("is not the address of a Git repository: write it as https://host/owner/repository//directory?ref=tag, or start it with ssh://, file:// or git@")
	case !fs.ValidPath(base.dir):
		return base, errors.New("names a directory outside its repository")
	}
	return base, nil
}

// cutServer returns the start of an address up to its path, or nothing if it has no form that Kustomize knows.
func cutServer(address string) (server, rest string) {
	parts := addressStart.FindStringSubmatch(address)
	scheme, user, rest := strings.ToLower(parts[1]), parts[2], parts[3]
	isGitHub := onGitHub.MatchString(strings.ToLower(rest))
	separators := "/"
	switch {
	case scheme == "file://":
		return scheme, user + rest
	case scheme == "" && (user != "" || isGitHub):
		separators = "/:"
	case scheme != "https://" && scheme != "http://" && scheme != "ssh://":
		return "", ""
	}
	end := strings.IndexAny(rest, separators) + 1
	switch host, rest := rest[:end], rest[end:]; {
	case len(host) < 2:
		return "", ""
	case isGitHub && (user != "" || scheme == "ssh://"):
		return user + "github.com:", rest
	case isGitHub:
		return "https://github.com/", rest
	default:
		return scheme + user + host, rest
	}
}

func cutRepository(whole string, isLocal bool) (repository, dir string) {
	for _, end := range repositoryEnds {
		if parts := end.FindStringSubmatch(whole); parts != nil {
			return parts[1], parts[2]
		}
	}
	if isLocal {
		return whole, ""
	}
	if parts := ownerAndName.FindStringSubmatch(whole); parts != nil {
		return parts[1], parts[2]
	}
	return "", ""
}

// repositoryOptions reads ref, submodules and timeout from a reference's query. Like Kustomize, it ignores what it cannot read.
func repositoryOptions(query string) Repository {
	values, err := url.ParseQuery(query)
	if err != nil {
		values = nil
	}
	submodules, err := strconv.ParseBool(values.Get("submodules"))
	r := Repository{Ref: cmp.Or(values.Get("ref"), values.Get("version")), Submodules: submodules || err != nil}
	for _, unit := range []string{"", "s"} {
		if timeout, err := time.ParseDuration(values.Get("timeout") + unit); err == nil {
			r.Timeout = max(timeout, 0)
			break
		}
	}
	return r
}
