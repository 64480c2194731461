package diff

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// toJSON returns a value as JSON without HTML escapes, to be shown or used as a key. It returns nil for nil.
func toJSON(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	return appendJSON(nil, value)
}

// appendJSON appends what encoding/json writes for a decoded value, without HTML escapes. It writes the simplest
// scalars itself, because the digests annotation takes them one by one: with a call of encoding/json for each, a
// server-side comparison of an unchanged Deployment takes 1.5 times as long and allocates 2.6 times as much.
func appendJSON(out []byte, value any) []byte {
	switch typed := value.(type) {
	case string:
		return appendString(out, typed)
	case int64:
		return strconv.AppendInt(out, typed, 10)
	case bool:
		return strconv.AppendBool(out, typed)
	default:
		return appendEncoded(out, value)
	}
}

func appendEncoded(out []byte, value any) []byte {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // only a value that is not JSON can fail, and encoding the write reports that
	return append(out, bytes.TrimSuffix(buf.Bytes(), []byte("\n"))...)
}

func appendString(out []byte, text string) []byte {
	if !isPlainText(text) {
		return appendEncoded(out, text)
	}
	return append(append(append(out, '"'), text...), '"')
}

// isPlainText reports whether text is printable ASCII that JSON does not escape.
func isPlainText(text string) bool {
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			return false
		}
	}
	return true
}

// appendName appends a field's name and a colon, after a comma unless the field is the first in its map.
func appendName(out []byte, position int, name string) []byte {
	return append(appendString(appendComma(out, position), name), ':')
}

// appendComma separates the field or item at a position from the one before it.
func appendComma(out []byte, position int) []byte {
	if position > 0 {
		return append(out, ',')
	}
	return out
}
