package permissions

import (
	"fmt"
	"strings"

	"github.com/syncline-io/syncline/internal/redact"
)

// Denial is the error for something that a project does not permit. It holds no credentials.
type Denial struct {
	// Project is the project's name.
	Project string
	// Subject is the object, destination or repository that was refused.
	Subject string
	// List is the project's field that decided, by its JSON name, such as "clusterResourceBlacklist".
	List string
	// Entry is the entry that forbids the subject, with its index. It is empty if the fault is that none permits it.
	Entry string
	// Reason names the rule in words.
	Reason string
}

// Error names the project, the subject and the rule.
func (d *Denial) Error() string {
	return fmt.Sprintf("project %q does not permit %s: %s", d.Project, d.Subject, d.Reason)
}

// rule is where an entry stands in the project, and how it reads.
type rule struct {
	list  string
	index int
	text  string
}

func (r rule) String() string { return fmt.Sprintf("%s[%d] %s", r.list, r.index, r.text) }

func (p *Policy) forbiddenBy(r rule, subject string) *Denial {
	return &Denial{Project: p.name, Subject: subject, List: r.list, Entry: r.String(), Reason: r.String() + " forbids it"}
}

func (p *Policy) notListed(list, subject string) *Denial {
	return &Denial{Project: p.name, Subject: subject, List: list, Reason: "no entry of " + list + " matches it"}
}

// describeFields shows the fields that are set, from alternating names and values.
func describeFields(pairs ...string) string {
	var set []string
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			set = append(set, fmt.Sprintf("%s: %q", pairs[i], pairs[i+1]))
		}
	}
	return "{" + strings.Join(set, ", ") + "}"
}

func describeCluster(c Cluster) string {
	switch server := redact.URL(c.Server); {
	case c.Name != "" && server != "":
		return fmt.Sprintf("cluster %s (%s)", c.Name, server)
	case c.Name != "":
		return "cluster " + c.Name
	case server != "":
		return "cluster " + server
	}
	return "a cluster with neither name nor server"
}

func describeDestination(c Cluster, namespace string) string {
	return fmt.Sprintf("namespace %q of %s", namespace, describeCluster(c))
}

func describeObject(o Object) string {
	kind, name := o.Kind, o.Name
	if o.Group != "" {
		kind += "." + o.Group
	}
	if o.Namespace != "" {
		name = o.Namespace + "/" + name
	}
	return kind + " " + name
}
