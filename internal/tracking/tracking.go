// Package tracking writes and reads the marks by which an object belongs to an application.
package tracking

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
)

// The marks. They are a stored format.
const (
	// IDAnnotation is Argo CD's tracking id. It names the application and the object, so a copy on another object does not
	// count.
	IDAnnotation = "argocd.argoproj.io/tracking-id"
	// SetLabel is the ApplySet's membership label. It makes members listable and tells apart applications of the same name.
	SetLabel = "applyset.kubernetes.io/part-of"
	// RunAnnotation holds "<operation>/<phase>" on an object whose write must be recognised when a step is repeated.
	RunAnnotation = "syncline.io/operation"
	// HookDigestAnnotation holds the digest of the manifest on a hook that runs only when that has changed.
	HookDigestAnnotation = "syncline.io/hook-digest"
	// ConfigDigestPath points to the annotation by which RestartOnChange rolls a workload.
	ConfigDigestPath = "/spec/template/metadata/annotations/syncline.io~1config-digest"
)

// Owner identifies an application, as the marks on its objects name it.
type Owner struct {
	App string
	// Namespace is the destination, which the id of a cluster-scoped object carries.
	Namespace string
	// Set is the ApplySet id of the inventory.
	Set  string
	Argo Predecessor
	// Controller is nil unless an object owns the application.
	Controller *Controller
}

// ID returns the tracking id for an object.
func (o Owner) ID(key cluster.Key) string {
	if key.Namespace == "" {
		key.Namespace = o.Namespace
	}
	return fmt.Sprintf("%s:%s/%s:%s/%s", o.App, key.Group, key.Kind, key.Namespace, key.Name)
}

// Selector selects the objects that carry the application's label, or a copy of it.
func (o Owner) Selector() string { return SetLabel + "=" + o.Set }

// Owns reports whether both marks prove that obj is the application's.
func (o Owner) Owns(obj *unstructured.Unstructured) bool {
	app, tracked := trackedBy(obj)
	return tracked && app == o.App && Label(obj, SetLabel) == o.Set
}

// Rival describes the other application that obj belongs to, or returns "".
func (o Owner) Rival(obj *unstructured.Unstructured) string {
	app, tracked := trackedBy(obj)
	set := Label(obj, SetLabel)
	switch {
	case o.Inherits(obj):
		return ""
	case tracked && app != o.App:
		return "the application " + app
	case tracked && set == "" && o.Argo.InstallationID != "" && Annotation(obj, InstallationAnnotation) != "":
		return "an application named " + app + " of another Argo CD"
	case tracked && set == "" && o.Argo.Instance != o.App && writtenByArgo(obj):
		return "another of Argo CD's applications named " + app
	case set == "" || set == o.Set:
		return ""
	case tracked:
		return "another application named " + app
	default:
		return "the ApplySet " + set
	}
}

// trackedBy returns the application in obj's tracking id, if that id names obj itself.
func trackedBy(obj *unstructured.Unstructured) (app string, tracked bool) {
	parts := strings.SplitN(Annotation(obj, IDAnnotation), ":", 3) // a name may hold further colons
	if len(parts) != 3 || parts[0] == "" {
		return "", false
	}
	key := cluster.KeyOf(obj)
	namespace, name, _ := strings.Cut(parts[2], "/")
	return parts[0], parts[1] == key.Group+"/"+key.Kind && name == key.Name &&
		(key.Namespace == "" || namespace == key.Namespace)
}

// Annotation reads one annotation without copying the rest. A nil object has none.
func Annotation(obj *unstructured.Unstructured, key string) string {
	return metadataEntry(obj, "annotations", key)
}

// Label reads one label without copying the rest. A nil object has none.
func Label(obj *unstructured.Unstructured, key string) string {
	return metadataEntry(obj, "labels", key)
}

func metadataEntry(obj *unstructured.Unstructured, field, key string) string {
	if obj == nil {
		return ""
	}
	value, _, _ := unstructured.NestedString(obj.Object, "metadata", field, key)
	return value
}
