package permissions

import (
	"fmt"
	"slices"

	"github.com/syncline-io/syncline/internal/redact"
)

const destinationsList = "destinations"

type destinationRule struct {
	rule
	server, name, namespace pattern
}

// CheckDestination returns a [Denial] unless one entry of the project's destinations permits the namespace of the
// cluster and none vetoes it.
//
// An entry permits if its server or its name holds, and its namespace holds. Each is a glob on the whole value, and
// "!p" holds where p does not match. An entry that does not permit vetoes in three cases:
//
//   - Its negated name fails, whatever the namespace.
//   - Its negated server fails, and its namespace holds.
//   - Its negated namespace fails, and its server or name holds.
//
// Give the cluster both a name and a server: a missing one matches only "*", and fails every negation.
func (p *Policy) CheckDestination(c Cluster, namespace string) error {
	if p == nil {
		return nil
	}
	return p.checkDestination(c, namespace, describeDestination(c, namespace))
}

func (p *Policy) checkDestination(c Cluster, namespace, subject string) error {
	permitted := false
	for _, d := range p.destinations {
		if d.permits(c, namespace) {
			permitted = true
		} else if d.vetoes(c, namespace) {
			return p.forbiddenBy(d.rule, subject)
		}
	}
	if !permitted {
		return p.notListed(destinationsList, subject)
	}
	if p.onlyScopedClusters && c.Project != p.name {
		const list = "permitOnlyProjectScopedClusters"
		return &Denial{Project: p.name, Subject: subject, List: list,
			Reason: list + " is set and the cluster is not assigned to the project"}
	}
	return nil
}

func (d destinationRule) matchesCluster(c Cluster) bool {
	return d.server.identifies(c.Server) || d.name.identifies(c.Name)
}

func (d destinationRule) permits(c Cluster, namespace string) bool {
	return d.matchesCluster(c) && d.namespace.holds(namespace)
}

// vetoes reports whether a negation in the entry forbids the destination. Call it only for an entry that does not permit it.
func (d destinationRule) vetoes(c Cluster, namespace string) bool {
	if d.name.negated && !d.name.identifies(c.Name) {
		return true
	}
	if d.namespace.holds(namespace) {
		return d.server.negated
	}
	// Every cluster has a server, so a server that was not given may be the one that the entry names.
	mayMatch := d.matchesCluster(c) || (c.Server == "" && d.server.text != "")
	return d.namespace.negated && mayMatch
}

func (c *compiler) destinations(entries []Destination) []destinationRule {
	rules := make([]destinationRule, len(entries))
	for i, e := range entries {
		r := rule{destinationsList, i,
			describeFields("server", redact.Pattern(e.Server), "name", e.Name, "namespace", e.Namespace)}
		if first := slices.Index(entries, e); first < i {
			c.warn(r, fmt.Sprintf("repeats entry %d", first))
		}
		rules[i] = destinationRule{r, c.pattern(r, e.Server), c.pattern(r, e.Name), c.pattern(r, e.Namespace)}
	}
	for _, d := range rules {
		c.reviewDestination(d, rules)
	}
	return rules
}

func (c *compiler) reviewDestination(d destinationRule, all []destinationRule) {
	if d.server.text == "" && d.name.text == "" {
		c.warn(d.rule, "has neither server nor name, so it matches no cluster")
		return
	}
	if d.server.text != "" && d.name.text != "" && (d.server.negated || d.name.negated) {
		c.warn(d.rule, "either server or name suffices, so the cluster that one leaves out may be permitted by the other")
	}
	// If another entry permits as much anyway, the negation only forbids, and needs no warning.
	if slices.ContainsFunc(all, d.coveredBy) {
		return
	}
	if d.server.negated || d.name.negated {
		c.warn(d.rule, "a negation does not only forbid: this entry permits every other cluster")
	}
	if d.namespace.negated {
		c.warn(d.rule, "a negation does not only forbid: this entry permits every other namespace")
	}
}

// coveredBy reports whether other, without any negation, plainly permits all that d does.
func (d destinationRule) coveredBy(other destinationRule) bool {
	if other.server.negated || other.name.negated || other.namespace.negated {
		return false
	}
	same := func(own, others pattern) bool { return own.text == "" || (!own.negated && own.text == others.text) }
	cluster := other.server.text == "*" || other.name.text == "*" || (same(d.server, other.server) && same(d.name, other.name))
	return cluster && (other.namespace.text == "*" || same(d.namespace, other.namespace))
}
