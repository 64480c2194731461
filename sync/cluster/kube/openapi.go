package kube

import (
	"context"
	"path"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/openapi"
	"k8s.io/client-go/rest"

	"github.com/syncline-io/syncline/sync/cluster"
)

// documents remembers the latest OpenAPI document of each group version that was asked for.
type documents struct {
	// client is nil for client-go's fake discovery, which has no documents.
	client rest.Interface
	mu     sync.Mutex
	latest map[schema.GroupVersion]cluster.Description
}

// Describe implements [cluster.Describer]. Each call reads the server's index of documents, and downloads the one
// asked for only if it has changed.
func (c *Cluster) Describe(ctx context.Context, req cluster.DescribeRequest) (description cluster.Description, err error) {
	err = c.slots.doHarmless(ctx, func() error {
		description, err = c.documents.fetch(ctx, req.GroupVersion)
		return err
	})
	return description, err
}

func (d *documents) fetch(ctx context.Context, gv schema.GroupVersion) (cluster.Description, error) {
	notFound := apierrors.NewNotFound(schema.GroupResource{Resource: "openapi"}, gv.String())
	if d.client == nil {
		return cluster.Description{}, notFound
	}
	index, err := openapi.NewClientWithContext(d.client).PathsWithContext(ctx)
	if err != nil {
		return cluster.Description{}, err
	}
	name := path.Join("apis", gv.Group, gv.Version)
	if gv.Group == "" {
		name = path.Join("api", gv.Version)
	}
	document, published := index[name]
	if !published {
		return cluster.Description{}, notFound
	}
	d.mu.Lock()
	description := d.latest[gv]
	d.mu.Unlock()
	if id := document.ServerRelativeURL(); description.ID != id { // the URL holds a hash of the content
		data, err := document.SchemaWithContext(ctx, runtime.ContentTypeJSON)
		if err != nil {
			return cluster.Description{}, err
		}
		description = cluster.Description{ID: id, OpenAPI: data}
		d.mu.Lock()
		d.latest[gv] = description
		d.mu.Unlock()
	}
	return description, nil
}
