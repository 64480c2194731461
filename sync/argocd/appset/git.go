package appset

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/redact"
)

func (e *expander) git(written *gitGenerator, outer scope) ([]params, error) {
	g, err := e.fillGit(*written, outer)
	if err != nil {
		return nil, err
	}
	repo, err := e.repository(g.RepoURL, g.Revision)
	var sets []params
	if err == nil && len(g.Directories) > 0 {
		sets, err = e.directories(repo, g)
	} else if err == nil {
		sets, err = e.files(repo, g)
	}
	if err != nil {
		return nil, fmt.Errorf("%.300s at %.100s: %w", redact.URL(g.RepoURL), g.Revision, err)
	}
	for _, p := range sets {
		if err := e.addValues(p, g.Values, outer); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

func (e *expander) fillGit(g gitGenerator, outer scope) (gitGenerator, error) {
	g.Directories, g.Files = slices.Clone(g.Directories), slices.Clone(g.Files)
	texts := []*string{&g.RepoURL, &g.Revision, &g.PathParamPrefix}
	for _, rules := range [][]pathRule{g.Directories, g.Files} {
		for i := range rules {
			texts = append(texts, &rules[i].Path)
		}
	}
	switch err := e.templates.fillEach(texts, outer); {
	case err != nil:
		return g, err
	case g.RepoURL == "":
		return g, errors.New("needs repoURL")
	case len(g.Directories)+len(g.Files) == 0:
		return g, errors.New("needs directories or files")
	}
	g.Revision = cmp.Or(g.Revision, "HEAD")
	return g, nil
}

func (e *expander) directories(repo *repository, g gitGenerator) ([]params, error) {
	dirs, err := applyRules(g.Directories, repo.directories)
	if err != nil {
		return nil, err
	}
	sets := make([]params, len(dirs))
	for i, dir := range dirs {
		sets[i] = e.pathParams(g.PathParamPrefix, dir, "")
		if err := e.budget.handle(sets[i]); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

func (e *expander) files(repo *repository, g gitGenerator) ([]params, error) {
	names, err := applyRules(g.Files, repo.files)
	if err != nil {
		return nil, err
	}
	var sets []params
	for _, name := range names {
		inFile, err := e.file(repo, name, g.PathParamPrefix)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if sets = append(sets, inFile...); len(sets) > MaxApplications {
			return nil, errTooMany
		}
	}
	return sets, nil
}

func (e *expander) file(repo *repository, name, prefix string) ([]params, error) {
	content, err := repo.content(name)
	if err != nil {
		return nil, err
	}
	var items []any
	switch content := clone(content).(type) {
	case nil:
		items = []any{params{}}
	case map[string]any:
		items = []any{content}
	case []any:
		items = content
	default:
		return nil, errors.New("is neither a mapping nor a list of mappings")
	}
	sets, err := e.items(items)
	if err != nil {
		return nil, err
	}
	for _, p := range sets {
		where := e.pathParams(prefix, path.Dir(name), path.Base(name))
		if err := e.budget.handle(where); err != nil {
			return nil, err
		}
		maps.Copy(p, where)
	}
	return sets, nil
}

// applyRules returns, in order, the paths that some rule finds and no exclusion does.
func applyRules(rules []pathRule, find func(pattern string) ([]string, error)) ([]string, error) {
	excluded := map[string]bool{}
	for _, rule := range rules {
		found, err := find(rule.Path)
		if err != nil {
			return nil, fmt.Errorf("path %.300q: %w", rule.Path, err)
		}
		for _, name := range found {
			excluded[name] = excluded[name] || rule.Exclude
		}
	}
	maps.DeleteFunc(excluded, func(_ string, isExcluded bool) bool { return isExcluded })
	if len(excluded) > MaxApplications {
		return nil, errTooMany
	}
	return slices.Sorted(maps.Keys(excluded)), nil
}

// pathParams describes a directory and, unless its name is empty, a file in it.
func (e *expander) pathParams(prefix, dir, file string) params {
	names := params{"basename": path.Base(dir), "basenameNormalized": normalize(path.Base(dir))}
	if file != "" {
		names["filename"], names["filenameNormalized"] = file, normalize(file)
	}
	segments := strings.Split(dir, "/")
	if e.spec.GoTemplate {
		names["path"], names["segments"] = dir, segments
		if prefix != "" {
			return params{prefix: params{"path": names}}
		}
		return params{"path": names}
	}
	root := "path"
	if prefix != "" {
		root = prefix + ".path"
	}
	flat := params{root: dir}
	for key, value := range names {
		flat[root+"."+key] = value
	}
	for i, segment := range segments {
		flat[fmt.Sprintf("%s[%d]", root, i)] = segment
	}
	return flat
}
