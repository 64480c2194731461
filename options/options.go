// Package options reads Argo CD's sync and compare options, resolves them between the application and a resource,
// and says where each value came from. Parsing alone serves as a linter.
package options

import (
	"fmt"
	"slices"
	"strings"
)

// The annotations that hold a resource's options, each a comma-separated list.
const (
	SyncAnnotation    = "argocd.argoproj.io/sync-options"
	CompareAnnotation = "argocd.argoproj.io/compare-options"
)

// Name is the name of an option.
type Name string

// The options. CreateOnly, ExpandClaims, ForceConflicts, HelmHooks, RestartOnChange, RevertManualChanges and TakeOver are
// Syncline's own. IgnoreExtraneous is a compare option, written without a value.
const (
	ApplyOutOfSyncOnly          Name = "ApplyOutOfSyncOnly"
	ClientSideApplyMigration    Name = "ClientSideApplyMigration"
	CreateNamespace             Name = "CreateNamespace"
	CreateOnly                  Name = "CreateOnly"
	Delete                      Name = "Delete"
	ExpandClaims                Name = "ExpandClaims"
	FailOnSharedResource        Name = "FailOnSharedResource"
	Force                       Name = "Force"
	ForceConflicts              Name = "ForceConflicts"
	HelmHooks                   Name = "HelmHooks"
	IgnoreExtraneous            Name = "IgnoreExtraneous"
	Prune                       Name = "Prune"
	PruneLast                   Name = "PruneLast"
	PrunePropagationPolicy      Name = "PrunePropagationPolicy"
	Replace                     Name = "Replace"
	RespectIgnoreDifferences    Name = "RespectIgnoreDifferences"
	RestartOnChange             Name = "RestartOnChange"
	RevertManualChanges         Name = "RevertManualChanges"
	ServerSideApply             Name = "ServerSideApply"
	SkipDryRunOnMissingResource Name = "SkipDryRunOnMissingResource"
	TakeOver                    Name = "TakeOver"
	Validate                    Name = "Validate"
)

// The values of options.
const (
	True       = "true"
	False      = "false"
	Confirm    = "confirm"
	Foreground = "foreground"
	Background = "background"
	Orphan     = "orphan"
	Always     = "always"
	Unowned    = "unowned"
	Never      = "never"
	ArgoCD     = "argocd"
	Helm       = "helm"
)

// Level is where an option was set.
type Level string

// The levels, from the weakest to the strongest.
const (
	Default     Level = "default"
	Application Level = "application"
	Resource    Level = "resource"
)

// Definition says how an option may be used.
type Definition struct {
	Name Name
	// Values are the valid values, the default first.
	Values []string
	// Levels are where it may be set.
	Levels []Level
}

// Definitions lists every option, by name.
func Definitions() []Definition {
	all := slices.Clone(definitions)
	for i, d := range all {
		all[i].Values, all[i].Levels = slices.Clone(d.Values), slices.Clone(d.Levels)
	}
	return all
}

var (
	offByDefault = []string{False, True}
	onByDefault  = []string{True, False}
	confirmable  = []string{True, False, Confirm}
	bothLevels   = []Level{Application, Resource}

	definitions = []Definition{
		{ApplyOutOfSyncOnly, offByDefault, []Level{Application}},
		{ClientSideApplyMigration, onByDefault, []Level{Application}},
		{CreateNamespace, offByDefault, []Level{Application}},
		{CreateOnly, offByDefault, bothLevels},
		{Delete, confirmable, bothLevels},
		{ExpandClaims, offByDefault, bothLevels},
		{FailOnSharedResource, offByDefault, []Level{Application}},
		{Force, offByDefault, []Level{Resource}},
		{ForceConflicts, onByDefault, bothLevels},
		{HelmHooks, []string{ArgoCD, Helm}, []Level{Application}},
		{IgnoreExtraneous, offByDefault, []Level{Resource}},
		{Prune, confirmable, bothLevels},
		{PruneLast, offByDefault, bothLevels},
		{PrunePropagationPolicy, []string{Foreground, Background, Orphan}, []Level{Application}},
		{Replace, offByDefault, bothLevels},
		{RespectIgnoreDifferences, offByDefault, []Level{Application}},
		{RestartOnChange, offByDefault, bothLevels},
		{RevertManualChanges, offByDefault, bothLevels},
		{ServerSideApply, offByDefault, bothLevels},
		{SkipDryRunOnMissingResource, offByDefault, bothLevels},
		{TakeOver, []string{Always, Unowned, Never}, bothLevels},
		{Validate, onByDefault, bothLevels},
	}
)

// define finds an option whatever the case of its name.
func define(name string) (Definition, bool) {
	i := slices.IndexFunc(definitions, func(d Definition) bool { return strings.EqualFold(string(d.Name), name) })
	if i < 0 {
		return Definition{}, false
	}
	return definitions[i], true
}

// Setting is an option's value at one level.
type Setting struct {
	Name  Name   `json:"name"`
	Value string `json:"value"`
	Level Level  `json:"level"`
}

// String returns a phrase such as "Prune=false on the resource".
func (s Setting) String() string {
	if s.Level == Default {
		return fmt.Sprintf("%s=%s by default", s.Name, s.Value)
	}
	return fmt.Sprintf("%s=%s on the %s", s.Name, s.Value, s.Level)
}
