package sync

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/cluster"
)

// Mermaid returns the plan as a Mermaid flowchart: a box for each stage, and an arrow from what is done first to what
// waits for it. An object or application that is only awaited has round ends.
func (p Plan) Mermaid() string {
	c := &flowchart{written: map[cluster.Key]string{}, deleted: map[cluster.Key]string{}}
	c.line("flowchart TD")
	var before []string
	for i, app := range p.DependsOn {
		before = append(before, fmt.Sprint("app", i))
		c.line("  app%d([%s])", i, mermaidText("application "+app.String()))
	}
	if len(p.Adopted) > 0 {
		before = c.stage(adoptedFirst, p.Adopted, before, "==>")
	}
	afterFailure := false
	for _, stage := range p.Stages {
		arrow := "==>"
		if stage.Phase == hooks.SyncFail && !afterFailure {
			arrow, afterFailure = "-. after a failure .->", true
		}
		before = c.stage(stage.title(), stage.Tasks, before, arrow)
	}
	for _, n := range c.nodes {
		c.edgesOf(n)
	}
	return c.text.String()
}

type flowchart struct {
	text   strings.Builder
	stages int
	nodes  []flowNode
	// written and deleted map objects to their nodes.
	written, deleted map[cluster.Key]string
}

type flowNode struct {
	id   string
	task Task
}

func (c *flowchart) line(format string, args ...any) { fmt.Fprintf(&c.text, format+"\n", args...) }

func (c *flowchart) stage(title string, tasks []Task, before []string, arrow string) []string {
	id := fmt.Sprint("stage", c.stages)
	c.stages++
	c.line("  subgraph %s[%s]", id, mermaidText(title))
	for _, task := range tasks {
		n, byKey := flowNode{id: fmt.Sprint("task", len(c.nodes)), task: task}, c.written
		if task.Action == ActionDelete {
			byKey = c.deleted
		}
		c.nodes = append(c.nodes, n)
		if byKey[task.Object] == "" {
			byKey[task.Object] = n.id
		}
		c.line("    %s[%s]", n.id, mermaidText(fmt.Sprint(task.Action, " ", task.Object)))
	}
	c.line("  end")
	for _, earlier := range before {
		c.line("  %s %s %s", earlier, arrow, id)
	}
	return []string{id}
}

func (c *flowchart) edgesOf(n flowNode) {
	for _, key := range n.task.DependsOn {
		if n.task.Action == ActionDelete {
			if later := c.deleted[key]; later != "" {
				c.line("  %s --> %s", n.id, later)
			}
			continue
		}
		if c.written[key] == "" {
			c.written[key] = fmt.Sprint("awaited", len(c.written))
			c.line("  %s([%s])", c.written[key], mermaidText(key.String()))
		}
		c.line("  %s --> %s", c.written[key], n.id)
	}
}

// mermaidText quotes a label. A name may hold any character, so all but the plainest are written as entities.
func mermaidText(label string) string {
	var text strings.Builder
	for _, r := range label {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ./-", r) {
			text.WriteRune(r)
		} else {
			fmt.Fprintf(&text, "#%d;", r)
		}
	}
	return `"` + text.String() + `"`
}
