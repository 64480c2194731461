package kustomize

import (
	"fmt"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// patchComponent is a directory that exists only for the build.
const patchComponent = ".patchesStrategicMerge"

// modernize replaces deprecated fields, for each of which Kustomize would write to standard error at every build.
// Unlike `kustomize edit fix` it keeps the order of the transformers, and so the objects; where it cannot, as for
// vars, the field and the warning stay.
func (b *build) modernize(dir string, k *types.Kustomization) error {
	if len(k.CommonLabels) > 0 {
		k.Labels = append(k.Labels, types.Label{Pairs: k.CommonLabels, IncludeSelectors: true})
		k.CommonLabels = nil
	}
	// The annotations that name transformers would show that the patches have been moved.
	if dir == b.root {
		b.namesTransformers = slices.Contains(k.BuildMetadata, types.TransformerAnnotations)
	}
	if b.namesTransformers {
		return nil
	}
	if b.forOrigins {
		k.Vars = nil
	}
	if b.forOrigins || len(k.Replicas)+len(k.Images)+len(k.Replacements) == 0 {
		if err := moveJSONPatches(k); err != nil {
			return err
		}
	}
	return b.moveMergePatches(dir, k)
}

// builtinPlugin configures one of Kustomize's patch transformers.
type builtinPlugin struct {
	types.TypeMeta `json:",inline"`
	Metadata       types.ObjectMeta `json:"metadata"`
	Paths          []string         `json:"paths,omitempty"`
	Path           string           `json:"path,omitempty"`
	JSONOp         string           `json:"jsonOp,omitempty"`
	Target         *types.Selector  `json:"target,omitempty"`
}

func (p builtinPlugin) inline(kind, name string) (string, error) {
	p.APIVersion, p.Kind, p.Metadata.Name = "builtin", kind, name
	text, err := yaml.Marshal(p)
	return string(text), err
}

// moveJSONPatches turns patchesJson6902 into the first entries of transformers. Only replicas, images and replacements then
// run in another order relative to them.
func moveJSONPatches(k *types.Kustomization) error {
	moved := make([]string, len(k.PatchesJson6902))
	for i, patch := range k.PatchesJson6902 {
		var err error
		plugin := builtinPlugin{Path: patch.Path, JSONOp: patch.Patch, Target: patch.Target}
		if moved[i], err = plugin.inline("PatchJson6902Transformer", fmt.Sprintf("patchesJson6902-%d", i)); err != nil {
			return err
		}
	}
	k.Transformers, k.PatchesJson6902 = append(moved, k.Transformers...), nil
	return nil
}

// moveMergePatches turns patchesStrategicMerge into the last component, which runs just before the first
// transformer, as those patches do.
func (b *build) moveMergePatches(dir string, k *types.Kustomization) error {
	if len(k.PatchesStrategicMerge) == 0 {
		return nil
	}
	component := path.Join(dir, patchComponent)
	var plugin builtinPlugin
	for i, patch := range k.PatchesStrategicMerge {
		name := string(patch)
		if file, _, err := b.locate(b.mountedFrom(dir, name)); err == nil {
			if err := b.restrict(dir, b.mounted(file), name); err != nil {
				return fmt.Errorf("patch %w", err)
			}
			data, err := b.load(file)
			if err != nil {
				return fmt.Errorf("patch %q: %w", name, err)
			}
			name = fmt.Sprintf("%d-%s", i, path.Base(name))
			b.virtual[path.Join(component, name)] = append([]byte{}, data...)
		}
		plugin.Paths = append(plugin.Paths, name)
	}
	transformer, err := plugin.inline("PatchStrategicMergeTransformer", "patchesStrategicMerge")
	if err != nil {
		return err
	}
	b.virtual[component] = nil
	b.virtual[path.Join(component, "kustomization.yaml")], err = yaml.Marshal(types.Kustomization{
		TypeMeta: types.TypeMeta{Kind: types.ComponentKind}, Transformers: []string{transformer},
	})
	k.Components, k.PatchesStrategicMerge = append(k.Components, patchComponent), nil
	return err
}
