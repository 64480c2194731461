package decide

import (
	"encoding/base64"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// InstalledByOthers reports whether the live form of a desired object shows that someone else has installed the
// application. An object that an uninstall would have left behind proves nothing, and nor does one that is only patched.
// An object that is often created ahead of an install, such as a Secret, counts only with Helm's or Argo CD's marks.
func (a *Application) InstalledByOthers(o *desired.Object, current *unstructured.Unstructured) bool {
	kept := keptByHelm(current) || options.Effective{Resource: object.OwnOptions(current)}.Get(options.Delete).Value == options.False
	if kept || a.created(current) || a.Owner.Rival(current) != "" {
		return false
	}
	byHelm := tracking.Annotation(current, "meta.helm.sh/release-name") != "" || tracking.Label(current, "app.kubernetes.io/managed-by") == "Helm"
	kind := o.Key.GroupKind()
	prepared := object.HoldsData(kind) || kind == object.Secret || kind == object.ServiceAccount || o.CreateOnly()
	return a.Owner.Inherits(current) || (byHelm || !prepared) && !onlyPatches(o)
}

// HasValuesOf reports whether a live Secret has every value and annotation of a manifest.
func HasValuesOf(current, manifest *unstructured.Unstructured) bool {
	wanted := map[string]string{}
	for key, value := range object.Field[map[string]any](manifest.Object, "data") {
		text, _ := value.(string)
		data, _ := base64.StdEncoding.DecodeString(text) // a bad value is refused when it is written
		wanted[key] = string(data)
	}
	for key, value := range object.Field[map[string]any](manifest.Object, "stringData") {
		wanted[key], _ = value.(string)
	}
	for key, value := range wanted {
		if object.Field[string](current.Object, "data", key) != base64.StdEncoding.EncodeToString([]byte(value)) {
			return false
		}
	}
	for key, value := range object.Annotations(manifest) {
		if tracking.Annotation(current, key) != value {
			return false
		}
	}
	return true
}
