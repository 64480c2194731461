package model

// A theme is a few objects that bear on one another, and the odds, in percent, of what happens to them. A history
// keeps to one theme, so that its steps meet on the same objects.
type theme struct {
	names []name
	// theirs, if set, are the only objects that another application has or that someone creates.
	theirs []name
	// hooks, protections and failures are the odds that a manifest is a hook, has a protection, or has pods that do not work.
	hooks, protections, failures int
	// force scales the odds of Force, of Replace and of changes that the server refuses.
	force int
	// drops are the odds that a manifest is left out of the next revision, and teardowns that all of them are.
	drops, teardowns int
	// rivals, plants and edits are the odds that, before an operation, another application syncs, someone creates an
	// object, or someone does one of the actions to an object.
	rivals, plants, edits int
	actions               []action
	// cuts are the odds that an operation is terminated or abandoned early.
	cuts int
	// dependencies are the odds that a manifest depends on a given other.
	dependencies int
	// options are those of which most manifests have one, and appOptions those of which most operations have one.
	options, appOptions []string
	// usesAll has a workload use every object that is rendered with it, and not a new choice in each revision.
	usesAll bool
	// whenChanged are the odds that a hook runs only when it has changed, and growth that a claim template changes its size.
	whenChanged, growth int
	// awaits are the odds that an operation depends on the other application, and intrusions that it meets an intruder.
	awaits, intrusions int
}

var (
	settings  = name{configMap, "settings"}
	flags     = name{configMap, "flags"}
	password  = name{secret, "password"}
	runner    = name{account, "runner"}
	web       = name{deployment, "web"}
	database  = name{statefulSet, "db"}
	migration = name{job, "migrate"}
	storage   = name{claim, "storage"}
	readers   = name{binding, "readers"}
	// finalized has a finalizer in its manifest.
	finalized = name{widget, "finalized"}
	annexed   = name{configMap, "annexed"}

	otherInventory = name{configMap, "syncline-" + otherApp}
	otherHistory   = name{configMap, "syncline.history-" + otherApp}
)

var (
	anyEdit     = []action{remove, swap, forbid, keep, misspell, unlabel, untrack, mistrack, adopt, slowDown}
	markEdits   = []action{unlabel, unlabel, untrack, mistrack, adopt, adopt, misspell}
	protections = []action{forbid, keep, misspell}
	podEdits    = []action{pinPods, pinPods, pinPods, unpinPods}
	lateEdits   = []action{clone, clone, clone, clone, release, release, remove, withdraw}
	races       = []action{swap, forbid, keep}
)

var themes = []theme{
	// Workloads and what they use.
	{names: []name{web, settings, flags, password}, failures: 20, drops: 30, edits: 50, actions: podEdits, cuts: 5},
	{names: []name{web, database, runner, {priorityClass, "high"}, storage}, protections: 25, drops: 30, edits: 30, actions: podEdits},
	{names: []name{{cronJob, "report"}, migration, settings, password}, hooks: 10, protections: 40, failures: 20, force: 10, drops: 30, teardowns: 20},

	// Hooks beside others' objects, hooks that hold data, and hooks in operations that fail or are terminated.
	{names: []name{{job, "check-"}, settings, password}, hooks: 80, protections: 10, failures: 30, force: 10, drops: 15, rivals: 35, plants: 15},
	{names: []name{migration, settings, storage, {volume, "disk"}}, hooks: 80, protections: 15, failures: 30, force: 10, drops: 15, plants: 10},
	{names: []name{migration, settings, password}, hooks: 90, protections: 30, failures: 70, drops: 5, edits: 30, actions: protections, cuts: 10},
	{names: []name{migration, storage, settings}, hooks: 90, protections: 25, failures: 80, drops: 5, cuts: 25},
	{names: []name{migration, annex, annexed, widgets, finalized}, hooks: 55, protections: 10, failures: 40, drops: 10, rivals: 15},
	{names: []name{migration, annex}, theirs: []name{annexed}, hooks: 90, failures: 60, rivals: 60},

	// Recreation.
	{names: []name{settings, readers, storage}, hooks: 5, protections: 45, force: 80, drops: 5, edits: 20, actions: protections},
	{names: []name{web, readers, password}, hooks: 5, protections: 15, force: 80, drops: 10, rivals: 30, plants: 10, cuts: 5},
	{names: []name{settings, storage, {volume, "disk"}}, protections: 15, force: 100},
	{names: []name{database}, protections: 10, force: 100},

	// Namespaces, CRDs and what they hold.
	{names: []name{widgets, finalized, web}, theirs: []name{{widget, "plain"}}, protections: 15, drops: 10, teardowns: 50, plants: 50},
	{names: []name{annex, annexed}, theirs: []name{{configMap, "annexed-too"}}, protections: 30, drops: 25, teardowns: 35, rivals: 30},

	// Marks and protections, renamed objects, and another application's records.
	{names: []name{settings, password, runner}, protections: 10, drops: 30, edits: 80, actions: markEdits},
	{names: []name{settings, password, runner, readers}, hooks: 10, protections: 55, drops: 40, teardowns: 10},
	{names: []name{settings, flags, {service, "old"}, {service, "new"}}, drops: 50, edits: 70, actions: []action{slowDown}},
	{names: []name{settings, otherInventory, otherHistory}, hooks: 25, force: 40, drops: 40, rivals: 50, plants: 30},

	// Dependencies.
	{names: []name{settings, web, flags, password}, dependencies: 45, protections: 20, failures: 15, drops: 30, teardowns: 20, edits: 50, actions: []action{slowDown}},
	{names: []name{flags, migration, finalized, annexed, widgets, annex, web}, dependencies: 25, hooks: 15, force: 20, drops: 20, teardowns: 25, cuts: 5},

	// Life-cycle options, a wait for another application, and hooks that do not always run.
	{
		names: []name{tunable, password, readers}, hooks: 8, protections: 25, force: 40, drops: 20, rivals: 10, plants: 20, intrusions: 30,
		edits: 50, actions: []action{keepByHand, forbid, control, swap},
		options:    []string{"CreateOnly=true", "CreateOnly=true", "TakeOver=never", "TakeOver=unowned"},
		appOptions: []string{"CreateOnly=true", "TakeOver=unowned", "ServerSideApply=true"},
	},
	{
		names: []name{web, tunable, password}, theirs: []name{{deployment, "api"}}, usesAll: true, failures: 15, force: 25, drops: 5,
		rivals: 35, awaits: 30, edits: 70, actions: []action{tinker, tinker, tinker, keepByHand, clone, remove},
		options: []string{"RestartOnChange=true", "RestartOnChange=true,RevertManualChanges=true"}, appOptions: []string{"RestartOnChange=true"},
	},
	{
		names: []name{database}, protections: 45, force: 15, growth: 80, rivals: 15, edits: 10, actions: protections,
		options: []string{"ExpandClaims=true"}, appOptions: []string{"ExpandClaims=true"},
	},
	{
		names: []name{migration, {job, "check-"}, settings, password}, hooks: 90, whenChanged: 70, protections: 10, failures: 35, drops: 5, cuts: 5,
		appOptions: []string{"HelmHooks=helm"},
	},

	// Some of everything.
	{
		names: []name{web, migration, settings, password, storage, readers}, hooks: 30, protections: 25, failures: 20, force: 30,
		drops: 25, teardowns: 5, rivals: 15, plants: 15, edits: 40, actions: anyEdit, cuts: 10,
	},
}

// Themes returns the number of kinds of history. That many consecutive seeds have one of each.
func Themes() uint64 { return uint64(len(themes)) }
