package jsonnet

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/syncline-io/syncline/internal/mask"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	// maxCallers and maxMessage keep an error readable.
	maxCallers = 5
	maxMessage = 2000

	quoted = `"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'`
)

var (
	// syntaxPlace matches the file and line that start the message for a file that cannot be parsed.
	syntaxPlace = regexp.MustCompile(`^(.+?):\(?(\d+):[\d:()-]+ +`)
	// stringToken is how the parser quotes a string that it did not expect.
	stringToken = regexp.MustCompile(`(?s)\(\w*STRING\w*, ".*"\)`)

	mentionsSecret = regexp.MustCompile(`(?i)secret|passw|token|credential|stringData`)
	literal        = regexp.MustCompile(quoted)
	// givenText is a string that is the value of a field or a local, or an argument; or a block of text.
	givenText = regexp.MustCompile(`(?:[:=(,?]|then|else)\s*@?(?:` + quoted + `)|(?s:\|\|\|(.*?)\|\|\|)`)
	// ownMessage is a line on which the author explains an error.
	ownMessage = regexp.MustCompile(`(?m)^\s*assert\b.*`)
)

// explain places an error at the innermost line of the source, and names the lines that led there.
func (j *job) explain(file string, result outcome) error {
	message, trace := result.Error, result.Trace
	if place := syntaxPlace.FindStringSubmatch(message); place != nil && j.imports.has(place[1]) {
		line, _ := strconv.Atoi(place[2]) // It is all digits.
		message, trace = message[len(place[0]):], slices.Insert(trace, 0, render.Origin{File: place[1], Line: line})
	}
	var places []render.Origin
	for _, place := range trace {
		if place.Line > 0 && j.imports.has(place.File) && !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	if message = j.hide(message); len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + "..."
	}
	if len(places) == 0 {
		return errorAt(file, 0, errors.New(message))
	}
	var callers []string
	for _, place := range places[1:min(len(places), 1+maxCallers)] {
		callers = append(callers, place.String())
	}
	if len(callers) > 0 {
		message += " (from " + strings.Join(callers, ", ") + ")"
	}
	return errorAt(places[0].File, places[0].Line, errors.New(message))
}

func (i *imports) has(file string) bool {
	_, ok := i.read[file]
	return ok
}

// hide takes out what may be a Secret's value, since Jsonnet quotes the values that a function fails on: variables, what
// is imported as data, and the strings of a file that speaks of secrets.
func (j *job) hide(message string) string {
	var s mask.Set
	for _, refusal := range j.imports.refusals {
		s.Keep(refusal)
	}
	for _, v := range slices.Concat(j.opts.ExtVars, j.opts.TLAs) {
		s.Add(v.Value)
		addMatches(&s, literal, v.Value)
	}
	for file, data := range j.imports.read {
		s.Keep(file)
		switch text := string(data); {
		case !isCode(file):
			s.Add(text)
			addMatches(&s, givenText, text)
			for line := range strings.Lines(text) {
				s.Add(strings.Trim(line[strings.IndexAny(line, "=:")+1:], " \t\r\n\"',"))
			}
		case mentionsSecret.MatchString(file) || mentionsSecret.MatchString(text):
			addMatches(&s, givenText, ownMessage.ReplaceAllString(text, ""))
		}
	}
	return s.Hide(stringToken.ReplaceAllString(message, "a string"))
}

func addMatches(s *mask.Set, pattern *regexp.Regexp, text string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		s.Add(strings.Join(match[1:], ""))
	}
}
