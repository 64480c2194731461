package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/render/git"
)

// Reference is a revision of a Git repository.
type Reference struct{ Repository, Revision string }

const (
	headRevision = "HEAD"
	branchPrefix = "refs/heads/"
)

// References returns the Git repositories and revisions that the documents' sources and Git generators name without a
// template, the most frequent first.
func References(documents []argocd.Document) []Reference {
	counts := map[Reference]int{}
	for ref, count := range countReferences(documents) {
		counts[Reference{ref.url, ref.revision}] += count
	}
	return mostFrequentFirst(counts)
}

func mostFrequentFirst(counts map[Reference]int) []Reference {
	return slices.SortedFunc(maps.Keys(counts), func(a, b Reference) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a.Repository, b.Repository), cmp.Compare(a.Revision, b.Revision))
	})
}

func countReferences(documents []argocd.Document) map[revisionKey]int {
	counts := map[revisionKey]int{}
	for _, doc := range documents {
		countWithin(doc.Object.Object["spec"], counts)
	}
	return counts
}

func countWithin(value any, counts map[revisionKey]int) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			countWithin(item, counts)
		}
	case map[string]any:
		text := func(key string) string { s, _ := value[key].(string); return strings.TrimSpace(s) }
		found := revisionKey{text("repoURL"), text("tagPrefix"), cmp.Or(text("targetRevision"), text("revision"), headRevision)}
		isGit := found.url != "" && text("chart") == "" && !strings.HasPrefix(found.url, "oci://")
		if isGit && !strings.Contains(found.url+found.revision, "{{") {
			counts[found]++
		}
		for key, item := range value {
			if key != "helm" && key != "elements" { // Their fields are the user's own.
				countWithin(item, counts)
			}
		}
	}
}

// sameRepository reports whether two URLs name the same repository, by the rules that match a webhook's push to a source.
func sameRepository(a, b string) bool {
	return a == b || git.Push{URLs: []string{a}}.Concerns(b, headRevision)
}
