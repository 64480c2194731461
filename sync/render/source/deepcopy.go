package source

import (
	"maps"
	"slices"
)

// DeepCopyInto makes out a copy that shares no memory with s.
func (s *Spec) DeepCopyInto(out *Spec) {
	*out = *s
	out.Directory = cloned(s.Directory, func(d *Directory) { d.Jsonnet = d.Jsonnet.DeepCopy() })
	out.Helm = cloned(s.Helm, (*Helm).detach)
	out.Kustomize = cloned(s.Kustomize, (*Kustomize).detach)
	out.Plugin = cloned(s.Plugin, (*Plugin).detach)
}

// DeepCopy returns a copy that shares no memory with s.
func (s *Spec) DeepCopy() *Spec {
	return cloned(s, func(out *Spec) { s.DeepCopyInto(out) })
}

func copySpecs(specs []Spec) []Spec {
	copies := make([]Spec, len(specs))
	for i := range specs {
		specs[i].DeepCopyInto(&copies[i])
	}
	return copies
}

// cloned makes a shallow copy, and calls detach to replace the parts that the copy shares with the original.
func cloned[T any](original *T, detach func(*T)) *T {
	if original == nil {
		return nil
	}
	out := *original
	detach(&out)
	return &out
}

func (h *Helm) detach() {
	h.ValueFiles, h.APIVersions = slices.Clone(h.ValueFiles), slices.Clone(h.APIVersions)
	h.Parameters, h.FileParameters = slices.Clone(h.Parameters), slices.Clone(h.FileParameters)
	h.ValuesFrom, h.ValuesObject = slices.Clone(h.ValuesFrom), h.ValuesObject.DeepCopy()
}

func (k *Kustomize) detach() {
	k.Images, k.Replicas, k.Patches = slices.Clone(k.Images), slices.Clone(k.Replicas), slices.Clone(k.Patches)
	k.Components, k.APIVersions = slices.Clone(k.Components), slices.Clone(k.APIVersions)
	k.CommonLabels, k.CommonAnnotations = maps.Clone(k.CommonLabels), maps.Clone(k.CommonAnnotations)
}

func (p *Plugin) detach() {
	p.Env, p.Parameters = slices.Clone(p.Env), slices.Clone(p.Parameters)
	for i := range p.Parameters {
		parameter := &p.Parameters[i]
		parameter.Map, parameter.Array = maps.Clone(parameter.Map), slices.Clone(parameter.Array)
		if parameter.String != nil {
			parameter.String = new(*parameter.String)
		}
	}
}
