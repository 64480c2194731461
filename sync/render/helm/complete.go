package helm

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/internal/tree"
	"github.com/syncline-io/syncline/sync/render"
)

// checkOfDependencies is a template that prints nothing, and fails if a chart at any depth lacks a dependency that is
// enabled. Helm checks only those of the top chart, and only by name. From inside a render, the check sees the charts
// as Helm has settled them: unpacked, and with versions, aliases, conditions and tags applied.
//
// Helm applies conditions only as far down as every chart lists dependencies, which "settled" follows. A library chart
// has no objects and its definitions are global, so a copy anywhere will do.
const checkOfDependencies = `
{{- define "syncline.dependencies" }}
  {{- $at := . }}
  {{- if eq (toString .scope.Chart.Type) "library" }}{{ $_ := set .libraries .scope.Chart.Name true }}{{ end }}
  {{- range .scope.Chart.Dependencies }}
    {{- if and (or .Enabled (not $at.settled)) (not (hasKey $at.scope.Subcharts .Name)) }}
      {{- $_ := set $at.missing (printf "%s needs %s" $at.path (trim (print .Name " " .Version))) .Name }}
    {{- end }}
  {{- end }}
  {{- range $name, $scope := .scope.Subcharts }}
    {{- $settled := and $at.settled (not (empty $at.scope.Chart.Dependencies)) }}
    {{- include "syncline.dependencies" (dict "scope" $scope "path" (print $at.path "/" $name) "settled" $settled
      "libraries" $at.libraries "missing" $at.missing) }}
  {{- end }}
{{- end }}
{{- if hasKey . "Subcharts" }}
  {{- $libraries := dict }}{{ $missing := dict }}{{ $faults := list }}
  {{- include "syncline.dependencies" (dict "scope" . "path" .Chart.Name "settled" true "libraries" $libraries "missing" $missing) }}
  {{- range $fault, $name := $missing }}{{ if not (hasKey $libraries $name) }}{{ $faults = append $faults $fault }}{{ end }}{{ end }}
  {{- if $faults }}{{ fail (print "dependencies are missing in charts/ directory: " (join ", " $faults)) }}{{ end }}
{{- end }}`

// dependencyCheck returns the template that checks for missing dependencies. After a failed fetch it also fails on Helm
// before 3.9, which cannot tell whether the dependency is in use.
func (j *job) dependencyCheck() []byte {
	if len(j.supplies.unmet) == 0 {
		return []byte(checkOfDependencies)
	}
	return []byte(checkOfDependencies + `{{ if not (hasKey . "Subcharts") }}{{ fail "` + missingDependencies + `" }}{{ end }}`)
}

const dependencyCheckFile = "templates/syncline-dependencies.yaml"

var (
	// dependencyCheckPlace matches the start of Helm's message for a failed check, which names a file that
	// the user does not have.
	dependencyCheckPlace = regexp.MustCompile(`execution error at \([^()]*` + dependencyCheckFile + `[^()]*\): `)
	// loadedByHelm matches the paths in a chart that Helm makes objects from, though no template names them.
	loadedByHelm = regexp.MustCompile(`^(charts/[^/]+/)*(charts(/[^/]+)?|(templates|crds)(/.+)?|(Chart|values|requirements)\.yaml)$`)
)

// chartPart is a file of a chart, by its path in the source and by that in the chart.
type chartPart struct {
	file, inChart string
	// absent is set if the file is a broken link or a Git LFS pointer, and says which.
	absent error
}

// notePartsOf records the files of a copied chart that are blank, broken links or Git LFS pointers.
func (j *job) notePartsOf(copied tree.Files, dir, as string) {
	for _, name := range slices.Sorted(maps.Keys(copied)) {
		inChart, inside := strings.CutPrefix(name, as+"/")
		part, file := chartPart{file: path.Join(dir, inChart), inChart: inChart}, copied[name]
		switch {
		case !inside || file.Mode.IsDir():
		case file.IsBrokenLink():
			delete(copied, name) // Helm refuses even one that it would not read.
			part.absent = tree.ErrBrokenLink
		case tree.IsLFSPointer(file.Data):
			part.absent = tree.ErrLFSPointer
		case tree.IsBlank(file.Data):
			j.empty = append(j.empty, part.file)
		}
		if part.absent != nil {
			j.absent = append(j.absent, part)
		}
	}
}

// checkParts refuses the broken links and Git LFS pointers that the output may depend on. A template can read any
// file through .Files.
func (j *job) checkParts(ctx context.Context) (errs []error) {
	readsFiles := len(j.absent) > 0 && j.mayMention(ctx, ".Files")
	for _, part := range j.absent {
		// Editors leave hidden links as locks, and Helm makes no object of a hidden file.
		if hidden := strings.HasPrefix(path.Base(part.inChart), "."); !hidden && (readsFiles || loadedByHelm.MatchString(part.inChart)) {
			errs = append(errs, errorAt(part.file, fmt.Errorf("the chart is incomplete: this %w", part.absent)))
		}
	}
	return errs
}

// unknownHook matches what Helm 3 and 4 say when they leave out an object, and the annotation's value.
var unknownHook = regexp.MustCompile(`skipping unknown hook(?:: |s" hookTypes=)(.*)`)

// noteDroppedHooks warns of the objects that Helm has left out for an unknown hook, from the standard error of a run that
// has succeeded. Helm does not say which objects they are.
func (j *job) noteDroppedHooks(remarks string) {
	for _, match := range unknownHook.FindAllStringSubmatch(remarks, -1) {
		warning := render.Warning{Origin: render.Origin{File: j.dir}, Message: fmt.Sprintf(
			"Helm leaves out the objects whose annotation helm.sh/hook is %q, as it does not know such a hook", j.hideValues(strings.Trim(match[1], "\"\r")))}
		if !slices.Contains(j.droppedHooks, warning) {
			j.droppedHooks = append(j.droppedHooks, warning)
		}
	}
}
