package git_test

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync/render/git"
)

const lfsPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a2146\nsize 12345\n"

func filesOf(t *testing.T, source *gittest.Repo) fs.FS {
	t.Helper()
	snapshot, err := open(t, git.RepositoryOptions{URL: source.URL()}).Snapshot(t.Context(), "")
	require.NoError(t, err)
	return snapshot.FS
}

func TestATreeIsAFileSystem(t *testing.T) {
	source := gittest.New(t)
	source.Commit(map[string]string{"a.b": "1", "a/b": "2", "a/c/d": "3", "a-b": "", "ü ber": "4", "gone/file": "5"})
	source.Remove("gone")
	source.Symlink(map[string]string{"a/up": "../a.b", "deep": "a/c/", "chain": "./a/up", "through": "deep/../b"})
	files := filesOf(t, source)

	require.NoError(t, fstest.TestFS(files, "a.b", "a/b", "a/c/d", "a-b", "ü ber", "a/up"))
	for name, want := range map[string]string{"a/up": "1", "chain": "1", "deep/d": "3", "through": "2"} {
		got, err := fs.ReadFile(files, name)
		require.NoError(t, err)
		assert.Equal(t, want, string(got), name)
	}
	target, err := fs.ReadLink(files, "a/up")
	require.NoError(t, err)
	assert.Equal(t, "../a.b", target)
	for _, name := range []string{"gone", "a.b/c", ".git"} {
		_, err := files.Open(name)
		assert.ErrorIs(t, err, fs.ErrNotExist, name)
	}
}

func TestWhatIsNotInTheRepositoryIsAnErrorAndNotMerelyMissing(t *testing.T) {
	source := gittest.New(t)
	source.Commit(map[string]string{"dir/file": "1", "large.yaml": lfsPointer})
	links := map[string]string{
		"dir/out": "../../file", "back": "../" + filepath.Base(source.Dir()) + "/dir/file", "absolute": path.Join(source.Dir(), "dir/file"),
		"ping": "pong", "pong": "ping", "dir/top": "..", "indirect": "dir/out",
	}
	source.Symlink(links)
	source.Submodule("vendor")
	files := filesOf(t, source)

	for name, want := range map[string]string{
		"dir/out": "link dir/out leaves the repository", "indirect": "link dir/out leaves", "back": "leaves the repository",
		"absolute": "is absolute", "ping": "loops", "dir/top": "loops", "dir/../dir/file": "invalid", "../file": "invalid",
		"vendor": "vendor is a Git submodule", "vendor/app.yaml": "vendor is a Git submodule", "large.yaml": "Git LFS",
	} {
		_, err := files.Open(name)
		assert.ErrorContains(t, err, want, name)
		assert.NotErrorIs(t, err, fs.ErrNotExist, name)
	}
	for name := range links {
		_, err := fs.ReadLink(files, name)
		assert.Error(t, err, "a copy on disk would have the link %s", name)
	}
}

// commitNestedTrees commits levels of trees, in each of which all names stand for the level below.
func commitNestedTrees(t *testing.T, dir string, levels int, names ...string) string {
	t.Helper()
	repo, err := gogit.PlainOpen(dir)
	require.NoError(t, err)
	store := func(obj object.Object) plumbing.Hash {
		encoded := repo.Storer.NewEncodedObject()
		require.NoError(t, obj.Encode(encoded))
		hash, err := repo.Storer.SetEncodedObject(encoded)
		require.NoError(t, err)
		return hash
	}
	below := store(&object.Tree{})
	for range levels {
		// Written by hand, since go-git refuses to encode some of these.
		var raw strings.Builder
		for _, name := range names {
			raw.WriteString(strings.TrimLeft(filemode.Dir.String(), "0") + " " + name + "\x00" + string(below[:]))
		}
		encoded := &plumbing.MemoryObject{}
		encoded.SetType(plumbing.TreeObject)
		_, err = encoded.Write([]byte(raw.String()))
		require.NoError(t, err)
		below, err = repo.Storer.SetEncodedObject(encoded)
		require.NoError(t, err)
	}
	return store(&object.Commit{TreeHash: below}).String()
}

func TestMalformedTreesAreRefused(t *testing.T) {
	dir := gittest.New(t).Dir()
	repo := open(t, git.RepositoryOptions{URL: dir, MaxSize: 500_000})
	for _, test := range []struct{ id, want string }{
		{commitNestedTrees(t, dir, 40, "a", "b"), "too large"},
		{commitNestedTrees(t, dir, 520, "a"), "nested more than"},
		{commitNestedTrees(t, dir, 1, ".."), "forbidden"},
		{commitNestedTrees(t, dir, 1, "a/b"), "forbidden"},
		{commitNestedTrees(t, dir, 1, ".Git"), "forbidden"},
		{commitNestedTrees(t, dir, 1, "a", "a"), "repeated"},
	} {
		_, err := repo.Snapshot(t.Context(), test.id)
		assert.ErrorContains(t, err, test.want)
	}
}
