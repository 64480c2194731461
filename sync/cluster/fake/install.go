package fake

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/apimachinery/pkg/version"
)

// install defines the custom kinds of a Config.
func (c *Cluster) install(config Config) error {
	if config.CRDs != nil {
		if err := c.installFiles(config.CRDs); err != nil {
			return fmt.Errorf("Config.CRDs: %w", err)
		}
	}
	kinds := customKindsOf(config.Scheme)
	clusterScoped := sets.New[schema.GroupKind]()
	for _, obj := range config.ClusterScoped {
		gvk, err := c.kindOf(obj)
		if err != nil || kinds[gvk.GroupKind()] == nil {
			return fmt.Errorf("Config.ClusterScoped: %T is no custom kind of Config.Scheme", obj)
		}
		clusterScoped.Insert(gvk.GroupKind())
	}
	for _, gk := range slices.SortedFunc(maps.Keys(kinds), compareKinds) {
		if len(c.kinds.versions[gk]) > 0 {
			continue
		}
		if err := c.Add(openCRD(gk, kinds[gk], clusterScoped.Has(gk))); err != nil {
			return fmt.Errorf("Config.Scheme: %w", err)
		}
	}
	return nil
}

func (c *Cluster) installFiles(files fs.FS) error {
	builtin := len(c.kinds.versions)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name)) {
			return err
		}
		if err := c.installFile(files, name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
	if err == nil && len(c.kinds.versions) == builtin {
		return errors.New("no .yaml, .yml or .json file holds a CustomResourceDefinition")
	}
	return err
}

func (c *Cluster) installFile(files fs.FS, name string) error {
	file, err := files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	const lookAhead = 4096
	for documents := yaml.NewYAMLOrJSONDecoder(file, lookAhead); ; {
		var document any
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		content, _ := document.(map[string]any)
		// Some generators write an empty status, which would keep the CRD from being established.
		crd := &unstructured.Unstructured{Object: without(content, "status")}
		// A CRD that names neither a group nor a kind is a patch for Kustomize.
		if crd.GetKind() != crdKind.Kind || definedKind(crd).Empty() {
			continue
		}
		if err := c.Add(crd); err != nil {
			return err
		}
	}
}

// goTypes holds the Go type of each version of a kind.
type goTypes map[string]reflect.Type

// customKindsOf returns the kinds of a scheme that have object metadata and are not Kubernetes' own.
func customKindsOf(s *runtime.Scheme) map[schema.GroupKind]goTypes {
	kinds := map[schema.GroupKind]goTypes{}
	if s == nil {
		return kinds
	}
	for gvk, goType := range s.AllKnownTypes() {
		builtin := builtinTraits[gvk.Group] != nil || gvk.Group == metav1.GroupName || strings.HasPrefix(goType.PkgPath(), "k8s.io/api/")
		if builtin || gvk.Version == runtime.APIVersionInternal || !reflect.PointerTo(goType).Implements(reflect.TypeFor[metav1.Object]()) {
			continue
		}
		if kinds[gvk.GroupKind()] == nil {
			kinds[gvk.GroupKind()] = goTypes{}
		}
		kinds[gvk.GroupKind()][gvk.Version] = goType
	}
	return kinds
}

// openCRD returns a CRD that accepts any field. A Go type gives no schema, as its kubebuilder markers are only comments.
func openCRD(gk schema.GroupKind, types goTypes, clusterScoped bool) *unstructured.Unstructured {
	var versions []any
	names := slices.SortedFunc(maps.Keys(types), func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
	for i, name := range names {
		subresources := map[string]any{}
		if _, found := types[name].FieldByName("Status"); found {
			subresources[statusSubresource] = map[string]any{}
		}
		versions = append(versions, map[string]any{
			"name": name, "served": true, "storage": i == 0, "subresources": subresources,
			"schema": map[string]any{"openAPIV3Schema": map[string]any{"type": "object", preserveUnknownFields: true}},
		})
	}
	scope, plural := scopeNamespaced, englishPlural(strings.ToLower(gk.Kind))
	if clusterScoped {
		scope = scopeCluster
	}
	crd := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{
		"group": gk.Group, "scope": scope, "versions": versions,
		"names": map[string]any{"kind": gk.Kind, "plural": plural},
	}}}
	crd.SetGroupVersionKind(crdKind.WithVersion("v1"))
	crd.SetName(plural + "." + gk.Group)
	return crd
}

var (
	consonantAndY = regexp.MustCompile(`[^aeiou]y$`)
	sibilant      = regexp.MustCompile(`(s|x|z|ch|sh)$`)
)

func englishPlural(noun string) string {
	switch {
	case consonantAndY.MatchString(noun):
		return strings.TrimSuffix(noun, "y") + "ies"
	case sibilant.MatchString(noun):
		return noun + "es"
	}
	return noun + "s"
}

// kindOf returns the kind that an object names, or else the one that a scheme has for its Go type.
func (c *Cluster) kindOf(obj runtime.Object) (schema.GroupVersionKind, error) {
	if gvk := obj.GetObjectKind().GroupVersionKind(); gvk.Kind != "" {
		return gvk, nil
	}
	for _, known := range c.schemes {
		if gvks, _, err := known.ObjectKinds(obj); err == nil {
			return gvks[0], nil
		}
	}
	return schema.GroupVersionKind{}, errors.New("set its apiVersion and kind, or add its type to Config.Scheme")
}
