package helm

import (
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/syncline-io/syncline/internal/mask"
	"github.com/syncline-io/syncline/internal/secret"
)

var (
	secretKey = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|credential`)
	// place matches the part of a message that says where the fault is: in a template, or in the values.
	place = regexp.MustCompile(`\btemplates/[\w./-]+(:\d+)*|\bgotpl(:\d+)+|\bat '/[\w./-]*'`)
	// schemaNumber matches a number that is out of a schema's bounds, which the validator prints in a notation of its own.
	schemaNumber = regexp.MustCompile(`((?i:minimum|maximum|multipleOf): got )\S+(, want)`)

	// tplText is how Helm quotes the text that tpl failed on.
	tplText = regexp.MustCompile(`(cannot parse template|tpl function execution for) ("(?:[^"\\]|\\.)*")`)
	// action is a template's action, which may be left open.
	action = regexp.MustCompile(`(?s)\{\{.*?(\}\}|$)`)
	// stringInAction matches a string literal in an action, which a function such as fail or required may repeat.
	stringInAction = regexp.MustCompile("\"([^\"]*)\"|`([^`]*)`")
	// tplExcerpt is how Go's templates quote a token or an action, and otherwise matches any word.
	tplExcerpt = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|at <.*?>:|<[^<>]*>|U\+[0-9A-F]+( '.+?')?|gotpl(:\d+)+|[\pL\pN_]+`)
	word       = regexp.MustCompile(`[\pL\pN_]+`)
	// tplWords are not hidden although actions have them, since they are also words of Helm's messages.
	tplWords = []string{"if", "else", "end", "range", "with", "template", "define", "include", "tpl", "nil", "not", "and", "or", "index"}
)

// longNumber is the smallest number that is treated as a possible secret, such as a PIN.
const longNumber = 1000

// hideValues takes out of Helm's message every text that the user gave, since any may end up in a Secret, and those
// of the chart's defaults that are named like one.
func (j *job) hideValues(text string) string {
	var hidden mask.Set
	for _, value := range slices.Concat(j.texts, j.sensitive) {
		addText(&hidden, value)
	}
	for _, document := range j.values {
		addLeaves(&hidden, decodeValues(document), true)
	}
	for name, file := range j.files {
		if path.Base(name) == "values.yaml" {
			addLeaves(&hidden, decodeValues(file.Data), false)
		}
	}
	text = schemaNumber.ReplaceAllString(hideTemplatedText(text), "${1}"+mask.Mark+"${2}")
	for _, where := range place.FindAllString(text, -1) {
		hidden.Keep(where)
	}
	for _, name := range j.inputNames {
		hidden.Keep(name)
	}
	return hidden.Hide(text)
}

// hideTemplatedText hides what tpl was given, and the pieces of it that the rest of the message quotes. A password with
// "{{" in it ends up here, and a chart may have put it together with any other text.
func hideTemplatedText(message string) string {
	first := tplText.FindStringIndex(message)
	if first == nil {
		return message
	}
	words := map[string]bool{}
	for _, match := range tplText.FindAllStringSubmatch(message, -1) {
		text, _ := strconv.Unquote(match[2]) // Helm has quoted it with %q.
		for _, w := range word.FindAllString(strings.Join(action.FindAllString(text, -1), " "), -1) {
			words[w] = !slices.Contains(tplWords, w)
		}
	}
	return message[:first[0]] + tplExcerpt.ReplaceAllStringFunc(message[first[0]:], func(part string) string {
		switch {
		case part == `"gotpl"` || strings.HasPrefix(part, "gotpl:"):
			return part
		case strings.HasPrefix(part, `"`):
			return `"` + mask.Mark + `"`
		case strings.HasPrefix(part, "at <"):
			return "at <" + mask.Mark + ">:"
		case words[part] || strings.HasPrefix(part, "<") || strings.HasPrefix(part, "U+"):
			return mask.Mark
		default:
			return part
		}
	})
}

// addLeaves hides the texts and long numbers in value: all, or those under a key that is named like a secret. A key that no
// object could have is hidden too, since the slip "{password:abc}" turns a value into a key.
func addLeaves(hidden *mask.Set, value any, all bool) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			sensitive := all || secretKey.MatchString(key)
			if sensitive && !secret.IsMetadataKey(key) {
				hidden.Add(key)
				hidden.Add(strings.NewReplacer("~", "~0", "/", "~1").Replace(key)) // as in a JSON pointer
			}
			addLeaves(hidden, item, sensitive)
		}
	case []any:
		for _, item := range value {
			addLeaves(hidden, item, all)
		}
	case string:
		if all {
			addText(hidden, value)
		}
	case float64:
		if all && math.Abs(value) >= longNumber {
			hidden.Add(fmt.Sprint(value))
			hidden.Add(strconv.FormatFloat(value, 'f', -1, 64))
		}
	}
}

func addText(hidden *mask.Set, text string) {
	hidden.Add(text)
	for _, each := range action.FindAllString(text, -1) {
		for _, match := range stringInAction.FindAllStringSubmatch(each, -1) {
			hidden.Add(match[1] + match[2])
		}
	}
}
