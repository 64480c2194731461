package main

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	// few is the most lines that are easier to read as they are than folded.
	few = 10
	// often is how many times something must be repeated before it is folded.
	often = 3
	// pipeColumns is the width of the short form when the output is not a terminal.
	pipeColumns = 100
)

// layout says how much of a result is shown. The zero layout is that of a pipe, on which scripts rely.
type layout struct {
	verbose bool
	// short folds what is unchanged or repeated, and summed ends every result with a summary.
	short, summed bool
	columns       int
}

func (s *session) layoutOf(to stream) layout {
	f, terminal := &s.flags, to.size != nil
	l := layout{verbose: f.verbose && !f.quiet, short: f.quiet || terminal && !f.verbose, summed: f.quiet || terminal, columns: pipeColumns}
	if terminal {
		l.columns, _ = to.size()
	}
	return l
}

func (s *session) layout() layout { return s.layoutOf(s.env.stdout) }

// item is the output for one object: a line with a lead (its action or status), the object and a reason, and details below.
type item struct {
	lead   span
	object cluster.Key
	// note comes directly after the object's name, as " (hook)" does.
	note, reason string
	details      text
	// change identifies the object's changes: only items with the same change are folded together. An item
	// with alone set is never folded.
	change string
	alone  bool
}

// fold formats items. It prints a group of many similar items once, with their objects listed by kind.
func (l layout) fold(items []item) (out text) {
	type likeness struct {
		lead                 span
		note, reason, change string
	}
	var groups [][]item
	index := map[likeness]int{}
	for _, it := range items {
		like := likeness{it.lead, it.note, it.reason, it.change}
		if i, seen := index[like]; seen && !it.alone {
			groups[i] = append(groups[i], it)
			continue
		}
		if !it.alone {
			index[like] = len(groups)
		}
		groups = append(groups, []item{it})
	}
	for _, group := range groups {
		if first := group[0]; len(group) >= often && len(group)*(len(l.heading(first, first.object.String()))+len(first.details)) > few {
			keys := make([]cluster.Key, len(group))
			for i, it := range group {
				keys[i] = it.object
			}
			out = append(append(append(out, l.heading(first, counted(len(group), "object"))...), l.byKind(keys)...), first.details...)
			continue
		}
		for _, it := range group {
			out = append(append(out, l.heading(it, it.object.String())...), it.details...)
		}
	}
	return out
}

// heading returns an item's first line. The reason goes below it if there is no room beside the subject.
func (l layout) heading(it item, subject string) text {
	subject += it.note
	switch {
	case it.reason == "":
		return text{{it.lead, {plain, subject}}}
	case columnsOf(it.lead.text+subject+": "+it.reason) <= l.columns || l.columns < narrow:
		return text{{it.lead, {plain, subject + ": " + it.reason}}}
	default:
		return append(text{{it.lead, {plain, subject + ":"}}}, l.wrapped(plain, detailIndent, it.reason)...)
	}
}

// narrow is the width below which breaking lines is left to the terminal.
const narrow = 40

// wrapped breaks a message between its words.
func (l layout) wrapped(look style, indent, message string) text {
	return line{{look, indent + message}}.flow(l.columns, indent)
}

// sentence returns the spans as one line for a pipe, and wrapped to the width for a terminal or -q.
func (l layout) sentence(spans ...span) text {
	if !l.summed {
		return text{spans}
	}
	return line(spans).flow(l.columns, detailIndent)
}

// byKind returns a line for each kind, with as many names as fit. A name shows its namespace only if it is repeated.
func (l layout) byKind(keys []cluster.Key) (out text) {
	var kinds []string
	names, widest := map[string][]string{}, 0
	namesakes := map[[2]string]int{}
	for _, key := range keys {
		namesakes[[2]string{key.Kind, key.Name}]++
	}
	for _, key := range keys {
		if names[key.Kind] == nil {
			kinds, widest = append(kinds, key.Kind), max(widest, columnsOf(key.Kind))
		}
		names[key.Kind] = append(names[key.Kind], choose(key.Name, path.Join(key.Namespace, key.Name), namesakes[[2]string{key.Kind, key.Name}] > 1))
	}
	for _, kind := range kinds {
		label := fmt.Sprintf("    %*d %s%s  ", len(strconv.Itoa(len(keys))), len(names[kind]), kind, strings.Repeat(" ", widest-columnsOf(kind)))
		out.add(span{plain, label}, span{faint, someOf(names[kind], l.columns-columnsOf(label))})
	}
	return out
}

// someOf lists the names that fit in a width, and at least one.
func someOf(names []string, columns int) string {
	more := func(listed int) string {
		return choose("", fmt.Sprintf(" and %d more", len(names)-listed), listed < len(names))
	}
	list, listed := names[0], 1
	for listed < len(names) && columnsOf(list+", "+names[listed]+more(listed+1)) <= columns {
		list, listed = list+", "+names[listed], listed+1
	}
	return list + more(listed)
}

func counted(count int, noun string) string {
	return fmt.Sprintf("%d %s%s", count, noun, choose("s", "", count == 1))
}

// errorLines returns a line for each problem. In the short form, an error that many objects or applications share gets one
// line that names them all.
func (l layout) errorLines(problems []problem) (lines []string) {
	subjects := map[problem][]string{}
	for _, p := range problems {
		if like, subject := p.apart(); l.short && subject != "" {
			subjects[like] = append(subjects[like], subject)
		}
	}
	told := map[problem]bool{}
	for _, p := range problems {
		switch like, subject := p.apart(); {
		case subject == "" || len(subjects[like]) < often:
			lines = append(lines, p.String())
		case !told[like]:
			lines, told[like] = append(lines, p.String()+"; likewise "+strings.Join(subjects[like][1:], ", ")), true
		}
	}
	return lines
}

// apart separates a problem from its object or, if it has none, from its application.
func (p problem) apart() (rest problem, subject string) {
	if p.Object.Name == "" {
		subject, p.Application = p.Application, ""
		return p, subject
	}
	subject = p.Object.Kind + " " + path.Join(p.Object.Namespace, p.Object.Name)
	p.Object, p.Origin = cluster.Key{}, render.Origin{}
	return p, subject
}

// warningLines returns a line for each warning. In the short form, a warning that many objects share gets only one.
func (l layout) warningLines(warnings []sync.Warning) []string {
	lines, messages := make([]string, len(warnings)), make([]string, len(warnings))
	for i, warning := range warnings {
		lines[i], messages[i] = warning.String(), warning.Message
	}
	return l.once(lines, messages)
}

// once keeps only the first of many lines that have the same message.
func (l layout) once(lines, messages []string) (kept []string) {
	counts, told := map[string]int{}, map[string]bool{}
	for _, message := range messages {
		counts[message]++
	}
	for i, message := range messages {
		switch count := counts[message]; {
		case !l.short || count < often:
			kept = append(kept, lines[i])
		case !told[message]:
			kept, told[message] = append(kept, fmt.Sprintf("%s (and %d more like it)", lines[i], count-1)), true
		}
	}
	return kept
}
