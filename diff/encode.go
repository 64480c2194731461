package diff

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
)

// encoder writes decoded JSON byte for byte as encoding/json does, and calls that package for floats and for text that
// needs escaping. With encoding/json alone, a server-side comparison of an unchanged Deployment takes three times as
// long and allocates four times as much, because the digests annotation needs the JSON of every nested value.
type encoder struct {
	escapeHTML bool
	// err is the first failure. Values that come from decoding JSON never fail.
	err error
}

// marshal returns what json.Marshal does.
func marshal(doc map[string]any) ([]byte, error) {
	e := encoder{escapeHTML: true}
	data := e.value(make([]byte, 0, typicalSize), doc)
	if e.err != nil {
		return nil, e.err
	}
	return bytes.Clone(data), nil // the caller may keep thousands of these, so drop the spare capacity
}

// toJSON returns a value as JSON without HTML escapes, to be shown or used as a key. It returns nil for nil.
func toJSON(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	return new(encoder).value(nil, value)
}

func (e *encoder) value(out []byte, value any) []byte {
	if fields := asFields(value); fields != nil {
		return e.fields(out, fields)
	}
	if items := asItems(value); items != nil {
		return e.items(out, items)
	}
	return e.leaf(out, value)
}

// leaf takes any value, but is fast only for scalars. It does not recurse, so the caller's buffer can stay on the
// stack.
func (e *encoder) leaf(out []byte, value any) []byte {
	switch typed := value.(type) {
	case string:
		return e.text(out, typed)
	case int64:
		return strconv.AppendInt(out, typed, 10)
	case bool:
		return strconv.AppendBool(out, typed)
	default:
		return e.other(out, value)
	}
}

func (e *encoder) fields(out []byte, fields map[string]any) []byte {
	out = append(out, '{')
	for i, name := range sortedNames(make([]string, 0, fewItems), fields) {
		out = e.value(e.name(out, i, name), fields[name])
	}
	return append(out, '}')
}

func (e *encoder) items(out []byte, items []any) []byte {
	out = append(out, '[')
	for i, item := range items {
		out = e.value(separate(out, i), item)
	}
	return append(out, ']')
}

// name appends a field's name, after a comma unless it is the first of its map.
func (e *encoder) name(out []byte, position int, name string) []byte {
	return append(e.text(separate(out, position), name), ':')
}

func separate(out []byte, position int) []byte {
	if position > 0 {
		return append(out, ',')
	}
	return out
}

func (e *encoder) text(out []byte, text string) []byte {
	if !isPlainText(text) {
		return e.other(out, text)
	}
	return append(append(append(out, '"'), text...), '"')
}

func (e *encoder) other(out []byte, value any) []byte {
	var buf bytes.Buffer
	standard := json.NewEncoder(&buf)
	standard.SetEscapeHTML(e.escapeHTML)
	if err := standard.Encode(value); err != nil && e.err == nil {
		e.err = err
	}
	return append(out, bytes.TrimSuffix(buf.Bytes(), []byte("\n"))...)
}

// plainBytes are those that JSON never escapes.
var plainBytes = func() (plain [256]bool) {
	for b := byte(' '); b <= '~'; b++ {
		plain[b] = bytes.IndexByte([]byte(`"\<>&`), b) < 0
	}
	return plain
}()

func isPlainText(text string) bool {
	for i := range len(text) {
		if !plainBytes[text[i]] {
			return false
		}
	}
	return true
}

// sortedNames appends the names of the fields and sorts the result. Passing a buffer lets a short list stay on the
// stack.
func sortedNames(names []string, fields map[string]any) []string {
	for name := range fields {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}
