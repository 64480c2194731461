package render

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"path"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// stream yields the root of each document of a file. A fault, which comes without a root, ends it.
type stream = iter.Seq2[*yaml.Node, *fault]

func documents(ctx context.Context, file string, text []byte, limits Limits) stream {
	if !utf8.Valid(text) {
		return faulty(faultf(firstLineWhere(text, func(line []byte) bool { return !utf8.Valid(line) }),
			"the text is not valid UTF-8: save the file as UTF-8"))
	}
	// JSON is nearly YAML, but YAML has neither its surrogate pairs nor values that simply follow each other.
	if extension(file) == ".json" || isJSON(ctx, text) {
		return jsonDocuments(ctx, text, limits)
	}
	return yamlDocuments(ctx, text)
}

func faulty(broken *fault) stream {
	return func(yield func(*yaml.Node, *fault) bool) { yield(nil, broken) }
}

func yamlDocuments(ctx context.Context, text []byte) stream {
	return func(yield func(*yaml.Node, *fault) bool) {
		decoder, tags := yaml.NewDecoder(newReader(ctx, text)), findBareTags(text)
		for {
			var document yaml.Node
			err := decoder.Decode(&document)
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				yield(nil, yamlFault(ctx, text, err))
				return
			}
			tags.restore(&document)
			if !yield(document.Content[0], nil) {
				return
			}
		}
	}
}

func extension(file string) string { return strings.ToLower(path.Ext(file)) }

// firstLineWhere returns the number of the first line that matches, or zero if none does.
func firstLineWhere(text []byte, matches func(line []byte) bool) int {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if matches(line) {
			return number
		}
	}
	return 0
}

// contextReader lets a context end the parsing of a single large document.
type contextReader struct {
	ctx    context.Context
	source io.Reader
}

func newReader(ctx context.Context, text []byte) io.Reader {
	return contextReader{ctx: ctx, source: bytes.NewReader(text)}
}

func (r contextReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.source.Read(p)
}
