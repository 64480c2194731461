package git

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/config"
)

// Submodule is a commit of another repository, which a tree holds at a path.
type Submodule struct {
	// Path is its directory, from the top of the repository that has it.
	Path string
	// URL is as in .gitmodules, so it may start with "./" or "../", from the URL of the repository that has it.
	URL string
	// Commit is the full commit id.
	Commit string
}

// WithSubmodules returns the snapshot with the files of its submodules in place. It calls fetch for each when it is first
// read, once and one at a time, so a submodule that nothing reads costs nothing. Nested ones are there if fetch returns a
// snapshot that has its own. Both snapshots must be those of a [Repository].
func (s Snapshot) WithSubmodules(fetch func(Submodule) (Snapshot, error)) Snapshot {
	if files, ok := s.FS.(treeFS); ok {
		root := *files.root
		root.modules = &modules{fetch: fetch, declared: sync.OnceValues(files.root.declaredModules), mounted: map[string]mount{}}
		s.FS = treeFS{root: &root}
	}
	return s
}

// modules has the submodules of one repository's tree, by their paths within it.
type modules struct {
	fetch    func(Submodule) (Snapshot, error) // nil if none is fetched
	declared func() (map[string]string, error)

	mu      sync.Mutex
	mounted map[string]mount
}

type mount struct {
	root *node
	err  error
}

// declaredModules reads the URL of each submodule from the .gitmodules of a root.
func (n *node) declaredModules() (map[string]string, error) {
	urls, declared := map[string]string{}, config.New()
	file := n.child(".gitmodules")
	if file != nil && config.NewDecoder(strings.NewReader(strings.TrimPrefix(file.data, "\ufeff"))).Decode(declared) != nil {
		return nil, errors.New(".gitmodules is not in the format of Git's configuration")
	}
	for _, module := range declared.Section("submodule").Subsections {
		urls[path.Clean(module.Option("path"))] = module.Option("url")
	}
	return urls, nil
}

// owner returns the submodules of the innermost repository around the current directory, and the path from that repository's
// root to the directory's entry name.
func (l *lookup) owner(name string) (*modules, string) {
	for _, n := range slices.Backward(l.trail) {
		if n.modules != nil {
			return n.modules, name
		}
		name = path.Join(n.name, name)
	}
	return &modules{}, name
}

// orMounted returns an entry of the current directory, or its files if it is a submodule that has been fetched.
func (l *lookup) orMounted(entry *node) *node {
	if entry.commit == "" {
		return entry
	}
	m, name := l.owner(entry.name)
	m.mu.Lock()
	defer m.mu.Unlock()
	if root := m.mounted[name].root; root != nil {
		return root
	}
	return entry
}

// enterSubmodule fetches the submodule that the lookup has reached, and makes its root the current directory.
func (l *lookup) enterSubmodule() error {
	m, name := l.owner(".")
	if m.fetch == nil {
		return fmt.Errorf("%s is a Git submodule, which is not fetched: have dependencies fetched, or use its repository as a source of its own", l.pathOf("."))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	found, known := m.mounted[name]
	if !known {
		found.root, found.err = m.load(name, l.current())
		m.mounted[name] = found
	}
	if found.err != nil {
		return submoduleError{path: l.pathOf("."), cause: found.err}
	}
	l.trail[len(l.trail)-1] = found.root
	return nil
}

func (m *modules) load(name string, link *node) (*node, error) {
	urls, err := m.declared()
	if err != nil {
		return nil, err
	}
	if urls[name] == "" {
		return nil, fmt.Errorf(".gitmodules has no URL for the path %s", name)
	}
	snapshot, err := m.fetch(Submodule{Path: name, URL: urls[name], Commit: link.commit})
	if err != nil {
		return nil, err
	}
	files, ok := snapshot.FS.(treeFS)
	if !ok {
		return nil, errors.New("WithSubmodules needs snapshots that a Repository has returned")
	}
	root := *files.root
	root.name = link.name
	if root.modules == nil {
		root.modules = &modules{}
	}
	return &root, nil
}

// submoduleError is the failure to fetch a submodule. It is never an [fs.ErrNotExist], whatever its cause, since the objects
// of a file that does not exist may be pruned.
type submoduleError struct {
	path  string
	cause error
}

func (e submoduleError) Error() string {
	return fmt.Sprintf("the Git submodule %s: %v", e.path, e.cause)
}

func (e submoduleError) Unwrap() error {
	if errors.Is(e.cause, fs.ErrNotExist) {
		return nil
	}
	return e.cause
}
