package helm

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/tree"
)

func (r ValuesReference) key() string { return cmp.Or(r.ValuesKey, "values.yaml") }

// String returns a phrase such as "the key values.yaml of Secret shop".
func (r ValuesReference) String() string {
	return fmt.Sprintf("the key %s of %s %s", r.key(), r.Kind, r.Name)
}

// reserveValuesFrom adds an empty values file for each document of ValuesFrom, to fix its order among the values. The
// content is read from the cluster later, and once for an operation.
func (j *job) reserveValuesFrom() (errs []error) {
	j.reserved = make([]string, len(j.opts.ValuesFrom))
	for i, ref := range j.opts.ValuesFrom {
		switch {
		case ref.Kind != "Secret" && ref.Kind != "ConfigMap" || ref.Name == "":
			errs = append(errs, errors.New("valuesFrom needs the kind Secret or ConfigMap, and a name"))
		case ref.TargetPath == "":
			j.reserved[i] = j.addInput(ref.String(), nil)
			j.flags = append(j.flags, "--values="+j.reserved[i])
		case !validName.MatchString(ref.TargetPath):
			errs = append(errs, fmt.Errorf(`valuesFrom %s %s: a targetPath has "," and "=" only after a backslash`, ref.Kind, ref.Name))
		}
	}
	return errs
}

func (j *job) readValuesFrom(ctx context.Context) error {
	objects := map[query]map[string]any{}
	var targets []target
	for i, ref := range j.opts.ValuesFrom {
		text, found, err := j.readReference(ctx, ref, objects)
		switch {
		case err != nil:
			return fmt.Errorf("valuesFrom: %w", err)
		case !found:
		case ref.TargetPath == "":
			j.files[j.reserved[i]], j.values = tree.File{Data: []byte(text)}, append(j.values, []byte(text))
			if ref.Kind == "Secret" {
				j.noteSensitive(decodeValues([]byte(text)))
			}
		default:
			targets = slices.DeleteFunc(targets, func(earlier target) bool { return earlier.Name == ref.TargetPath })
			targets = append(targets, target{Parameter: parameterAt(ref.TargetPath, text), secret: ref.Kind == "Secret"})
		}
	}
	j.addTargets(targets)
	return nil
}

// readReference returns the text that ref names. It reads each object once, so that its keys are of one version.
func (j *job) readReference(ctx context.Context, ref ValuesReference, objects map[query]map[string]any) (text string, found bool, err error) {
	reader := j.clusterReader()
	q := query{apiVersion: "v1", kind: ref.Kind, namespace: cmp.Or(ref.Namespace, reader.namespace), name: ref.Name}
	if objects[q] == nil {
		if objects[q], err = reader.read(ctx, q); err != nil {
			return "", false, err
		}
	}
	text, found, _ = unstructured.NestedString(objects[q], "data", ref.key())
	switch {
	case found && ref.Kind == "Secret":
		decoded, err := base64.StdEncoding.DecodeString(text)
		return string(decoded), true, err
	case found || ref.Optional:
		return text, found, nil
	case len(objects[q]) == 0:
		return "", false, fmt.Errorf("%s does not exist: create it, or make the reference optional", q)
	default:
		return "", false, fmt.Errorf("%s has no key %s: add it, or name another as valuesKey", q, ref.key())
	}
}
