package git

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

const (
	headRef      = "HEAD"
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
)

var (
	errNoCommit = errors.New("the repository has no such commit, or no branch or tag leads to it any more")

	isFullID  = regexp.MustCompile(`^[0-9a-fA-F]{40}$`).MatchString
	isShortID = regexp.MustCompile(`^[0-9a-fA-F]{7,39}$`).MatchString
	// The parser also takes "1.2" and "x" for ranges. A deleted branch of such a name must not turn into some tag.
	hasRangeSyntax = regexp.MustCompile(`[*<>=~^|, ]|\.[xX]`).MatchString
)

// refs maps HEAD and full ref names to commit ids. Annotated tags are peeled.
type refs map[string]string

// refNames lists the refs that a revision may name, the winner first.
func refNames(revision string) []string {
	if revision == "" || revision == headRef {
		return []string{headRef}
	}
	return []string{revision, branchPrefix + revision, tagPrefix + revision, "refs/" + revision}
}

// choice is the commit that a revision means, with a warning if it could have meant another.
type choice struct{ commit, warning string }

// named reports whether the revision names a ref.
func (r refs) named(revision string) (choice, bool) {
	for _, name := range refNames(revision) {
		id, ok := r[name]
		if !ok {
			continue
		}
		if tagged, isTag := r[tagPrefix+revision]; isTag && tagged != id && name == branchPrefix+revision {
			return choice{id, fmt.Sprintf("it is both a branch and a tag, and the branch is taken: write %s or %s", name, tagPrefix+revision)}, true
		}
		return choice{commit: id}, true
	}
	return choice{}, false
}

// inRange returns the highest tag within a range. Only if there is none does a ref of that name count.
func (r refs) inRange(versions *semver.Constraints, revision, prefix string) (choice, error) {
	id, err := r.highest(versions, prefix)
	named, isRef := r.named(revision)
	switch {
	case isRef && err != nil:
		return named, nil // The error only says that no tag is in the range.
	case isRef && named.commit != id:
		return choice{id, fmt.Sprintf("it is both a range of versions and a name, and the highest tag in the range is taken: for a branch, write %s", branchPrefix+revision)}, nil
	}
	return choice{commit: id}, err
}

func isVersion(revision string) bool {
	_, err := semver.NewVersion(revision)
	return err == nil
}

func (r refs) commits() []string { return slices.Collect(maps.Values(r)) }

func (r refs) explainMissing(revision string) error {
	switch {
	case len(r) == 0:
		return errors.New("the repository is empty")
	case revision == "" || revision == headRef:
		return errors.New("the repository's default branch does not exist; name a branch")
	default:
		return errors.New("there is no branch or tag of that name, and it is not a commit id of 7 to 40 digits or a version range")
	}
}

func parseRange(revision string) (*semver.Constraints, bool) {
	if isVersion(revision) || !hasRangeSyntax(revision) {
		return nil, false
	}
	versions, err := semver.NewConstraint(revision)
	return versions, err == nil
}

// versionWithin returns the version of a ref that is a tag with a prefix and within a range, or nil.
func versionWithin(versions *semver.Constraints, prefix, ref string) *semver.Version {
	tag, isTag := strings.CutPrefix(ref, tagPrefix+prefix)
	if !isTag {
		return nil
	}
	version, err := semver.NewVersion(tag)
	if err != nil || !versions.Check(version) {
		return nil
	}
	return version
}

// highest returns the commit of the highest tag within a range. Of equal versions it takes the last by name, so that
// "v1.2.0" wins over a floating "v1.2".
func (r refs) highest(versions *semver.Constraints, prefix string) (string, error) {
	var best *semver.Version
	var id string
	for _, name := range slices.Sorted(maps.Keys(r)) {
		if version := versionWithin(versions, prefix, name); version != nil && (best == nil || !version.LessThan(best)) {
			best, id = version, r[name]
		}
	}
	if best == nil {
		return "", errors.New("no tag is a version within that range")
	}
	return id, nil
}

// onlyMatch returns the one id that starts with prefix. An id may be listed more than once.
func onlyMatch(prefix string, ids []string) (string, error) {
	var match string
	for _, id := range ids {
		if !strings.HasPrefix(id, prefix) || id == match {
			continue
		}
		if match != "" {
			return "", fmt.Errorf("the short commit id is ambiguous: it fits %s and %s", min(match, id), max(match, id))
		}
		match = id
	}
	if match == "" {
		return "", errNoCommit
	}
	return match, nil
}
