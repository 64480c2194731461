package appset

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

const (
	maxRepositories = 1000 // pairs of URL and revision in one set
	maxPattern      = 1024 // bytes
)

// repository is one revision's files. It caches what it reads, since a matrix asks for the same files again and again.
type repository struct {
	fsys     fs.FS
	budget   *budget
	listings map[string][]fs.DirEntry
	contents map[string]any
}

func (e *expander) repository(url, revision string) (*repository, error) {
	key := [2]string{url, revision}
	switch {
	case e.repositories[key] != nil:
		return e.repositories[key], nil
	case e.in.Repository == nil:
		return nil, errors.New("no repository can be read: set Inputs.Repository")
	case len(e.repositories) == maxRepositories:
		return nil, fmt.Errorf("the ApplicationSet reads more than the limit of %d repositories and revisions", maxRepositories)
	}
	fsys, err := e.in.Repository(e.budget.ctx, url, revision)
	if err != nil {
		return nil, err
	}
	e.repositories[key] = &repository{fsys: fsys, budget: e.budget, listings: map[string][]fs.DirEntry{}, contents: map[string]any{}}
	return e.repositories[key], nil
}

// walk visits each entry of dir, and of the directories for which visit returns true. It follows no link.
func (r *repository) walk(dir string, visit func(name string, entry fs.DirEntry) bool) (err error) {
	entries, listed := r.listings[dir]
	if !listed {
		if entries, err = fs.ReadDir(r.fsys, dir); err != nil {
			return err
		}
		r.listings[dir] = entries
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if err := r.budget.spend(len(name) + itemSize); err != nil {
			return err
		}
		if entry.Name() != ".git" && visit(name, entry) && entry.IsDir() {
			if err := r.walk(name, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayLeadTo reports whether something below dir could match the pattern, to judge by the text before its first wildcard.
func mayLeadTo(dir, pattern string) bool {
	if wildcard := strings.IndexAny(pattern, `*?[\`); wildcard >= 0 {
		pattern = pattern[:wildcard]
	}
	return strings.HasPrefix(pattern, dir+"/") || strings.HasPrefix(dir+"/", pattern)
}

// directories returns the directories that match as in [path.Match]. Hidden directories and their contents are left out.
func (r *repository) directories(pattern string) (found []string, err error) {
	if _, err := path.Match(pattern, ""); err != nil || len(pattern) > maxPattern {
		return nil, errBadPattern
	}
	err = r.walk(".", func(name string, entry fs.DirEntry) bool {
		if !entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			return false
		}
		if matched, _ := path.Match(pattern, name); matched {
			found = append(found, name)
		}
		return strings.Count(name, "/") < strings.Count(pattern, "/") && mayLeadTo(name, pattern)
	})
	return found, err
}

// files returns the files that match as in "git ls-files": "*" also crosses "/", and a directory stands
// for all that is in it.
func (r *repository) files(pattern string) (found []string, err error) {
	if pattern == "" || strings.HasPrefix(pattern, ":") || !fs.ValidPath(path.Clean(pattern)) {
		return nil, errors.New("is not a path within the repository")
	}
	if pattern = path.Clean(pattern); pattern == "." {
		pattern = "*"
	}
	wildcards, err := compilePathspec(pattern)
	if err != nil {
		return nil, err
	}
	if err := r.budget.spend(len(pattern) * parseCost); err != nil {
		return nil, err
	}
	err = r.walk(".", func(name string, entry fs.DirEntry) bool {
		literal := strings.HasPrefix(name+"/", pattern+"/")
		if !entry.IsDir() && (literal || wildcards.MatchString(name)) {
			found = append(found, name)
		}
		return literal || mayLeadTo(name, pattern)
	})
	return found, err
}

var (
	errBadPattern = fmt.Errorf("is malformed, or longer than the limit of %d bytes", maxPattern)
	// pathspecToken matches a class of characters, an escaped character, a run of stars, or any one character.
	pathspecToken = regexp.MustCompile(`(?s)\[[!^]?\]?(?:\[:\w+:\]|[^\]])*\]|\\.|\*+|.`)
)

func compilePathspec(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > maxPattern {
		return nil, errBadPattern
	}
	expression, err := regexp.Compile("(?s)^" + pathspecToken.ReplaceAllStringFunc(pattern, func(token string) string {
		switch {
		case token[0] == '*':
			return ".*"
		case token == "?":
			return "."
		case strings.HasPrefix(token, "[!"):
			return "[^" + token[2:]
		case token[0] == '[':
			return token
		}
		return regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
	}) + "$")
	if err != nil {
		return nil, errBadPattern
	}
	return expression, nil
}

// content returns what a file of YAML or JSON holds. The caller must not change it.
func (r *repository) content(name string) (any, error) {
	if content, read := r.contents[name]; read {
		return content, nil
	}
	file, err := r.fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxValue+1))
	if err == nil {
		err = r.budget.handle(string(data))
	}
	if err != nil {
		return nil, err
	}
	content, err := readYAML(data)
	if err == nil {
		r.contents[name] = content
	}
	return content, err
}
