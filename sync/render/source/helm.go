package source

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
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
		IgnoreMissingValueFiles: h.IgnoreMissingValueFiles, Values: h.Values,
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
		parameter.Value = unescapeCommas(vars.expand(parameter.Value))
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

// unescapeCommas reads `a\,b` as Argo CD does, whose users write it for `helm --set`. In braces that would make a list.
func unescapeCommas(value string) string {
	if strings.HasPrefix(value, "{") {
		return value
	}
	return strings.ReplaceAll(value, `\,`, ",")
}

func (j *job) file(ctx context.Context, name string, vars variables) (helm.File, error) {
	ref, rest, ok := cutRef(name)
	if !ok {
		return helm.File{Path: vars.expand(name)}, nil
	}
	files, err := j.pins[indexOfRef(j.all, ref)].snapshot(ctx)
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
