package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/tree"
	"github.com/syncline-io/syncline/sync/render"
)

// Archive is a packaged chart.
type Archive struct {
	// Version is the chart's exact version.
	Version string
	// Data is the .tgz file. It is only read, so it may be shared.
	Data []byte
}

func (a Archive) describe() string {
	if a.Version == "" {
		return "the archive"
	}
	return "the archive of version " + a.Version
}

func verify(archive []byte, found ChartVersion) error {
	sum := sha256.Sum256(archive)
	if found.Digest == "" || strings.EqualFold(strings.TrimPrefix(found.Digest, "sha256:"), hex.EncodeToString(sum[:])) {
		return nil
	}
	return fmt.Errorf("the archive of version %s does not have the digest that the index gives", found.Version)
}

// unpack returns the regular files of a chart's archive, with its top directory renamed to dir.
func unpack(archive []byte, dir string, reader *tree.Reader) (tree.Files, error) {
	files := tree.Files{}
	return files, eachEntry(archive, reader, func(header *tar.Header, data []byte) error {
		_, name, _ := strings.Cut(strings.TrimPrefix(header.Name, "./"), "/")
		switch {
		case header.Typeflag != tar.TypeReg:
		case !fs.ValidPath(name):
			return fmt.Errorf("the file %q is outside the chart", header.Name)
		default:
			files[path.Join(dir, name)] = tree.File{Data: data}
		}
		return nil
	})
}

// pack returns a .tgz of the files. The same files always give the same bytes.
func pack(files tree.Files) []byte {
	var packed bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	writer := tar.NewWriter(zipper)
	// The names have been read from an archive, and a buffer takes every write.
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = writer.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name].Data)), Mode: 0o600})
		_, _ = writer.Write(files[name].Data)
	}
	_, _ = writer.Close(), zipper.Close()
	return packed.Bytes()
}

func eachEntry(archive []byte, reader *tree.Reader, visit func(*tar.Header, []byte) error) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	// Headers count too.
	bounded := &io.LimitedReader{R: unzipped, N: render.DefaultMaxTotalSize}
	for entries := tar.NewReader(bounded); ; {
		header, err := entries.Next()
		switch {
		case bounded.N == 0:
			return fmt.Errorf("limit exceeded: more than %d bytes unpacked", render.DefaultMaxTotalSize)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		data, err := reader.Read(entries)
		if err != nil {
			return fmt.Errorf("%s: %w", header.Name, err)
		}
		if err := visit(header, data); err != nil {
			return err
		}
	}
}
