// Package archive unpacks a .tar.gz or a .tar into memory, within the default limits of a render. It writes no file.
package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/syncline-io/syncline/internal/tree"
	"github.com/syncline-io/syncline/sync/render"
)

// entryCost is roughly what an entry takes in memory beside its content.
const entryCost = 256

// Unpack returns the files of a .tar.gz. With withoutTop, the directory around them is left out, as for a chart.
// An entry that lies outside the archive is an error, and so is following a link that leads there.
func Unpack(data []byte, withoutTop bool) (*FS, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("it is not a .tar.gz archive: %w", err)
	}
	return UnpackTar(unzipped, withoutTop)
}

// UnpackTar is [Unpack] for an archive that is not compressed.
func UnpackTar(archive io.Reader, withoutTop bool) (*FS, error) {
	u := unpacker{withoutTop: withoutTop, files: &FS{entries: map[string]*entry{".": {name: ".", mode: directoryMode}}}}
	bounded := &io.LimitedReader{R: archive, N: render.DefaultMaxTotalSize} // Headers count too.
	for entries := tar.NewReader(bounded); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) && bounded.N > 0 {
			return u.files, nil
		}
		if err == nil {
			if err = u.add(header, entries); err != nil {
				err = fmt.Errorf("the entry %.200q: %w", header.Name, err)
			}
		}
		if bounded.N == 0 || u.files.size > render.DefaultMaxTotalSize {
			return nil, fmt.Errorf("limit exceeded: more than %d bytes unpacked", render.DefaultMaxTotalSize)
		}
		if err != nil {
			return nil, err
		}
	}
}

type unpacker struct {
	withoutTop bool
	files      *FS
}

func (u unpacker) add(header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	name, err := u.place(header.Name)
	if err != nil {
		return err
	}
	if name == "." && header.Typeflag != tar.TypeDir {
		return errors.New("is not within a directory of the archive")
	}
	added := &entry{name: path.Base(name), mode: 0o444 | header.FileInfo().Mode()&0o111}
	switch header.Typeflag {
	case tar.TypeDir:
		added.mode = directoryMode
	case tar.TypeSymlink:
		added.mode, added.data = fs.ModeSymlink|0o777, []byte(header.Linkname)
		if header.Linkname == "" { // It would be read as an empty file.
			err = errors.New("is a symbolic link without a target")
		}
	case tar.TypeLink:
		added.data, err = u.linked(header.Linkname)
	case tar.TypeReg:
		if header.Size > render.DefaultMaxFileSize {
			return fmt.Errorf("limit exceeded: more than %d bytes in one file", render.DefaultMaxFileSize)
		}
		added.data, err = io.ReadAll(content)
	default:
		err = errors.New("is not a file, a directory or a link")
	}
	if err != nil {
		return err
	}
	return u.insert(name, added)
}

func (u unpacker) place(written string) (string, error) {
	name := path.Clean(written)
	switch {
	case !fs.ValidPath(name):
		return "", tree.ErrOutside
	case strings.Count(name, "/") > render.DefaultMaxDepth:
		return "", fmt.Errorf("limit exceeded: more than %d levels of nesting", render.DefaultMaxDepth)
	case u.withoutTop:
		_, name, _ = strings.Cut(name, "/")
	}
	return path.Clean(name), nil
}

// linked returns the content of a hard link, whose target comes before it.
func (u unpacker) linked(target string) ([]byte, error) {
	name, err := u.place(target)
	if err != nil {
		return nil, err
	}
	if found := u.files.entries[name]; found != nil && found.mode.IsRegular() {
		return found.data, nil
	}
	return nil, errors.New("is a hard link to something that is not a file of the archive")
}

// insert adds an entry, and any missing directories above it. Of two files of one name the later wins, as with tar.
func (u unpacker) insert(name string, added *entry) error {
	u.files.size += int64(len(added.data)+len(name)) + entryCost
	if earlier := u.files.entries[name]; earlier != nil {
		if earlier.mode.Type() != added.mode.Type() {
			return fmt.Errorf("%.200q is in the archive twice, with different types, such as file and directory", name)
		}
		earlier.mode, earlier.data = added.mode, added.data
		return nil
	}
	if len(u.files.entries) > render.DefaultMaxFiles {
		return fmt.Errorf("limit exceeded: more than %d files", render.DefaultMaxFiles)
	}
	dir := path.Dir(name)
	if parent := u.files.entries[dir]; parent == nil || !parent.IsDir() {
		if err := u.insert(dir, &entry{name: path.Base(dir), mode: directoryMode}); err != nil {
			return err
		}
	}
	u.files.entries[name] = added
	u.files.entries[dir].children = append(u.files.entries[dir].children, fs.FileInfoToDirEntry(added))
	return nil
}
