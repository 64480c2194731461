package helm

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/syncline-io/syncline/internal/tree"
)

// Helm is never given a cluster: it would take its capabilities from there too, and check the objects against it.
// Instead each call of lookup is rewritten to take its result from a table. A call that is not in the table fails the
// run with a question, and Helm is run again with the answer. A text that is passed to tpl is asked about in the same
// way, and its answer is the rewritten text.

const (
	answersFile = "templates/_syncline-answers.tpl"
	// answerTemplates is the format of the templates that stand in for lookup and tpl. Its arguments are the lookups that
	// have an answer, and the rewritten texts by their digests.
	answerTemplates = `
{{- define "syncline.lookup" }}{{ $question := toJson . | b64enc }}
  {{- if not (has $question (list %s)) }}{{ fail (print "syncline-question:" $question ";") }}{{ end }}{{ $question }}
{{- end }}
{{- define "syncline.tpl" }}{{ $text := first . }}
  {{- if regexMatch "(?s)[{][{].*\\b(lookup|tpl)\\b" $text }}
    {{- $question := list $text | toJson | b64enc }}{{ $text = sha256sum $question | get (dict %s) | b64dec }}
    {{- if not $text }}{{ fail (print "syncline-question:" $question ";") }}{{ end }}
  {{- end }}{{ tpl $text (last .) }}
{{- end }}`
	// maxTableSize keeps a template below the size that Helm loads.
	maxTableSize = 4 << 20
)

var (
	questionInMessage = regexp.MustCompile(`syncline-question:([A-Za-z0-9+/=]+);`)
	// tableInMessage matches the table where Helm quotes an action, even if it cuts that short.
	tableInMessage = regexp.MustCompile(`(?s) \| include \\*"syncline\.lookup\\*" \| get .*?(syncline-end\\*" 0\)|$)`)
)

// question is the arguments of lookup, or the text for tpl, as a JSON list in base64. As an error, it says that a run of
// Helm stopped for lack of the answer.
type question string

func (question) Error() string { return "the chart waits for the result of lookup" }

func (q question) arguments() (args []any) {
	data, _ := base64.StdEncoding.DecodeString(string(q))
	_ = json.Unmarshal(data, &args) // Malformed data gives no arguments, which the callers refuse.
	return args
}

func (q question) text() (text string, ok bool) {
	if args := q.arguments(); len(args) == 1 {
		text, ok = args[0].(string)
	}
	return text, ok
}

func (q question) query() (query, error) {
	var texts []string
	args := q.arguments()
	for _, arg := range args {
		if text, ok := arg.(string); ok {
			texts = append(texts, text)
		}
	}
	if len(args) != 4 || len(texts) != 4 {
		return query{}, errors.New("lookup takes four strings: an API version, a kind, a namespace and a name")
	}
	return query{apiVersion: texts[0], kind: texts[1], namespace: texts[2], name: texts[3]}, nil
}

// answers has the result of each call of lookup, and nil for each text that was passed to tpl.
type answers map[question]map[string]any

// table returns a template expression for a dict of the lookups' results. It is not JSON, through which whole numbers
// would become floats.
func (a answers) table() string {
	var out strings.Builder
	out.WriteString("(dict")
	for _, q := range slices.Sorted(maps.Keys(a)) {
		if a[q] != nil {
			fmt.Fprintf(&out, " %q ", string(q))
			writeLiteral(&out, a[q])
		}
	}
	return out.String() + ` "syncline-end" 0)`
}

func writeLiteral(out *strings.Builder, value any) {
	switch value := value.(type) {
	case map[string]any:
		out.WriteString("(dict")
		for _, key := range slices.Sorted(maps.Keys(value)) {
			out.WriteString(" " + strconv.Quote(key) + " ")
			writeLiteral(out, value[key])
		}
		out.WriteByte(')')
	case []any:
		out.WriteString("(list")
		for _, item := range value {
			out.WriteByte(' ')
			writeLiteral(out, item)
		}
		out.WriteByte(')')
	case string:
		out.WriteString(strconv.Quote(value))
	case int64:
		fmt.Fprintf(out, "(int64 %d)", value)
	case float64:
		out.WriteString(strconv.FormatFloat(value, 'e', -1, 64))
	case nil:
		out.WriteString("nil")
	default:
		fmt.Fprint(out, value)
	}
}

// givenTo returns the files with the answers written into them. With inTexts, calls of tpl are rewritten too.
func (a answers) givenTo(files tree.Files, inTexts bool) (tree.Files, error) {
	table := a.table()
	if len(table) > maxTableSize {
		return nil, fmt.Errorf("limit exceeded: lookup has found more than %d bytes", maxTableSize)
	}
	stages := map[string]string{"lookup": ` | include "syncline.lookup" | get ` + table}
	if inTexts {
		stages["tpl"] = ` | include "syncline.tpl"`
	}
	var known, texts []string
	for _, q := range slices.Sorted(maps.Keys(a)) {
		if text, ok := q.text(); ok {
			rewritten := base64.StdEncoding.EncodeToString([]byte(redirect(text, stages)))
			texts = append(texts, fmt.Sprintf(`"%x" %q`, sha256.Sum256([]byte(q)), rewritten))
		} else {
			known = append(known, strconv.Quote(string(q)))
		}
	}
	files = maps.Clone(files)
	if _, err := (&rewriter{stages: stages, reader: newReader()}).files(files, 0); err != nil {
		return nil, err
	}
	files[path.Join(chartDir, answersFile)] = tree.File{Data: fmt.Appendf(nil, answerTemplates, strings.Join(known, " "), strings.Join(texts, " "))}
	return files, nil
}

// rewriter rewrites the calls of lookup and tpl in all templates, in the archives of subcharts too.
type rewriter struct {
	stages map[string]string
	reader *tree.Reader
	added  int
}

func (r *rewriter) files(files tree.Files, depth int) (changed bool, err error) {
	for name, file := range files {
		var data []byte
		switch {
		case len(file.Data) == 0:
		case templateFile.MatchString(name):
			data, err = r.template(string(file.Data))
		case path.Ext(name) == ".tgz" && path.Base(path.Dir(name)) == "charts" && depth < maxArchiveDepth:
			data, err = r.archive(file.Data, depth)
		}
		if err != nil {
			return false, fmt.Errorf("%s: %w", strings.TrimPrefix(name, chartDir+"/"), err)
		}
		if data != nil {
			files[name], changed = tree.File{Data: data}, true
		}
	}
	return changed, nil
}

// template returns a template with its calls rewritten. Like archive, it returns nil if there is nothing to change.
func (r *rewriter) template(text string) ([]byte, error) {
	before := r.added
	for name, stages := range r.stages {
		r.added += strings.Count(text, name) * len(stages)
	}
	switch {
	case r.added == before:
		return nil, nil
	case int64(r.added) > r.reader.MaxTotalSize:
		return nil, errors.New("limit exceeded: lookup has found too much for a chart that calls it in so many places")
	}
	return []byte(redirect(text, r.stages)), nil
}

func (r *rewriter) archive(data []byte, depth int) ([]byte, error) {
	files, err := unpack(data, chartDir, r.reader)
	if err != nil {
		return nil, err
	}
	if changed, err := r.files(files, depth+1); !changed {
		return nil, err
	}
	return pack(files), nil
}
