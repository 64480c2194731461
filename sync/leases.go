package sync

import (
	"context"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// forbiddenLeases returns a function that says why a Lease is left out: the project or the account may not create
// it. That is only a warning, since Argo CD syncs no Leases, and so projects and roles that were written for it have
// no reason to allow them.
func (p *pass) forbiddenLeases(ctx context.Context) func(*desired.Object) string {
	var denied lists.Memo[string, bool]
	return func(o *desired.Object) string {
		if o.Key.GroupKind() != object.Lease {
			return ""
		}
		if p.sc.policy.forbids(o.Key) != nil {
			return "the project does not allow this Lease"
		}
		if denied.Get(o.Key.Namespace, func() bool {
			right := cluster.AuthorizeRequest{Verb: "create", Group: o.Key.Group, Resource: "leases", Namespace: o.Key.Namespace}
			return p.reader.IsDenied(ctx, p.writer.Cluster, right)
		}) {
			return "the account may not create Leases in this namespace"
		}
		return ""
	}
}
