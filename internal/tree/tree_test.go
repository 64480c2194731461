package tree_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/tree"
)

func link(target string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
}

func roomy() tree.Reader {
	return tree.Reader{MaxFileSize: 100, MaxTotalSize: 1000, MaxFiles: 100, MaxDepth: 10}
}

func ExampleResolve() {
	fsys := fstest.MapFS{"base/app.yaml": {}, "prod/base": link("../base")}
	fmt.Println(tree.Resolve(fsys, "prod/base/app.yaml"))
	_, err := tree.Resolve(fsys, "prod/../../app.yaml")
	fmt.Println(err)
	// Output:
	// base/app.yaml <nil>
	// read prod/../../app.yaml: leads outside the source
}

func TestLinksBecomeCopies(t *testing.T) {
	fsys := fstest.MapFS{
		"shared/file": {Data: []byte("x")}, "app/.git/config": {},
		"app/dir": link("../shared"), "app/broken": link("nothing"), "app/self": link("."),
	}
	files, reader := tree.Files{}, roomy()
	require.NoError(t, reader.ReadDir(t.Context(), fsys, "app", files, "copy"))
	assert.Equal(t, []string{"copy", "copy/broken", "copy/dir", "copy/dir/file"}, slices.Sorted(maps.Keys(files)))
	assert.True(t, files["copy/broken"].IsBrokenLink())
	assert.Equal(t, "x", string(files["copy/dir/file"].Data))
}

func TestLinksDoNotLeadOutOfADirectoryOnDisk(t *testing.T) {
	outer := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(outer, "private"), nil, 0o600))
	for _, target := range []string{"../private", filepath.Join(outer, "private")} {
		inner, err := os.MkdirTemp(outer, "") // it must be beside the file
		require.NoError(t, err)
		require.NoError(t, os.Symlink(target, filepath.Join(inner, "link")))
		reader := roomy()
		assert.ErrorIs(t, reader.ReadDir(t.Context(), os.DirFS(inner), ".", tree.Files{}, "."), tree.ErrOutside)
		_, err = reader.ReadFile(os.DirFS(inner), "link")
		assert.ErrorIs(t, err, tree.ErrOutside)
	}
	_, err := tree.Resolve(fstest.MapFS{"a": link("b"), "b": link("a")}, "a")
	assert.ErrorContains(t, err, "too many symbolic links")
}

func TestLimits(t *testing.T) {
	fsys := fstest.MapFS{"a/b/c": {Data: []byte("12345")}, "d": {Data: []byte("12345")}}
	exact := tree.Reader{MaxFileSize: 5, MaxTotalSize: 10, MaxFiles: 5, MaxDepth: 2}
	for name, lower := range map[string]func(*tree.Reader){
		"MaxFileSize": func(r *tree.Reader) { r.MaxFileSize-- }, "MaxTotalSize": func(r *tree.Reader) { r.MaxTotalSize-- },
		"MaxFiles": func(r *tree.Reader) { r.MaxFiles-- }, "MaxDepth": func(r *tree.Reader) { r.MaxDepth-- },
	} {
		reader := exact
		lower(&reader)
		assert.ErrorContains(t, reader.ReadDir(t.Context(), fsys, ".", tree.Files{}, "."), "("+name+")")
	}
	assert.NoError(t, exact.ReadDir(t.Context(), fsys, ".", tree.Files{}, "."))
}
