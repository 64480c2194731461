package live

import (
	"context"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Schemas reads the schemas of the cluster's kinds. A schema that cannot be read is no error: more is then left to the
// server's dry runs and to its validation of the write.
type Schemas struct {
	cluster cluster.Cluster
	kinds   *Kinds
	memory  *Memory
	log     logr.Logger

	descriptions lists.Memo[schema.GroupVersion, cluster.Description]
	custom       lists.Memo[schema.GroupVersionKind, *crd.Schema]
}

// parsedSchemas is an OpenAPI document as it is kept between calls.
type parsedSchemas struct {
	id      string
	schemas *diff.Schemas
}

// ForMerge returns the published schemas of a group version, or nil.
func (s *Schemas) ForMerge(ctx context.Context, gv schema.GroupVersion) *diff.Schemas {
	description := s.describe(ctx, gv)
	if description.OpenAPI == nil {
		return nil
	}
	parse := func() parsedSchemas {
		schemas, err := diff.ParseSchemas(description.OpenAPI)
		if err != nil {
			s.log.V(1).Info("unreadable schemas", "groupVersion", gv.String(), "reason", err.Error())
		}
		return parsedSchemas{id: description.ID, schemas: schemas}
	}
	parsed := s.memory.schemas.Get(gv, parse)
	if parsed.id != description.ID {
		s.memory.schemas.Forget(gv)
		parsed = s.memory.schemas.Get(gv, parse)
	}
	return parsed.schemas
}

// OfCustomKind returns the schema to validate a custom object against, or nil. It is that of the desired CRD, else
// that of the cluster's CRD, else the one that the cluster publishes to every account.
func (s *Schemas) OfCustomKind(ctx context.Context, o *desired.Object) *crd.Schema {
	return s.custom.Get(o.GVK(), func() *crd.Schema {
		found, err := s.findCustom(ctx, o)
		if err != nil {
			s.log.V(1).Info("no schema to check against", "kind", o.GVK().String(), "reason", err.Error())
		}
		return found
	})
}

func (s *Schemas) findCustom(ctx context.Context, o *desired.Object) (*crd.Schema, error) {
	gvk := o.GVK()
	if o.Definition != nil {
		return crd.SchemaOf(o.Definition.Body, gvk.Version)
	}
	resource, unserved := s.kinds.Find(ctx, gvk)
	if unserved != nil {
		return nil, unserved
	}
	definition, err := get(ctx, s.cluster, object.Key(object.CRD, "", resource.Plural+"."+gvk.Group), crd.GVK.Version)
	if definition != nil {
		return crd.SchemaOf(definition, gvk.Version)
	}
	if published := s.describe(ctx, gvk.GroupVersion()).OpenAPI; published != nil {
		return crd.PublishedSchema(published, gvk)
	}
	return nil, err
}

// describe asks once in a call for the OpenAPI document of a group version. The result is zero if there is none.
func (s *Schemas) describe(ctx context.Context, gv schema.GroupVersion) cluster.Description {
	describer, ok := s.cluster.(cluster.Describer)
	if !ok {
		return cluster.Description{}
	}
	return s.descriptions.Get(gv, func() cluster.Description {
		description, err := describer.Describe(ctx, cluster.DescribeRequest{GroupVersion: gv})
		if err != nil {
			s.log.V(1).Info("no published schemas", "groupVersion", gv.String(), "reason", err.Error())
		}
		return description
	})
}
