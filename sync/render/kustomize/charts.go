package kustomize

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/internal/tree"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	// chartComponent is a directory that exists only for the build.
	chartComponent = ".helmCharts"
	chartGenerator = "HelmChartInflationGenerator"
)

// overlay is a kustomization whose bases are being built.
type overlay struct {
	// namespace is its own, or else that of the nearest one around it.
	namespace string
	// awaited counts the references to each directory that Kustomize has yet to read.
	awaited map[string]int
}

// enter records that Kustomize is reading the kustomization in dir, and returns the default namespace of its charts.
// Kustomize reads depth first, so its parent is the innermost kustomization that still awaits dir.
func (b *build) enter(dir string, k *types.Kustomization) (namespace string) {
	if b.opts.Helm == nil {
		return ""
	}
	own := overlay{namespace: k.Namespace, awaited: map[string]int{}}
	for i, outer := range slices.Backward(b.overlays) {
		if outer.awaited[dir] > 0 {
			outer.awaited[dir]--
			b.overlays, own.namespace = b.overlays[:i+1], cmp.Or(k.Namespace, outer.namespace)
			break
		}
	}
	for _, reference := range slices.Concat(k.Resources, k.Components, k.Generators, k.Transformers, k.Validators) {
		if name, isDir, _ := b.locate(b.mountedFrom(dir, reference)); isDir {
			own.awaited[name]++
		}
	}
	b.overlays = append(b.overlays, own)
	return own.namespace
}

// chartEntry is an entry of helmCharts with the kustomization's helmGlobals, or the generator that they amount to.
type chartEntry struct {
	types.HelmGlobals
	types.HelmChart
	// Metadata is set for a generator. file is the file that configures the chart, relative to the kustomization's directory.
	Metadata types.ObjectMeta `json:"metadata"`
	file     string
}

// inflateCharts replaces the charts by their objects. These become the first component, which comes just after the
// generators, as charts do.
func (b *build) inflateCharts(dir, file, namespace string, k *types.Kustomization) error {
	var entries []chartEntry
	for _, chart := range k.HelmCharts {
		chart.Namespace = cmp.Or(chart.Namespace, namespace)
		entries = append(entries, chartEntry{HelmGlobals: *cmp.Or(k.HelmGlobals, &types.HelmGlobals{}), HelmChart: chart})
	}
	if b.opts.Helm != nil {
		entries = append(entries, b.takeChartGenerators(dir, k)...)
	}
	if len(entries) == 0 {
		return nil
	}
	if b.opts.Helm == nil {
		return errors.New("helmCharts is not supported unless it is switched on: allow fetching, or render the chart as a source of its own")
	}
	component := types.Kustomization{TypeMeta: types.TypeMeta{Kind: types.ComponentKind}}
	for _, entry := range entries {
		b.addresses = append(b.addresses, entry.Name, withoutSecrets(entry.Repo))
		objects, err := b.inflate(dir, entry)
		if err != nil {
			return fmt.Errorf("chart %q: %w", entry.Name, err)
		}
		entry.file = cmp.Or(entry.file, path.Base(file))
		component.Resources = append(component.Resources, b.add(broughtFile{content: objects, label: "chart " + entry.Name, chart: &entry, dir: dir}))
	}
	k.HelmCharts, k.HelmGlobals, k.Components = nil, nil, slices.Insert(k.Components, 0, chartComponent)
	text, err := yaml.Marshal(component)
	b.virtual[path.Join(dir, chartComponent)], b.virtual[path.Join(dir, chartComponent, "kustomization.yaml")] = nil, text
	return err
}

// takeChartGenerators removes those of the generators that configure only charts, in a file or inline. Kustomize reports
// what cannot be read here.
func (b *build) takeChartGenerators(dir string, k *types.Kustomization) (entries []chartEntry) {
	k.Generators = slices.DeleteFunc(k.Generators, func(reference string) bool {
		data, file := []byte(reference), ""
		if !strings.ContainsAny(reference, "\n{") {
			data, _ = b.readFor(dir, reference)
			if b.brought[reference] == nil {
				file = reference
			}
		}
		found := chartGeneratorsIn(data, file)
		entries = append(entries, found...)
		return len(found) > 0
	})
	return entries
}

// chartGeneratorsIn returns nothing unless every document configures a chart.
func chartGeneratorsIn(data []byte, file string) (entries []chartEntry) {
	texts, err := kio.FromBytes(data)
	if err != nil {
		return nil
	}
	for _, document := range texts {
		entry := chartEntry{file: file}
		text, err := document.MarshalJSON()
		if err != nil || document.GetApiVersion() != "builtin" || document.GetKind() != chartGenerator || yaml.Unmarshal(text, &entry) != nil {
			return nil
		}
		entries = append(entries, entry)
	}
	return entries
}

// inflate returns the objects of a chart as Kustomize's generator would.
func (b *build) inflate(dir string, entry chartEntry) ([]byte, error) {
	release, err := b.releaseOf(dir, entry)
	if err != nil {
		return nil, err
	}
	key, err := json.Marshal([]any{b.shownFile(dir), entry.Name, entry.Repo, entry.Version, entry.Devel, release.Dir, release.Name, release.Namespace,
		release.Values, release.KubeVersion, release.APIVersions, release.IncludeCRDs, release.SkipTests})
	if err != nil {
		return nil, err
	}
	result, err := b.releases.get(string(key), func() (render.Result, error) { return b.opts.Helm(b.ctx, release) })
	if err != nil {
		return nil, err
	}
	b.warnings, b.empty = append(b.warnings, result.Warnings...), append(b.empty, result.Empty...)
	b.placeholders, b.readsCluster = append(b.placeholders, result.Placeholders...), b.readsCluster || result.ReadsCluster
	var objects []byte
	for _, m := range result.Manifests {
		if entry.SkipHooks && isHook(m, release.Dir) {
			continue
		}
		// This annotation keeps a kustomization's namespace off the object. Kustomize removes it.
		object, annotations := m.Object.DeepCopy(), map[string]string{konfig.HelmGeneratedAnnotation: "true"}
		maps.Copy(annotations, object.GetAnnotations())
		object.SetAnnotations(annotations)
		text, err := yaml.Marshal(object.Object)
		if err != nil {
			return nil, err
		}
		objects = append(append(objects, "---\n"...), text...)
	}
	return objects, nil
}

// amongCRDs matches a file of a chart that Helm does not take for a template, and so never for a hook.
var amongCRDs = regexp.MustCompile(`^(charts/[^/]+/)*crds/`)

func isHook(m render.Manifest, chartDir string) bool {
	_, annotated := m.Object.GetAnnotations()["helm.sh/hook"]
	return annotated && !amongCRDs.MatchString(strings.TrimPrefix(m.Origin.File, chartDir+"/"))
}

func (b *build) releaseOf(dir string, entry chartEntry) (release Release, err error) {
	if entry.Name == "" {
		return release, errors.New("name is required")
	}
	release = Release{
		Namespace: entry.Namespace, KubeVersion: entry.KubeVersion, APIVersions: entry.ApiVersions,
		IncludeCRDs: entry.IncludeCRDs, SkipTests: entry.SkipTests,
	}
	home := cmp.Or(entry.ChartHome, types.HelmDefaultHome)
	if entry.Repo != "" && entry.Version != "" {
		home = path.Join(home, entry.Name+"-"+entry.Version)
	}
	chartDir := path.Join(home, entry.Name)
	if release.FS, release.Dir, err = b.findChart(dir, chartDir, entry); err != nil {
		return release, err
	}
	if release.Values, err = b.valuesOf(dir, chartDir, entry); err != nil {
		return release, err
	}
	release.Name, err = b.releaseName(entry)
	return release, err
}

// findChart returns a chart's files: those in chartDir whatever their version, as Kustomize does, or else fetched ones.
func (b *build) findChart(dir, chartDir string, entry chartEntry) (fsys fs.FS, inside string, err error) {
	place := b.mountedFrom(dir, chartDir)
	name, isDir, err := b.locate(place)
	switch {
	case isDir:
		fsys, inside = b.within(name)
		return fsys, inside, nil
	case err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, tree.ErrOutside):
		return nil, "", err
	case entry.Repo == "" && b.pulled[place] != nil:
		return b.pulled[place], ".", nil
	case entry.Repo == "":
		return nil, "", fmt.Errorf("it has no repo, and %s is no directory of the source", chartDir)
	case b.opts.Fetch.Chart == nil:
		return nil, "", remoteError(entry.Repo)
	}
	chart := Chart{Repository: entry.Repo, Name: entry.Name, Version: entry.Version, Devel: entry.Devel}
	if strings.HasPrefix(chart.Repository, "oci://") {
		chart.Repository = strings.TrimSuffix(chart.Repository, "/")
	}
	if fsys, err = b.charts.get(chart, func() (fs.FS, error) { return b.opts.Fetch.Chart(b.ctx, chart) }); err == nil {
		b.pulled[place] = fsys
	}
	return fsys, ".", err
}

// nameChart is the template of a tiny chart through which Helm expands a nameTemplate, which may use any of Helm's functions.
const nameChart = "{apiVersion: v1, kind: ConfigMap, metadata: {name: name}, data: {name: {{ tpl .Values.template . | quote }} }}"

func (b *build) releaseName(entry chartEntry) (string, error) {
	if entry.ReleaseName != "" && entry.NameTemplate != "" {
		return "", errors.New("give only one of releaseName and nameTemplate")
	}
	if !strings.Contains(entry.NameTemplate, "{{") {
		return cmp.Or(entry.ReleaseName, entry.NameTemplate), nil
	}
	values, err := json.Marshal(map[string]string{"template": entry.NameTemplate})
	if err != nil {
		return "", err
	}
	result, err := b.releases.get(string(values), func() (render.Result, error) {
		return b.opts.Helm(b.ctx, Release{Dir: ".", Values: []Values{{Name: "nameTemplate", Content: values}}, FS: fstest.MapFS{
			"Chart.yaml":          {Data: []byte("{apiVersion: v2, name: name, version: 1.0.0}")},
			"templates/name.yaml": {Data: []byte(nameChart)},
		}})
	})
	if err != nil || len(result.Manifests) != 1 {
		return "", fmt.Errorf("nameTemplate: %w", cmp.Or(err, errors.New("it gives no name")))
	}
	name, _, err := unstructured.NestedString(result.Manifests[0].Object.Object, "data", "name")
	return name, err
}
