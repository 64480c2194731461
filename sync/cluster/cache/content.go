package cache

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/syncline-io/syncline/internal/jsonvalue"
)

const (
	managedFields = "managedFields"
	// longList is from how many objects a list leaves them unpacked, for the lists that soon follow it.
	longList = 64
)

// content is an object as the cache keeps it. As maps it would take about twice the memory.
type content struct {
	uid string
	// packed lacks the managed fields. They are much alike among objects, so they stay maps and are shared.
	packed  jsonvalue.Packed
	managed []any
	// unpacked is set for good if the object cannot be packed. Otherwise it lasts from a long list until the next sweep,
	// and the feed's lock guards it.
	unpacked map[string]any
}

func newContent(obj *unstructured.Unstructured, pool *jsonvalue.Pool) *content {
	c, rest := &content{uid: string(obj.GetUID())}, obj.Object
	metadata, _ := rest["metadata"].(map[string]any)
	if managed, _ := metadata[managedFields].([]any); len(managed) > 0 {
		c.managed = pool.CopyList(managed)
		rest, metadata = maps.Clone(rest), maps.Clone(metadata)
		delete(metadata, managedFields)
		rest["metadata"] = metadata
	}
	var ok bool
	if c.packed, ok = jsonvalue.Pack(rest); !ok {
		c.unpacked = pool.Copy(obj.Object)
	}
	return c
}

// shared returns the object for reading only. It needs the feed's lock.
func (c *content) shared() map[string]any {
	if c.unpacked != nil {
		return c.unpacked
	}
	return c.unpackWith(c.managed)
}

// own returns a copy that the caller may change. It needs no lock.
func (c *content) own() map[string]any {
	if c.packed == "" {
		return runtime.DeepCopyJSON(c.unpacked)
	}
	return c.unpackWith(runtime.DeepCopyJSONValue(c.managed).([]any))
}

func (c *content) unpackWith(managed []any) map[string]any {
	object := c.packed.Unpack()
	if managed != nil {
		object["metadata"].(map[string]any)[managedFields] = managed
	}
	return object
}

// shrink drops what a long list has left. The content may be nil.
func (c *content) shrink() {
	if c != nil && c.packed != "" {
		c.unpacked = nil
	}
}
