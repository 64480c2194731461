package argocd

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/gobwas/glob"

	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/windows"
)

type projectDocument struct {
	envelope
	Spec projectSpec `json:"spec"`
}

type projectSpec struct {
	permissions.Project
	SyncWindows       []windows.Window `json:"syncWindows"`
	SourceNamespaces  []string         `json:"sourceNamespaces"`
	SignatureKeys     unread           `json:"signatureKeys"`
	SourceIntegrity   unread           `json:"sourceIntegrity"`
	OrphanedResources unread           `json:"orphanedResources"`
	Description       unread           `json:"description"`
	Roles             unread           `json:"roles"`
}

// ParseProjects reads the AppProjects in a file as [ParseApplications] reads Applications. Their permissions and
// windows are known to compile.
func ParseProjects(name string, data []byte) ([]Project, error) {
	return parse(name, data, "AppProject", (*document).project)
}

func (d *document) project() Project {
	var doc projectDocument
	if !d.decode(&doc) {
		return Project{}
	}
	spec := doc.Spec
	if spec.Name != "" {
		d.fail("spec.name", "unknown field: the name belongs in metadata")
	}
	spec.Name = doc.Metadata.Name

	_, err := permissions.Compile(spec.Project)
	d.failEach(err, permissionField)
	_, err = windows.Compile(spec.SyncWindows)
	d.failEach(err, windowField)
	for i, pattern := range spec.SourceNamespaces {
		if _, err := namespaceMatcher(pattern); err != nil {
			d.warn(field("spec.sourceNamespaces").index(i), "matches nothing: %w", err)
		}
	}

	const unverified = "is not supported, and without it commits that are not signed would be synced"
	if isSet(spec.SignatureKeys) {
		d.fail("spec.signatureKeys", unverified)
	}
	if isSet(spec.SourceIntegrity) {
		d.fail("spec.sourceIntegrity", unverified)
	}
	if isGiven(spec.OrphanedResources) {
		d.warn("spec.orphanedResources", "is ignored: objects that belong to no application are not reported")
	}
	return Project{
		Permissions: spec.Project, Windows: spec.SyncWindows, SourceNamespaces: spec.SourceNamespaces,
		Origin: d.Origin, Warnings: d.warnings,
	}
}

// These match how the errors of permissions and windows name an entry. They serve only to find its line.
var (
	permissionEntry = regexp.MustCompile(`\w+\[\d+\]`)
	windowNumber    = regexp.MustCompile(`window (\d+)`)
)

func permissionField(message string) field {
	return field(strings.TrimSuffix("spec."+permissionEntry.FindString(message), "."))
}

func windowField(message string) field {
	const list field = "spec.syncWindows"
	if match := windowNumber.FindStringSubmatch(message); match != nil {
		if number, err := strconv.Atoi(match[1]); err == nil {
			return list.index(number - 1)
		}
	}
	return list
}

// namespaceMatcher compiles an entry of sourceNamespaces.
func namespaceMatcher(pattern string) (func(namespace string) bool, error) {
	if len(pattern) > 2 && strings.HasPrefix(pattern, "/") && strings.HasSuffix(pattern, "/") {
		expression, err := regexp.Compile(pattern[1 : len(pattern)-1])
		if err != nil {
			return nil, err
		}
		return expression.MatchString, nil
	}
	compiled, err := glob.Compile(pattern)
	if err != nil {
		return nil, err
	}
	return compiled.Match, nil
}
