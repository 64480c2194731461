// Package manual_test holds the manual, and what it says of the project's structure, to the code.
package manual_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var project = os.DirFS("../..")

// files returns the text of the project's files that have the extension, by path.
func files(t *testing.T, extension string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	require.NoError(t, fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "testdata"):
			return fs.SkipDir
		case path.Ext(name) != extension:
			return nil
		}
		data, err := fs.ReadFile(project, name)
		texts[name] = strings.ReplaceAll(string(data), "\r\n", "\n")
		return err
	}))
	require.NotEmpty(t, texts)
	return texts
}

func words(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestEveryGoSampleIsCompiled(t *testing.T) {
	var code strings.Builder
	for _, text := range files(t, ".go") {
		code.WriteString(words(text))
	}
	samples := regexp.MustCompile("(?s)```go\n(.*?)```")
	for page, text := range files(t, ".md") {
		for _, sample := range samples.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(code.String(), words(sample[1])) {
				t.Errorf("%s: this sample stands in no Go file:\n%s", page, sample[1])
			}
		}
	}
}

// The tool's tests follow the third guide.
func TestTheGuidesShowWholeFilesOfTheirExamples(t *testing.T) {
	pages := files(t, ".md")
	shownFile := regexp.MustCompile("(?s)`([\\w/.]+)`:\n\n```\\w+\n(.*?)```")
	for guide, dir := range map[string]string{"write-an-operator": "examples/website", "unit-test-a-plan": "examples/plantest"} {
		shown := shownFile.FindAllStringSubmatch(pages["docs/guides/"+guide+".md"], -1)
		require.NotEmpty(t, shown, guide)
		for _, file := range shown {
			data, err := fs.ReadFile(project, path.Join(dir, file[1]))
			require.NoError(t, err, guide)
			assert.Equal(t, strings.ReplaceAll(string(data), "\r\n", "\n"), file[2], "%s shows another %s", guide, file[1])
		}
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	pages := files(t, ".md")
	links := regexp.MustCompile(`\]\(([^)#:\s]*)(?:#([^)\s]*))?\)`)
	for page, text := range pages {
		for _, link := range links.FindAllStringSubmatch(text, -1) {
			target, anchor := path.Join(path.Dir(page), link[1]), link[2]
			if link[1] == "" {
				target = page
			}
			_, err := fs.Stat(project, target)
			assert.NoError(t, err, page)
			assert.True(t, anchor == "" || hasHeading(pages[target], anchor), "%s: %s has no heading %q", page, target, anchor)
		}
		if strings.HasPrefix(page, "docs/") {
			assert.True(t, strings.Contains(pages["README.md"], "("+page+")"), "the README does not lead to %s", page)
		}
	}
}

func hasHeading(text, anchor string) bool {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(text, -1) {
		if strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	var code strings.Builder
	for name, text := range files(t, ".go") {
		if !strings.HasSuffix(name, "_test.go") {
			code.WriteString(text)
		}
	}
	page := files(t, ".md")["docs/troubleshooting.md"]
	quoted := regexp.MustCompile("(?m)^(?:\\| [a-z]+ )?\\| `([^`]+)`").FindAllStringSubmatch(page, -1)
	require.NotEmpty(t, quoted)
	for _, message := range quoted {
		assert.True(t, strings.Contains(code.String(), message[1]), "no message has the words %q", message[1])
	}
}
