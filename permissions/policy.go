package permissions

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gobwas/glob"
)

// Policy is a compiled [Project]. It is safe for concurrent use. A nil *Policy permits everything.
type Policy struct {
	name               string
	repositories       []repositoryRule
	destinations       []destinationRule
	clusterScoped      resourceRules
	namespaced         resourceRules
	onlyScopedClusters bool
	accounts           []accountRule
	warnings           []string
}

// Compile checks a project and reports all its faults at once. A malformed pattern is a fault, because in a deny list
// it would otherwise forbid nothing.
func Compile(project Project) (*Policy, error) {
	c := &compiler{project: project.Name}
	policy := &Policy{
		name:               project.Name,
		repositories:       c.repositories(project.SourceRepos),
		destinations:       c.destinations(project.Destinations),
		clusterScoped:      c.clusterResources(project),
		namespaced:         c.namespaceResources(project),
		onlyScopedClusters: project.PermitOnlyProjectScopedClusters,
		accounts:           c.accounts(project.DestinationServiceAccounts),
	}
	if project.PermitOnlyProjectScopedClusters && project.Name == "" {
		c.faults = append(c.faults, errors.New("permitOnlyProjectScopedClusters needs a project with a name"))
	}
	if len(c.faults) > 0 {
		return nil, errors.Join(c.faults...)
	}
	policy.warnings = c.warnings
	return policy, nil
}

// Warnings lists the rules that are valid but are unlikely to mean what their author meant.
func (p *Policy) Warnings() []string {
	if p == nil {
		return nil
	}
	return slices.Clone(p.warnings)
}

// compiler gathers what is wrong with a project.
type compiler struct {
	project  string
	faults   []error
	warnings []string
}

func (c *compiler) fault(r rule, problem string) {
	c.faults = append(c.faults, fmt.Errorf("project %q: %s: %s", c.project, r, problem))
}

func (c *compiler) warn(r rule, problem string) {
	c.warnings = append(c.warnings, fmt.Sprintf("project %q: %s: %s", c.project, r, problem))
}

// pattern is a glob that may be negated.
type pattern struct {
	text    string // without the "!"
	negated bool
	glob    *glob.Pattern
}

func (c *compiler) pattern(r rule, written string, separators ...rune) pattern {
	text, negated := strings.CutPrefix(written, "!")
	if negated && (text == "" || text == "*") {
		c.fault(r, fmt.Sprintf("%q is not a valid negation: name what to leave out", written))
	}
	if text == "*" {
		separators = nil
	}
	compiled, err := glob.Compile(text, separators...)
	if err != nil {
		c.fault(r, "malformed pattern: "+syntaxReason(err))
	}
	return pattern{text: text, negated: negated, glob: compiled}
}

// syntaxReason says why a glob is malformed. It leaves out the pattern, which may be a URL with a password.
func syntaxReason(err error) string {
	if syntax, ok := errors.AsType[*glob.SyntaxError](err); ok {
		return syntax.Reason
	}
	return "not a glob"
}

func (p pattern) holds(value string) bool { return p.glob.Match(value) != p.negated }

// identifies reports whether the pattern accepts a cluster's name or server. Only "*" accepts a missing name or server.
func (p pattern) identifies(value string) bool {
	if value == "" {
		return p.text == "*"
	}
	return p.text != "" && p.holds(value)
}
