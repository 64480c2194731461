package kustomize

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
)

// This file finds the options that select nothing.

// noteIdleReplica looks for the error with which Kustomize refuses a count of replicas for no workload.
func (b *build) noteIdleReplica(message string) {
	for _, replica := range b.opts.Replicas {
		if strings.Contains(message, "resource with name "+replica.Name+" does not match a config") {
			b.idleReplica = replica.Name
		}
	}
}

// idleImages describes the images that have been set and are nowhere in the output.
func (b *build) idleImages() (messages []string) {
	for _, image := range b.images {
		// To Kustomize a name is a regular expression.
		reference := "(?:" + cmp.Or(regexp.QuoteMeta(image.NewName), image.Name) + ")"
		if image.NewTag != "" {
			reference += ":" + regexp.QuoteMeta(image.NewTag)
		}
		if image.Digest != "" {
			reference += "@" + regexp.QuoteMeta(image.Digest)
		}
		written, err := regexp.Compile(`[\s"']` + reference + `[\s"':@]`)
		if err == nil && !slices.ContainsFunc(b.documents, func(d document) bool { return written.Match(d.YAML) }) {
			messages = append(messages, fmt.Sprintf("the image %q changes nothing: no container has an image of that name", image.Name))
		}
	}
	return messages
}

const tracePrefix = "syncline.io/selected-by-patch-"

func traceAnnotation(patch int) string { return fmt.Sprint(tracePrefix, patch) }

// traced returns the options' patch i. In the build for origins, whose objects are not used, it is put between two patches
// that annotate what its target selects. It takes two, as the patch may rename an object or replace its annotations.
func (b *build) traced(i int, p Patch) []types.Patch {
	patch := p.converted()
	if !b.forOrigins || patch.Target == nil {
		return []types.Patch{patch}
	}
	trace := types.Patch{
		Target: patch.Target,
		Patch:  fmt.Sprintf("{apiVersion: v1, kind: Any, metadata: {name: any, annotations: {%s: selected}}}", traceAnnotation(i)),
	}
	return []types.Patch{trace, patch, trace}
}

func (b *build) noteIdlePatches(traces map[string]bool) {
	deletes := func(p Patch) bool { // A patch that deletes an object also deletes the annotation that traces it.
		return strings.Contains(p.Patch+string(b.read[path.Join(b.root, p.Path)])+string(b.files[p.Path].value), "$patch")
	}
	if slices.ContainsFunc(b.opts.Patches, deletes) {
		return
	}
	for i, p := range b.opts.Patches {
		if p.Target != (Target{}) && !traces[traceAnnotation(i)] {
			b.idlePatches = append(b.idlePatches, fmt.Sprintf("patch %d changes nothing: its target selects no object", i+1))
		}
	}
}
