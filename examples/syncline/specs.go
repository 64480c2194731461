package main

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/syncline-io/syncline/internal/helmvalue"
	"github.com/syncline-io/syncline/sync/render/source"
)

// literal escapes "$", so that a flag's text is not expanded as one of Argo CD's variables.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// overridden returns a copy of a source with the flags' options added, or replacing its own. locate turns the name of a file
// in a flag into the path that the source uses for it.
func (f *flags) overridden(base source.Spec, locate func(file string) string) source.Spec {
	spec, s := *base.DeepCopy(), &f.source
	switch {
	case f.firstGiven(helmFlags...) != "":
		spec.Helm = cmp.Or(spec.Helm, &source.Helm{})
		s.overrideHelm(spec.Helm, spec.Path, locate)
		spec.Helm.SkipCRDs = choose(spec.Helm.SkipCRDs, s.skipCRDs, f.given("skip-crds"))
	case f.firstGiven(kustomizeFlags...) != "":
		spec.Kustomize = cmp.Or(spec.Kustomize, &source.Kustomize{})
		s.overrideKustomize(spec.Kustomize)
		spec.Kustomize.NamePrefix = choose(spec.Kustomize.NamePrefix, s.namePrefix, f.given("name-prefix"))
		spec.Kustomize.NameSuffix = choose(spec.Kustomize.NameSuffix, s.nameSuffix, f.given("name-suffix"))
	case s.plugin != "":
		spec.Plugin = cmp.Or(spec.Plugin, &source.Plugin{})
		spec.Plugin.Name = cmp.Or(spec.Plugin.Name, filepath.Base(s.plugin))
	case !needsTool(spec):
		dir := *cmp.Or(spec.Directory, &source.Directory{})
		dir.Recurse = choose(dir.Recurse, f.dir.Recurse, f.given("recursive"))
		dir.Include = choose(dir.Include, f.dir.Include, f.given("include"))
		dir.Exclude = choose(dir.Exclude, f.dir.Exclude, f.given("exclude"))
		if spec.Directory != nil || dir != (source.Directory{}) { // even an empty block switches detection off
			spec.Directory = &dir
		}
	}
	return spec
}

func needsTool(spec source.Spec) bool {
	return spec.Chart != "" || spec.Helm != nil || spec.Kustomize != nil || spec.Plugin != nil
}

// onlyLends reports whether a source renders nothing, and only provides files to other sources through its ref.
func onlyLends(spec source.Spec) bool { return spec.Path == "" && spec.Chart == "" }

func (s *sourceFlags) overrideHelm(helm *source.Helm, dir string, locate func(string) string) {
	helm.ReleaseName = cmp.Or(s.releaseName, helm.ReleaseName)
	helm.KubeVersion = cmp.Or(s.kubeVersion, helm.KubeVersion)
	helm.APIVersions = choose(helm.APIVersions, s.apiVersions, len(s.apiVersions) > 0)
	if s.inlineValuesFile != "" {
		helm.Values, helm.ValuesObject = s.inlineValues, nil
	}
	for _, file := range s.valueFiles {
		// A repeated values file counts only at its first position. The flag's file must win, so it is moved to the end.
		located := locateUnlessURL(file, locate)
		isSame := func(named string) bool {
			return named == located || !path.IsAbs(named) && path.Join("/", dir, named) == located
		}
		helm.ValueFiles = append(slices.DeleteFunc(helm.ValueFiles, isSame), located)
	}
	unset := func(name string) {
		helm.Parameters = slices.DeleteFunc(helm.Parameters, func(p source.Parameter) bool { return p.Name == name })
		helm.FileParameters = slices.DeleteFunc(helm.FileParameters, func(p source.FileParameter) bool { return p.Name == name })
	}
	for i, pair := range slices.Concat(s.set, s.setString) {
		name, value, _ := strings.Cut(pair, "=")
		unset(name)
		asString := i >= len(s.set)
		helm.Parameters = append(helm.Parameters, source.Parameter{Name: name, Value: literal(helmvalue.Escape(value, asString)), ForceString: asString})
	}
	for _, pair := range s.setFile {
		name, file, _ := strings.Cut(pair, "=")
		unset(name)
		helm.FileParameters = append(helm.FileParameters, source.FileParameter{Name: name, Path: locateUnlessURL(file, locate)})
	}
}

func isURL(file string) bool {
	return strings.HasPrefix(file, "https://") || strings.HasPrefix(file, "http://")
}

func locateUnlessURL(file string, locate func(string) string) string {
	if isURL(file) {
		return literal(file)
	}
	return locate(file)
}

// files lists the files of --values and --set-file, without URLs.
func (s *sourceFlags) files() []string {
	files := slices.Clone(s.valueFiles)
	for _, pair := range s.setFile {
		_, file, _ := strings.Cut(pair, "=")
		files = append(files, file)
	}
	return slices.DeleteFunc(files, isURL)
}

func (s *sourceFlags) overrideKustomize(k *source.Kustomize) {
	for _, image := range s.images {
		k.Images = append(k.Images, literal(image))
	}
	for _, pair := range s.replicas {
		name, count, _ := strings.Cut(pair, "=")
		k.Replicas = slices.DeleteFunc(k.Replicas, func(r source.Replica) bool { return r.Name == name })
		k.Replicas = append(k.Replicas, source.Replica{Name: name, Count: intstr.Parse(count)})
	}
	for _, pair := range s.labels {
		key, value, _ := strings.Cut(pair, "=")
		k.CommonLabels, k.ForceCommonLabels = merged(k.CommonLabels, map[string]string{key: literal(value)}), true
	}
	for _, pair := range s.annotations {
		key, value, _ := strings.Cut(pair, "=")
		value = choose(value, literal(value), k.CommonAnnotationsEnvsubst)
		k.CommonAnnotations, k.ForceCommonAnnotations = merged(k.CommonAnnotations, map[string]string{key: value}), true
	}
}

// inRepository makes a flag's file relative to the top of the repository, like PATH, unless it starts with
// another source's "$ref/".
func inRepository(file string) string {
	if strings.HasPrefix(file, "$") {
		return file
	}
	return "/" + literal(strings.TrimPrefix(filepath.ToSlash(file), "/"))
}

// remoteSpecs returns an Application's sources, or else the source that --repo names, with the flags applied.
func (f *flags) remoteSpecs(stated []source.Spec) ([]source.Spec, error) {
	specs := slices.Clone(stated)
	if len(specs) == 0 {
		specs = []source.Spec{{Path: "."}}
	}
	if f.source.repo != "" {
		if len(specs) > 1 || specs[0].Chart != "" {
			return nil, usageError("--repo can only take the place of an Application's single Git source")
		}
		specs[0].RepoURL, specs[0].Path = absoluteIfLocal(f.source.repo), cmp.Or(filepath.ToSlash(f.path), specs[0].Path)
	}
	rendered := slices.DeleteFunc(slices.Clone(specs), onlyLends)
	if tools := f.toolFlags(); len(rendered) > 1 && len(tools) > 0 {
		if tools[0] != "plugin" || !slices.ContainsFunc(specs, func(s source.Spec) bool { return s.Plugin != nil }) {
			return nil, usageError("--%s is for one source, and the Application has %d", tools[0], len(rendered))
		}
		return f.atRevision(specs)
	}
	for i, spec := range specs {
		if !onlyLends(spec) {
			specs[i] = f.overridden(spec, inRepository)
		}
	}
	return f.atRevision(specs)
}

// atRevision applies --revision to the sources. For several sources it is a comma-separated list, as the tool prints it.
// With --base that is left to [session.turnTo].
func (f *flags) atRevision(specs []source.Spec) ([]source.Spec, error) {
	if f.source.revision == "" || f.review.base != "" {
		return specs, nil
	}
	revisions := []string{f.source.revision}
	if len(specs) > 1 {
		revisions = strings.Split(f.source.revision, ",")
	}
	if len(revisions) != len(specs) || slices.Contains(revisions, "") {
		return nil, usageError("--revision needs a revision for each of the %d sources, with commas between", len(specs))
	}
	for i, revision := range revisions {
		specs[i].TargetRevision = revision
	}
	return specs, nil
}

// absoluteIfLocal makes the path of a repository on disk absolute, so that a history entry works from any working directory.
func absoluteIfLocal(repo string) string {
	if absolute, err := filepath.Abs(repo); err == nil && isDirectory(repo) {
		return absolute
	}
	return repo
}
