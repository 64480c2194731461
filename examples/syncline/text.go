package main

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// style is the parameter of a terminal's "select graphic rendition" sequence.
type style string

const (
	plain   style = ""
	bold    style = "1"
	faint   style = "2"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	cyan    style = "36"
	boldRed style = "1;31"
)

// span is a piece of a line. Its text is not trusted: it is escaped when the line is rendered.
type span struct {
	style style
	text  string
}

// tab separates the fields of a line for other programs. It is the one control character that is not escaped.
var tab = span{style: "tab"}

type line []span

type text []line

func (t *text) add(spans ...span) { *t = append(*t, spans) }

func (t text) String() string {
	var all strings.Builder
	for _, l := range t {
		all.WriteString(l.render(false))
	}
	return all.String()
}

func (l line) columns() (columns int) {
	for _, s := range l {
		columns += columnsOf(s.text)
	}
	return columns
}

func (l line) render(coloured bool) string {
	var out strings.Builder
	for _, s := range l {
		switch {
		case s == tab:
			out.WriteByte('\t')
		case coloured && s.style != plain && s.text != "":
			out.WriteString("\x1b[" + string(s.style) + "m" + escape(s.text) + "\x1b[0m")
		default:
			out.WriteString(escape(s.text))
		}
	}
	return out.String() + "\n"
}

// fit cuts a line to at most the given number of columns.
func (l line) fit(columns int) line {
	var fitted line
	for _, s := range l {
		s.text = escape(s.text)
		for i, r := range s.text {
			if columns -= runeColumns(r); columns < 1 {
				return append(fitted, span{s.style, s.text[:i] + "…"})
			}
		}
		fitted = append(fitted, s)
	}
	return fitted
}

// flow breaks a line between its words, and indents the rows after the first.
func (l line) flow(columns int, indent string) (rows text) {
	var row line
	for _, s := range l {
		row = append(row, span{s.style, ""})
		for word := range strings.SplitAfterSeq(s.text, " ") {
			if used := row.columns(); used > len(indent) && used+columnsOf(strings.TrimSuffix(word, " ")) > max(columns, narrow) {
				row[len(row)-1].text = strings.TrimSuffix(row[len(row)-1].text, " ")
				rows, row = append(rows, row), line{{s.style, indent}}
			}
			row[len(row)-1].text += word
		}
	}
	return append(rows, row)
}

func runeColumns(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.In(r, unicode.Mn, unicode.Me):
		return 0
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
		return 2
	default:
		return 1
	}
}

func columnsOf(raw string) (columns int) {
	for _, r := range escape(raw) {
		columns += runeColumns(r)
	}
	return columns
}

// aligned pads the spans of each row to a table's columns.
func aligned(rows text) text {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], columnsOf(cell.text))
		}
	}
	table := make(text, len(rows))
	for r, row := range rows {
		for len(row) > 0 && row[len(row)-1].text == "" {
			row = row[:len(row)-1]
		}
		for i, cell := range row {
			table[r] = append(table[r], cell)
			if i < len(row)-1 {
				table[r] = append(table[r], span{plain, strings.Repeat(" ", widths[i]-columnsOf(cell.text)+2)})
			}
		}
	}
	return table
}
