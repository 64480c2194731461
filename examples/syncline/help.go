package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Verbs that have flags in common.
const (
	comparing = "sync plan diff status wait run rollback"
	rendering = "sync plan diff status wait run manifests delete"
	operating = "sync rollback delete"
	ofOneApp  = comparing + " history delete terminate"
)

// concerns lists the verbs whose help shows each flag. Every verb still accepts every flag.
var concerns = []struct{ verbs, flags string }{
	{ofOneApp + " manifests windows health list version", "output"},
	{ofOneApp + " health", "verbose quiet"},
	{ofOneApp + " manifests windows", "app namespace application clusters"},
	{ofOneApp + " manifests", "kubeconfig context"},
	{ofOneApp, "offline inventory-namespace timeout"},
	{comparing + " delete", "option add-option"},
	{comparing + " delete terminate", "field-manager health-rules"},
	{comparing, "namespace-label namespace-annotation migration-manager ignore server-side-diff include-mutation-webhook known-type"},
	{comparing + " manifests", "sensitive-annotation"},
	{"sync plan run rollback", "depends-on prune allow-empty"},
	{"sync plan diff status manifests", "resource"},
	{"sync plan", "expect-plan automated"},
	{"sync plan rollback", "force"},
	{operating, "confirm dry-run preempt"},
	{operating + " terminate", "state"},
	{operating + " run", "wave-timeout"},
	{"sync run rollback", "wait"},
	{"sync run rollback wait", "settle-time grace-time"},
	{"sync run", "rollback-on-failure"},
	{"run", "automated self-heal interval retry-limit webhook-listen webhook-secret-file metrics-listen"},
	{"diff", "base"},
	{"plan diff status", "detailed-exit-code"},

	{rendering + " rollback", "repo revision hard-refresh fetch-dependencies lookup plugin plugin-arg plugin-env load-restrictor build-timeout build-memory"},
	{rendering + " health", "recursive include exclude"},
	{rendering, "root values inline-values set set-string set-file release-name kube-version api-versions skip-crds"},
	{rendering, "image replicas name-prefix name-suffix common-label common-annotation"},
	{rendering + " rollback", "repo-token-file repo-username repo-token-for registry-config plain-http repo-ca-file ssh-key-file ssh-known-hosts-file"},
	{"health", "health-rules"},

	{rendering + " rollback terminate windows", "project global-project cluster-name cluster-server"},
	{"sync plan diff status run delete", "adopt adopt-namespace argocd-namespace installation-id tracking-label"},
	{"windows", "at"},
	{"sync plan diff status run manifests", "all"},
	{"list", "application clusters project recursive include exclude repo revision repo-token-file repo-username repo-token-for repo-ca-file"},
	{"list", "ssh-key-file ssh-known-hosts-file all-namespaces app namespace inventory-namespace kubeconfig context timeout"},
}

// concernsVerb reports whether a flag matters to a verb.
func concernsVerb(flag, verb string) bool {
	return slices.ContainsFunc(concerns, func(c struct{ verbs, flags string }) bool {
		return slices.Contains(strings.Fields(c.verbs), verb) && slices.Contains(strings.Fields(c.flags), flag)
	})
}

// register adds every flag to every verb. A verb's help lists only the flags that matter to it, in groups.
func (f *flags) register(root *cobra.Command) {
	var groups []*pflag.FlagSet
	f.parsed = root.PersistentFlags()
	for _, group := range []struct {
		title    string
		register func(*pflag.FlagSet)
	}{
		{"Application", f.registerApplication},
		{"Cluster and output", f.registerGeneral},
		{"Pull requests", f.registerReview},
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
		groups = append(groups, set)
	}
	root.SetUsageFunc(func(command *cobra.Command) error {
		_, err := fmt.Fprint(command.OutOrStderr(), usageOf(command), f.listing(command, groups))
		return err
	})
}

// focus hides the flags that do not concern a verb from its help and completion, and has -o name its formats.
func (f *flags) focus(verb string) {
	f.parsed.VisitAll(func(flag *pflag.Flag) { flag.Hidden = !concernsVerb(flag.Name, verb) })
	f.parsed.Lookup("output").Usage = "the `FORMAT`: " + alternatives(formatsOf(verb))
}

func (f *flags) listing(command *cobra.Command, groups []*pflag.FlagSet) string {
	columns := pipeColumns
	if out, ok := command.OutOrStdout().(stream); ok && out.size != nil {
		columns, _ = out.size()
	}
	f.focus(command.Name())
	var listing strings.Builder
	for _, set := range groups {
		if set.HasAvailableFlags() {
			fmt.Fprintf(&listing, "\n%s:\n%s", set.Name(), set.FlagUsagesWrapped(columns))
		}
	}
	return listing.String()
}

func alternatives(words []string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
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
		usage.WriteString("\nExamples:\n" + command.Example + "\n\nsyncline VERB --help lists the flags of a verb.\n")
	}
	return usage.String()
}
