// Package message shortens text that is stored in a status or a record, where its size must be bounded.
package message

import "strings"

const (
	defaultLimit = 1024
	ellipsis     = " ... "
)

// Clip shortens text to at most 1024 bytes, as [ClipTo] does.
func Clip(text string) string { return ClipTo(text, defaultLimit) }

// ClipTo shortens text to at most limit bytes, which must leave room for " ... ". It cuts out the middle, because an
// error names the object first and gives the API server's reason last.
func ClipTo(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	half := (limit - len(ellipsis)) / 2
	return strings.ToValidUTF8(text[:half]+ellipsis+text[len(text)-half:], "")
}
