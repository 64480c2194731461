package main

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync"
)

// choose returns the usual value, or the other if useOther is set.
func choose[T any](usual, other T, useOther bool) T {
	if useOther {
		return other
	}
	return usual
}

// checkAgreement refuses the flags that would send an Application somewhere else.
func (f *flags) checkAgreement(app sync.App) error {
	var errs []error
	for _, part := range []struct{ flag, given, stated string }{
		{"-n", f.app.Namespace, app.Namespace},
		{"--cluster-name", f.app.DestinationCluster.Name, app.DestinationCluster.Name},
	} {
		if part.given != "" && part.stated != "" && part.given != part.stated {
			errs = append(errs, usageError("%s is %q, but the Application's destination is %q", part.flag, part.given, part.stated))
		}
	}
	// A URL may hold a password, so neither is shown.
	if given, stated := f.app.DestinationCluster.Server, app.DestinationCluster.Server; given != "" && stated != "" && !sameServer(given, stated) {
		errs = append(errs, usageError("--cluster-server is not the server of the Application's destination"))
	}
	return errors.Join(errs...)
}

// over returns an Application's settings with those of the flags added, or in their place.
func (f *flags) over(app sync.App) sync.App {
	app.Options = append(withoutOptions(app.Options, f.app.Options), f.app.Options...)
	app.DependsOn = slices.Concat(app.DependsOn, f.app.DependsOn)
	app.MigrationManager = cmp.Or(f.app.MigrationManager, app.MigrationManager)
	app.ServerSideDiff = choose(app.ServerSideDiff, f.app.ServerSideDiff, f.serverSideDiffGiven || f.app.ServerSideDiff)
	app.IncludeMutationWebhook = choose(app.IncludeMutationWebhook, f.app.IncludeMutationWebhook, f.mutationWebhookGiven) && app.ServerSideDiff
	if given := f.app.NamespaceMetadata; given != nil {
		stated := cmp.Or(app.NamespaceMetadata, &sync.NamespaceMetadata{})
		app.NamespaceMetadata = &sync.NamespaceMetadata{
			Labels:      merged(stated.Labels, given.Labels),
			Annotations: merged(stated.Annotations, given.Annotations),
		}
	}
	return app
}

// withoutOptions returns list without the options that overrides also sets, however spelt. The engine reports bad options.
func withoutOptions(list, overrides []string) []string {
	given, _ := options.ParseApplication(overrides)
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool {
		stated, _ := options.ParseApplication([]string{item})
		return slices.ContainsFunc(stated.Settings(), func(old options.Setting) bool {
			return slices.ContainsFunc(given.Settings(), func(s options.Setting) bool { return s.Name == old.Name })
		})
	})
}

func merged(under, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}
