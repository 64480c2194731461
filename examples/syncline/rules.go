package main

import (
	"context"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/health/cel"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

// loadRules reads the files of --ignore and --health-rules, and reports the faults of all of them.
func (s *session) loadRules(ctx context.Context) error {
	var errs []error
	for _, kind := range []struct {
		flag  string
		files []string
		limit int64
		add   func(data []byte) (count int, err error)
	}{
		{"--ignore", s.flags.ignoreFiles, diff.MaxRuleFileSize, s.addIgnoreRules},
		{"--health-rules", s.flags.healthFiles, cel.MaxFileSize, s.addHealthRules},
	} {
		for _, file := range kind.files {
			data, err := unlessCancelled(ctx, func() ([]byte, error) { return readFileUpTo(file, kind.limit) })
			if ctx.Err() != nil {
				return abandoned(ctx, file)
			}
			count, origin := 0, render.Origin{File: file}
			if err == nil {
				count, err = kind.add(data)
			}
			if err != nil {
				errs = append(errs, &sync.Error{Layer: layerRules, Code: sync.ErrInvalidInput, Origin: origin, Err: err})
			} else if count == 0 {
				s.warn(sync.Warning{Origin: origin, Message: "the file holds no rules for " + kind.flag})
			}
		}
	}
	return errors.Join(errs...)
}

func (s *session) addIgnoreRules(data []byte) (int, error) {
	rules, err := diff.ParseIgnoreRules(data)
	if err != nil {
		return 0, oneLineEach(err)
	}
	// The engine checks the rules too, but cannot say which file a bad rule is in.
	if _, err := diff.CompileIgnore(rules); err != nil {
		return 0, err
	}
	s.flags.app.IgnoreDifferences = append(s.flags.app.IgnoreDifferences, rules...)
	return len(rules), nil
}

// oneLineEach puts each of the joined errors on one line, so that all faults of a rule stand beside its name.
func oneLineEach(err error) error {
	var errs []error
	for _, part := range parts(err) {
		errs = append(errs, errors.New(strings.ReplaceAll(part.Error(), "\n", "; ")))
	}
	return errors.Join(errs...)
}

// addHealthRules registers a file's health rules, which take precedence over the rules of earlier files.
func (s *session) addHealthRules(data []byte) (int, error) {
	rules, err := cel.Parse(data)
	if err != nil {
		return 0, err
	}
	assessor, err := cel.Compile(rules)
	if err != nil {
		return 0, err
	}
	s.registry = s.registry.With(schema.GroupKind{Group: "*"}, assessor)
	return len(rules), nil
}
