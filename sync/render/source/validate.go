package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
)

const maxSources = 100

// FieldError is a fault in a [Spec]. It is an [errors.ErrUnsupported] if Argo CD would accept the field.
type FieldError struct {
	// Source is the Spec's index.
	Source int
	// Field is a path in the Spec's JSON, such as "helm.parameters[1].name".
	Field string
	Err   error
}

// Error returns "sources[index].field: cause".
func (e *FieldError) Error() string {
	return fmt.Sprintf("sources[%d].%s: %v", e.Source, e.Field, e.Err)
}

// Unwrap returns the cause.
func (e *FieldError) Unwrap() error { return e.Err }

// unsupportedError is the advice for a field that cannot be honoured.
type unsupportedError string

func (e unsupportedError) Error() string { return "is not supported: " + string(e) }

func (unsupportedError) Unwrap() error { return errors.ErrUnsupported }

// Validate checks an application's 1 to 100 sources as far as it can without [Options] or I/O. It returns every fault
// of a field, each a [*FieldError], joined.
func Validate(specs []Spec) error {
	if len(specs) == 0 || len(specs) > maxSources {
		return fmt.Errorf("there are %d sources: give 1 to %d", len(specs), maxSources)
	}
	var errs []error
	for i, spec := range specs {
		c := checker{source: i, all: specs}
		c.location(spec)
		c.ref(spec)
		c.options(spec)
		errs = append(errs, c.errs...)
	}
	return errors.Join(errs...)
}

// checker collects the faults of one source.
type checker struct {
	source int
	all    []Spec
	errs   []error
}

func (c *checker) require(ok bool, field, format string, args ...any) {
	if !ok {
		c.errs = append(c.errs, &FieldError{Source: c.source, Field: field, Err: fmt.Errorf(format, args...)})
	}
}

func (c *checker) refuse(asked bool, field string, advice unsupportedError) {
	c.require(!asked, field, "%w", advice)
}

func (c *checker) location(s Spec) {
	c.require(strings.TrimSpace(s.RepoURL) != "", "repoURL", "is required")
	if s.inRegistry() {
		_, _, err := locateInRegistry(s.registryURL())
		c.require(err == nil, "repoURL", "%w", err)
	}
	if s.Chart == "" {
		// Sources that are all only a ref would render nothing, and so have everything pruned.
		lends := s.onlyRef() && slices.ContainsFunc(c.all, func(other Spec) bool { return !other.onlyRef() })
		c.require(s.Path != "" || lends, "path", `is required: the repository's root is "."`)
		c.path(s)
		return
	}
	c.require(s.TargetRevision != "", "targetRevision", `is required for a chart: give a version, or a range such as "*"`)
	c.refuse(s.RepoURL != "" && !isHTTP(s.RepoURL) && !s.inRegistry(), "repoURL", "a chart comes from an https:// or http:// repository, or an OCI registry")
	for _, tool := range s.tools() {
		c.refuse(tool != "helm", tool, "a chart is rendered by Helm")
	}
}

func (c *checker) path(s Spec) {
	c.require(fs.ValidPath(path.Clean(s.Path)), "path", "must be relative, and stay within the repository")
}

var refName = regexp.MustCompile(`^[\w-]+$`)

func (c *checker) ref(s Spec) {
	if s.Ref == "" {
		return
	}
	c.require(refName.MatchString(s.Ref), "ref", `may have only letters, digits, "-" and "_"`)
	c.require(indexOfRef(c.all, s.Ref) == c.source, "ref", "%q is already the ref of an earlier source", s.Ref)
}

func indexOfRef(specs []Spec, ref string) int {
	return slices.IndexFunc(specs, func(s Spec) bool { return s.Ref == ref })
}

// options checks the blocks directory, helm, kustomize and plugin, which a file in the repository may override.
func (c *checker) options(s Spec) {
	if tools := s.tools(); len(tools) > 1 {
		c.require(false, tools[1], "cannot be combined with %s", tools[0])
	}
	if s.Directory != nil {
		c.directory(s.Directory)
	}
	if s.Helm != nil {
		c.helm(s.Helm)
	}
	if s.Kustomize != nil {
		c.kustomize(s.Kustomize)
	}
	if s.Plugin != nil {
		c.plugin(s.Plugin)
	}
}

func (c *checker) directory(d *Directory) {
	_, err := glob.Compile(d.Include)
	c.require(err == nil, "directory.include", "%w", err)
	_, err = glob.Compile(d.Exclude)
	c.require(err == nil, "directory.exclude", "%w", err)
	c.refuse(d.DisableExtensionFilter, "directory.disableExtensionFilter", "name the files .yaml, .yml or .json")
	c.jsonnet(d)
}

func membersOf(value json.Marshaler) (members map[string]json.RawMessage, isObject bool) {
	data, err := json.Marshal(value)
	isObject = err == nil && json.Unmarshal(data, &members) == nil
	return members, isObject
}

func (c *checker) helm(h *Helm) {
	c.refuse(!slices.Contains([]string{"", "v3", "v4"}, h.Version), "helm.version", `leave it out, or write "v3" or "v4", for the installed helm program`)
	if h.ValuesObject != nil {
		_, isObject := membersOf(h.ValuesObject)
		c.require(isObject, "helm.valuesObject", "must be a mapping")
	}
	for i, file := range h.ValueFiles {
		c.file(fmt.Sprintf("helm.valueFiles[%d]", i), file)
	}
	c.valuesFrom(h.ValuesFrom)
	for i, parameter := range h.Parameters {
		c.require(parameter.Name != "", fmt.Sprintf("helm.parameters[%d].name", i), "is required")
	}
	for i, parameter := range h.FileParameters {
		c.require(parameter.Name != "", fmt.Sprintf("helm.fileParameters[%d].name", i), "is required")
		c.file(fmt.Sprintf("helm.fileParameters[%d].path", i), parameter.Path)
	}
}

func (c *checker) file(field, file string) {
	c.require(file != "", field, "is required")
	c.refuse(schemeOf(file) != "" && !isHTTP(file), field, `a file's URL must start with https:// or http://: no plugin of Helm is run`)
	if ref, _, ok := cutRef(file); ok {
		lender := indexOfRef(c.all, ref)
		c.require(lender >= 0, field, "no source has the ref %q", ref)
		c.require(lender < 0 || c.all[lender].Chart == "", field, "the ref %q is a chart's, and only a Git repository or an artifact can lend files", ref)
	}
}

func (c *checker) kustomize(k *Kustomize) {
	c.refuse(k.Version != "", "kustomize.version", "leave it out for the built-in release, or run another in a plugin")
	for i, replica := range k.Replicas {
		c.require(replica.Name != "", fmt.Sprintf("kustomize.replicas[%d].name", i), "is required")
		_, valid := replica.count()
		c.require(valid, fmt.Sprintf("kustomize.replicas[%d].count", i), "must be a whole number, and not negative")
	}
	for i, patch := range k.Patches {
		c.require((patch.Path == "") != (patch.Patch == ""), fmt.Sprintf("kustomize.patches[%d]", i), "needs exactly one of path and patch")
	}
}

func (c *checker) plugin(p *Plugin) {
	c.refuse(p.Name == "", "plugin", "plugins are not discovered: give a name")
	for i, variable := range p.Env {
		c.require(variable.Name != "" && !strings.ContainsAny(variable.Name, "=\x00"),
			fmt.Sprintf("plugin.env[%d].name", i), `is required, and cannot contain "="`)
	}
	for i, parameter := range p.Parameters {
		c.require(parameter.Name != "", fmt.Sprintf("plugin.parameters[%d].name", i), "is required")
	}
}
