package options_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/options"
)

// documented is each option as the manual has it, with the default first among its values.
var documented = map[options.Name]struct {
	values                string
	application, resource bool
}{
	"ApplyOutOfSyncOnly":          {"false true", true, false},
	"ClientSideApplyMigration":    {"true false", true, false},
	"CreateNamespace":             {"false true", true, false},
	"CreateOnly":                  {"false true", true, true},
	"Delete":                      {"true false confirm", true, true},
	"ExpandClaims":                {"false true", true, true},
	"FailOnSharedResource":        {"false true", true, false},
	"Force":                       {"false true", false, true},
	"ForceConflicts":              {"true false", true, true},
	"HelmHooks":                   {"argocd helm", true, false},
	"IgnoreExtraneous":            {"false true", false, true},
	"Prune":                       {"true false confirm", true, true},
	"PruneLast":                   {"false true", true, true},
	"PrunePropagationPolicy":      {"foreground background orphan", true, false},
	"Replace":                     {"false true", true, true},
	"RespectIgnoreDifferences":    {"false true", true, false},
	"RestartOnChange":             {"false true", true, true},
	"RevertManualChanges":         {"false true", true, true},
	"ServerSideApply":             {"false true", true, true},
	"SkipDryRunOnMissingResource": {"false true", true, true},
	"TakeOver":                    {"always unowned never", true, true},
	"Validate":                    {"true false", true, true},
}

func resolve(t *testing.T, application, resource string) options.Effective {
	t.Helper()
	onApplication, err := options.ParseApplication(strings.Split(application, ","))
	require.NoError(t, err)
	onResource, err := options.ParseResource(map[string]string{options.SyncAnnotation: resource})
	require.NoError(t, err)
	return options.Effective{Application: onApplication, Resource: onResource}
}

func TestDefinitionsAreAsDocumented(t *testing.T) {
	options.Definitions()[0].Values[0] = "a caller's edit"
	require.Len(t, options.Definitions(), len(documented))
	for _, d := range options.Definitions() {
		want := documented[d.Name]
		assert.Equal(t, strings.Fields(want.values), d.Values, d.Name)
		assert.Equal(t, want.application, slices.Contains(d.Levels, options.Application), d.Name)
		assert.Equal(t, want.resource, slices.Contains(d.Levels, options.Resource), d.Name)
	}
}

func TestEverySyncOptionAtEachLevelAndInEachConflict(t *testing.T) {
	for _, d := range options.Definitions() {
		if d.Name == options.IgnoreExtraneous {
			continue // a compare option
		}
		doc := documented[d.Name]
		values := strings.Fields(doc.values)
		item := func(value string) string {
			if value == "" {
				return ""
			}
			return string(d.Name) + "=" + value
		}
		choices := append([]string{""}, values...)
		for _, application := range choices {
			for _, resource := range choices {
				t.Run(fmt.Sprintf("%s/application=%s,resource=%s", d.Name, application, resource), func(t *testing.T) {
					want := options.Value{Setting: options.Setting{Name: d.Name, Value: values[0], Level: options.Default}}
					if application != "" && doc.application {
						want.Value, want.Level = application, options.Application
					}
					if resource != "" && doc.resource {
						if want.Level == options.Application && resource != application {
							want.Overrides = []options.Setting{want.Setting}
						}
						want.Value, want.Level = resource, options.Resource
					}
					e := resolve(t, item(application), item(resource))
					assert.Equal(t, want, e.Get(d.Name))
					assert.Equal(t, application != "" && !doc.application, len(e.Application.Warnings()) > 0)
					assert.Equal(t, resource != "" && !doc.resource, len(e.Resource.Warnings()) > 0)
					assert.True(t, e.Application.Understood() && e.Resource.Understood())
				})
			}
		}
	}
}

func TestOptionsThatMeetAreExplained(t *testing.T) {
	for _, c := range []struct{ application, resource, want string }{
		{"", "", "[]"},
		{"Replace=true", "Replace=false", "[Replace=false on the resource overrides Replace=true on the application]"},
		{"Replace=true", "ServerSideApply=true", "[Replace=true on the application takes precedence over ServerSideApply=true on the resource]"},
		{"ServerSideApply=true,Replace=false", "Replace=true",
			"[Replace=true on the resource overrides Replace=false on the application and takes precedence over ServerSideApply=true on the application]"},
		{"Replace=true", "Replace=false,ServerSideApply=true",
			"[Replace=false on the resource overrides Replace=true on the application ServerSideApply=true on the resource]"},
		{"ServerSideApply=true", "Force=true", "[ServerSideApply=true on the application Force=true on the resource]"},
	} {
		e := resolve(t, c.application, c.resource)
		assert.Equal(t, c.want, fmt.Sprint(e.Explain(options.Replace, options.ServerSideApply, options.Force)))
	}
	assert.False(t, resolve(t, "Replace=true", "ServerSideApply=true").Get(options.ServerSideApply).IsTrue())
	assert.Equal(t, "Validate=true by default", options.Effective{}.Get(options.Validate).String())
}

func TestSpellingAndMistakes(t *testing.T) {
	type outcome struct {
		settings, warning, err string
		unclear                bool
	}
	check := func(t *testing.T, want outcome, set options.Set, err error) {
		var settings []string
		for _, s := range set.Settings() {
			settings = append(settings, string(s.Name)+"="+s.Value)
		}
		assert.Equal(t, want.settings, strings.Join(settings, ","))
		assert.Equal(t, want.warning != "", len(set.Warnings()) > 0, "warnings: %q", set.Warnings())
		assert.Contains(t, strings.Join(set.Warnings(), "\n"), want.warning)
		assert.Equal(t, !want.unclear, set.Understood())
		if want.err == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want.err)
		}
	}
	for text, want := range map[string]outcome{
		" Prune=false ,, Force=true,":       {settings: "Prune=false,Force=true"},
		"Prune=false,Prune=false":           {settings: "Prune=false"},
		"Prune=false,Prune=true":            {settings: "Prune=false", warning: "given twice: false counts and true does not"},
		"prune = FALSE":                     {settings: "Prune=false", warning: `"prune = FALSE" is read as Prune=false`},
		"replace=true":                      {err: "must be written exactly: Replace=true", unclear: true},
		"Force=True":                        {err: "must be written exactly: Force=true", unclear: true},
		"Force = true":                      {err: "must be written exactly: Force=true", unclear: true},
		"Prune":                             {err: "Prune takes true, false, confirm", unclear: true},
		"Prune=no,Validate=false,Delete=no": {settings: "Validate=false", err: "confirm\noption \"Delete=no\" has a bad value", unclear: true},
		"Prnue=false":                       {warning: "the nearest is Prune=false", unclear: true},
		"Prune: confirm":                    {warning: "the nearest is Prune=confirm", unclear: true},
		"ServerSide=yes":                    {warning: "the nearest is ServerSideApply=true", unclear: true},
		"CreateNamespace=true":              {warning: "set CreateNamespace=true on the application"},
		"IgnoreExtraneous":                  {warning: "write IgnoreExtraneous in the annotation argocd.argoproj.io/compare-options"},
	} {
		t.Run("sync/"+text, func(t *testing.T) {
			set, err := options.ParseResource(map[string]string{"argocd.argoproj.io/sync-options": text})
			check(t, want, set, err)
		})
	}
	for text, want := range map[string]outcome{
		", IgnoreExtraneous,":   {settings: "IgnoreExtraneous=true"},
		"ignoreextraneous":      {settings: "IgnoreExtraneous=true", warning: "is read as IgnoreExtraneous"},
		"IgnoreExtraneous=true": {err: "takes none", unclear: true},
		"IgnoreExtra":           {warning: "a resource has only IgnoreExtraneous", unclear: true},
		"Prune=false":           {warning: "write Prune=false in a resource's annotation argocd.argoproj.io/sync-options", unclear: true},
		"Validate=false":        {warning: "ignored among the compare options"},
		"ServerSideDiff=true,IncludeMutationWebhook=true": {warning: "counts only in an Application's annotation"},
	} {
		t.Run("compare/"+text, func(t *testing.T) {
			set, err := options.ParseResource(map[string]string{"argocd.argoproj.io/compare-options": text})
			check(t, want, set, err)
		})
	}
	const policy = "PrunePropagationPolicy="
	for text, want := range map[string]outcome{
		" Validate=false":     {settings: "Validate=false", warning: "is read as Validate=false"},
		" Replace=true":       {err: "must be written exactly", unclear: true},
		"Force=true":          {warning: "write Force=true in a resource's annotation"},
		"ServerSideDiff=true": {warning: "counts only in an Application's annotation"},
		policy + "orphan," + policy + "foreground":     {settings: policy + "foreground", warning: "foreground counts and orphan does not"},
		policy + "foreground," + policy + "background": {settings: policy + "background", warning: "background counts"},
		policy + "background," + policy + "orphan":     {settings: policy + "background", warning: "background counts"},
	} {
		t.Run("application/"+text, func(t *testing.T) {
			set, err := options.ParseApplication(strings.Split(text, ","))
			check(t, want, set, err)
		})
	}
}

func TestACautiousSetReadsABadValueAsAProtection(t *testing.T) {
	set, err := options.ParseResource(map[string]string{options.SyncAnnotation: "Prune=true,Prune=no,Validate=no,Replace=False,Force=True,PruneLast=true"})
	require.Error(t, err)
	assert.Equal(t, "[PruneLast=true on the resource Prune=false on the resource Replace=false on the resource]", fmt.Sprint(set.Cautious().Settings()))
	assert.Equal(t, "[Prune=true on the resource PruneLast=true on the resource]", fmt.Sprint(set.Settings()))
	assert.False(t, set.Cautious().Understood())

	const patch = "[ServerSideApply=true on the resource Validate=false on the resource]"
	for written, want := range map[string]string{
		"ForceConflicts=flase":                "[ForceConflicts=false on the resource]",
		"ServerSideApply=true,Validate=flase": patch,
		"ServerSideApply=ture,Validate=no":    patch,
		"Validate=false,ServerSideApply=yes":  "[Validate=false on the resource ServerSideApply=true on the resource]",
		"ServerSideApply=false,Validate=no":   "[ServerSideApply=false on the resource]",
		"ServerSideApply=yes":                 "[]",
	} {
		set, err := options.ParseResource(map[string]string{options.SyncAnnotation: written})
		require.Error(t, err)
		assert.Equal(t, want, fmt.Sprint(set.Cautious().Settings()), written)
	}
}
