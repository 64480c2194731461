package appset

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

// functions returns what a Go template may call: Sprig's functions, and those that Argo CD adds.
func functions() map[string]any {
	all := sprig.GenericFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(all, name)
	}
	for _, name := range []string{
		"bcrypt", "htpasswd", "derivePassword", "genPrivateKey", "buildCustomCert", "genCA", "genCAWithKey",
		"genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
	} {
		all[name] = func(...any) (string, error) {
			return "", errors.New("an ApplicationSet may not make keys, certificates or password hashes: keep them in a Secret")
		}
	}
	maps.Copy(all, map[string]any{
		"normalize": normalize, "slugify": slugify, "toYaml": toYAML, "fromYaml": fromYAML[map[string]any], "fromYamlArray": fromYAML[[]any],
		// These are built in, and are named here so that they have limits too.
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	})
	return all
}

var (
	notInName  = regexp.MustCompile(`[^-a-z0-9.]`)
	separators = regexp.MustCompile(`[-.]+`)
)

// normalize makes text fit for the name of an object.
func normalize(text string) string {
	name := notInName.ReplaceAllString(strings.ToLower(text), "-")
	return strings.Trim(name[:min(len(name), 253)], "-.")
}

// slugify takes an optional length, then optionally whether to cut between words, and last the text.
func slugify(args ...any) (string, error) {
	length, wholeWords, text, ok := 50, true, "", len(args) >= 1 && len(args) <= 3
	if ok {
		text, ok = args[len(args)-1].(string)
	}
	if ok && len(args) > 1 {
		length, ok = args[0].(int)
	}
	if ok && len(args) > 2 {
		wholeWords, ok = args[1].(bool)
	}
	if !ok {
		return "", errors.New("write slugify [LENGTH [true|false]] TEXT")
	}
	slug := separators.ReplaceAllString(normalize(text), "-")
	if length <= 0 || len(slug) <= length {
		return slug, nil
	}
	if end := strings.LastIndex(slug[:length+1], "-"); wholeWords && end > 0 {
		return slug[:end], nil
	}
	return slug[:length], nil
}

func toYAML(value any) (string, error) {
	data, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(data), "\n"), err
}

func fromYAML[T map[string]any | []any](text string) (T, error) {
	value, err := readYAML([]byte(text))
	typed, ok := value.(T)
	if err == nil && !ok && value != nil {
		err = errors.New("the text has the wrong shape: fromYaml reads a mapping, and fromYamlArray a list")
	}
	return clone(typed).(T), err
}
