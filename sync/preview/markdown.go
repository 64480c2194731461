package preview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/sync"
)

// MaxMarkdown is the most bytes that [Markdown] returns. GitHub takes comments of 65,536 characters, so there is room
// for some lines of the caller's.
const MaxMarkdown = 60000

// The most bytes of the parts that come before the diffs, which get the rest.
const (
	errorsRoom       = 6000
	applicationsRoom = 10000
	objectsRoom      = 16000
	warningsRoom     = 3000
)

const (
	// openRows is the most objects whose table is not folded.
	openRows = 20
	// leastDiff is the least room in which a part of a diff is worth showing.
	leastDiff = 1500
	// noteRoom is the bytes that are reserved for the note on what was left out.
	noteRoom = 200
)

// Markdown returns a comment in GitHub's Markdown: a summary, the errors, tables of what changes, and each diff, folded.
// Applications without changes are only counted. One that has nothing but Warnings, not even a Name, is not counted: it
// holds the warnings that concern no single application.
//
// What exceeds [MaxMarkdown] is cut, and the comment says so. The summary counts everything, and errors, destructive changes
// and updates get room first. All text from the applications is formatted as code, so that it cannot act as markup, a link
// or a mention, and its control and invisible characters are escaped.
func Markdown(apps ...Application) string {
	counted := withoutRemarks(apps)
	c := comment{many: len(counted) > 1}
	var changes []change
	var errs, warnings []string
	for _, app := range apps {
		for _, o := range app.Changes() {
			changes = append(changes, change{app.Name, o})
		}
		errs, warnings = append(errs, c.named(app, app.Errors)...), append(warnings, c.named(app, app.Warnings)...)
	}
	slices.SortStableFunc(changes, func(a, b change) int { return a.rank() - b.rank() })
	c.summary(counted, len(changes))
	if len(errs) > 0 {
		c.block(fenced("text", errs, errorsRoom))
	}
	if c.many {
		c.applications(apps)
	}
	c.objects(changes)
	if len(warnings) > 0 {
		c.block(folded(plural(len(warnings), "warning"), fenced("text", warnings, warningsRoom)))
	}
	c.diffs(changes)
	return strings.TrimSuffix(c.text.String(), "\n")
}

func withoutRemarks(apps []Application) []Application {
	return slices.DeleteFunc(slices.Clone(apps), func(app Application) bool {
		return app.Name+app.Base+app.Revision+app.Digest == "" && len(app.Objects)+len(app.Errors) == 0 && len(app.Warnings) > 0
	})
}

type comment struct {
	text strings.Builder
	many bool
}

type change struct {
	app string
	Object
}

// rank orders changes by how much they need a reviewer's eye.
func (c change) rank() int {
	switch {
	case c.Hook:
		return 3
	case c.Action.Destructive():
		return 0
	case c.Action == sync.ActionUpdate:
		return 1
	default:
		return 2
	}
}

// block adds lines, and an empty one after them.
func (c *comment) block(lines string) { c.text.WriteString(lines + "\n") }

func (c *comment) named(app Application, messages []string) []string {
	if !c.many || app.Name == "" {
		return messages
	}
	named := make([]string, len(messages))
	for i, message := range messages {
		named[i] = app.Name + ": " + message
	}
	return named
}

func (c *comment) summary(apps []Application, changes int) {
	changed, failed := 0, 0
	for _, app := range apps {
		changed, failed = changed+min(len(app.Changes()), 1), failed+min(len(app.Errors), 1)
	}
	subject, summary := "Syncline", Summary(apps...)
	switch {
	case c.many:
		subject = fmt.Sprintf("%d of %d applications", changed, len(apps))
	case len(apps) == 1 && apps[0].Name != "":
		subject = code(apps[0].Name)
	}
	if failed > 0 && changes == 0 {
		summary = "could not compare"
	}
	c.block("### " + subject + ": " + summary + "\n")
	if len(apps) == 1 && revisions(apps[0]) != "" {
		c.block(revisions(apps[0]) + "\n")
	}
	switch {
	case failed > 0 && c.many:
		c.block("**" + plural(failed, "application") + " could not be compared:**\n")
	case failed > 0 && changes > 0:
		c.block("**Not everything could be compared:**\n")
	}
}

func revisions(app Application) string {
	var parts []string
	for _, part := range [][2]string{{"Base", app.Base}, {"Revision", app.Revision}, {"Plan digest", app.Digest}} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+code(part[1]))
		}
	}
	return strings.Join(parts, " · ")
}

func (c *comment) applications(apps []Application) {
	var rows [][]string
	for _, app := range apps {
		if len(app.Changes()) > 0 {
			rows = append(rows, []string{code(app.Name), Summary(app)})
		}
	}
	if len(rows) > 0 {
		c.block(table([]string{"Application", "Changes"}, rows, applicationsRoom))
	}
}

func (c *comment) objects(changes []change) {
	if len(changes) == 0 {
		return
	}
	first := 1
	if c.many {
		first = 0
	}
	rows := make([][]string, len(changes))
	for i, change := range changes {
		rows[i] = []string{code(change.app), change.action("**", "**"), code(change.Key.String()), code(change.Reason)}[first:]
	}
	listing := table([]string{"Application", "Action", "Object", "Reason"}[first:], rows, objectsRoom)
	if len(rows) > openRows {
		listing = folded(plural(len(rows), "object"), listing)
	}
	c.block(listing)
}

// action returns the name of the change's action. A destructive action is wrapped in before and after, for emphasis.
func (c change) action(before, after string) string {
	switch {
	case c.Hook:
		return "Hook"
	case c.Action.Destructive():
		return before + string(c.Action) + after
	default:
		return string(c.Action)
	}
}

func (c *comment) diffs(changes []change) {
	var titles []string
	var bodies [][]string
	var sizes []int
	for _, change := range changes {
		unified := change.Unified()
		if unified == "" {
			continue
		}
		title := change.action("<b>", "</b>") + " " + htmlCode(change.Key.String())
		if c.many {
			title = htmlCode(change.app) + ": " + title
		}
		const headerLines = 2 // The diff's header only repeats the title.
		body := strings.Split(strings.TrimSuffix(unified, "\n"), "\n")[headerLines:]
		titles, bodies = append(titles, title), append(bodies, body)
		sizes = append(sizes, len(folded(title, fenced("diff", body, MaxMarkdown)))+noteRoom)
	}
	room := MaxMarkdown - noteRoom - c.text.Len()
	share, omitted := max(fairShare(sizes, room), leastDiff), 0
	for i, title := range titles {
		section := folded(title, fenced("diff", bodies[i], max(share-len(folded(title, "")), leastDiff/2)))
		if c.text.Len()+len(section) >= MaxMarkdown-noteRoom {
			omitted++
			continue
		}
		c.block(section)
	}
	if omitted > 0 {
		c.block(fmt.Sprintf("_%s left out, to keep this comment within %d bytes._\n", plural(omitted, "diff"), MaxMarkdown))
	}
}

// fairShare returns the size to which the largest parts must be cut for all of them to fit.
func fairShare(sizes []int, room int) int {
	for i, size := range slices.SortedFunc(slices.Values(sizes), cmp.Compare) {
		if share := room / (len(sizes) - i); size > share {
			return share
		}
		room -= size
	}
	return MaxMarkdown
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
