package render

import (
	"bytes"
	"context"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	yamlv2 "go.yaml.in/yaml/v2"
)

// yamlFault turns the parser's error into one with the right line and without any of the file's text. Only the parser's
// message about an unknown anchor quotes the file.
func yamlFault(ctx context.Context, text []byte, err error) *fault {
	line, problem := splitYAMLError(err)
	if rest, ok := strings.CutPrefix(problem, "unknown anchor '"); ok {
		return faultf(aliasLine(text, strings.TrimSuffix(rest, "' referenced")),
			"invalid YAML: an alias refers to no anchor: quote a value that starts with *")
	}
	switch problem {
	case "control characters are not allowed":
		line = firstLineWhere(text, func(line []byte) bool { return bytes.ContainsFunc(line, isForbidden) })
	case "could not find expected ':'", "found unexpected end of stream", "found unexpected document indicator",
		"did not find expected ',' or ']'", "did not find expected ',' or '}'":
		// Something was left open, and where it began is the line to look at.
	default:
		if exact, same := splitYAMLError(reparse(ctx, text)); same == problem {
			line = exact
		}
	}
	line = max(line, 1)
	return faultf(line, "invalid YAML: %s%s", problem, yamlHint(text, line))
}

// yamlHint names the causes that are hard to see on the line, or to tell from the parser's words.
func yamlHint(text []byte, line int) string {
	at := lineAt(text, line)
	switch content := strings.TrimLeft(at, " "); {
	case strings.HasPrefix(content, "\t"):
		return ": indent with spaces, not tabs"
	case strings.HasPrefix(content, "```"):
		return ": remove the Markdown code fence"
	case strings.HasPrefix(content, "\u00a0"), strings.Contains(lineAt(text, line-1)+at, ":\u00a0"):
		return ": replace the no-break space (U+00A0) on this line or the one before"
	case strings.Contains(at, "{{"):
		return ": if the file is a template, render it first"
	}
	return ""
}

func lineAt(text []byte, number int) string {
	for line := range bytes.Lines(text) {
		number--
		if number == 0 {
			return string(line)
		}
	}
	return ""
}

// splitYAMLError takes apart "yaml: line 3: problem". The library has no error type for it.
func splitYAMLError(err error) (line int, problem string) {
	problem = strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(problem, "line "); ok {
		var digits string
		digits, problem, _ = strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(digits)
	}
	if countsFromZero(problem) {
		line++
	}
	return line, problem
}

// countsFromZero reports whether the library numbers a problem's line from zero. Its parser does, and its scanner counts
// from one.
func countsFromZero(problem string) bool {
	switch problem {
	case "did not find expected key", "did not find expected '-' indicator", "did not find expected node content",
		"did not find expected ',' or ']'", "did not find expected ',' or '}'", "did not find expected <document start>",
		"found undefined tag handle", "found incompatible YAML document",
		"found duplicate %YAML directive", "found duplicate %TAG directive":
		return true
	}
	return false
}

// reparse parses a broken file with version 2 of the YAML library, and returns its error or io.EOF. That version names
// the line of the mistake, where version 3 names the start of the enclosing block, which for one mistake in six is
// another place, up to hundreds of lines away.
func reparse(ctx context.Context, text []byte) error {
	decoder := yamlv2.NewDecoder(newReader(ctx, text))
	for {
		if err := decoder.Decode(&unread{}); err != nil {
			return err
		}
	}
}

// unread is a document that is parsed but not decoded.
type unread struct{}

func (*unread) UnmarshalYAML(func(any) error) error { return nil }

func aliasLine(text []byte, anchor string) int {
	alias := regexp.MustCompile(`^([^#]*[\s\[{,])?\*` + regexp.QuoteMeta(anchor) + `([^\w-]|$)`)
	return firstLineWhere(text, alias.Match)
}

func isForbidden(r rune) bool {
	return unicode.IsControl(r) && !unicode.IsSpace(r) || r == '\v' || r == '\f' || r == 0xFFFE || r == 0xFFFF
}
