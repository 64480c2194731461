package fake

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/syncline-io/syncline/sync/cluster"
)

const (
	scopeNamespaced = "Namespaced"
	scopeCluster    = "Cluster"
)

// definition is what the cluster reads of a CustomResourceDefinition.
type definition struct {
	Spec struct {
		Group string `json:"group"`
		Scope string `json:"scope"`
		Names struct {
			Kind   string `json:"kind"`
			Plural string `json:"plural"`
		} `json:"names"`
		Versions []definedVersion `json:"versions"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`

	// malformed is the error from decoding the CRD, after which the other fields are incomplete. It is nil for a stored CRD.
	malformed error
}

type definedVersion struct {
	Name    string `json:"name"`
	Served  bool   `json:"served"`
	Storage bool   `json:"storage"`
	Schema  struct {
		OpenAPI *spec.Schema `json:"openAPIV3Schema"`
	} `json:"schema"`
	Subresources struct {
		Status *struct{}   `json:"status"`
		Scale  *scalePaths `json:"scale"`
	} `json:"subresources"`
	SelectableFields []struct {
		JSONPath string `json:"jsonPath"`
	} `json:"selectableFields"`
}

func crdKey(k *kind) cluster.Key {
	return cluster.Key{Group: crdKind.Group, Kind: crdKind.Kind, Name: k.resource().String()}
}

func readCRD(obj *unstructured.Unstructured) *definition {
	d := &definition{}
	document, err := json.Marshal(without(obj.Object, "metadata"))
	if err == nil {
		err = json.Unmarshal(document, d)
	}
	d.malformed = err
	return d
}

// definedKind returns the kind that a CRD defines, without the cost of reading its schemas.
func definedKind(crd *unstructured.Unstructured) schema.GroupKind {
	fields := objectFields(crd.Object)
	return schema.GroupKind{Group: fields.Get("spec.group"), Kind: fields.Get("spec.names.kind")}
}

func (d *definition) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: d.Spec.Group, Kind: d.Spec.Names.Kind}
}

func (d *definition) storageVersions() []string {
	var names []string
	for _, v := range d.Spec.Versions {
		if v.Storage {
			names = append(names, v.Name)
		}
	}
	return names
}

// kinds returns the versions that the CRD defines, the preferred one first.
func (d *definition) kinds() []*kind {
	established := meta.IsStatusConditionTrue(d.Status.Conditions, "Established")
	var versions []*kind
	for _, v := range d.Spec.Versions {
		k := &kind{
			gvk:    d.groupKind().WithVersion(v.Name),
			plural: d.Spec.Names.Plural,
			traits: custom | untyped | hasGeneration,
			served: v.Served && established,
			schema: v.Schema.OpenAPI,
			scale:  v.Subresources.Scale,
		}
		if d.Spec.Scope == scopeNamespaced {
			k.traits |= namespaced
		}
		if v.Subresources.Status != nil {
			k.traits |= hasStatus
		}
		for _, selectable := range v.SelectableFields {
			k.selectable = append(k.selectable, strings.TrimPrefix(selectable.JSONPath, "."))
		}
		if k.schema != nil {
			adaptSchema(k.schema, true)
		}
		versions = append(versions, k)
	}
	slices.SortFunc(versions, func(a, b *kind) int {
		return version.CompareKubeAwareVersionStrings(b.gvk.Version, a.gvk.Version)
	})
	types, apiVersions := typesFor(versions), apiVersionsOf(versions)
	for _, k := range versions {
		k.types, k.apiVersions = types, apiVersions
	}
	return versions
}

// validateCRD checks the fields of a CRD that the fake needs in order to serve its kind.
func (c *Cluster) validateCRD(obj *unstructured.Unstructured) field.ErrorList {
	d, path := readCRD(obj), field.NewPath("spec")
	if d.malformed != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, d.malformed.Error())}
	}
	var errs field.ErrorList
	if obj.GetName() != d.Spec.Names.Plural+"."+d.Spec.Group {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), obj.GetName(), "must be the plural, a dot and the group"))
	}
	if !strings.Contains(d.Spec.Group, ".") {
		errs = append(errs, field.Invalid(path.Child("group"), d.Spec.Group, "must be a domain with a dot"))
	}
	if d.Spec.Names.Kind == "" {
		errs = append(errs, field.Required(path.Child("names", "kind"), ""))
	}
	if known := c.kinds.versions[d.groupKind()]; len(known) > 0 && (!known[0].is(custom) || known[0].plural != d.Spec.Names.Plural) {
		errs = append(errs, field.Duplicate(path.Child("names", "kind"), d.Spec.Names.Kind))
	}
	if scopes := []string{scopeCluster, scopeNamespaced}; !slices.Contains(scopes, d.Spec.Scope) {
		errs = append(errs, field.NotSupported(path.Child("scope"), d.Spec.Scope, scopes))
	}
	if len(d.storageVersions()) != 1 {
		errs = append(errs, field.Invalid(path.Child("versions"), field.OmitValueType{}, "exactly one must be the storage version"))
	}
	return errs
}
