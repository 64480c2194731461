package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/syncline-io/syncline/sync/render/git"
)

// withSubmodules returns a snapshot of the repository at url whose submodules are fetched, with the gate's checks and
// limits, when they are first read.
func (g *gate) withSubmodules(ctx context.Context, snapshot git.Snapshot, url string) git.Snapshot {
	if !g.opts.FetchDependencies {
		return snapshot
	}
	return snapshot.WithSubmodules(func(module git.Submodule) (found git.Snapshot, err error) {
		location, err := submoduleURL(url, module.URL)
		if err == nil {
			found, err = g.commit(ctx, location, module.Commit)
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		if err != nil {
			g.unread = cmp.Or(g.unread, fmt.Errorf("a Git submodule: %w", err))
			return git.Snapshot{}, err
		}
		g.fromServer = g.fromServer || isLocal(url) && !isLocal(location)
		return g.withSubmodules(ctx, found, location), nil
	})
}

// serverPart is what comes before the path in a URL, or in the form user@host:path.
var serverPart = regexp.MustCompile(`^[^/]*://[^/]*|^[^/]*:`)

// submoduleURL completes a URL that starts with "./" or "../" as Git does: the parent's URL counts as a directory.
func submoduleURL(parent, given string) (string, error) {
	parent = strings.TrimSpace(parent)
	if !strings.HasPrefix(given, "./") && !strings.HasPrefix(given, "../") {
		if isLocal(given) && !isLocal(parent) { // The parent may be a source that is only a ref.
			return "", errors.New("it is on the local disk, which a repository from a server may not refer to: correct .gitmodules")
		}
		return given, nil
	}
	server := serverPart.FindString(parent)
	dir, absolute := strings.CutPrefix(parent[len(server):], "/")
	joined := path.Join(dir, given)
	if server != "" && (joined == ".." || strings.HasPrefix(joined, "../")) {
		return "", errors.New("its relative URL leads above the server's root")
	}
	if absolute || strings.Contains(server, "://") {
		joined = "/" + joined
	}
	return server + joined, nil
}
