package main

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

// The values of -o.
const (
	outputText = "text"
	outputJSON = "json"
	outputYAML = "yaml"
	// outputMermaid is a flowchart.
	outputMermaid = "mermaid"
	// outputMarkdown is a comment for a pull request.
	outputMarkdown = "markdown"
)

// flags is the command line. Most of it lands directly in the library's own types.
type flags struct {
	path string
	// files are the FILE arguments of the verb health.
	files []string
	// entry is the ID that rollback restores.
	entry int64

	source      sourceFlags
	credentials credentialFlags
	loop        loopFlags
	review      reviewFlags
	dir         render.DirOptions
	app         sync.App
	request     sync.Request

	resources, addedOptions, dependsOn    []string
	namespaceLabels, namespaceAnnotations []string
	fieldManager                          string
	settleTime, graceTime                 time.Duration

	ignoreFiles, healthFiles []string
	sensitiveAnnotations     []string
	knownTypeTexts           []string
	knownTypes               []diff.KnownType

	// These record whether the setting was given, by its flag or by --option. It then overrides the Application's.
	serverSideDiffGiven, mutationWebhookGiven bool

	applicationFile, projectFile string
	globalProjectFiles           []string
	all                          bool
	clustersFile                 string
	argoNamespace                string
	atText                       string
	at                           time.Time

	kubeconfig, context string
	offline             bool
	allNamespaces       bool
	stateFile           string
	output              string
	verbose, quiet      bool

	// parsed has every flag.
	parsed *pflag.FlagSet
	// elsewhere names the flags that concern another render than this session's. A directory of --application is rendered
	// too, and each flag is either for that or for the application's source.
	elsewhere []string
}

// given reports whether the named flag is on the command line, and is meant for this session.
func (f *flags) given(name string) bool {
	return f.parsed.Changed(name) && !slices.Contains(f.elsewhere, name)
}

// text returns the named flag's value.
func (f *flags) text(name string) string { return f.parsed.Lookup(name).Value.String() }

func (f *flags) registerApplication(set *pflag.FlagSet) {
	set.StringVar(&f.app.Name, "app", "", "the application's `NAME`")
	set.StringVarP(&f.app.Namespace, "namespace", "n", "", "the destination `NAMESPACE` (default: the context's, else \"default\")")
	set.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "list the applications of every namespace")
	set.StringArrayVar(&f.app.Options, "option", nil, "a sync option `K=V`, such as ServerSideApply=true (repeatable)")
	set.StringArrayVar(&f.addedOptions, "add-option", nil, "a sync option `K=V` in the place of any of that name, also one of --option (repeatable)")
	set.StringArrayVar(&f.dependsOn, "depends-on", nil, "sync only once the application `NAMESPACE/APP` has succeeded and is ready (repeatable)")
	set.StringVar(&f.app.InventoryNamespace, "inventory-namespace", "", "the `NAMESPACE` of the inventory (default: the destination)")
	set.StringArrayVar(&f.namespaceLabels, "namespace-label", nil, "a label `K=V` of the namespace, with CreateNamespace=true (repeatable)")
	set.StringArrayVar(&f.namespaceAnnotations, "namespace-annotation", nil, "an annotation `K=V` of the namespace, likewise (repeatable)")
	set.StringVar(&f.app.MigrationManager, "migration-manager", "", "the `MANAGER` whose fields to take over, such as helm (default: kubectl's)")
	set.StringVar(&f.fieldManager, "field-manager", "", "the `MANAGER` under which fields are written (default \"syncline\")")
}

func (f *flags) registerOperation(set *pflag.FlagSet) {
	set.StringArrayVar(&f.resources, "resource", nil, "only this `OBJECT`, as KIND/NAME or GROUP:KIND:NAME, and no hooks (repeatable)")
	set.StringVar(&f.request.ExpectPlan, "expect-plan", "", "start only if the operation would do what the plan with this `DIGEST` showed")
	set.BoolVar(&f.request.Prune, "prune", false, "delete the application's objects that are no longer desired")
	set.BoolVar(&f.request.AllowEmpty, "allow-empty", false, "prune even if no object is desired")
	set.BoolVar(&f.request.Confirmed, "confirm", false, "approve the deletions that Prune=confirm and Delete=confirm hold back")
	set.BoolVar(&f.request.Force, "force", false, "delete and create the objects that cannot be updated")
	set.BoolVar(&f.request.DryRun, "dry-run", false, "have the server try every write, and change nothing")
	set.BoolVar(&f.request.Preempt, "preempt", false, "supersede another's running operation at once, instead of waiting for it")
	set.BoolVar(&f.request.Wait, "wait", false, "also wait for the last wave to be healthy")
	set.BoolVar(&f.loop.rollbackOnFailure, "rollback-on-failure", false, "after a failure, go back to the latest revision that became healthy; implies --wait")
	set.DurationVar(&f.request.Timeout, "timeout", 0, "fail after this long, such as 5m; in run, fail each sync (default: no limit)")
	set.DurationVar(&f.request.WaveTimeout, "wave-timeout", 0, "fail a wave after this long (default: no limit)")
	set.DurationVar(&f.settleTime, "settle-time", 0, "distrust a changed custom object's status for this long, if it has no observed generation (default 10s)")
	set.DurationVar(&f.graceTime, "grace-time", 0, "bear with a Degraded object that may recover for this long; 0 means not at all (default 30s)")
	set.StringVar(&f.stateFile, "state", "", "store the operation in `FILE`, and resume an unfinished one found there")
}

func (f *flags) registerGeneral(set *pflag.FlagSet) {
	set.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig `FILE` (default: as in kubectl)")
	set.StringVar(&f.context, "context", "", "the kubeconfig's `CONTEXT` (default: the current one)")
	set.BoolVar(&f.offline, "offline", false, "use an empty in-memory cluster")
	set.StringVarP(&f.output, "output", "o", outputText, "the `FORMAT`")
	set.BoolVarP(&f.verbose, "verbose", "v", false, "fold nothing, list ignored differences and fields added by hand, and write debug logs and the server's warnings to standard error")
	set.BoolVarP(&f.quiet, "quiet", "q", false, "fold what is unchanged or repeated, as on a terminal")
}

// check finds every mistake that the library does not, and completes the application's settings.
func (f *flags) check(v verb) error {
	var c usageCheck
	c.require(f.app.Name != "" || f.applicationFile != "" || v.appOptional || f.given("base"), "%s needs --app NAME or --application FILE", v.name)
	c.require(f.stateFile != "" || v.name != "terminate", "terminate needs --state FILE")
	c.require(slices.Contains(formatsOf(v.name), f.output), "-o must be %s, not %q", alternatives(formatsOf(v.name)), f.output)
	// An unset shell variable must not let an operation through unchecked, and neither may a verb that cannot check it.
	c.require(!f.given("expect-plan") || f.request.ExpectPlan != "", "--expect-plan needs a value")
	c.require(!f.given("expect-plan") || v.name == "sync" || v.name == "plan", "--expect-plan is for sync and plan, not for %s", v.name)
	c.require(!f.allNamespaces || v.name == "list" && f.applicationFile == "", "-A is for list without --application")
	c.require(f.request.Timeout >= 0, "--timeout must not be negative")
	c.require(f.request.WaveTimeout >= 0, "--wave-timeout must not be negative")
	c.require(f.settleTime >= 0, "--settle-time must not be negative")
	c.require(f.graceTime >= 0, "--grace-time must not be negative")

	// --add-option extends the application's options and not the request's, so that comparisons and the loop use it too.
	f.app.Options = append(withoutOptions(f.app.Options, f.addedOptions), f.addedOptions...)

	for _, text := range f.dependsOn {
		namespace, name, found := strings.Cut(text, "/")
		c.require(found && namespace != "" && name != "", "--depends-on must be NAMESPACE/APP, not %q", text)
		f.app.DependsOn = append(f.app.DependsOn, sync.AppRef{Namespace: namespace, Name: name})
	}

	pairs := func(flag string, list []string) map[string]string {
		parsed := map[string]string{}
		for _, item := range list {
			key, value, found := strings.Cut(item, "=")
			c.require(found && key != "", "%s must be KEY=VALUE, not %q", flag, item)
			parsed[key] = value
		}
		return parsed
	}
	if len(f.namespaceLabels)+len(f.namespaceAnnotations) > 0 {
		f.app.NamespaceMetadata = &sync.NamespaceMetadata{
			Labels:      pairs("--namespace-label", f.namespaceLabels),
			Annotations: pairs("--namespace-annotation", f.namespaceAnnotations),
		}
	}
	return errors.Join(c.err(), f.checkReview(v), f.checkJudging(), f.checkPolicy(v), f.checkSource(v), f.checkLoop(v), f.checkAll(v))
}

func (f *flags) createsNamespace() bool {
	set, _ := options.ParseApplication(f.app.Options) // the engine reports bad options
	return options.Effective{Application: set}.Get(options.CreateNamespace).IsTrue()
}

// patience converts a duration flag for the library, where zero means the default and a negative value means no wait.
// Offline the default is no wait, as there is no controller to wait for.
func (f *flags) patience(flag string, value time.Duration) time.Duration {
	if value == 0 && (f.given(flag) || f.offline) {
		return -1
	}
	return value
}
