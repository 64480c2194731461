package sync

import (
	"context"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync/cluster"
)

// dryRunCache remembers the server's latest answer about each object, so that an object which only the server can
// judge costs one request until either side changes.
type dryRunCache struct {
	mu      sync.Mutex
	answers map[cluster.Key]dryRunAnswer
}

type dryRunAnswer struct {
	question string
	object   *unstructured.Unstructured
}

func (c *dryRunCache) get(key cluster.Key, question string) *unstructured.Unstructured {
	c.mu.Lock()
	defer c.mu.Unlock()
	if answer := c.answers[key]; answer.question == question {
		return answer.object
	}
	return nil
}

func (c *dryRunCache) put(key cluster.Key, answer dryRunAnswer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answers == nil {
		c.answers = map[cluster.Key]dryRunAnswer{}
	}
	c.answers[key] = answer
}

func (c *dryRunCache) drop(obsolete func(cluster.Key) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.answers, func(key cluster.Key, _ dryRunAnswer) bool { return obsolete(key) })
}

func (c *dryRunCache) dropKind(kind schema.GroupKind) {
	c.drop(func(key cluster.Key) bool { return key.GroupKind() == kind })
}

// dryRunner lets package diff put its question to the cluster, as the write would be sent.
type dryRunner struct {
	writer
	cache *dryRunCache
}

func (p *pass) dryRunnerFor(t *target, d *decision) dryRunner {
	w := p.writerFor(t, d)
	w.dryRun = true
	return dryRunner{writer: w, cache: &p.dryRuns}
}

func (r dryRunner) DryRun(ctx context.Context, req diff.DryRunRequest) (*unstructured.Unstructured, error) {
	question := digest(string(req.Live.GetUID()), req.Live.GetResourceVersion(), r.settings(), string(req.Type), string(req.Patch))
	if answer := r.cache.get(r.key, question); answer != nil {
		return answer, nil
	}
	answer, err := r.patch(ctx, req.Type, req.Patch)
	if err == nil && req.Live.GetResourceVersion() != "" {
		answer.SetManagedFields(nil)
		r.cache.put(r.key, dryRunAnswer{question: question, object: answer})
	}
	return answer, err
}
