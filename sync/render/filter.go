package render

import (
	"fmt"

	"github.com/gobwas/glob"
)

// filter chooses files by their path. A nil pattern is one that was not given.
type filter struct {
	include, exclude *glob.Pattern
	// included and excluded are set once that pattern has matched a path.
	included, excluded bool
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

func (f *filter) excludes(file string) bool {
	matches := f.exclude != nil && f.exclude.Match(file)
	f.excluded = f.excluded || matches
	return matches
}

func (f *filter) selects(file string) bool {
	matches := f.include == nil || f.include.Match(file)
	f.included = f.included || matches
	return !f.excludes(file) && matches
}

// excludesAllIn reports whether the exclude pattern covers everything in dir, as "dir/*" does. It tries two impossible
// paths, which only a trailing star can both match.
func (f *filter) excludesAllIn(dir string) bool {
	return f.excludes(dir+"/") && f.excludes(dir+"/\x00/\x00")
}
