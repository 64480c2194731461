package source

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/helm"
)

func (j *job) helm(ctx context.Context) (render.Renderer, error) {
	h, vars := j.spec.Helm, j.variables()
	name := j.opts.App[strings.LastIndex(j.opts.App, "_")+1:]
	opts := helm.Options{
		ReleaseName: cmp.Or(h.ReleaseName, name), Namespace: cmp.Or(h.Namespace, j.opts.Namespace),
		KubeVersion: j.server.release, APIVersions: h.APIVersions, Cluster: &j.server,
		IgnoreMissingValueFiles: h.IgnoreMissingValueFiles, Values: h.Values, AsArgoCD: true,
		SkipCRDs: h.SkipCRDs, SkipTests: h.SkipTests, SkipSchemaValidation: h.SkipSchemaValidation,
		Program: j.opts.HelmProgram, Cache: &j.opts.Cache.ready().renders,
		// Helm's renderer keeps its output by content, so random values outlast a commit that leaves the chart
		// alone. This comment is content too: it keeps those values, often passwords, from other applications.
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
	if j.files == nil {
		return helm.FromRepository(j.chart, opts), nil
	}
	return helm.New(j.files, j.dir(), opts), nil
}

func (j *job) file(ctx context.Context, name string, vars variables) (helm.File, error) {
	ref, rest, borrowed := cutRef(name)
	if !borrowed {
		name = vars.expand(name)
		if j.files == nil && path.IsAbs(name) { // A chart from a Helm repository is its own root.
			name = path.Join(".", name)
		}
		return helm.File{Path: name}, nil
	}
	lender := j.pins[indexOfRef(j.all, ref)]
	if j.git != nil && lender.access == j.access && lender.revision == j.revision { // It may also be named without the ref.
		return helm.File{Path: "/" + vars.expand(rest)}, nil
	}
	files, err := lender.snapshot(ctx)
	return helm.File{FS: files, Path: vars.expand(rest)}, err
}

// files lists those that h names. It may be nil.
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

func chartRepository(spec Spec, reach git.RepositoryOptions) (helm.Repository, error) {
	// A transport serves one request of ours, so it must leave no connection behind.
	transport := &http.Transport{Proxy: reach.Proxy, DisableKeepAlives: true}
	if len(reach.CABundle) > 0 {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM(reach.CABundle) {
			return helm.Repository{}, errors.New("CABundle has no PEM certificate")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	repository := helm.Repository{
		URL: spec.RepoURL, Chart: spec.Chart, Version: spec.TargetRevision,
		Username: reach.Username, Password: reach.Password,
		PassCredentials: spec.Helm != nil && spec.Helm.PassCredentials, Transport: transport,
	}
	// A token that was read from a file often ends in a newline.
	if token := strings.TrimSpace(reach.Token); token != "" {
		repository.Username, repository.Password = cmp.Or(reach.Username, "x-access-token"), token
	}
	return repository, nil
}
