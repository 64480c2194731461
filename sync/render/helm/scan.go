package helm

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/tree"
)

// maxArchiveDepth bounds archives within archives.
const maxArchiveDepth = 10

// scan visits all that Helm may read, in the archives of subcharts too. There it takes every entry, whatever its type
// and even if its name repeats, as Helm does.
type scan struct {
	reader *tree.Reader
	visit  func(name string, data []byte) error
}

func (j *job) eachFile(ctx context.Context, visit func(name string, data []byte) error) error {
	s := scan{reader: newReader(), visit: visit}
	for _, name := range slices.Sorted(maps.Keys(j.files)) {
		if file := j.files[name]; !file.Mode.IsDir() {
			if err := s.file(ctx, name, file.Data, 0); err != nil {
				return fmt.Errorf("%s: %w", strings.TrimPrefix(name, chartDir+"/"), err)
			}
		}
	}
	return nil
}

func (s scan) file(ctx context.Context, name string, data []byte, depth int) error {
	// Helm drops a byte-order mark each time that it loads a file.
	name, data = path.Clean(strings.ReplaceAll(name, `\`, "/")), bytes.TrimLeft(data, "\ufeff")
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case len(data) == 0:
		return nil
	case !strings.EqualFold(path.Ext(name), ".tgz") || !strings.EqualFold(path.Base(path.Dir(name)), "charts"):
		return s.visit(name, data)
	case depth == maxArchiveDepth:
		return fmt.Errorf("limit exceeded: more than %d archives within each other", maxArchiveDepth)
	}
	return eachEntry(data, s.reader, func(header *tar.Header, data []byte) error {
		if err := s.file(ctx, header.Name, data, depth+1); err != nil {
			return fmt.Errorf("%s: %w", header.Name, err)
		}
		return nil
	})
}

var errFound = errors.New("found")

// mayMention reports whether any file or flag for Helm contains the text. It is also true if a file cannot be read.
func (j *job) mayMention(ctx context.Context, text string) bool {
	return strings.Contains(strings.Join(j.flags, " "), text) || j.eachFile(ctx, func(_ string, data []byte) error {
		if bytes.Contains(data, []byte(text)) {
			return errFound
		}
		return nil
	}) != nil
}

// upgradeUse matches a template's use of IsUpgrade or IsInstall, and of .Release as a whole, which it may print.
var upgradeUse = regexp.MustCompile(`IsUpgrade|IsInstall|\.Release\b[^.]`)

// mayAskForUpgrade reports whether the chart may tell an upgrade from an install. One that cannot is not run again for an
// upgrade, and so keeps the random values of its install.
func (j *job) mayAskForUpgrade(ctx context.Context) bool {
	return upgradeUse.MatchString(strings.Join(j.flags, " ")) || j.eachFile(ctx, func(_ string, data []byte) error {
		if upgradeUse.Match(data) {
			return errFound
		}
		return nil
	}) != nil
}
