package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/kube-openapi/pkg/handler3"

	"github.com/syncline-io/syncline/sync/cluster"
)

const documentRoot = "/openapi/v3"

// documents remembers the latest OpenAPI document of each group version that was asked for.
type documents struct {
	// client fetches the documents. It is nil for client-go's fake discovery, which has none.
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
	address, err := d.locate(ctx, gv)
	if err != nil {
		return cluster.Description{}, err
	}
	d.mu.Lock()
	description := d.latest[gv]
	d.mu.Unlock()
	if id := address.String(); description.ID != id { // the URL holds a hash of the content
		// The path is built here, since the one in the server's index lacks a proxy's prefix.
		request := d.client.Get().AbsPath(documentRoot, pathOf(gv)).SetHeader("Accept", runtime.ContentTypeJSON)
		if hash := address.Query().Get("hash"); hash != "" {
			request.Param("hash", hash)
		}
		data, err := request.Do(ctx).Raw()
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

// locate finds a document in the server's index. client-go's package openapi does too, but takes no context.
func (d *documents) locate(ctx context.Context, gv schema.GroupVersion) (*url.URL, error) {
	notFound := apierrors.NewNotFound(schema.GroupResource{Resource: "openapi"}, gv.String())
	if d.client == nil {
		return nil, notFound
	}
	data, err := d.client.Get().AbsPath(documentRoot).Do(ctx).Raw()
	if err != nil {
		return nil, err
	}
	var index handler3.OpenAPIV3Discovery
	if err := json.Unmarshal(data, &index); err != nil {
		return nil, fmt.Errorf("reading the answer for %s: %w", documentRoot, err)
	}
	document, published := index.Paths[pathOf(gv)]
	if !published {
		return nil, notFound
	}
	return url.Parse(document.ServerRelativeURL)
}
