package kustomize

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"
)

// This file keeps URLs out of the configuration of built-in plugins.

// pluginFields are those of a kustomization whose entries may be a plugin's configuration as text.
var pluginFields = []string{"generators", "transformers", "validators"}

// notePlugins finds the directories whose output configures plugins.
func (b *build) notePlugins(dir string, k *types.Kustomization) {
	plugins := slices.Concat(k.Generators, k.Transformers, k.Validators)
	if b.pluginDirs[dir] {
		plugins = append(plugins, k.Resources...)
	}
	for _, reference := range plugins {
		if name, _, err := b.locate(b.mountedFrom(dir, reference)); err == nil {
			b.pluginDirs[name] = true
		}
	}
}

func editsObjects(k *types.Kustomization) bool {
	return len(k.Patches)+len(k.PatchesJson6902)+len(k.PatchesStrategicMerge)+len(k.Replacements)+len(k.Vars)+
		len(k.Components)+len(k.Transformers)+len(k.Validators)+len(k.Configurations)+len(k.Crds) > 0 ||
		slices.ContainsFunc(k.Labels, func(label types.Label) bool { return len(label.FieldSpecs) > 0 })
}

// bringForPlugins fetches the files that plugins name, in their own file or inline in a kustomization. A URL that is
// written in a roundabout way stays, and is refused when the result is screened.
func (b *build) bringForPlugins(data []byte) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return out.Bytes(), nil
		} else if err != nil {
			return nil, err
		}
		isPlugin := len(document.Content) == 1 && fieldOf(document.Content[0], "apiVersion").Value == "builtin"
		if err := errors.Join(b.bringWithin(&document, "", isPlugin), encoder.Encode(&document)); err != nil {
			return nil, err
		}
	}
}

// bringWithin fetches the files that plugins name by URL within n, which is the value of field or an item of it.
func (b *build) bringWithin(n *yaml.Node, field string, isPlugin bool) error {
	switch {
	case n.Kind != yaml.ScalarNode:
	case isPlugin && field == "files":
		return b.bringKeyed(&n.Value)
	case isPlugin && slices.Contains(pathFields, field):
		return b.bringFile(&n.Value)
	case !isPlugin && slices.Contains(pluginFields, field) && strings.Contains(n.Value, "builtin") && strings.ContainsAny(n.Value, "\n{"):
		inline, err := b.bringForPlugins([]byte(n.Value))
		n.Value = string(inline)
		return err
	}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 {
			field = strings.ToLower(child.Value)
		} else if err := b.bringWithin(child, field, isPlugin); err != nil {
			return err
		}
	}
	return nil
}
