package permissions

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/syncline-io/syncline/internal/redact"
)

const accountsList = "destinationServiceAccounts"

type accountRule struct {
	rule
	server, namespace             pattern
	accountNamespace, accountName string
}

// ServiceAccount returns the user to impersonate at a destination, as "system:serviceaccount:<namespace>:<name>".
// It returns "" if the project lists no accounts, and a [Denial] if it lists some and none is for this destination.
func (p *Policy) ServiceAccount(c Cluster, namespace string) (user string, err error) {
	if p == nil || len(p.accounts) == 0 {
		return "", nil
	}
	subject := describeDestination(c, namespace)
	for _, a := range p.accounts {
		switch {
		case !a.namespace.holds(namespace):
		case a.server.identifies(c.Server):
			if home := cmp.Or(a.accountNamespace, namespace); home != "" {
				return "system:serviceaccount:" + home + ":" + a.accountName, nil
			}
			return "", p.undecided(a.rule, subject, "names no namespace for the account, and neither does the destination")
		case c.Server == "":
			// Trying later entries could choose a more privileged account than the one that was meant.
			return "", p.undecided(a.rule, subject, "cannot be matched, because the cluster's server is not given")
		}
	}
	return "", p.notListed(accountsList, subject)
}

func (p *Policy) undecided(r rule, subject, why string) *Denial {
	denial := p.forbiddenBy(r, subject)
	denial.Reason = r.String() + " " + why
	return denial
}

func (c *compiler) accounts(entries []DestinationServiceAccount) []accountRule {
	rules := make([]accountRule, len(entries))
	for i, e := range entries {
		r := rule{accountsList, i, describeFields("server", redact.Pattern(e.Server), "namespace", e.Namespace,
			"defaultServiceAccount", e.DefaultServiceAccount)}
		a := accountRule{rule: r, server: c.pattern(r, e.Server), namespace: c.pattern(r, e.Namespace)}
		if a.server.negated || a.namespace.negated {
			c.fault(r, "this list takes no negation: put the narrower entry first")
		}
		if e.Server == "" {
			c.fault(r, `needs a server, or "*"`)
		}
		home, name, qualified := strings.Cut(e.DefaultServiceAccount, ":")
		if !qualified {
			home, name = "", home
		}
		if !isAccountPart(name) || (qualified && !isAccountPart(home)) {
			c.fault(r, `defaultServiceAccount must be "name" or "namespace:name", without patterns or spaces`)
		}
		a.accountNamespace, a.accountName = home, name
		rules[i] = a
	}
	return rules
}

func isAccountPart(s string) bool {
	return s != "" && !strings.ContainsAny(s, `!*?[]{}\/:`) && !strings.ContainsFunc(s, unicode.IsSpace)
}
