package helm

import (
	"bytes"
	"context"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// templateFile matches the name of a template among a job's files, or in an archive.
	templateFile = regexp.MustCompile(`^(` + dependencyDir + `/)?[^/]+/(charts/[^/]+/)*templates/`)
	// actionToken matches at the start of the rest of an action: its end, a comment, a quoted text, a word with the dots
	// and the dollar sign of a field or a variable, or any one character.
	actionToken = regexp.MustCompile("(?s)^(?:(?:\\s-)?}}|/\\*.*?(?:\\*/|$)|\"(?:[^\"\\\\\n]|\\\\.)*\"?|`[^`]*`?|'(?:[^'\\\\\n]|\\\\.)*'?|[\\pL\\pN_.$]+|.)")

	// randomFunctions are those of Helm that give another result at every call.
	randomFunctions = []string{
		"randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randBytes", "randInt", "uuidv4", "shuffle", "now", "ago",
		"genPrivateKey", "genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
		"htpasswd", "bcrypt", "encryptAES",
	}
	// nameInText matches the name of a function, and others, in an action that may be quoted in any way.
	nameInText = regexp.MustCompile(`[\w.$]+`)
)

// tokens yields each token in the actions of a template, with its offset. Go's own parser would not do: it does not
// tell where a command ends.
func tokens(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at, inAction := 0, false; at < len(text); {
			if !inAction {
				next := strings.Index(text[at:], "{{")
				if next < 0 {
					return
				}
				at, inAction = at+next+len("{{"), true
				continue
			}
			token := actionToken.FindString(text[at:])
			if !yield(at, token) {
				return
			}
			at, inAction = at+len(token), !endsAction(token)
		}
	}
}

func endsAction(token string) bool { return token == "}}" || len(token) == 4 && token[0] <= ' ' }

// redirect rewrites a template: each call of a function named in stages becomes a list of its arguments, followed by the
// pipeline that stages has for the function. Lines keep their numbers.
func redirect(text string, stages map[string]string) string {
	var out strings.Builder
	copied := 0
	// owed has what is still to be added to the command at each depth of parentheses.
	owed := []string{""}
	for at, token := range tokens(text) {
		depth := len(owed) - 1
		switch {
		case stages[token] != "":
			out.WriteString(text[copied:at] + "list")
			copied, owed[depth] = at+len(token), stages[token]
		case token == "(":
			owed = append(owed, "")
		case token == "|" || token == ")" || endsAction(token):
			out.WriteString(text[copied:at] + owed[depth])
			copied, owed[depth] = at, ""
			if token == ")" && depth > 0 {
				owed = owed[:depth]
			}
		}
	}
	return out.String() + text[copied:]
}

// calls says which functions a chart may call. It errs towards yes.
type calls struct {
	random bool
	// lookup is set for a call in a template, and lookupInText for one in a text that the chart may pass to tpl.
	lookup, lookupInText bool
	// clocked are the base names of the templates that call now.
	clocked []string
}

func (c calls) mayLookUp() bool { return c.lookup || c.lookupInText }

func (j *job) findCalls(ctx context.Context) (found calls) {
	found.noteText(strings.Join(j.flags, " "))
	// Helm fails on a file that cannot be read here.
	_ = j.eachFile(ctx, func(name string, data []byte) error {
		switch {
		case !bytes.Contains(data, []byte("{{")), path.Ext(name) == ".md" && !templateFile.MatchString(name):
		case templateFile.MatchString(name):
			found.noteTemplate(path.Base(name), string(data))
		default:
			found.noteText(string(data))
		}
		return nil
	})
	return found
}

func (c *calls) noteTemplate(name, text string) {
	if !strings.Contains(text, "lookup") && !slices.ContainsFunc(randomFunctions, func(function string) bool { return strings.Contains(text, function) }) {
		return
	}
	for _, token := range tokens(text) {
		c.lookup, c.random = c.lookup || token == "lookup", c.random || slices.Contains(randomFunctions, token)
		if token == "now" {
			c.clocked = append(c.clocked, name)
		}
		if token[0] == '"' || token[0] == '`' {
			c.noteText(token)
		}
	}
}

func (c *calls) noteText(text string) {
	for _, opened := range strings.Split(text, "{{")[1:] {
		inside, _, _ := strings.Cut(opened, "}}")
		for _, name := range nameInText.FindAllString(inside, -1) {
			c.lookupInText, c.random = c.lookupInText || name == "lookup", c.random || slices.Contains(randomFunctions, name)
		}
	}
}
