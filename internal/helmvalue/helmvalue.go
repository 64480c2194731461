// Package helmvalue reads and writes the value of a Helm parameter as Argo CD has it: in the syntax of `helm --set`,
// except that a comma outside braces is text.
package helmvalue

import (
	"regexp"
	"strings"
)

var (
	plainList = regexp.MustCompile(`^\{[^{}"\\]*\}$`)
	// list matches a list up to the first closing brace that is not escaped. Helm reads what follows as more parameters, and
	// refuses anything else there.
	list    = regexp.MustCompile(`(?s)^\{((?:[^\\}]|\\.)*)\}(|.*=.*\})$`)
	item    = regexp.MustCompile(`(?s)(?:[^\\,]|\\.)+`)
	escaped = regexp.MustCompile(`(?s)\\(.?)`)
)

// IsPlainList reports whether text is a list, such as {a,b}, that cannot be meant as JSON or as a template.
func IsPlainList(text string) bool { return plainList.MatchString(text) }

// List reports whether Helm reads value as a list, and returns the texts in it.
func List(value string) (texts []string, ok bool) {
	match := list.FindStringSubmatch(value)
	if match == nil {
		return nil, false
	}
	for _, text := range item.FindAllString(match[1], -1) {
		texts = append(texts, escaped.ReplaceAllString(text, "$1"))
	}
	return append(texts, strings.FieldsFunc(match[2], func(r rune) bool { return strings.ContainsRune("{},=", r) })...), true
}

// Text removes the escapes from a value that is not a [List]. A value that starts with a brace, such as a template, is an
// error to Helm, and is returned as it is.
func Text(value string) string {
	if strings.HasPrefix(value, "{") {
		return value
	}
	return escaped.ReplaceAllString(value, "$1")
}

// Escape returns the parameter value that means text literally, backslashes and braces included. There are two exceptions:
// `\,` means a comma unless the text starts with a brace, and a plain list stays a list unless asString is set.
func Escape(text string, asString bool) string {
	switch {
	case !strings.HasPrefix(text, "{"):
		return strings.NewReplacer(`\,`, `\,`, `\`, `\\`).Replace(text)
	case IsPlainList(text) && !asString:
		return text
	}
	return `\` + strings.ReplaceAll(text, `\`, `\\`)
}
