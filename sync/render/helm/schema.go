package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/tree"
)

// maxArchiveDepth bounds archives within archives.
const maxArchiveDepth = 10

// metaschema matches the drafts that Helm has built in.
var metaschema = regexp.MustCompile(`^https?://json-schema\.org/(draft-0[467]/|draft/20(19-09|20-12)/)?schema#?$`)

// checkSchemas refuses a schema that refers to another document: Helm would load it, from any URL or local file.
func checkSchemas(ctx context.Context, files tree.Files, reader *tree.Reader, depth int) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		err := ctx.Err()
		switch data := files[name].Data; {
		case err != nil:
		case strings.HasSuffix(name, "values.schema.json"):
			var schema any
			// Helm reports one that is not JSON.
			_ = json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff")))).Decode(&schema)
			if refersElsewhere(schema) {
				err = errors.New("refers to another document, and none is loaded: copy that into it, or skip schema validation")
			}
		case strings.HasSuffix(name, ".tgz") && strings.Contains(name, "charts/") && len(data) > 0:
			err = checkArchivedSchemas(ctx, data, reader, depth+1)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", strings.TrimPrefix(name, chartDir+"/"), err)
		}
	}
	return nil
}

func checkArchivedSchemas(ctx context.Context, archive []byte, reader *tree.Reader, depth int) error {
	if depth > maxArchiveDepth {
		return fmt.Errorf("limit exceeded: more than %d archives within each other", maxArchiveDepth)
	}
	files, err := unpack(archive, chartDir, reader)
	if err != nil {
		return err
	}
	return checkSchemas(ctx, files, reader, depth)
}

func refersElsewhere(value any) bool {
	if items, ok := value.([]any); ok {
		return slices.ContainsFunc(items, refersElsewhere)
	}
	fields, _ := value.(map[string]any)
	for key, item := range fields {
		target, _ := item.(string)
		isReference := slices.Contains([]string{"$ref", "$dynamicRef", "$recursiveRef", "$schema"}, key)
		if isReference && target != "" && target[0] != '#' && !metaschema.MatchString(target) || refersElsewhere(item) {
			return true
		}
	}
	return false
}
