// Package dependson reads and writes the annotation in which an object names those that it depends on.
package dependson

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Annotation holds a comma-separated list of objects. kpt and Config Sync read it too.
const Annotation = "config.kubernetes.io/depends-on"

// Parse returns the objects that a value of the annotation names, sorted and each once. With an error, which names every
// bad item, it still returns the good ones.
func Parse(value string) (keys []cluster.Key, err error) {
	var errs []error
	for item := range strings.SplitSeq(value, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		if key, valid := parseItem(item); valid {
			keys = append(keys, key)
		} else {
			errs = append(errs, fmt.Errorf("%s has the bad item %.200q: write GROUP/namespaces/NAMESPACE/KIND/NAME, or GROUP/KIND/NAME "+
				"for a cluster-scoped object, with no version and an empty GROUP for the core group", Annotation, item))
		}
	}
	slices.SortFunc(keys, cluster.Key.Compare)
	return slices.Compact(keys), errors.Join(errs...)
}

func parseItem(item string) (key cluster.Key, valid bool) {
	switch parts := strings.Split(item, "/"); {
	case len(parts) == 3:
		key = cluster.Key{Group: parts[0], Kind: parts[1], Name: parts[2]}
	case len(parts) == 5 && parts[1] == "namespaces" && parts[2] != "":
		key = cluster.Key{Group: parts[0], Namespace: parts[2], Kind: parts[3], Name: parts[4]}
	}
	isKind := key.Kind != strings.ToLower(key.Kind) // not a resource's name, such as "deployments"
	spaced := strings.ContainsAny(key.Group+key.Namespace+key.Kind, " \t\r\n") || strings.ContainsAny(key.Name, "\r\n")
	return key, isKind && !spaced && key.Name != "" && key.Group != "v1" && key.Group != "core"
}

// Format returns the value of the annotation that names the objects.
func Format(keys ...cluster.Key) string {
	items := make([]string, len(keys))
	for i, key := range keys {
		items[i] = key.Group + "/"
		if key.Namespace != "" {
			items[i] += "namespaces/" + key.Namespace + "/"
		}
		items[i] += key.Kind + "/" + key.Name
	}
	return strings.Join(items, ",")
}
