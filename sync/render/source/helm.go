package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/redact"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/helm"
)

func (j *job) helm(ctx context.Context) (render.Renderer, error) {
	h, vars := j.spec.Helm, j.variables()
	name := j.opts.App[strings.LastIndex(j.opts.App, "_")+1:]
	opts := helm.Options{
		ReleaseName: cmp.Or(h.ReleaseName, name), Namespace: cmp.Or(h.Namespace, j.opts.Namespace),
		KubeVersion: j.server.release, APIVersions: h.APIVersions, Cluster: j.chartCluster(),
		Lookup: j.opts.Lookup, ValuesFrom: j.valuesFrom(),
		IgnoreMissingValueFiles: h.IgnoreMissingValueFiles, Values: h.Values, AsArgoCD: true,
		SkipCRDs: h.SkipCRDs, SkipTests: h.SkipTests, SkipSchemaValidation: h.SkipSchemaValidation,
		Program: j.opts.HelmProgram, Cache: &j.opts.Cache.ready().renders, Fetch: j.gate.forHelm(),
		// Helm's renderer caches its output by content, so random values outlast a commit that leaves the chart alone.
		// This file has only a YAML comment with the application's identity, which keeps those values, often passwords,
		// from other applications.
		ValueFiles: []helm.File{{Path: "owner", Content: fmt.Appendf(nil, "# %s\n", j.owner())}},
	}
	if h.ValuesObject != nil {
		values, err := h.ValuesObject.MarshalJSON()
		if err != nil {
			return nil, err
		}
		opts.Values = string(values)
	}
	for _, parameter := range h.Parameters {
		parameter.Value = vars.expand(parameter.Value)
		opts.Parameters = append(opts.Parameters, helm.Parameter(parameter))
	}
	for _, name := range h.ValueFiles {
		file, err := j.file(ctx, name, vars)
		if err != nil {
			return nil, err
		}
		opts.ValueFiles = append(opts.ValueFiles, file)
	}
	for _, parameter := range h.FileParameters {
		file, err := j.file(ctx, parameter.Path, vars)
		if err != nil {
			return nil, err
		}
		opts.FileParameters = append(opts.FileParameters, helm.FileParameter{Name: parameter.Name, File: file})
	}
	if j.files == nil && j.registry != nil {
		packaged, err := j.registry.chart(ctx, j.revision)
		return helm.FromArchive(j.spec.Chart, packaged.Data, opts), err
	}
	if j.files == nil {
		return j.fromRepository(ctx, opts)
	}
	return helm.New(j.files, j.dir(), opts), nil
}

// fromRepository returns a renderer for a chart in a Helm repository. The archive is cached, since a chart that reads the
// cluster is rendered at every poll.
func (j *job) fromRepository(ctx context.Context, opts helm.Options) (render.Renderer, error) {
	downloads, key := j.opts.Cache.ready().downloads, download{access: j.access, what: "chart " + j.spec.Chart, version: j.revision}
	packaged, kept := downloads.get(key).(helm.Archive)
	if !kept || j.gate.fresh {
		var err error
		if packaged, err = j.downloadChart(ctx); err != nil {
			return nil, errors.Join(&render.Error{Origin: render.Origin{File: j.spec.Chart}, Err: err})
		}
		downloads.add(key, packaged, int64(len(packaged.Data)))
	}
	return render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		req.Revision = "" // The archive is of that revision.
		return helm.FromArchive(j.spec.Chart, packaged.Data, opts).Render(ctx, req)
	}), nil
}

func (j *job) downloadChart(ctx context.Context) (helm.Archive, error) {
	index, err := j.chart.Index(ctx)
	if err != nil {
		return helm.Archive{}, err
	}
	release, err := index.Find(j.spec.Chart, j.revision)
	if err != nil {
		return helm.Archive{}, err
	}
	return j.opts.download(ctx, j.chart, release)
}

func (j *job) file(ctx context.Context, name string, vars variables) (helm.File, error) {
	ref, rest, borrowed := cutRef(name)
	if !borrowed {
		if name = vars.expand(name); isHTTP(name) {
			content, err := j.gate.file(ctx, name)
			return helm.File{Path: redact.URL(name), Content: content}, err
		}
		if j.files == nil && path.IsAbs(name) { // A chart from a Helm repository is its own root.
			name = path.Join(".", name)
		}
		return helm.File{Path: name}, nil
	}
	lender := j.pins[indexOfRef(j.all, ref)]
	if j.files != nil && lender.access == j.access && lender.revision == j.revision { // It may also be named without the ref.
		return helm.File{Path: "/" + vars.expand(rest)}, nil
	}
	files, err := lender.snapshot(ctx, j.gate)
	return helm.File{FS: files, Path: vars.expand(rest)}, err
}

// files returns the paths of the values files and file parameters. h may be nil.
func (h *Helm) files() []string {
	if h == nil {
		return nil
	}
	files := slices.Clone(h.ValueFiles)
	for _, parameter := range h.FileParameters {
		files = append(files, parameter.Path)
	}
	return files
}
