package helm

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/syncline-io/syncline/internal/helmvalue"
)

// leastInExponentForm is the least number in a values file that a template prints as 1e+06.
const leastInExponentForm = 1_000_000

// keyInName matches each key in the name of a parameter.
var keyInName = regexp.MustCompile(`(?s)(?:[^\\.]|\\.)+`)

// target is a value for the TargetPath of a [ValuesReference].
type target struct {
	Parameter
	secret bool
}

// parameterAt returns the parameter that sets targetPath to text. As in Flux, quotes around the text keep it a string.
func parameterAt(targetPath, text string) Parameter {
	for _, quote := range []string{`"`, `'`} {
		if strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			return Parameter{Name: targetPath, Value: strings.Trim(text, `"'`), ForceString: true}
		}
	}
	return Parameter{Name: targetPath, Value: text}
}

// addTargets adds the flags for values with a TargetPath, after the documents of values and before the parameters. Of two
// flags of a kind, the later wins.
func (j *job) addTargets(targets []target) {
	end := 0
	for end < len(j.flags) && strings.HasPrefix(j.flags[end], "--values=") {
		end++
	}
	later := slices.Clone(j.flags[end:])
	j.flags = j.flags[:end]
	for _, t := range targets {
		switch {
		case j.hasParameter(t.Name):
		case t.secret:
			j.addSecretParameter(t.Parameter)
		default:
			j.addEscapedParameter(t.Parameter)
		}
	}
	j.flags = append(j.flags, later...)
}

func (j *job) hasParameter(name string) bool {
	return slices.ContainsFunc(j.opts.Parameters, func(p Parameter) bool { return p.Name == name }) ||
		slices.ContainsFunc(j.opts.FileParameters, func(p FileParameter) bool { return p.Name == name })
}

// addSecretParameter adds a parameter from a Secret. It keeps the value off the command line, which every user of
// the machine can read.
func (j *job) addSecretParameter(p Parameter) {
	items, isList := helmvalue.List(p.Value)
	if !isList {
		p.Value = helmvalue.Text(p.Value)
		j.addSecretValue(p)
		return
	}
	// Helm sets the items in the list that it has, so an earlier one is replaced first.
	j.flags = append(j.flags, "--set="+p.Name+"={}")
	for i, item := range items {
		j.addSecretValue(Parameter{Name: fmt.Sprintf("%s[%d]", p.Name, i), Value: item, ForceString: p.ForceString})
	}
}

// addSecretValue adds one value from a Secret. A long number is passed in a values file if a template would print it
// unchanged, and otherwise as text.
func (j *job) addSecretValue(p Parameter) {
	j.noteSensitive(p.Value)
	number, _ := strconv.ParseInt(p.Value, 10, 64)
	switch size := max(number, -number); {
	case p.ForceString || !isWholeNumber(p.Value):
		p.ForceString = p.ForceString || strings.HasPrefix(p.Value, "{")
	case size < longNumber:
	case size < leastInExponentForm && !strings.Contains(p.Name, "["):
		j.flags = append(j.flags, "--values="+j.addInput("parameter "+p.Name, documentWith(p.Name, number)))
		return
	default:
		p.ForceString = true
	}
	j.addParameter(p)
}

// documentWith returns a document of values that sets only the named one. The name must have no list index.
func documentWith(name string, value any) []byte {
	for _, key := range slices.Backward(keyInName.FindAllString(name, -1)) {
		value = map[string]any{helmvalue.Text(key): value}
	}
	document, _ := json.Marshal(value) // It has only mappings and a number.
	return document
}
