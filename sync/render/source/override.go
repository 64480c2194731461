package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	yamlv2 "go.yaml.in/yaml/v2"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/internal/tree"
	"github.com/syncline-io/syncline/sync/render"
)

const maxOverrideSize = 1 << 20

// override applies the files in the source's directory that change its options.
func (j *job) override() error {
	names := []string{".argocd-source.yaml"}
	if j.opts.App != "" {
		names = append(names, ".argocd-source-"+j.opts.App+".yaml")
	}
	var applied []string
	for _, name := range names {
		file := path.Join(j.dir(), name)
		patch, err := readPatch(j.files, file)
		if patch != nil {
			j.spec, err = patched(j.spec, patch)
			applied = append(applied, file)
		} else if _, missing := fs.Stat(j.files, file); missing == nil {
			j.empty = append(j.empty, file)
		}
		if err != nil {
			return errors.Join(&render.Error{Origin: render.Origin{File: file}, Err: err})
		}
	}
	// Only the outcome is checked, since the second file may undo the first.
	c := checker{all: j.all}
	if len(applied) > 0 {
		c.options(j.spec)
		c.pluginExists(j.spec, j.opts)
		c.jsonnetIsOn(j.spec, j.opts)
	}
	for i, err := range c.errs {
		fault, _ := errors.AsType[*FieldError](err)
		c.errs[i] = &render.Error{Origin: render.Origin{File: strings.Join(applied, " or ")}, Err: fmt.Errorf("%s: %w", fault.Field, fault.Err)}
	}
	return errors.Join(c.errs...)
}

// readPatch returns the file as JSON, or nil if it is missing or has nothing in it.
func readPatch(fsys fs.FS, file string) ([]byte, error) {
	info, err := fs.Stat(fsys, file)
	switch {
	case tree.IsBrokenLink(fsys, file):
		return nil, tree.ErrBrokenLink
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("is not a regular file")
	case info.Size() > maxOverrideSize:
		return nil, fmt.Errorf("is larger than the limit of %d MiB", maxOverrideSize>>20)
	}
	data, err := fs.ReadFile(fsys, file)
	if err != nil {
		return nil, err
	}
	document, err := onlyMapping(data)
	if document == nil {
		return nil, err
	}
	if data, err = yamlv2.Marshal(document); err != nil {
		return nil, err
	}
	if data, err = yaml.YAMLToJSON(data); err != nil { // The error may quote a value.
		return nil, errors.New("has a key or a number that JSON cannot hold")
	}
	return data, nil
}

func onlyMapping(data []byte) (mapping map[any]any, err error) {
	decoder := yamlv2.NewDecoder(bytes.NewReader(data))
	for {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return mapping, nil
		} else if err != nil {
			return nil, err
		}
		if document == nil {
			continue
		}
		found, ok := document.(map[any]any)
		if !ok || mapping != nil {
			return nil, errors.New("must have one document, a mapping with the options of a source")
		}
		mapping = found
	}
}

// patched applies an override file to spec as a merge patch. Only the blocks directory, helm, kustomize and plugin can
// change, so that a commit cannot point the source at a repository that the project forbids.
func patched(spec Spec, patch []byte) (Spec, error) {
	data, err := json.Marshal(spec)
	if err != nil {
		return spec, err
	}
	if data, err = jsonpatch.MergePatch(data, patch); err != nil {
		return spec, err
	}
	var merged Spec
	if err := decodeStrictly(data, &merged); err != nil {
		return spec, err
	}
	if !slices.Equal(merged.Helm.valuesFrom(), spec.Helm.valuesFrom()) {
		return spec, errors.New("helm.valuesFrom: it cannot be set in an override file: set it in the application's source")
	}
	spec.Directory, spec.Helm, spec.Kustomize, spec.Plugin = merged.Directory, merged.Helm, merged.Kustomize, merged.Plugin
	return spec, nil
}

// decodeStrictly refuses unknown fields and quotes no value. It forgives the case of a name, as Argo CD does: its
// Image Updater writes "forcestring".
func decodeStrictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		got, _, _ := strings.Cut(mistyped.Value, " ")
		return fmt.Errorf("%s: cannot be a JSON %s", mistyped.Field, got)
	}
	return err
}
