package render

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

const jsonSpace = " \t\r\n"

// isJSON reports whether text is JSON and not YAML in flow style: it opens with a whole JSON object, and then ends or opens
// another.
func isJSON(ctx context.Context, text []byte) bool {
	if !bytes.HasPrefix(bytes.TrimLeft(text, jsonSpace), []byte("{")) {
		return false
	}
	decoder := json.NewDecoder(newReader(ctx, text))
	if decoder.Decode(&json.RawMessage{}) != nil {
		return false
	}
	rest := bytes.TrimLeft(text[decoder.InputOffset():], jsonSpace)
	return len(rest) == 0 || rest[0] == '{'
}

func jsonDocuments(ctx context.Context, text []byte, limits Limits) stream {
	return func(yield func(*yaml.Node, *fault) bool) {
		p := jsonParser{decoder: json.NewDecoder(newReader(ctx, text)), text: text, limits: limits, line: 1}
		p.decoder.UseNumber()
		for len(bytes.TrimLeft(text[p.offset:], jsonSpace)) > 0 {
			start := p.offset
			root, err := p.node(1)
			if err != nil {
				yield(nil, p.fault(start, err))
				return
			}
			if !yield(root, nil) {
				return
			}
		}
	}
}

// jsonParser builds the same nodes as the YAML parser, so that all else is shared, line numbers included.
type jsonParser struct {
	decoder      *json.Decoder
	text         []byte
	limits       Limits
	offset, line int // where the last token ended
}

func (p *jsonParser) next() (json.Token, error) {
	token, err := p.decoder.Token()
	if err != nil {
		return nil, err
	}
	end := int(p.decoder.InputOffset())
	p.line += bytes.Count(p.text[p.offset:end], []byte("\n"))
	p.offset = end
	return token, nil
}

func (p *jsonParser) node(depth int) (*yaml.Node, error) {
	token, err := p.next()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line}
	switch t := token.(type) {
	case json.Delim:
		node.Kind = yaml.SequenceNode
		if t == '{' {
			node.Kind = yaml.MappingNode
		}
		return node, p.fill(node, depth)
	case string:
		node.Value, node.Style = t, yaml.DoubleQuotedStyle
	case json.Number:
		// The tag keeps a number that is out of range from being read as a string.
		node.Value, node.Style, node.Tag = t.String(), yaml.TaggedStyle, "!!float"
	case bool:
		node.Value = fmt.Sprint(t)
	default:
		node.Tag = "!!null"
	}
	return node, nil
}

func (p *jsonParser) fill(parent *yaml.Node, depth int) error {
	if err := p.limits.checkDepth(depth); err != nil {
		return err
	}
	for p.decoder.More() {
		child, err := p.node(depth + 1)
		if err != nil {
			return err
		}
		parent.Content = append(parent.Content, child)
	}
	_, err := p.next()
	return err
}

// fault describes an error in the document that begins at start. It leaves out the character that the library quotes.
func (p *jsonParser) fault(start int, err error) *fault {
	if errors.Is(err, errLimit) {
		return &fault{line: p.line, err: err}
	}
	// The offsets in Token's errors are not positions in the text; those of Unmarshal are.
	var syntax *json.SyntaxError
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		!errors.As(json.Unmarshal(p.text[start:], &json.RawMessage{}), &syntax) {
		return faultf(p.line, "invalid JSON: the file ends inside a value")
	}
	at := start + max(int(syntax.Offset)-1, 0)
	return faultf(1+bytes.Count(p.text[:at], []byte("\n")), "invalid JSON: %s", jsonProblem(syntax, p.text[:at], p.text[at]))
}

func jsonProblem(syntax *json.SyntaxError, before []byte, found byte) string {
	_, where, _ := strings.Cut(syntax.Error(), "' ")
	betweenValues := strings.HasPrefix(where, "looking for") || strings.HasPrefix(where, "after")
	switch {
	case !betweenValues:
		return "a malformed string, number or literal"
	case found == '/' || found == '#':
		return "comments are not allowed"
	case found == '`':
		return "remove the Markdown code fence"
	case (found == '}' || found == ']') && bytes.HasSuffix(bytes.TrimRight(before, jsonSpace), []byte(",")):
		return "a comma before the closing bracket is not allowed"
	}
	return "unexpected character " + where
}
