package diff

import (
	"reflect"
	"slices"
)

// draft is a copy-on-write map. The maps that need no change thus stay shared between the documents of a comparison,
// which saves memory and lets them be compared by address.
type draft struct {
	fields map[string]any
	copied bool
}

func (d *draft) set(name string, value any) {
	if old, present := d.fields[name]; !present || !same(old, value) {
		d.own()
		d.fields[name] = value
	}
}

func (d *draft) remove(name string) {
	if _, present := d.fields[name]; present {
		d.own()
		delete(d.fields, name)
	}
}

func (d *draft) removeIf(unwanted func(name string) bool) {
	for name := range d.fields {
		if unwanted(name) {
			d.remove(name)
		}
	}
}

func (d *draft) own() {
	if !d.copied {
		d.fields, d.copied = writable(d.fields), true
	}
}

// same reports whether a and b are equal scalars of one type, or one and the same map or list in memory.
func same(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && sameFields(a, b)
	case []any:
		b, ok := b.([]any)
		return ok && sameItems(a, b)
	case nil, string, bool, int64, float64:
		return a == b
	default:
		return false
	}
}

func sameFields(a, b map[string]any) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

func sameItems(a, b []any) bool {
	return len(a) == len(b) && (a == nil) == (b == nil) && (len(a) == 0 || &a[0] == &b[0])
}

// mapItems returns the list with change applied to each item. It copies the list only if an item changes.
func mapItems(items []any, change func(any) any) []any {
	out := items
	for i, item := range items {
		if changed := change(item); !same(changed, item) {
			if sameItems(out, items) {
				out = slices.Clone(items)
			}
			out[i] = changed
		}
	}
	return out
}
