package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/syncline-io/syncline/internal/helmvalue"
	"github.com/syncline-io/syncline/internal/redact"
)

const hiddenText = "(hidden)"

// record is the JSON of each of the two parts that [Record] returns. Histories store it, so fields may only be added.
type record struct {
	Sources []Spec `json:"sources"`
	// Hidden says that Sources lacks something, and must not be rendered.
	Hidden bool `json:"hidden,omitempty"`
	// HelmEscapes says that Helm parameters are in the syntax of [Parameter]. Without it they are text, as for
	// [helmvalue.Escape]. It is set only where that makes a difference.
	HelmEscapes bool `json:"helmEscapes,omitempty"`
}

// Record encodes an application's sources for its history, in two parts.
//
// The first is fit to show and to keep in a ConfigMap: it has no credentials in URLs, no inline Helm values or
// Kustomize patches, and no values of parameters, of Jsonnet's variables or of a plugin's environment. The second is nil
// unless something had to be hidden. It then has everything, and belongs in a Secret.
func Record(specs []Spec) (shown, whole json.RawMessage, err error) {
	original, safe := copySpecs(specs), copySpecs(specs)
	for i := range safe {
		safe[i].hide()
	}
	hidden := !reflect.DeepEqual(original, safe)
	if shown, err = json.Marshal(record{Sources: safe, Hidden: hidden}); err == nil && hidden {
		whole, err = json.Marshal(record{Sources: original, HelmEscapes: escapeParameters(copySpecs(specs))})
	}
	if err != nil { // The error may quote a value.
		return nil, nil, errors.New("the sources cannot be recorded: valuesObject or jsonnet is not JSON")
	}
	return shown, whole, nil
}

// Restore returns the sources that [Record] made the two parts from. It fails if the second is needed and empty,
// and on a field that only a later release knows.
func Restore(shown, whole json.RawMessage) ([]Spec, error) {
	data := whole
	if len(data) == 0 {
		data = shown
	}
	var r record
	switch err := decodeStrictly(data, &r); {
	case len(data) == 0:
		return nil, errors.New("no sources were recorded")
	case err != nil:
		return nil, fmt.Errorf("the recorded sources cannot be read: %w", err)
	case len(r.Sources) == 0:
		return nil, errors.New("no sources were recorded")
	case r.Hidden:
		return nil, errors.New("the recorded sources have hidden values, and the part that holds them is missing")
	}
	if !r.HelmEscapes {
		escapeParameters(r.Sources)
	}
	return r.Sources, nil
}

// escapeParameters converts Helm parameters from literal text to the syntax of [Parameter], and reports
// whether any has changed.
func escapeParameters(specs []Spec) (changed bool) {
	for _, spec := range specs {
		if spec.Helm == nil {
			continue
		}
		for i, p := range spec.Helm.Parameters {
			spec.Helm.Parameters[i].Value = helmvalue.Escape(p.Value, p.ForceString)
			changed = changed || spec.Helm.Parameters[i] != p
		}
	}
	return changed
}

func (s *Spec) hide() {
	s.RepoURL = redact.URL(s.RepoURL)
	s.Directory.hide()
	if s.Helm != nil {
		s.Helm.hide()
	}
	if s.Kustomize != nil {
		for i := range s.Kustomize.Patches { // A patch may hold a Secret's value.
			hideText(&s.Kustomize.Patches[i].Patch)
		}
	}
	if s.Plugin != nil {
		s.Plugin.hide()
	}
}

func (h *Helm) hide() {
	hideText(&h.Values)
	if h.ValuesObject != nil {
		h.ValuesObject = &runtime.RawExtension{Raw: []byte(`"` + hiddenText + `"`)}
	}
	for i := range h.Parameters {
		hideText(&h.Parameters[i].Value)
	}
	for i := range h.ValueFiles {
		hideInFile(&h.ValueFiles[i])
	}
	for i := range h.FileParameters {
		hideInFile(&h.FileParameters[i].Path)
	}
}

func hideInFile(file *string) {
	if schemeOf(*file) != "" {
		*file = redact.URL(*file)
	}
}

func (p *Plugin) hide() {
	for i := range p.Env {
		hideText(&p.Env[i].Value)
	}
	for _, parameter := range p.Parameters {
		hideText(parameter.String)
		for i := range parameter.Array {
			hideText(&parameter.Array[i])
		}
		for key := range parameter.Map {
			parameter.Map[key] = hiddenText
		}
	}
}

func hideText(text *string) {
	if text != nil && *text != "" {
		*text = hiddenText
	}
}
