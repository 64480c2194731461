package kustomize

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/syncline-io/syncline/internal/secret"
)

var (
	plainPath = regexp.MustCompile(`^[\w./-]+$`)
	// fileName tells an entry that names a file from one that may be a value. After a key, where a value is likelier, it
	// takes one of the usual extensions.
	fileName = regexp.MustCompile(`^[\w./-]*\.[a-z]{1,10}$|^[\w.-]+=[\w./-]*\.(conf|crt|env|ini|json|key|pem|properties|toml|txt|xml|ya?ml)$`)
	// failedSources is how Kustomize begins to quote a generator's entries.
	failedSources = regexp.MustCompile(`(?s)loading KV pairs: (env source files:|literal sources|file sources:) (\[.*)`)
	sourceFields  = map[string]string{"env source files:": "envs", "literal sources": "literals", "file sources:": "files"}
)

// generator is the configuration of a generator of Secrets, as a file has it.
type generator struct {
	file string
	node *yaml.Node
	// inline is set if it is text within the file, whose lines are then not the file's.
	inline bool
}

// placeOf names the file, from the directory that is built, and the line of one of a generator's entries.
func (b *build) placeOf(g generator, entry *yaml.Node) string {
	file, err := filepath.Rel(b.root, g.file)
	if shown := b.shownFile(g.file); err != nil || shown != g.file {
		file = shown
	}
	file = filepath.ToSlash(file)
	if g.inline {
		return file
	}
	return fmt.Sprintf("%s:%d", file, entry.Line)
}

func (g generator) entries(field string) []*yaml.Node {
	entries := fieldOf(g.node, field).Content
	if older := fieldOf(g.node, "env"); field == "envs" && older.Value != "" {
		return append(slices.Clone(entries), older)
	}
	return entries
}

func (g generator) name() string {
	return cmp.Or(fieldOf(g.node, "name").Value, fieldOf(fieldOf(g.node, "metadata"), "name").Value)
}

// sourceOf returns the file that an entry of envs or files names.
func (b *build) sourceOf(g generator, field, entry string) (name string, exists bool) {
	if _, afterKey, hasKey := strings.Cut(entry, "="); hasKey && field == "files" {
		entry = afterKey
	}
	for key, file := range b.brought {
		if file.url != "" && file.url == entry {
			entry = key
		}
	}
	name, isDir, err := b.locate(b.mountedFrom(cmp.Or(b.kustomizations[g.file], path.Dir(g.file)), entry))
	return name, err == nil && !isDir
}

// addSources adds to the secrets all that a generator's files hold, whatever it looks like, and the entries that name no file.
func (b *build) addSources(s *secrets, g generator) {
	for _, node := range g.entries("literals") {
		s.keepKeys(textOf(node))
	}
	for _, field := range []string{"envs", "files"} {
		for _, node := range g.entries(field) {
			entry := textOf(node)
			switch name, exists := b.sourceOf(g, field, entry); {
			case exists:
				s.Add(string(b.read[name]))
				s.addLines(string(b.read[name]))
				s.keepKeys(strings.Split(string(b.read[name]), "\n")...)
			case !fileName.MatchString(entry):
				s.addLines(entry)
				s.Add(entry)
				s.Add(urlSecrets.ReplaceAllString(entry, ""))
			}
		}
	}
}

// keepKeys keeps the keys of "key=value" pairs unmasked in Kustomize's message about a repeated key, if they are
// valid and have a value.
func (s *secrets) keepKeys(pairs ...string) {
	for _, pair := range pairs {
		if key, value, _ := strings.Cut(strings.TrimSpace(pair), "="); secret.IsKey(key) && strings.Trim(value, "=") != "" {
			s.Keep("key `" + key + "`")
		}
	}
}

// explainSources rewrites a message that quotes all of a generator's entries, to give only the line and the fault of the bad
// one. That entry may be a secret value: "password=abc" under files, or "password: abc" in quotes under literals.
func (b *build) explainSources(message string, s *secrets) string {
	match := failedSources.FindStringSubmatch(message)
	if match == nil {
		return message
	}
	field := sourceFields[match[1]]
	for _, g := range s.generators {
		var texts []string
		for _, node := range g.entries(field) {
			texts = append(texts, textOf(node))
		}
		if !strings.HasPrefix(match[2], fmt.Sprint(texts)) {
			continue
		}
		for i, node := range g.entries(field) {
			if problem := b.problemOf(g, field, texts[i]); problem != "" {
				said := fmt.Sprintf("%s: the generator of Secret/%s: entry %d of %s %s", b.placeOf(g, node), g.name(), i+1, field, problem)
				s.Keep(said)
				return strings.TrimSuffix(message, match[0]) + said
			}
		}
	}
	return message
}

func (b *build) problemOf(g generator, field, entry string) string {
	if field == "literals" {
		if strings.Index(entry, "=") < 1 {
			return "is not of the form key=value"
		}
		return ""
	}
	name, exists := b.sourceOf(g, field, entry)
	switch key, file, hasKey := strings.Cut(entry, "="); {
	case field == "files" && hasKey && (key == "" || file == "" || strings.Contains(file, "=")):
		return "is neither a path nor key=path: a value belongs under literals"
	case !exists && fileName.MatchString(entry):
		return fmt.Sprintf("names %q, which is no file in the source", entry)
	case !exists && field == "files" && hasKey && secret.IsKey(key):
		return fmt.Sprintf("gives the key %q a path that is no file in the source: a value belongs under literals", key)
	case !exists:
		return "is no file in the source: a value belongs under literals"
	case field == "envs":
		if i := slices.IndexFunc(strings.Split(string(b.read[name]), "\n"), func(line string) bool { return !utf8.ValidString(line) }); i >= 0 {
			return fmt.Sprintf("names %s, whose line %d is not UTF-8", name, i+1)
		}
	}
	return ""
}
