// Package database is an operator for a Database: a StatefulSet with its Services, configuration, password and migration.
//
// +groupName=example.syncline.io
// +versionName=v1alpha1
// +kubebuilder:object:generate=true
package database

//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.19.0 object crd paths=. output:crd:dir=../deploy

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/operator"
)

// Database is a PostgreSQL server.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Database struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec Spec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	Status Status `json:"status,omitempty"`
}

// Spec is what a Database's author writes.
type Spec struct {
	// Version is the tag of the image. Each new one is followed by a migration.
	// +kubebuilder:validation:MinLength=1
	Version string `json:"version"`
	// Config is the text of postgresql.conf. A change restarts the server.
	Config string `json:"config,omitempty"`
	// Storage is the size of the volume. It can grow.
	Storage resource.Quantity `json:"storage"`
	// StorageClassName is that of the volume, if it is not to have the cluster's default.
	StorageClassName *string `json:"storageClassName,omitempty"`
	// Exposed adds a Service on a port of every node.
	Exposed bool `json:"exposed,omitempty"`
}

// Status is what the operator reports.
type Status struct {
	operator.Status `json:",inline"`

	// Endpoint is where clients connect.
	Endpoint string `json:"endpoint,omitempty"`
}

// DatabaseList is a list of Databases.
//
// +kubebuilder:object:root=true
type DatabaseList struct { // Kubernetes derives the name from the kind.
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Database `json:"items"`
}

// AddToScheme registers the two types.
func AddToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "example.syncline.io", Version: "v1alpha1"}
	scheme.AddKnownTypes(version, &Database{}, &DatabaseList{})
	metav1.AddToGroupVersion(scheme, version)
	return nil
}
