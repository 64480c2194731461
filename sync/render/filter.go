package render

import (
	"fmt"

	"github.com/gobwas/glob"
)

// filter chooses files by their path. A nil pattern is one that was not given.
type filter struct {
	include, exclude *glob.Pattern
}

func compileGlob(option, pattern string) (*glob.Pattern, error) {
	if pattern == "" {
		return nil, nil
	}
	compiled, err := glob.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%s pattern %q: %w", option, pattern, err)
	}
	return compiled, nil
}

func (f filter) excludes(file string) bool { return f.exclude != nil && f.exclude.Match(file) }

func (f filter) selects(file string) bool {
	return !f.excludes(file) && (f.include == nil || f.include.Match(file))
}

// excludesAllIn holds for a pattern such as "dir/*". Only a trailing star matches both of these impossible paths.
func (f filter) excludesAllIn(dir string) bool {
	return f.excludes(dir+"/") && f.excludes(dir+"/\x00/\x00")
}
