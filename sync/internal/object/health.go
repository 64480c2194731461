package object

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/tracking"
)

// IgnoresHealth reports whether a live object has the annotation that turns off its health check.
func IgnoresHealth(obj *unstructured.Unstructured) bool {
	return tracking.Annotation(obj, "argocd.argoproj.io/ignore-healthcheck") == "true"
}

// CountsForHealth reports whether a live object's health is part of its application's.
func CountsForHealth(obj *unstructured.Unstructured, status health.Status) bool {
	// A child application that has not synced yet, or cannot be judged, says nothing about its parent.
	kind := KindOf(obj)
	idleChild := kind.Group == "argoproj.io" && kind.Kind == "Application" && (status == health.Missing || status == health.Unknown)
	return !idleChild && !IgnoresHealth(obj)
}
