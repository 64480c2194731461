package appset

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"
)

// unread is the type of a field that is accepted with any value, and ignored.
type unread = json.RawMessage

type setSpec struct {
	GoTemplate        bool           `json:"goTemplate"`
	GoTemplateOptions []string       `json:"goTemplateOptions"`
	Generators        []generator    `json:"generators"`
	Template          map[string]any `json:"template"`
	TemplatePatch     string         `json:"templatePatch"`
	Strategy          struct {
		Type          string `json:"type"`
		RollingSync   unread `json:"rollingSync"`
		DeletionOrder unread `json:"deletionOrder"`
	} `json:"strategy"`

	// These govern how Argo CD updates and deletes Application objects, of which there are none here.
	SyncPolicy                   unread `json:"syncPolicy"`
	PreservedFields              unread `json:"preservedFields"`
	IgnoreApplicationDifferences unread `json:"ignoreApplicationDifferences"`
	// Since version 3, Argo CD applies nested selectors whatever this says.
	ApplyNestedSelectors unread `json:"applyNestedSelectors"`
}

type generator struct {
	List     *listGenerator       `json:"list"`
	Clusters *clustersGenerator   `json:"clusters"`
	Git      *gitGenerator        `json:"git"`
	Matrix   *matrixGenerator     `json:"matrix"`
	Merge    *mergeGenerator      `json:"merge"`
	Selector metav1.LabelSelector `json:"selector"`
}

type listGenerator struct {
	Elements     []map[string]any `json:"elements"`
	ElementsYAML string           `json:"elementsYaml"`
	Template     map[string]any   `json:"template"`
}

type clustersGenerator struct {
	Selector metav1.LabelSelector `json:"selector"`
	Values   map[string]string    `json:"values"`
	FlatList bool                 `json:"flatList"`
	Template map[string]any       `json:"template"`
}

type gitGenerator struct {
	RepoURL             string            `json:"repoURL"`
	Revision            string            `json:"revision"`
	Directories         []pathRule        `json:"directories"`
	Files               []pathRule        `json:"files"`
	PathParamPrefix     string            `json:"pathParamPrefix"`
	Values              map[string]string `json:"values"`
	RequeueAfterSeconds unread            `json:"requeueAfterSeconds"`
	Template            map[string]any    `json:"template"`
}

type pathRule struct {
	Path    string `json:"path"`
	Exclude bool   `json:"exclude"`
}

type matrixGenerator struct {
	Generators []generator    `json:"generators"`
	Template   map[string]any `json:"template"`
}

type mergeGenerator struct {
	Generators []generator    `json:"generators"`
	MergeKeys  []string       `json:"mergeKeys"`
	Template   map[string]any `json:"template"`
}

var (
	generatorKinds  = []string{"list", "git", "clusters", "matrix", "merge"}
	templateOptions = []string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}
)

// split returns one generator for each kind that an entry has. Argo CD runs them all.
func (g generator) split() []generator {
	all := []generator{{List: g.List}, {Clusters: g.Clusters}, {Git: g.Git}, {Matrix: g.Matrix}, {Merge: g.Merge}}
	for i := range all {
		all[i].Selector = g.Selector
	}
	return slices.DeleteFunc(all, func(one generator) bool { return one.kind() == "" })
}

func (g generator) kind() string {
	kind, _ := g.kindAndTemplate()
	return kind
}

func (g generator) template() map[string]any {
	_, template := g.kindAndTemplate()
	return template
}

func (g generator) kindAndTemplate() (string, map[string]any) {
	switch {
	case g.List != nil:
		return "list", g.List.Template
	case g.Clusters != nil:
		return "clusters", g.Clusters.Template
	case g.Git != nil:
		return "git", g.Git.Template
	case g.Matrix != nil:
		return "matrix", g.Matrix.Template
	case g.Merge != nil:
		return "merge", g.Merge.Template
	}
	return "", nil
}

// readSpec decodes an ApplicationSet's spec. It checks all that it can before any generator runs, so that finding a fault
// does not depend on the results of other generators.
func readSpec(value any) (spec setSpec, err error) {
	if _, err := measure(value); err != nil {
		return spec, fmt.Errorf("spec: %w", err)
	}
	if err := checkGenerators("spec", value, 0); err != nil {
		return spec, err
	}
	if err := decodeSpec(value, &spec); err != nil {
		return spec, err
	}
	for _, option := range spec.GoTemplateOptions {
		if !slices.Contains(templateOptions, option) {
			return spec, fmt.Errorf("spec.goTemplateOptions: %.100q is unknown: the options are %s", option, strings.Join(templateOptions, ", "))
		}
	}
	if spec.Template == nil {
		return spec, errors.New("spec.template: is required")
	}
	return spec, nil
}

func decodeSpec(value any, spec *setSpec) error {
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("spec: %w", err)
	}
	unknown, err := strictjson.UnmarshalStrict(data, spec, strictjson.DisallowUnknownFields)
	if mistyped := (*json.UnmarshalTypeError)(nil); errors.As(err, &mistyped) {
		if mistyped.Type.Name() == "string" && mistyped.Value != "object" && mistyped.Value != "array" {
			return fmt.Errorf("spec.%s: has a %s where a string belongs: put it in quotes", mistyped.Field, mistyped.Value)
		}
		return fmt.Errorf("spec.%s: cannot be of type %s", mistyped.Field, mistyped.Value)
	}
	if err == nil && len(unknown) > 0 {
		err = fmt.Errorf("%w: correct or remove it", unknown[0])
	}
	if err != nil {
		return fmt.Errorf("spec: %w", err)
	}
	return nil
}

// checkGenerators checks the generators of a spec, a matrix or a merge, and returns the first fault.
func checkGenerators(at string, parent any, depth int) error {
	fields, _ := parent.(map[string]any)
	entries, isList := fields["generators"].([]any)
	switch {
	case !isList:
		return fmt.Errorf("%s.generators: a list of generators is required", at)
	case depth > 2:
		return fmt.Errorf("%s: a matrix or merge may be nested only once", at)
	case strings.HasSuffix(at, ".matrix") && len(entries) != 2:
		return fmt.Errorf("%s: needs exactly two generators, not %d", at, len(entries))
	case strings.HasSuffix(at, ".merge") && len(entries) < 2:
		return fmt.Errorf("%s: needs at least two generators", at)
	case strings.HasSuffix(at, ".merge") && isEmpty(fields["mergeKeys"]):
		return fmt.Errorf("%s: needs at least one of mergeKeys", at)
	}
	for i, entry := range entries {
		if err := checkGenerator(fmt.Sprintf("%s.generators[%d]", at, i), entry, depth); err != nil {
			return err
		}
	}
	return nil
}

func checkGenerator(at string, entry any, depth int) error {
	fields, _ := entry.(map[string]any)
	kinds := slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(key string) bool { return key == "selector" || fields[key] == nil })
	for _, kind := range kinds {
		if !slices.Contains(generatorKinds, kind) {
			return fmt.Errorf("%s: the generator %.100s is not supported: use one of %s", at, kind, strings.Join(generatorKinds, ", "))
		}
		if kind == "matrix" || kind == "merge" {
			if err := checkGenerators(at+"."+kind, fields[kind], depth+1); err != nil {
				return err
			}
		}
	}
	switch {
	case len(kinds) == 0:
		return fmt.Errorf("%s: names no generator: one without settings is written as clusters: {}", at)
	case len(kinds) > 1 && depth > 0:
		return fmt.Errorf("%s: has %s: give each an entry of its own", at, strings.Join(kinds, " and "))
	}
	return nil
}
