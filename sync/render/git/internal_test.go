package git

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/internal/testkit"
)

func TestAShortIDThatFitsTwoCommitsIsAmbiguous(t *testing.T) {
	ids := []string{"abcdef01", "abcdef02", "abcdef01"}
	_, err := onlyMatch("abcdef0", ids)
	require.ErrorContains(t, err, "ambiguous")
	id, err := onlyMatch("abcdef01", ids)
	require.NoError(t, err)
	assert.Equal(t, "abcdef01", id)
}

func TestALinkReadsWhatItWouldInAConfinedDirectory(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, treeFS{root: treeWith(&node{name: "link", data: "plain"})}))
	disk, err := os.OpenRoot(dir)
	require.NoError(t, err)
	defer disk.Close()

	testkit.Check(t, func(t *rapid.T) {
		elements := rapid.SliceOfN(rapid.SampledFrom([]string{"..", "..", ".", "dir", "link"}), 0, 4).Draw(t, "elements")
		target := strings.Join(append(elements, "file"), "/")
		require.NoError(t, disk.Remove("dir/link"))
		require.NoError(t, os.Symlink(target, filepath.Join(dir, "dir", "link")))

		want, wantErr := disk.ReadFile("dir/link")
		got, err := fs.ReadFile(treeFS{root: treeWith(&node{name: "link", mode: fs.ModeSymlink, data: target})}, "dir/link")
		require.Equal(t, wantErr == nil, err == nil, "on disk: %v; in the tree: %v", wantErr, err)
		require.Equal(t, string(want), string(got))
	})
}

func treeWith(link *node) *node {
	return &node{name: ".", mode: fs.ModeDir, children: []*node{
		{name: "dir", mode: fs.ModeDir, children: []*node{{name: "file", data: "inner"}, link}},
		{name: "file", data: "outer"},
	}}
}
