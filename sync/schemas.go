package sync

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync/cluster"
)

// memo computes a value once for each key, also for concurrent callers. The zero memo is empty.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]func() V
}

func (m *memo[K, V]) get(key K, compute func() V) V {
	m.mu.Lock()
	if m.values[key] == nil {
		if m.values == nil {
			m.values = map[K]func() V{}
		}
		m.values[key] = sync.OnceValue(compute)
	}
	value := m.values[key]
	m.mu.Unlock()
	return value()
}

func (m *memo[K, V]) forget(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.values, key)
}

// parsedSchemas is a document as a SyncContext keeps it between calls.
type parsedSchemas struct {
	id      string
	schemas *diff.Schemas
}

// describe asks once in a pass for the current schemas of a group version. The result is zero if there are none to be
// had, which only leaves more to the server's dry runs and its validation of the write.
func (p *pass) describe(ctx context.Context, gv schema.GroupVersion) cluster.Description {
	describer, ok := p.cfg.Cluster.(cluster.Describer)
	if !ok {
		return cluster.Description{}
	}
	return p.descriptions.get(gv, func() cluster.Description {
		description, err := describer.Describe(ctx, cluster.DescribeRequest{GroupVersion: gv})
		if err != nil {
			p.log.V(1).Info("no published schemas", "groupVersion", gv.String(), "reason", err.Error())
		}
		return description
	})
}

// schemasFor returns nil if there are none.
func (p *pass) schemasFor(ctx context.Context, gv schema.GroupVersion) *diff.Schemas {
	description := p.describe(ctx, gv)
	if description.OpenAPI == nil {
		return nil
	}
	parse := func() parsedSchemas {
		schemas, err := diff.ParseSchemas(description.OpenAPI)
		if err != nil {
			p.log.V(1).Info("unreadable schemas", "groupVersion", gv.String(), "reason", err.Error())
		}
		return parsedSchemas{id: description.ID, schemas: schemas}
	}
	parsed := p.schemas.get(gv, parse)
	if parsed.id != description.ID {
		p.schemas.forget(gv)
		parsed = p.schemas.get(gv, parse)
	}
	return parsed.schemas
}
