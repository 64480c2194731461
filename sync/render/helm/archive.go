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
	"path"
	"strings"

	"github.com/syncline-io/syncline/internal/tree"
	"github.com/syncline-io/syncline/sync/render"
)

func verify(archive []byte, found release) error {
	sum := sha256.Sum256(archive)
	if found.Digest == "" || strings.EqualFold(strings.TrimPrefix(found.Digest, "sha256:"), hex.EncodeToString(sum[:])) {
		return nil
	}
	return fmt.Errorf("the archive of version %s does not have the digest that the index gives", found.Version)
}

// unpack returns the regular files of a chart's archive, with its top directory renamed to dir.
func unpack(archive []byte, dir string, reader *tree.Reader) (tree.Files, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	// Entries that are passed over count too.
	bounded := &io.LimitedReader{R: unzipped, N: render.DefaultMaxTotalSize}
	files, entries := tree.Files{}, tar.NewReader(bounded)
	for {
		header, err := entries.Next()
		switch {
		case bounded.N == 0:
			return nil, fmt.Errorf("limit exceeded: more than %d bytes unpacked", render.DefaultMaxTotalSize)
		case errors.Is(err, io.EOF):
			return files, nil
		case err != nil:
			return nil, err
		case header.Typeflag != tar.TypeReg:
			continue
		}
		_, name, _ := strings.Cut(strings.TrimPrefix(header.Name, "./"), "/")
		if !fs.ValidPath(name) {
			return nil, fmt.Errorf("the file %q is outside the chart", header.Name)
		}
		data, err := reader.Read(entries)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		files[path.Join(dir, name)] = tree.File{Data: data}
	}
}
