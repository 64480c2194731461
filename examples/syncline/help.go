package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// register gives every verb every flag, and lists them in groups in the help.
func (f *flags) register(root *cobra.Command) {
	var listing strings.Builder
	f.parsed = root.PersistentFlags()
	for _, group := range []struct {
		title    string
		register func(*pflag.FlagSet)
	}{
		{"Application", f.registerApplication},
		{"Cluster and output", f.registerGeneral},
		{"Source", f.registerSource},
		{"Helm, Kustomize and plugins", f.registerTools},
		{"Credentials for repositories", f.registerCredentials},
		{"Syncing", f.registerOperation},
		{"The loop of run", f.registerLoop},
		{"Comparing and health", f.registerJudging},
		{"Argo CD's documents and marks", f.registerPolicy},
		{"Many applications", f.registerAll},
	} {
		set := pflag.NewFlagSet(group.title, pflag.ContinueOnError)
		set.SortFlags = false
		group.register(set)
		f.parsed.AddFlagSet(set)
		fmt.Fprintf(&listing, "\n%s:\n%s", group.title, set.FlagUsages())
	}
	root.SetUsageFunc(func(command *cobra.Command) error {
		_, err := fmt.Fprint(command.OutOrStderr(), usageOf(command), listing.String())
		return err
	})
}

func usageOf(command *cobra.Command) string {
	if !command.HasSubCommands() {
		return "Usage:\n  " + command.UseLine() + "\n"
	}
	var usage strings.Builder
	usage.WriteString("Verbs:\n")
	for _, v := range command.Commands() {
		fmt.Fprintf(&usage, "  %-24s%s\n", v.Use, v.Short)
	}
	if command.HasExample() {
		usage.WriteString("\nExamples:\n" + command.Example + "\n")
	}
	return usage.String()
}
