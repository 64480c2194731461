package main

import (
	"slices"

	"github.com/spf13/pflag"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/preview"
)

// reviewFlags are for the checks of a pull request.
type reviewFlags struct {
	base         string
	detailedExit bool
}

func (f *flags) registerReview(set *pflag.FlagSet) {
	set.StringVar(&f.review.base, "base", "", "compare with the manifests at this `REVISION`, and not with a cluster")
	set.BoolVar(&f.review.detailedExit, "detailed-exit-code", false, "exit with 3 if something could not be compared, so that 1 means only a difference")
}

func (f *flags) checkReview(v verb) error {
	var c usageCheck
	c.require(!f.given("base") || f.review.base != "", "--base needs a value")
	c.require(!f.given("base") || v.name == "diff", "--base is only for diff: %s would ignore it", v.name)
	f.review.detailedExit = f.review.detailedExit && concernsVerb("detailed-exit-code", v.name)
	return c.err()
}

// formatsOf lists the values that -o may have for a verb.
func formatsOf(verb string) []string {
	return append([]string{outputText, outputJSON}, map[string][]string{
		"manifests": {outputYAML}, "plan": {outputMarkdown, outputMermaid}, "diff": {outputMarkdown},
	}[verb]...)
}

// comment is the Markdown of a result. It has the errors too, so that a failure cannot pass for "no changes".
func (s *session) comment(result report, problems []problem) string {
	apps := slices.Clone(result.previews)
	if len(apps) == 0 {
		apps = []preview.Application{{}}
	}
	if apps[0].Name == "" { // With --all, each preview already has its name, warnings and errors.
		apps[0].Name = s.flags.app.Name
		apps[0] = withRemarks(apps[0], s.warnings, problems)
	}
	return preview.Markdown(apps...)
}

// withRemarks gives a preview the warnings and errors that the tool shows, which include the engine's.
func withRemarks(app preview.Application, warnings []sync.Warning, problems []problem) preview.Application {
	app.Warnings = layout{short: true}.warningLines(warnings)
	if len(problems) > 0 {
		app.Errors = nil
	}
	for _, p := range problems {
		app.Errors = append(app.Errors, p.String())
	}
	return app
}
