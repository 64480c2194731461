package inventory

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/tracking"
)

// HistoryPrefix begins the names of the ConfigMap and the Secret that hold an application's history.
const HistoryPrefix = "syncline.history-"

// HistoryLabel is set on a history's ConfigMap, so that a cache can select and hold it.
const HistoryLabel = "syncline.io/history"

// AnySelector selects the inventories of all applications.
const AnySelector = idLabel

// IsRecord reports whether obj is the inventory or the history of some application. A nil object is not.
func IsRecord(obj *unstructured.Unstructured) bool {
	if obj == nil || !strings.HasPrefix(obj.GetName(), "syncline") || obj.GroupVersionKind().Group != "" {
		return false
	}
	if strings.HasPrefix(obj.GetName(), HistoryPrefix) {
		return obj.GetKind() == configMap.Kind || obj.GetKind() == "Secret"
	}
	return obj.GetKind() == configMap.Kind && tracking.Label(obj, idLabel) != ""
}
