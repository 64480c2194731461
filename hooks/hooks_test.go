package hooks_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/hooks"
)

const (
	wave, hook, policy           = "argocd.argoproj.io/sync-wave", "argocd.argoproj.io/hook", "argocd.argoproj.io/hook-delete-policy"
	weight, helmHook, helmPolicy = "helm.sh/hook-weight", "helm.sh/hook", "helm.sh/hook-delete-policy"
)

type annotations = map[string]string

func runsIn(phases ...hooks.Phase) hooks.Spec {
	return hooks.Spec{Hook: true, Phases: phases, DeletePolicies: []hooks.DeletePolicy{"BeforeHookCreation"}}
}

func deletedOn(policies ...hooks.DeletePolicy) hooks.Spec {
	return hooks.Spec{Hook: true, Phases: []hooks.Phase{"Sync"}, DeletePolicies: policies}
}

func TestAnnotationsMeanWhatTheyDoToArgoCD(t *testing.T) {
	for name, c := range map[string]struct {
		annotations annotations
		want        hooks.Spec
	}{
		"none":                    {nil, hooks.Spec{}},
		"a negative wave":         {annotations{wave: "-3"}, hooks.Spec{Wave: -3}},
		"a weight on a non-hook":  {annotations{weight: "+2"}, hooks.Spec{Wave: 2}},
		"a wave beats a weight":   {annotations{wave: "0", weight: "2"}, hooks.Spec{}},
		"every phase":             {annotations{hook: "PreSync,Sync,PostSync,SyncFail,PreDelete,PostDelete"}, runsIn("PreSync", "Sync", "PostSync", "SyncFail", "PreDelete", "PostDelete")},
		"blanks and repeats":      {annotations{hook: " Sync ,,Sync"}, runsIn("Sync")},
		"Skip alone":              {annotations{hook: "Skip"}, hooks.Spec{Skip: true}},
		"Skip beside a phase":     {annotations{hook: "Skip,PreSync"}, runsIn("PreSync")},
		"Skip beats Helm":         {annotations{hook: "Skip", helmHook: "pre-install"}, hooks.Spec{Skip: true}},
		"a sync phase beats Helm": {annotations{hook: "Sync", helmHook: "pre-install"}, runsIn("Sync")},
		"a delete phase does not": {annotations{hook: "PostDelete", helmHook: "pre-upgrade"}, runsIn("PostDelete", "PreSync")},
		"Helm's deletes always":   {annotations{hook: "Sync", helmHook: "pre-delete,post-delete"}, runsIn("Sync", "PreDelete", "PostDelete")},
		"Helm's installs":         {annotations{helmHook: "pre-install,post-install"}, runsIn("PreSync", "PostSync")},
		"Helm's upgrades":         {annotations{helmHook: "post-upgrade,post-install"}, runsIn("PostSync")},
		"Helm's other commands":   {annotations{helmHook: "test,test-success,pre-rollback,post-rollback"}, runsIn()},
		"crd-install is no hook":  {annotations{helmHook: "crd-install"}, hooks.Spec{}},
		"a policy replaces":       {annotations{hook: "Sync", policy: "HookSucceeded"}, deletedOn("HookSucceeded")},
		"Helm's policies":         {annotations{hook: "Sync", helmPolicy: "hook-succeeded, hook-failed,before-hook-creation"}, deletedOn("BeforeHookCreation", "HookFailed", "HookSucceeded")},
		"a policy beats Helm's":   {annotations{hook: "Sync", policy: "HookFailed", helmPolicy: "hook-succeeded"}, deletedOn("HookFailed")},
		"a policy without a hook": {annotations{policy: "HookFailed"}, hooks.Spec{}},
	} {
		t.Run(name, func(t *testing.T) {
			spec, err := hooks.Parse(c.annotations)
			require.NoError(t, err)
			assert.Equal(t, c.want, spec)
		})
	}
}

func TestBadValuesAreAllNamedAndTheRestIsKept(t *testing.T) {
	for name, c := range map[string]struct {
		annotations annotations
		named       []string
		rest        hooks.Spec
	}{
		"an untrimmed wave":  {annotations{wave: " 1"}, []string{wave, `" 1"`}, hooks.Spec{}},
		"a huge wave":        {annotations{wave: "2147483648"}, []string{"32-bit"}, hooks.Spec{Wave: 2147483647}},
		"Helm's capitals":    {annotations{helmHook: "Pre-Install"}, []string{`read as "pre-install"`}, runsIn("PreSync")},
		"a weight stands in": {annotations{wave: "", weight: "4"}, []string{wave}, hooks.Spec{Wave: 4}},
		"a bad weight":       {annotations{weight: "1.5"}, []string{weight}, hooks.Spec{}},
		"unknown phases":     {annotations{hook: "presync,Sync,Delete"}, []string{`"presync"`, `"Delete"`, "PreSync"}, runsIn("Sync")},
		"an empty hook":      {annotations{hook: " ,"}, []string{hook + " is empty"}, runsIn()},
		"an empty Helm hook": {annotations{helmHook: ""}, []string{helmHook + " is empty"}, runsIn()},
		"everything at once": {
			annotations{wave: "w", helmHook: "preinstall", policy: "Never", helmPolicy: "always"},
			[]string{`"w"`, `"preinstall"`, `"Never"`, `"always"`}, runsIn(),
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec, err := hooks.Parse(c.annotations)
			for _, text := range c.named {
				require.ErrorContains(t, err, text)
			}
			assert.Equal(t, c.rest, spec)
		})
	}
}

func TestWhenAHookRuns(t *testing.T) {
	for _, tt := range []struct {
		hook, when  string
		whenChanged bool
		warning     string
	}{
		{"PreSync", "changed", true, ""},
		{"PreSync", "always", false, ""},
		{"PreSync", "chagned", false, "so the hook runs in every operation"},
		{"", "changed", false, "the object is no hook"},
	} {
		annotations := map[string]string{hooks.WhenAnnotation: tt.when}
		if tt.hook != "" {
			annotations[hooks.HookAnnotation] = tt.hook
		}
		spec, err := hooks.Parse(annotations)
		if assert.Equal(t, tt.whenChanged, spec.WhenChanged, tt); tt.warning == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, tt.warning)
		}
	}
}

func TestTheReleasesInWhichAHookRuns(t *testing.T) {
	for _, tt := range []struct {
		helm, argo       string
		phase            hooks.Phase
		install, upgrade bool
	}{
		{"pre-install", "", hooks.PreSync, true, false},
		{"pre-install, Post-Upgrade", "", hooks.PostSync, false, true},
		{"pre-install,pre-upgrade", "", hooks.PreSync, true, true},
		{"pre-install,pre-delete", "", hooks.PreDelete, true, true},
		{"pre-install", "PreSync", hooks.PreSync, true, true},
		{"pre-install", "PreDelete", hooks.PreSync, true, false},
	} {
		install, upgrade := hooks.RunsInRelease(map[string]string{"helm.sh/hook": tt.helm, hooks.HookAnnotation: tt.argo}, tt.phase)
		assert.Equal(t, []bool{tt.install, tt.upgrade}, []bool{install, upgrade}, tt)
	}
}
