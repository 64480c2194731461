package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// verb is one of the tool's commands. All of them take the same flags.
type verb struct {
	name, summary             string
	pathOptional, appOptional bool
	// takesFiles is set for FILE... in place of PATH.
	// takesID is set for an entry's ID before PATH.
	takesFiles, takesID bool
	// hasSources is set if the source and its flags matter.
	hasSources bool
	run        func(*session, context.Context) (report, error)
}

var verbs = []verb{
	{name: "sync", summary: "Make the cluster match the manifests", hasSources: true, run: (*session).sync},
	{name: "plan", summary: "Show what a sync would do, and why", hasSources: true, run: (*session).plan},
	{name: "diff", summary: "Show how the cluster differs from the manifests", hasSources: true, run: (*session).diff},
	{name: "status", summary: "Show each object's health and, with manifests, its sync status", pathOptional: true, hasSources: true, run: (*session).status},
	{name: "wait", summary: "Wait until the application is Synced and its objects are ready", hasSources: true, run: (*session).wait},
	{name: "run", summary: "Keep the application synced until a signal comes", hasSources: true, run: (*session).runLoop},
	{name: "list", summary: "List the applications in the cluster, or those of --application", pathOptional: true, appOptional: true, run: (*session).list},
	{name: "history", summary: "List the application's syncs", pathOptional: true, run: (*session).history},
	{name: "rollback", summary: "Restore the revision and source parameters of an entry of the history", takesID: true, pathOptional: true, hasSources: true, run: (*session).rollback},
	{name: "manifests", summary: "Print the desired objects, with Secrets masked", appOptional: true, hasSources: true, run: (*session).manifests},
	{name: "health", summary: "Judge the health of live objects saved in files, without a cluster", takesFiles: true, appOptional: true, run: (*session).health},
	{name: "windows", summary: "Say whether the windows of --project FILE allow a sync, without a cluster", pathOptional: true, run: (*session).windows},
	{name: "delete", summary: "Delete the application, in reverse waves", pathOptional: true, hasSources: true, run: (*session).delete},
	{name: "terminate", summary: "Abort the operation in --state FILE", pathOptional: true, appOptional: true, run: (*session).terminate},
	{name: "version", summary: "Print the tool's version", pathOptional: true, appOptional: true, run: (*session).version},
}

const overview = `Syncline makes a Kubernetes cluster match manifests, with Argo CD's waves, hooks and sync options.

PATH is a file, - for standard input, or a directory: plain manifests, a kustomization or a chart.
With --repo it is a directory of that repository. With --application and no PATH, the Application's
sources are used.

Exit codes:
  0  success, or no difference
  1  a difference, or an operation that failed, timed out, needs confirmation or was refused
  2  bad input, or no cluster
  3  with --detailed-exit-code, something could not be compared, or the cluster did not answer`

const examples = `  syncline plan ./deploy --app shop -n shop --prune
  syncline sync ./deploy --app shop -n shop --prune --wait --timeout 10m
  syncline diff ./chart --app shop -n shop --values prod.yaml --set image.tag=1.2
  syncline diff ./deploy --base origin/main -o markdown
  syncline run deploy --repo https://git.example/shop.git --app shop -n shop --prune --self-heal
  syncline sync --application ./bootstrap --all --prune
  syncline list -A
  syncline history --app shop -n shop
  syncline rollback 3 --app shop -n shop --prune
  kubectl get deployments -o yaml | syncline health -
  syncline sync ./deploy --application shop.yaml --project team.yaml --adopt
  syncline windows --project team.yaml --app shop -n shop`

// run carries out a command line and returns the exit code.
func run(ctx context.Context, args []string, env environment) int {
	s := newSession(env)
	var result report
	var verbErr error
	root := newCommand(&s.flags, func(v verb) {
		if verbErr = s.flags.check(v); verbErr == nil {
			result, verbErr = s.perform(ctx, v)
		}
	})
	s.offerCompletions(ctx, root)
	root.SetArgs(append([]string{}, args...)) // given nil, cobra reads os.Args
	root.SetOut(env.stdout)
	root.SetErr(env.stderr)
	if err := root.Execute(); err != nil {
		if asksForJSON(args) {
			s.flags.output = outputJSON
		}
		message := strings.Join(strings.Fields(err.Error()), " ")
		if _, unknown := errors.AsType[*pflag.NotExistError](err); unknown {
			message, _, _ = strings.Cut(message, "=") // A mistyped --set may hold a secret.
		}
		return s.conclude(report{}, usageError("%s (see syncline --help)", message))
	}
	if result.document == nil && verbErr == nil { // help, or a completion script
		return exitSuccess
	}
	return s.conclude(result, verbErr)
}

// newCommand returns a command whose own errors are all about usage.
func newCommand(f *flags, perform func(verb)) *cobra.Command {
	root := &cobra.Command{
		Use: "syncline", Long: overview, Example: examples, Version: buildVersion().String(),
		SilenceErrors: true, SilenceUsage: true,
	}
	f.register(root)
	var names []string
	for _, v := range verbs {
		names = append(names, v.name)
		root.AddCommand(&cobra.Command{
			Use: v.usage(), Short: v.summary,
			RunE: func(_ *cobra.Command, args []string) error {
				if err := f.takeArguments(v, args); err != nil {
					return err
				}
				perform(v)
				return nil
			},
		})
	}
	root.RunE = func(*cobra.Command, []string) error {
		return errors.New("a verb is needed: " + strings.Join(names, ", "))
	}
	return root
}

func (v verb) usage() string {
	switch {
	case v.takesFiles:
		return v.name + " FILE..."
	case v.takesID:
		return v.name + " ID"
	case v.name == "history", v.name == "list":
		return v.name
	case v.name == "version":
		return v.name
	case v.name == "terminate":
		return v.name + " --state FILE"
	case v.name == "windows":
		return v.name + " --project FILE"
	case v.pathOptional:
		return v.name + " [PATH]"
	default:
		return v.name + " PATH"
	}
}

func (f *flags) takeArguments(v verb, args []string) error {
	if v.takesID {
		if len(args) > 0 {
			f.entry, _ = strconv.ParseInt(args[0], 10, 32)
		}
		if f.entry < 1 {
			return fmt.Errorf("%s needs the ID of an entry, as history lists them", v.name)
		}
		args = args[1:]
	}
	switch {
	case v.takesFiles && (len(args) == 0 || slices.Contains(args, "")):
		return fmt.Errorf("%s needs a FILE: a file, a directory, or - for standard input", v.name)
	case v.takesFiles:
		f.files = args
	case len(args) > 1:
		return fmt.Errorf("%s takes one PATH, not %d", v.name, len(args))
	case len(args) == 1 && args[0] != "":
		f.path = args[0]
	case len(args) == 1 || !v.pathOptional && !f.isRemote():
		return fmt.Errorf("%s needs a PATH (a file, a directory, or - for standard input), --repo or --application", v.name)
	}
	return nil
}

// asksForJSON finds -o json in a command line that could not be parsed as a whole.
func asksForJSON(args []string) bool {
	for i, arg := range args {
		if (arg == "-o" || arg == "--output") && i+1 < len(args) {
			arg += "=" + args[i+1]
		}
		if slices.Contains([]string{"-ojson", "-o=json", "--output=json"}, arg) {
			return true
		}
	}
	return false
}
