package permissions

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// resourceRules are the whitelist and the blacklist for either cluster-scoped or namespaced objects.
type resourceRules struct {
	whitelistName string
	permitsAll    bool
	whitelist     []resourceRule
	blacklist     []resourceRule
}

type resourceRule struct {
	rule
	ClusterResource
}

// CheckObject returns a [Denial] unless the resource lists of the object's scope permit it and, if it is namespaced,
// the destinations permit its namespace.
func (p *Policy) CheckObject(c Cluster, o Object) error {
	if p == nil {
		return nil
	}
	if o.Namespace == "" {
		return p.checkResource(p.clusterScoped, o)
	}
	if err := p.checkResource(p.namespaced, o); err != nil {
		return err
	}
	return p.checkDestination(c, o.Namespace, describeObject(o)+" in "+describeDestination(c, o.Namespace))
}

func (p *Policy) checkResource(rules resourceRules, o Object) error {
	matches := func(r resourceRule) bool {
		return shellMatch(r.Group, o.Group) && shellMatch(r.Kind, o.Kind) && (r.Name == "" || shellMatch(r.Name, o.Name))
	}
	if i := slices.IndexFunc(rules.blacklist, matches); i >= 0 {
		return p.forbiddenBy(rules.blacklist[i].rule, describeObject(o))
	}
	if !rules.permitsAll && !slices.ContainsFunc(rules.whitelist, matches) {
		return p.notListed(rules.whitelistName, describeObject(o))
	}
	return nil
}

func shellMatch(pattern, value string) bool {
	matched, _ := path.Match(pattern, value) // Compile has refused malformed patterns.
	return matched
}

func (c *compiler) clusterResources(project Project) resourceRules {
	const whitelist = "clusterResourceWhitelist"
	return resourceRules{
		whitelistName: whitelist,
		whitelist:     c.resources(whitelist, project.ClusterResourceWhitelist),
		blacklist:     c.resources("clusterResourceBlacklist", project.ClusterResourceBlacklist),
	}
}

func (c *compiler) namespaceResources(project Project) resourceRules {
	const whitelist = "namespaceResourceWhitelist"
	return resourceRules{
		whitelistName: whitelist,
		permitsAll:    project.NamespaceResourceWhitelist == nil,
		whitelist:     c.resources(whitelist, ofAnyName(project.NamespaceResourceWhitelist)),
		blacklist:     c.resources("namespaceResourceBlacklist", ofAnyName(project.NamespaceResourceBlacklist)),
	}
}

func ofAnyName(kinds []GroupKind) []ClusterResource {
	entries := make([]ClusterResource, len(kinds))
	for i, k := range kinds {
		entries[i] = ClusterResource{Group: k.Group, Kind: k.Kind}
	}
	return entries
}

func (c *compiler) resources(list string, entries []ClusterResource) []resourceRule {
	rules := make([]resourceRule, len(entries))
	for i, e := range entries {
		rules[i] = resourceRule{rule{list, i, describeFields("group", e.Group, "kind", e.Kind, "name", e.Name)}, e}
		c.reviewResource(rules[i])
	}
	return rules
}

// notAGroup matches what people write for a group by mistake: an API version, or "core".
var notAGroup = regexp.MustCompile(`^(core|v\d+|.*/.*)$`)

func (c *compiler) reviewResource(r resourceRule) {
	for _, text := range []string{r.Group, r.Kind, r.Name} {
		if _, err := path.Match(text, ""); err != nil {
			c.fault(r.rule, fmt.Sprintf("malformed pattern %q", text))
		} else if strings.HasPrefix(text, "!") || strings.Contains(text, "{") || strings.Contains(text, "[!") {
			c.warn(r.rule, `resource lists take shell patterns, in which "!" and braces are plain characters`)
		}
	}
	if notAGroup.MatchString(r.Group) {
		c.warn(r.rule, `matches nothing: a group has no version, and the core group is ""`)
	}
	if r.Kind == "" || unicode.IsLower(rune(r.Kind[0])) {
		c.warn(r.rule, `needs a kind as a manifest writes it, such as "Secret", or "*"`)
	}
}
