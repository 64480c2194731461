package main

import (
	"bufio"
	"io"
	"strings"
	"sync"
)

// console does all writing to the output streams, so that everything is escaped and nothing mixes with the progress lines
// that are redrawn on a terminal. It is safe for concurrent use.
type console struct {
	stdout, stderr   stream
	noColour         bool
	progressOnStderr bool
	// neverLive turns off the redrawing of progress, so that even a terminal gets a plain log.
	neverLive bool

	mu sync.Mutex
	// live has the progress lines that are redrawn below all other output. drawn counts those on the screen.
	live  text
	drawn int
}

func newConsole(env environment) *console {
	return &console{stdout: env.stdout, stderr: env.stderr, noColour: env.getenv("NO_COLOR") != ""}
}

func (c *console) progressStream() stream {
	if c.progressOnStderr {
		return c.stderr
	}
	return c.stdout
}

// isLive reports whether progress can be redrawn in place.
func (c *console) isLive() bool { return c.progressStream().size != nil && !c.neverLive }

func (c *console) coloured(to stream) bool { return to.size != nil && !c.noColour }

func (c *console) step(s style, message string) {
	c.say(c.progressStream(), detailIndent, span{s, message})
}

func (c *console) note(message string) { c.say(c.stderr, detailIndent, span{plain, message}) }

func (c *console) warn(message string) { c.remark(span{yellow, "warning: "}, message) }

func (c *console) fail(message string) { c.remark(span{boldRed, "error: "}, message) }

func (c *console) remark(label span, message string) {
	c.say(c.stderr, strings.Repeat(" ", len(label.text)), label, span{plain, message})
}

// say writes one line. On a terminal it wraps the line between words, as the terminal would break it within a word.
func (c *console) say(to stream, indent string, spans ...span) {
	rows := text{spans}
	if to.size != nil {
		columns, _ := to.size()
		rows = rows[0].flow(columns, indent)
	}
	c.write(to, rows...)
}

// write prints lines above the redrawn progress. It ignores failures, as an operation must not stop
// halfway because nobody reads its progress.
func (c *console) write(to stream, lines ...line) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.drawn > 0 {
		_, _ = io.WriteString(c.progressStream(), c.erase())
	}
	for _, l := range lines {
		_, _ = io.WriteString(to, l.render(c.coloured(to)))
	}
	c.draw()
}

// result prints a verb's result on standard output. YAML and JSON keep their lines. They come with control characters
// escaped in their own way, so escaping them here changes nothing.
func (c *console) result(lines text, verbatim string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	out := bufio.NewWriter(c.stdout)
	for _, l := range lines {
		_, _ = out.WriteString(l.render(c.coloured(c.stdout))) // Flush returns the first error
	}
	_, _ = out.WriteString(escapeLines(verbatim))
	return out.Flush()
}

func (c *console) setLive(lines text) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.live = lines
	c.draw()
}

// draw redraws the progress lines. It cuts them to the screen, as lines that wrap or scroll away could not be erased.
func (c *console) draw() {
	if !c.isLive() || c.drawn+len(c.live) == 0 {
		return
	}
	to := c.progressStream()
	columns, rows := to.size()
	lines := c.live
	if room := max(rows-1, 1); len(lines) > room {
		lines = append(lines[:room-1:room-1], line{{faint, "  …"}})
	}
	var frame strings.Builder
	frame.WriteString(c.erase())
	for _, l := range lines {
		frame.WriteString(l.fit(columns).render(c.coloured(to)))
	}
	c.drawn = len(lines)
	_, _ = io.WriteString(to, frame.String())
}

// erase returns the sequence that removes the live lines one by one. Erasing "to the end of the screen" from its top
// row makes some terminals save the screen to their history, for every frame.
func (c *console) erase() string {
	if c.drawn == 0 {
		return ""
	}
	sequence := "\r\x1b[K" + strings.Repeat("\x1b[A\x1b[K", c.drawn)
	c.drawn = 0
	return sequence
}
