package kustomize

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/internal/tree"
)

// valuesOf returns the documents that Kustomize would give to Helm.
func (b *build) valuesOf(dir, chartDir string, entry chartEntry) ([]Values, error) {
	if !slices.Contains([]string{"", "override", "merge", "replace"}, entry.ValuesMerge) {
		return nil, errors.New("valuesMerge must be override, merge or replace")
	}
	file := cmp.Or(entry.ValuesFile, path.Join(chartDir, "values.yaml"))
	first := Values{Name: withoutSecrets(file)}
	var err error
	if len(entry.ValuesInline) == 0 || entry.ValuesMerge != "replace" {
		first.Content, err = b.readFor(dir, file)
		if err != nil && (entry.ValuesFile != "" || !errors.Is(err, fs.ErrNotExist)) {
			return nil, fmt.Errorf("values: %w", err)
		}
	}
	if len(entry.ValuesInline) > 0 {
		if first.Content, err = mergeValues(first.Content, entry); err != nil {
			return nil, fmt.Errorf("merging valuesInline with %s: %w", first.Name, err)
		}
		first.Name = "valuesInline"
	}
	all := []Values{{Name: first.Name, Content: append([]byte{}, first.Content...)}}
	for _, file := range entry.AdditionalValuesFiles {
		data, err := b.readFor(dir, file)
		if err != nil {
			return nil, fmt.Errorf("additionalValuesFiles: %w", err)
		}
		all = append(all, Values{Name: withoutSecrets(file), Content: append([]byte{}, data...)})
	}
	return all, nil
}

// readFor reads a file as the kustomization in dir may: by URL, from its repository, or from a chart that was fetched.
func (b *build) readFor(dir, reference string) ([]byte, error) {
	if err := b.bringFile(&reference); err != nil {
		return nil, err
	}
	place := b.mountedFrom(dir, reference)
	for chartDir := path.Dir(place); chartDir != "/"; chartDir = path.Dir(chartDir) {
		if chart := b.pulled[chartDir]; chart != nil {
			data, err := b.reader.ReadFile(chart, strings.TrimPrefix(place, chartDir+"/"))
			if err == nil {
				err = b.screen(reference, data)
			}
			return data, cmp.Or(b.restrict(dir, place, reference), err)
		}
	}
	name, _, err := b.locate(place)
	if err == nil {
		err = b.restrict(dir, b.mounted(name), reference)
	}
	if err != nil {
		return nil, err
	}
	data, err := b.load(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.shownFile(name), err)
	}
	return data, nil
}

// mergeValues merges valuesInline with a values file as a patch does, which is not how Helm merges files: null removes a key
// from the other document. Its errors quote nothing, since any value may be a password.
func mergeValues(file []byte, entry chartEntry) ([]byte, error) {
	if tree.IsBlank(file) {
		return yaml.Marshal(entry.ValuesInline)
	}
	weaker, err := kyaml.Parse(string(file))
	if err != nil {
		return nil, fmt.Errorf("the file is not YAML%s", lineOfError.FindString(err.Error()))
	}
	stronger, err := kyaml.FromMap(entry.ValuesInline)
	if err != nil {
		return nil, errors.New("valuesInline cannot be written as YAML")
	}
	if entry.ValuesMerge == "merge" {
		weaker, stronger = stronger, weaker
	}
	merged, err := merge2.Merge(stronger, weaker.Copy(), kyaml.MergeOptions{})
	if err != nil {
		return nil, errors.New("a key has one type in valuesInline and another in the values file: use additionalValuesFiles to replace it")
	}
	values, err := merged.Map()
	if err != nil {
		return nil, errors.New("the result is not a mapping with each key once")
	}
	return yaml.Marshal(values)
}

var lineOfError = regexp.MustCompile(`: line \d+`)
