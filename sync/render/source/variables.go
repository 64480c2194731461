package source

import (
	"os"
	"strings"

	"github.com/syncline-io/syncline/internal/oci"
	"github.com/syncline-io/syncline/internal/redact"
)

const variablePrefix = "ARGOCD_APP_"

// variables are what Argo CD calls the build environment.
type variables map[string]string

func (j *job) variables() variables {
	revision := j.revision
	if found, exact := oci.ParseVersion(revision); exact && found.Tag != "" { // a chart's version
		revision = found.Tag
	}
	short := func(length int) string { return revision[:min(length, len(revision))] }
	return variables{
		variablePrefix + "NAME":                   j.opts.App,
		variablePrefix + "NAMESPACE":              j.opts.Namespace,
		variablePrefix + "PROJECT_NAME":           j.opts.Project,
		variablePrefix + "REVISION":               revision,
		variablePrefix + "REVISION_SHORT":         short(7),
		variablePrefix + "REVISION_SHORT_8":       short(8),
		variablePrefix + "SOURCE_REPO_URL":        redact.URL(j.spec.RepoURL),
		variablePrefix + "SOURCE_PATH":            j.spec.Path,
		variablePrefix + "SOURCE_TARGET_REVISION": j.spec.TargetRevision,
	}
}

// expand replaces $NAME and ${NAME}, an unknown one with nothing, and "$$" with "$".
func (v variables) expand(text string) string {
	return os.Expand(text, func(name string) string {
		if name == "$" {
			return name
		}
		return v[name]
	})
}

func (v variables) expandValues(texts map[string]string) {
	for key, text := range texts {
		texts[key] = v.expand(text)
	}
}

// cutRef splits "$ref/path". Any first element with a "$" but an $ARGOCD_APP_ variable counts as a ref, even if no source
// has it: a misspelt ref would otherwise expand to nothing, and name a file in the wrong repository.
func cutRef(file string) (ref, rest string, ok bool) {
	first, rest, _ := strings.Cut(file, "/")
	ref, ok = strings.CutPrefix(first, "$")
	return ref, rest, ok && refName.MatchString(ref) && !strings.HasPrefix(ref, variablePrefix)
}
