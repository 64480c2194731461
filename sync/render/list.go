package render

import (
	"errors"
	"fmt"
	"strings"
)

// isList tells a wrapper of objects from a custom kind such as AllowList, which has a name of its own.
func isList(object map[string]any) bool {
	kind, _ := object["kind"].(string)
	itemKind, ok := strings.CutSuffix(kind, "List")
	if !ok {
		return false
	}
	if itemKind == "" && object["apiVersion"] == "v1" {
		return true
	}
	value, hasItems := object["items"]
	if nameOf(object) == "" {
		return hasItems
	}
	items, _ := value.([]any)
	for _, item := range items {
		fields, _ := item.(map[string]any)
		if fields["apiVersion"] == nil || (itemKind != "" && fields["kind"] != itemKind) {
			return false
		}
	}
	return len(items) > 0
}

// itemsOf returns the items of a List. The API server leaves out their apiVersion and kind, which a typed List implies.
func itemsOf(list map[string]any) ([]any, error) {
	value, present := list["items"]
	if !present {
		return nil, errors.New("items is missing")
	}
	items, ok := value.([]any)
	if !ok && value != nil {
		return nil, fmt.Errorf("items is %s, not a list", typeName(value))
	}
	kind, _ := list["kind"].(string)
	itemKind := strings.TrimSuffix(kind, "List")
	for _, item := range items {
		if object, ok := item.(map[string]any); ok && itemKind != "" && object["apiVersion"] == nil && object["kind"] == nil {
			object["apiVersion"], object["kind"] = list["apiVersion"], itemKind
		}
	}
	return items, nil
}
