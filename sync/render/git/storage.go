package git

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// openStorage opens a repository on disk. It is called for every use, because go-git does not notice packs that appear
// later. go-git's PlainOpen refuses every extension, even the one that any use of `git sparse-checkout` leaves behind.
func openStorage(top string) (*filesystem.Storage, error) {
	own := filepath.Join(top, ".git")
	if info, err := os.Stat(own); err != nil {
		own = top
	} else if !info.IsDir() {
		own = pathIn(own, "gitdir: ")
	}
	if _, err := os.Stat(filepath.Join(own, "HEAD")); errors.Is(err, os.ErrNotExist) {
		return nil, errors.New("the path is not the top directory of a Git repository")
	} else if err != nil {
		return nil, err
	}
	common := pathIn(filepath.Join(own, "commondir"), "")
	storage := filesystem.NewStorage(dotgit.NewRepositoryFilesystem(osfs.New(own), osfs.New(common)), cache.NewObjectLRUDefault())
	config, err := storage.Config()
	if err != nil {
		return nil, err
	}
	if extensions := config.Raw.Section("extensions"); extensions.Option("objectFormat") == "sha256" || extensions.Option("refStorage") == "reftable" {
		return nil, errors.New("the repository uses SHA-256 or reftable, which are not supported")
	}
	return storage, nil
}

// pathIn returns the directory that a linked worktree's file, such as .git or commondir, names after prefix. If the file is
// missing, it returns the directory that would hold it.
func pathIn(file, prefix string) string {
	text, _ := os.ReadFile(file)
	named := strings.TrimSpace(strings.TrimPrefix(string(text), prefix))
	if filepath.IsAbs(named) {
		return named
	}
	return filepath.Join(filepath.Dir(file), named)
}

// LocalRemotes returns the URLs of the remotes of a repository on disk. They may hold credentials.
func LocalRemotes(dir string) (urls []string, _ error) {
	storage, err := openStorage(dir)
	if err != nil {
		return nil, err
	}
	defer storage.Close()
	config, err := storage.Config()
	if err != nil {
		return nil, err
	}
	for _, remote := range config.Remotes {
		urls = append(urls, remote.URLs...)
	}
	return urls, nil
}
