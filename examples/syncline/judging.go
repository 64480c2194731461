package main

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/syncline-io/syncline/diff"
)

var knownTypeForm = regexp.MustCompile(`^([^/:=\s]+)/([^/:=\s]+):([^=]+)=(.+)$`)

// registerJudging adds the flags that say how objects are compared and assessed.
func (f *flags) registerJudging(set *pflag.FlagSet) {
	set.StringArrayVar(&f.ignoreFiles, "ignore", nil, "a `FILE` of ignore rules, as in Argo CD's spec.ignoreDifferences (repeatable)")
	set.BoolVar(&f.app.ServerSideDiff, "server-side-diff", false, "compare every existing object by a dry run on the server")
	set.BoolVar(&f.app.IncludeMutationWebhook, "include-mutation-webhook", false, "count what webhooks would change as a difference; implies --server-side-diff")
	set.StringArrayVar(&f.knownTypeTexts, "known-type", nil, "give a custom kind's field a Kubernetes type, as `GROUP/KIND:FIELD=TYPE` (repeatable)")
	set.StringArrayVar(&f.sensitiveAnnotations, "sensitive-annotation", nil, "mask the annotation `KEY` on Secrets (repeatable)")
	set.StringArrayVar(&f.healthFiles, "health-rules", nil, "a `FILE` of CEL health rules, as in Flux's healthCheckExprs (repeatable)")
}

func (f *flags) checkJudging() error {
	errs := []error{f.takeCompareOptions()}
	for _, item := range f.knownTypeTexts {
		match := knownTypeForm.FindStringSubmatch(item)
		if match == nil {
			errs = append(errs, usageError("--known-type must be GROUP/KIND:FIELD=TYPE, such as example.com/Cache:spec.memory=core/Quantity, not %q", item))
			continue
		}
		known := diff.KnownType{Group: match[1], Kind: match[2], Field: match[3], Type: match[4]}
		if err := known.Validate(); err != nil {
			errs = append(errs, usageError("--known-type: %w", err))
		}
		f.knownTypes = append(f.knownTypes, known)
	}
	for _, key := range f.sensitiveAnnotations {
		// An invalid key would match no annotation, and leave the sensitive value unmasked.
		if len(validation.IsQualifiedName(strings.ToLower(key))) > 0 {
			errs = append(errs, usageError("--sensitive-annotation takes the key of one annotation, such as example.com/token"))
		}
	}
	return errors.Join(errs...)
}

// compareSwitch is a setting that is both a flag and one of Argo CD's compare options.
type compareSwitch struct {
	flag, option string
	value        *bool
	given        bool
}

// takeCompareOptions moves the compare options out of --option, as the library has fields for them.
func (f *flags) takeCompareOptions() error {
	serverSide := &compareSwitch{"server-side-diff", "ServerSideDiff", &f.app.ServerSideDiff, f.given("server-side-diff")}
	mutations := &compareSwitch{"include-mutation-webhook", "IncludeMutationWebhook", &f.app.IncludeMutationWebhook, f.given("include-mutation-webhook")}
	var errs []error
	var others []string
	for _, list := range f.app.Options {
		// Argo CD's annotation separates options by commas.
		rest := slices.DeleteFunc(strings.Split(list, ","), func(item string) bool {
			name, value, _ := strings.Cut(item, "=")
			for _, s := range []*compareSwitch{serverSide, mutations} {
				if strings.EqualFold(strings.TrimSpace(name), s.option) {
					errs = append(errs, s.set(strings.TrimSpace(value)))
					return true
				}
			}
			return false
		})
		if len(rest) > 0 {
			others = append(others, strings.Join(rest, ","))
		}
	}
	f.app.Options = others
	f.serverSideDiffGiven, f.mutationWebhookGiven = serverSide.given, mutations.given
	if f.app.IncludeMutationWebhook {
		if serverSide.given && !f.app.ServerSideDiff {
			errs = append(errs, usageError("IncludeMutationWebhook needs ServerSideDiff, which is switched off"))
		}
		f.app.ServerSideDiff = true
	}
	return errors.Join(errs...)
}

func (s *compareSwitch) set(value string) error {
	on := strings.EqualFold(value, "true")
	switch {
	case !on && !strings.EqualFold(value, "false"):
		return usageError("--option %s takes true or false, not %q", s.option, value)
	case s.given && *s.value != on:
		return usageError("%s is switched both on and off, by --option or --%s", s.option, s.flag)
	}
	*s.value, s.given = on, true
	return nil
}
