package render

import (
	"encoding/base64"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// scalar gives a scalar the meaning that it has for kubectl.
func scalar(node *yaml.Node) (any, *fault) {
	var value any = node.Value
	switch {
	case node.Style&yaml.TaggedStyle != 0:
		var ok bool
		if value, ok = tagged(node.Tag, node.Value); !ok {
			return nil, faultf(node.Line, "a value does not fit its tag %s", node.Tag)
		}
	case node.Style == 0:
		value = plain(node.Value)
	}
	if f, ok := value.(float64); ok && !isFinite(f) {
		return nil, faultf(node.Line, "JSON has no such number: quote the value to make it a string")
	}
	return value, nil
}

func isFinite(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }

// tagged converts a scalar with an explicit tag. It can fail only for YAML's own tags: like kubectl, it takes any other as
// a string.
func tagged(tag, text string) (value any, ok bool) {
	value = plain(text)
	switch tag {
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(text)
		return string([]rune(string(data))), err == nil // as in JSON, each invalid byte becomes U+FFFD
	case "!!null":
		return nil, value == nil
	case "!!bool":
		_, ok = value.(bool)
		return value, ok
	case "!!int":
		_, ok = value.(int64)
		return value, ok
	case "!!float":
		return value, typeName(value) == "a number"
	}
	return text, true
}

// plain resolves an unquoted scalar by YAML 1.1, less its timestamps and base-60 numbers.
func plain(text string) any {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON":
		return true
	case "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF":
		return false
	case ".nan", ".NaN", ".NAN":
		return math.NaN()
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF":
		return math.Inf(0)
	}
	if n, ok := number(text); ok {
		return n
	}
	return text
}

func number(text string) (any, bool) {
	if !strings.ContainsAny(text[:1], "+-.0123456789") {
		return nil, false
	}
	if text[0] == '.' {
		f, err := strconv.ParseFloat(text, 64)
		return wholeAsInteger(f), err == nil
	}
	digits := strings.ReplaceAll(text, "_", "")
	if n, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return n, true
	}
	if n, err := strconv.ParseUint(digits, 0, 64); err == nil {
		return float64(n), true
	}
	if bits, binary := strings.CutPrefix(digits, "0b"); binary { // kubectl takes a sign after the prefix too
		n, err := strconv.ParseInt(bits, 2, 64)
		return n, err == nil
	}
	// Go also reads "-inf" and hexadecimal fractions, which to YAML are strings.
	if strings.Trim(digits, "+-.0123456789eE") != "" {
		return nil, false
	}
	f, err := strconv.ParseFloat(digits, 64)
	return wholeAsInteger(f), err == nil
}

// wholeAsInteger makes 1.0 and 1e3 the integers that they are after a trip through JSON.
func wholeAsInteger(f float64) any {
	if n, err := strconv.ParseInt(strconv.FormatFloat(f, 'f', -1, 64), 10, 64); err == nil {
		return n
	}
	return f
}

// keyText spells a key as JSON needs it, so that 8080 and true can be keys.
func keyText(key any, written string) (string, bool) {
	switch k := key.(type) {
	case string:
		return k, true
	case bool:
		return strconv.FormatBool(k), true
	case int64:
		digits := strings.ReplaceAll(written, "_", "")
		if _, err := strconv.ParseInt(digits, 0, 64); err != nil { // a whole float, such as 1e7, is spelt as a float
			if f, err := strconv.ParseFloat(digits, 64); err == nil {
				return keyText(f, written)
			}
		}
		return strconv.FormatInt(k, 10), true
	case float64:
		text := strings.TrimPrefix(strconv.FormatFloat(k, 'g', -1, 32), "+")
		return strings.Replace(text, "Inf", ".inf", 1), true
	}
	return "", false
}
