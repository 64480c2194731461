package render

import (
	"bytes"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// position is a line and a column, counted from 1 as the YAML library does.
type position struct{ line, column int }

// bareTags holds the positions of what looks like the tag "!". kubectl reads any scalar with that tag as a string, as in "!
// 1". Version 3 of the YAML library keeps no trace of the tag, and version 4, which does, refuses YAML that kubectl
// accepts, such as [apply, -f, -].
type bareTags map[position]bool

// bareTag matches the tag "!", with any anchor before it, since the node then starts at the anchor.
var bareTag = regexp.MustCompile(`(&[\w-]+\s+)?!\s`)

func findBareTags(text []byte) bareTags {
	if !mayHaveBareTag(text) {
		return nil
	}
	found, at, offset := bareTags{}, position{1, 1}, 0
	for _, match := range bareTag.FindAllIndex(append(text[:len(text):len(text)], '\n'), -1) {
		at, offset = at.after(text[offset:match[0]]), match[0]
		found[at] = true
	}
	return found
}

// mayHaveBareTag is a quick check that saves running the regular expression on nearly all files.
func mayHaveBareTag(text []byte) bool {
	for {
		_, rest, found := bytes.Cut(text, []byte("!"))
		if !found || len(rest) == 0 || rest[0] <= ' ' {
			return found
		}
		text = rest
	}
}

func (p position) after(text []byte) position {
	var previous rune
	for _, r := range string(text) {
		switch {
		case r == '\n' && previous == '\r':
		case r == '\n', r == '\r', r == '\u0085', r == '\u2028', r == '\u2029':
			p = position{p.line + 1, 1}
		default:
			p.column++
		}
		previous = r
	}
	return p
}

// restore tags as strings the scalars below node that start at one of the positions. If several nodes share a position, the
// last has the tag: the others are an omitted value before it, or a mapping whose first key it is.
func (b bareTags) restore(node *yaml.Node) {
	if len(b) == 0 {
		return
	}
	for _, child := range slices.Backward(node.Content) {
		b.restore(child)
	}
	at := position{node.Line, node.Column}
	if b[at] && node.Kind == yaml.ScalarNode && node.Style == 0 && !isMergeKey(node) {
		node.Style, node.Tag = yaml.TaggedStyle, "!!str"
	}
	delete(b, at)
}
