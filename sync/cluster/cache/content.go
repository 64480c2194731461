package cache

import (
	"bytes"
	"maps"

	"github.com/klauspost/compress/s2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/syncline-io/syncline/internal/jsonvalue"
)

const (
	managedFields = "managedFields"
	// longList is the number of objects from which a list leaves them unpacked, to speed up the lists that soon follow.
	longList = 64
)

// content is an object as the cache keeps it. As maps it would take three times the memory.
type content struct {
	uid string
	// packed is the object without its managed fields, compressed because the record of the last apply repeats most of it.
	// The managed fields are much alike among objects, so they stay maps and are shared.
	packed  []byte
	managed []any
	// unpacked is the object as maps. It is kept for good if the object cannot be packed. Otherwise it is kept from a long
	// list until the next sweep, and the feed's lock guards it.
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
	if packed, ok := jsonvalue.Pack(rest); ok {
		c.packed = bytes.Clone(s2.Encode(nil, []byte(packed))) // the copy has no spare capacity
	} else {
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
	if c.packed == nil {
		return runtime.DeepCopyJSON(c.unpacked)
	}
	return c.unpackWith(runtime.DeepCopyJSONValue(c.managed).([]any))
}

func (c *content) unpackWith(managed []any) map[string]any {
	packed, _ := s2.Decode(nil, c.packed) // it cannot fail on the output of Encode
	object := jsonvalue.Packed(packed).Unpack()
	if managed != nil {
		object["metadata"].(map[string]any)[managedFields] = managed
	}
	return object
}

// shrink drops the unpacked copy that a long list has left. c may be nil.
func (c *content) shrink() {
	if c != nil && c.packed != nil {
		c.unpacked = nil
	}
}
