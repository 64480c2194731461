package main

import (
	"errors"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/syncline-io/syncline/sync"
)

// The flags of each rendering tool. Giving any of a tool's flags selects that tool.
var (
	helmFlags      = []string{"values", "inline-values", "set", "set-string", "set-file", "release-name", "kube-version", "api-versions", "skip-crds"}
	kustomizeFlags = []string{"image", "replicas", "name-prefix", "name-suffix", "common-label", "common-annotation"}
	pluginFlags    = []string{"plugin"}
)

// directoryFlags select the files of a directory.
var directoryFlags = []string{"recursive", "include", "exclude"}

// secondPair finds what Helm would take for another NAME=VALUE.
var secondPair = regexp.MustCompile(`,[\w.\[\]-]+=`)

// sourceFlags say where the manifests are, and how they are rendered.
type sourceFlags struct {
	repo, revision, root string
	hardRefresh, fetch   bool

	valueFiles, set, setString, setFile, apiVersions []string
	inlineValuesFile, releaseName, kubeVersion       string
	skipCRDs, lookup                                 bool
	// inlineValues is the content of inlineValuesFile.
	inlineValues string

	images, replicas, labels, annotations []string
	namePrefix, nameSuffix                string
	builds                                buildFlags

	plugin                string
	pluginArgs, pluginEnv []string
}

func (f *flags) registerSource(set *pflag.FlagSet) {
	set.StringVar(&f.source.repo, "repo", "", "read PATH, by default the top, from the Git repository or the oci:// artifact at `URL`")
	set.StringVar(&f.source.revision, "revision", "", "the `REVISION`: a branch, tag, commit, digest or range of versions (default: the Application's, else HEAD)")
	set.BoolVar(&f.source.hardRefresh, "hard-refresh", false, "pass over every cache; in run, at every poll and push")
	set.BoolVar(&f.source.fetch, "fetch-dependencies", true, "fetch chart dependencies, remote bases, files by URL and submodules, also with --offline")
	set.StringVar(&f.source.root, "root", "", "the `DIRECTORY` that a local PATH may read from (default for Kustomize, Helm and Jsonnet: its Git working tree)")
	set.BoolVarP(&f.dir.Recurse, "recursive", "R", false, "also read the subdirectories of plain manifests")
	set.StringVar(&f.dir.Include, "include", "", "read only the files of a directory that match `GLOB`")
	set.StringVar(&f.dir.Exclude, "exclude", "", "leave out the files of a directory that match `GLOB`")
}

func (f *flags) registerTools(set *pflag.FlagSet) {
	s := &f.source
	set.StringArrayVar(&s.valueFiles, "values", nil, "Helm: a `FILE` of values, found as PATH is, or its URL (repeatable)")
	set.StringVar(&s.inlineValuesFile, "inline-values", "", "Helm: values from a `FILE` or pipe on this machine, also with --repo")
	set.StringArrayVar(&s.set, "set", nil, "Helm: one value, as `NAME=VALUE` (repeatable)")
	set.StringArrayVar(&s.setString, "set-string", nil, "Helm: one value that stays text, as `NAME=VALUE` (repeatable)")
	set.StringArrayVar(&s.setFile, "set-file", nil, "Helm: one value from a file that is found as PATH is, as `NAME=FILE` (repeatable)")
	set.StringVar(&s.releaseName, "release-name", "", "Helm: the release's `NAME` (default: the application's)")
	set.StringVar(&s.kubeVersion, "kube-version", "", "Helm: the Kubernetes `VERSION` (default: the cluster's)")
	set.StringSliceVar(&s.apiVersions, "api-versions", nil, "Helm: the served `APIS` (default: the cluster's; repeatable)")
	set.BoolVar(&s.skipCRDs, "skip-crds", false, "Helm: leave out the crds directory")
	set.BoolVar(&s.lookup, "lookup", false, "Helm: let a chart's lookup read whatever the account may")

	set.StringArrayVar(&s.images, "image", nil, "Kustomize: an `IMAGE`, as NAME:TAG or NAME=OTHER:TAG (repeatable)")
	set.StringArrayVar(&s.replicas, "replicas", nil, "Kustomize: a workload's replicas, as `NAME=COUNT` (repeatable)")
	set.StringVar(&s.namePrefix, "name-prefix", "", "Kustomize: the `PREFIX` of names")
	set.StringVar(&s.nameSuffix, "name-suffix", "", "Kustomize: the `SUFFIX` of names")
	set.StringArrayVar(&s.labels, "common-label", nil, "Kustomize: a label `K=V` of every object and selector (repeatable)")
	set.StringArrayVar(&s.annotations, "common-annotation", nil, "Kustomize: an annotation `K=V` of every object (repeatable)")
	s.builds.register(set)

	set.StringVar(&s.plugin, "plugin", "", "a `PROGRAM` that prints the manifests, run without a shell in a copy of PATH")
	set.StringArrayVar(&s.pluginArgs, "plugin-arg", nil, "an `ARGUMENT` of the plugin (repeatable)")
	set.StringArrayVar(&s.pluginEnv, "plugin-env", nil, "pass the environment variable `NAME` on to the plugin (repeatable)")
}

// firstGiven returns the first of the flags that is on the command line, or "".
func (f *flags) firstGiven(names ...string) string {
	if i := slices.IndexFunc(names, f.given); i >= 0 {
		return names[i]
	}
	return ""
}

// toolFlags returns, for each rendering tool with flags on the command line, the name of one of those flags.
func (f *flags) toolFlags() []string {
	given := []string{f.firstGiven(helmFlags...), f.firstGiven(kustomizeFlags...), f.firstGiven(pluginFlags...)}
	return slices.DeleteFunc(given, func(name string) bool { return name == "" })
}

// checkSource validates the source flags. Its errors quote no value that may be secret.
func (f *flags) checkSource(v verb) error {
	var c usageCheck
	s := &f.source
	// An empty value, as from an unset shell variable, must not silently select other manifests.
	for _, name := range []string{"repo", "revision", "root", "plugin", "inline-values"} {
		c.require(!f.given(name) || f.text(name) != "", "--%s needs a value", name)
	}
	c.require(!hasCredentials(s.repo), "--repo must not hold credentials: use --repo-username, and --repo-token-file or %s", tokenVariable)
	c.require(!f.given("repo-token-for") || siteOf(f.credentials.tokenFor) != "", "--repo-token-for needs an https://, http:// or oci:// URL")
	c.require(s.repo == "" || f.path != "-", "with --repo, PATH is a directory of the repository, not standard input")
	c.require(s.revision == "" || f.isRemote() || !v.hasSources || v.takesID, "--revision needs --repo, or an --application without PATH")
	c.require(s.root == "" || !f.isRemote() || !v.hasSources, "--root is for a local PATH")
	if tools := f.toolFlags(); len(tools) > 1 {
		c.require(false, "--%s and --%s are for different tools, and a source has one", tools[0], tools[1])
	}
	c.require(!slices.Contains(s.valueFiles, ""), "--values needs a FILE")
	for _, flag := range []struct {
		name  string
		pairs []string
	}{{"set", s.set}, {"set-string", s.setString}, {"set-file", s.setFile}, {"common-label", s.labels}, {"common-annotation", s.annotations}} {
		c.require(!slices.ContainsFunc(flag.pairs, func(pair string) bool { return strings.Index(pair, "=") < 1 }), "--%s takes a name, =, and a value", flag.name)
	}
	for _, pair := range s.replicas {
		name, count, _ := strings.Cut(pair, "=")
		_, err := strconv.ParseUint(count, 10, 31)
		c.require(name != "" && err == nil, "--replicas must be NAME=COUNT, not %q", pair)
	}
	return errors.Join(c.err(), s.checkPlugin(), s.builds.check())
}

func (s *sourceFlags) checkPlugin() error {
	var c usageCheck
	c.require(s.plugin != "" || len(s.pluginArgs)+len(s.pluginEnv) == 0, "--plugin-arg and --plugin-env need --plugin")
	for _, name := range s.pluginEnv {
		c.require(name != "" && !strings.Contains(name, "="), "--plugin-env takes only the NAME of a variable: set its value in the environment")
	}
	if strings.Contains(s.plugin, " ") {
		_, err := exec.LookPath(s.plugin)
		c.require(err == nil, "--plugin takes only the program, as no shell reads it: give each argument by --plugin-arg")
	}
	return c.err()
}

// isRemote reports whether the command line takes the manifests from repositories.
func (f *flags) isRemote() bool {
	return f.source.repo != "" || f.applicationFile != "" && f.path == ""
}

func (s *sourceFlags) warnings() (warnings []sync.Warning) {
	for _, pair := range s.set {
		if name, value, _ := strings.Cut(pair, "="); secondPair.MatchString(value) {
			warnings = append(warnings, sync.Warning{Message: "--set " + name + ": all that follows is one value, commas too; repeat --set for several, or use --set-string"})
		}
	}
	return warnings
}
