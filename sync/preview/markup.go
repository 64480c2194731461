package preview

import (
	"fmt"
	"html"
	"strings"
	"unicode/utf8"

	"github.com/syncline-io/syncline/internal/printable"
)

// The most bytes that are shown of a name or reason, and of a line in a fence.
const (
	longestName = 200
	longestLine = 500
)

var (
	// A backtick would end a code span, and a bar would end a table cell. A "<" is escaped too, as it is harmless in a code
	// span only if the Markdown renderer follows CommonMark.
	inCodeSpan = strings.NewReplacer("`", `\x60`, "|", `\x7c`, "<", `\x3c`)
	inHTML     = strings.NewReplacer("`", "&#96;", "@", "&#64;")
)

// shown returns untrusted text as one line, cut to a length.
func shown(raw string, longest int) string {
	text := printable.Line(raw)
	if len(text) <= longest {
		return text
	}
	for !utf8.RuneStart(text[longest]) {
		longest--
	}
	return text[:longest] + "…"
}

// code returns untrusted text as a code span that may stand in a table.
func code(raw string) string {
	if raw == "" {
		return ""
	}
	return "`" + inCodeSpan.Replace(shown(raw, longestName)) + "`"
}

// htmlCode is like [code], but for a line of HTML, in which Markdown is not interpreted.
func htmlCode(raw string) string {
	return "<code>" + inHTML.Replace(html.EscapeString(shown(raw, longestName))) + "</code>"
}

// fenced returns a code block with as many of the untrusted lines as fit in room bytes. Its fence is longer than any run of
// backticks in those lines.
func fenced(language string, lines []string, room int) string {
	var body strings.Builder
	fence, note := "```", ""
	for i, raw := range lines {
		line, needed := shown(raw, longestLine)+"\n", fence
		for strings.Contains(line, needed) {
			needed += "`"
		}
		if body.Len()+len(line)+2*len(needed) > room-noteRoom {
			note = leftOut(len(lines)-i, "more line")
			break
		}
		fence = needed
		body.WriteString(line)
	}
	return fence + language + "\n" + body.String() + fence + "\n" + note
}

// table returns as many rows as there is room for. Their cells are Markdown.
func table(header []string, rows [][]string, room int) string {
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	var text strings.Builder
	text.WriteString(line(header) + "|" + strings.Repeat(" --- |", len(header)) + "\n")
	for i, row := range rows {
		if text.Len()+len(line(row)) > room-noteRoom {
			return text.String() + leftOut(len(rows)-i, "more row")
		}
		text.WriteString(line(row))
	}
	return text.String()
}

func leftOut(count int, noun string) string {
	return fmt.Sprintf("\n_%s left out._\n", plural(count, noun))
}

// folded hides Markdown under a title, which is HTML.
func folded(title, body string) string {
	return "<details><summary>" + title + "</summary>\n\n" + body + "\n</details>\n"
}
