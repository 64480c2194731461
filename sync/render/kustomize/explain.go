package kustomize

import "regexp"

// quotations are where Kustomize's messages show whole input, with what is shown in their place.
var quotations = []struct {
	pattern *regexp.Regexp
	shown   string
}{
	{regexp.MustCompile("(?s) with config: `.*`: "), ": "},
	{regexp.MustCompile(`(?s)literal sources \[.*invalid literal source .*, expected key=value`), "a literal is not of the form key=value"},
	{regexp.MustCompile(`(?s)\[patch: .*"\]`), "[inline patch]"},
	// What is not valid as an inline patch is tried as a file's name.
	{regexp.MustCompile(`(?s)read \S*` + patchComponent + `/.*:.*: file does not exist`), "an entry is neither a file nor a valid patch"},
	{regexp.MustCompile(`(?s)(\*\*\*\* Too many possible referral targets|node contents).*`), "$1"},
	{regexp.MustCompile(`(?s)line \[[\d ]*\] has invalid utf8 bytes.*`), "a line is not UTF-8"},
	{regexp.MustCompile(`(?s)(missing \S+ in object) \{.*`), "$1"},
	// Noise: addresses, and that a directory is first tried as a file.
	{regexp.MustCompile(` &\{0x[^}]*\}`), ""},
	{regexp.MustCompile(`accumulation err='accumulating resources from '[^']*': '[^']*' must resolve to a file': `), ""},
}

// explain makes a message of Kustomize's fit to show. Kustomize quotes its input freely, so the values of
// Secrets are taken out.
func (b *build) explain(message string) string {
	s := b.gatherSecrets()
	message = b.explainSources(message, s)
	for _, q := range quotations {
		message = q.pattern.ReplaceAllString(message, q.shown)
	}
	return s.Hide(b.shown(message))
}

// explainedError has a message that is fit to show, and a cause for [errors.Is].
type explainedError struct {
	message string
	cause   error
}

func (e explainedError) Error() string { return e.message }
func (e explainedError) Unwrap() error { return e.cause }

func (b *build) explained(err error) error { return explainedError{b.explain(err.Error()), err} }
