package kustomize

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/syncline-io/syncline/internal/tree"
)

// override applies the options to the root kustomization.
func (b *build) override(k *types.Kustomization) error {
	o := b.opts
	k.NamePrefix, k.NameSuffix = cmp.Or(o.NamePrefix, k.NamePrefix), cmp.Or(o.NameSuffix, k.NameSuffix)
	k.Namespace = cmp.Or(o.Namespace, k.Namespace)
	for _, replica := range o.Replicas {
		k.Replicas = slices.DeleteFunc(k.Replicas, func(r types.Replica) bool { return r.Name == replica.Name })
		k.Replicas = append(k.Replicas, types.Replica{Name: replica.Name, Count: replica.Count})
	}
	errs := []error{
		b.setImages(k, o.Images), addLabels(k, o),
		addPairs(&k.CommonAnnotations, o.CommonAnnotations, o.ForceCommonAnnotations, "annotation", "ForceCommonAnnotations"),
	}
	for _, replica := range o.Replicas {
		if replica.Name == "" || replica.Count < 0 {
			errs = append(errs, fmt.Errorf("replicas of %q: give a name and a count of 0 or more", replica.Name))
		}
	}
	for i, patch := range o.Patches {
		b.read[fmt.Sprintf("\x00Patches[%d]", i)] = []byte(patch.Patch)
		k.Patches, errs = append(k.Patches, b.traced(i, patch)...), append(errs, b.screen(fmt.Sprintf("Patches[%d]", i), []byte(patch.Patch)))
	}
	for _, component := range o.Components {
		dir := path.Join(b.root, component)
		_, err := tree.Resolve(b.fsys, dir)
		missing := errors.Is(err, fs.ErrNotExist) && !tree.IsBrokenLink(b.fsys, dir)
		ignored := o.IgnoreMissingComponents && missing && !isCloned(component)
		if !ignored && !slices.Contains(k.Components, component) {
			k.Components = append(k.Components, component)
		}
	}
	return errors.Join(errs...)
}

func (p Patch) converted() types.Patch {
	patch := types.Patch{Path: p.Path, Patch: p.Patch}
	if t := p.Target; t != (Target{}) {
		gvk := resid.Gvk{Group: t.Group, Version: t.Version, Kind: t.Kind}
		patch.Target = &types.Selector{
			ResId:         resid.ResId{Gvk: gvk, Name: t.Name, Namespace: t.Namespace},
			LabelSelector: t.LabelSelector, AnnotationSelector: t.AnnotationSelector,
		}
	}
	if p.AllowNameChange || p.AllowKindChange {
		patch.Options = &types.PatchArgs{AllowNameChange: p.AllowNameChange, AllowKindChange: p.AllowKindChange}
	}
	return patch
}

func addLabels(k *types.Kustomization, o Options) error {
	if len(o.CommonLabels) == 0 {
		return nil
	}
	pairs := &k.CommonLabels // where `kustomize edit` puts them
	if o.LabelWithoutSelector {
		i := slices.IndexFunc(k.Labels, func(label types.Label) bool {
			return !label.IncludeSelectors && label.IncludeTemplates == o.LabelIncludeTemplates
		})
		if i < 0 {
			i, k.Labels = len(k.Labels), append(k.Labels, types.Label{IncludeTemplates: o.LabelIncludeTemplates})
		}
		pairs = &k.Labels[i].Pairs
	}
	return addPairs(pairs, o.CommonLabels, o.ForceCommonLabels, "label", "ForceCommonLabels")
}

func addPairs(pairs *map[string]string, added map[string]string, force bool, what, option string) error {
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(added)) {
		if _, taken := (*pairs)[key]; taken && !force {
			errs = append(errs, fmt.Errorf("the kustomization sets %s %q already: %s replaces it", what, key, option))
		}
		if *pairs == nil {
			*pairs = map[string]string{}
		}
		(*pairs)[key] = added[key]
	}
	return errors.Join(errs...)
}

func (b *build) setImages(k *types.Kustomization, overrides []string) error {
	if len(overrides) == 0 {
		return nil
	}
	images := map[string]types.Image{}
	for _, image := range k.Images {
		images[image.Name] = image
	}
	var errs []error
	for _, override := range overrides {
		image, err := parseImage(override)
		old := images[image.Name]
		image.NewName, image.NewTag = keepIfStar(image.NewName, old.NewName), keepIfStar(image.NewTag, old.NewTag)
		image.Digest = keepIfStar(image.Digest, old.Digest)
		images[image.Name], errs = image, append(errs, err)
		b.images = append(slices.DeleteFunc(b.images, func(earlier types.Image) bool { return earlier.Name == image.Name }), image)
	}
	// The order counts where one entry renames an image to another's name, and `kustomize edit` sorts.
	k.Images = slices.SortedFunc(maps.Values(images), func(a, b types.Image) int { return strings.Compare(a.Name, b.Name) })
	return errors.Join(errs...)
}

func keepIfStar(value, old string) string {
	if value == "*" {
		return old
	}
	return value
}

// parseImage reads "[name=]newName[:tag][@digest]".
func parseImage(override string) (image types.Image, err error) {
	name, reference, renames := strings.Cut(override, "=")
	if !renames {
		reference = name
	}
	reference, image.Digest, _ = strings.Cut(reference, "@")
	// A colon before the last slash is a registry's port.
	if colon := strings.LastIndex(reference, ":"); colon > strings.LastIndex(reference, "/") {
		reference, image.NewTag = reference[:colon], reference[colon+1:]
	}
	image.Name = reference
	if renames {
		image.Name, image.NewName = name, reference
	}
	if image.Name == "" || image.NewName+image.NewTag+image.Digest == "" || strings.Count(override, "=") > 1 {
		return image, fmt.Errorf("image %q is not of the form name:tag, name@digest or name=newName[:tag][@digest]", override)
	}
	return image, nil
}
