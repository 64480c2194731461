package archive_test

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/archive"
)

// Each line of the listing is an entry: its type as in a tar header, its name, and its content or target. Mutated
// headers would hardly ever have the right checksum.
func FuzzAnArchiveGivesOnlyItsOwnFiles(f *testing.F) {
	f.Add("5 top/\n0 ./top/a one\n0 top/dir/b two\n2 top/dir/soft ../a\n1 top/hard top/dir/b\n0 top/a three", true)
	f.Add("0 d/a one\n2 e d\n2 f e/../e/a\n2 up ../a\n2 root /a\n2 loop loop\n2 none d/b", false)
	f.Add("0 a one\n2 blank", false)
	f.Add("2 a b\n0 a/through one", false)
	f.Add("0 ../a one\n6 pipe", true)
	f.Fuzz(func(t *testing.T, listing string, withoutTop bool) {
		var packed bytes.Buffer
		writer, want := tar.NewWriter(&packed), map[string]string{}
		place := func(name string) string {
			if name = path.Clean(name); withoutTop {
				_, name, _ = strings.Cut(name, "/")
			}
			return name
		}
		for line := range strings.SplitSeq(listing, "\n") {
			fields := append(strings.SplitN(line, " ", 3), "", "")
			header, content := tar.Header{Typeflag: (fields[0] + "0")[0], Name: fields[1], Linkname: fields[2]}, ""
			switch header.Typeflag {
			case tar.TypeReg:
				header.Linkname, content = "", "content:"+fields[2]
				header.Size, want[place(header.Name)] = int64(len(content)), content
			case tar.TypeLink:
				want[place(header.Name)] = want[place(header.Linkname)]
			case 0: // The writer would choose a type.
				return
			}
			if writer.WriteHeader(&header) != nil {
				return
			}
			_, err := writer.Write([]byte(content))
			require.NoError(t, err)
		}
		require.NoError(t, writer.Close())
		files, err := archive.UnpackTar(&packed, withoutTop)
		if err != nil {
			require.Nil(t, files)
			return
		}
		got := map[string]string{}
		require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			content, readErr := fs.ReadFile(files, name)
			if readErr == nil {
				require.True(t, bytes.HasPrefix(content, []byte("content:")), "%q leads to no file of the archive", name)
			}
			if entry.Type().IsRegular() {
				got[name] = string(content)
			}
			return err
		}))
		require.Equal(t, want, got)
	})
}
