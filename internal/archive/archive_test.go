package archive_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/archive"
	"github.com/syncline-io/syncline/internal/sourcetest"
	"github.com/syncline-io/syncline/internal/tree"
	"github.com/syncline-io/syncline/sync/render"
)

func link(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
}

func TestAnArchiveIsAFileSystem(t *testing.T) {
	data := sourcetest.Archive(t, map[string]string{"./top/a": "one", "top/dir/b": "two"},
		link("top/dir/soft", "../a"), tar.Header{Typeflag: tar.TypeLink, Name: "top/hard", Linkname: "top/dir/b"},
		tar.Header{Typeflag: tar.TypeDir, Name: "top/dir/"}, tar.Header{Typeflag: tar.TypeDir, Name: "top/"})
	for prefix, withoutTop := range map[string]bool{"top/": false, "": true} {
		files, err := archive.Unpack([]byte(data), withoutTop)
		require.NoError(t, err)
		require.NoError(t, fstest.TestFS(files, prefix+"a", prefix+"dir/b", prefix+"dir/soft", prefix+"hard"))
		for name, want := range map[string]string{"dir/soft": "one", "hard": "two"} {
			content, err := fs.ReadFile(files, prefix+name)
			require.NoError(t, err)
			assert.Equal(t, want, string(content))
		}
	}
}

func TestALinkLeadsNowhereOutside(t *testing.T) {
	files, err := archive.Unpack([]byte(sourcetest.Archive(t, nil, link("up", "../beside"), link("root", "/beside"))), false)
	require.NoError(t, err)
	for _, name := range []string{"up", "root", "up/below"} {
		_, err := fs.ReadFile(files, name)
		assert.ErrorIs(t, err, tree.ErrOutside, name)
	}
}

func TestABadArchiveIsRefused(t *testing.T) {
	var huge bytes.Buffer
	zipped := gzip.NewWriter(&huge)
	require.NoError(t, tar.NewWriter(zipped).WriteHeader(&tar.Header{Name: "a", Size: render.DefaultMaxFileSize + 1}))
	require.NoError(t, zipped.Close())
	copies := make([]tar.Header, 300)
	for i := range copies {
		copies[i] = tar.Header{Typeflag: tar.TypeLink, Name: strings.Repeat("b", i+1), Linkname: "a"}
	}
	whole := sourcetest.Archive(t, map[string]string{"a": strings.Repeat("a", 1<<20)})
	for _, tt := range []struct{ data, want string }{
		{"text", "not a .tar.gz"},
		{whole[:len(whole)/2], "unexpected EOF"},
		{huge.String(), "bytes in one file"},
		{sourcetest.Archive(t, map[string]string{"a": strings.Repeat("a", 1<<20)}, copies...), "bytes unpacked"},
		{sourcetest.Archive(t, map[string]string{"../a": ""}), "leads outside"},
		{sourcetest.Archive(t, map[string]string{"/a": ""}), "leads outside"},
		{sourcetest.Archive(t, map[string]string{strings.Repeat("a/", 300) + "a": ""}), "levels of nesting"},
		{sourcetest.Archive(t, nil, link("a", "b"), tar.Header{Name: "a/through"}), "twice, with different types"},
		{sourcetest.Archive(t, nil, tar.Header{Typeflag: tar.TypeLink, Name: "a", Linkname: "b"}), "not a file of the archive"},
		{sourcetest.Archive(t, nil, link("a", "")), "without a target"},
		{sourcetest.Archive(t, map[string]string{".": ""}), "not within a directory"},
		{sourcetest.Archive(t, nil, tar.Header{Typeflag: tar.TypeFifo, Name: "a"}), "is not a file"},
	} {
		_, err := archive.Unpack([]byte(tt.data), false)
		assert.ErrorContains(t, err, tt.want)
	}
}
