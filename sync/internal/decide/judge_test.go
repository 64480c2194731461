package decide_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fixture"
)

type texts = []string

func ExampleJudge_MayDelete() {
	e := fixture.Scene{
		Desired: texts{"Deployment web; pod.imagePullSecrets: [{name: registry}]"},
		Ours:    texts{"Secret old", "Secret registry"},
		Request: desired.Request{Prune: true},
	}.Open()
	for _, name := range []string{"Secret old", "Secret registry"} {
		verdict := e.Judge().MayDelete(decide.Deletion{Purpose: decide.ToPrune, Live: e.Cluster.Object(fixture.Key(name))})
		if permit := verdict.Permit(); permit != nil {
			fmt.Println(name, "goes, with the propagation", permit.Propagation())
		} else {
			fmt.Println(name, "stays, because", verdict.Keep)
		}
	}
	// Output:
	// Secret old goes, with the propagation Foreground
	// Secret registry stays, because the manifest of apps/Deployment prod/web still refers to it
}

// describe puts all of a verdict into one line.
func describe(v decide.Verdict) string {
	switch permit := v.Permit(); {
	case permit != nil && v.Resends():
		return "delete " + string(permit.Propagation()) + " again" + v.Keep
	case permit != nil && permit.SparesClaims():
		return "delete " + string(permit.Propagation()) + " sparing claims" + v.Keep
	case permit != nil:
		return "delete " + string(permit.Propagation()) + v.Keep
	case v.NeedsConfirmation:
		return "confirm"
	case v.Keep == "":
		return "no request"
	case v.Err != nil:
		return string(v.Err.Code) + ": " + v.Keep
	case v.PutOff() && v.Use.Ending:
		return "soon: " + v.Keep
	case v.PutOff():
		return "later: " + v.Keep
	case v.Use != nil:
		return "in use: " + v.Keep
	case v.Expected:
		return "expected: " + v.Keep
	default:
		return "drift: " + v.Keep
	}
}

func TestMayDelete(t *testing.T) {
	const (
		prune, uninstall, force, rebind = decide.ToPrune, decide.ToUninstall, decide.ToForce, decide.ToRebind
		replace, cleanUp                = decide.ToReplaceHook, decide.ToCleanUpHook

		cm, claim, ns, db = "ConfigMap a", "PersistentVolumeClaim a", "Namespace annex", "StatefulSet db"
		ours, hook        = "; app: shop", "; hook: PreSync"
		uses              = "; pod.volumes: [{name: v, configMap: {name: a}}]"
		mayUse            = "; pod.volumes: [{name: v, configMap: {name: a, optional: true}}]"
		podOfWeb          = "Pod web-1; metadata.labels: {app: web}"
		rollingOut        = "; metadata.generation: 2; status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1}"
		inForeground      = fixture.Terminating + "; metadata.finalizers: [foregroundDeletion, example.com/hold]"
	)
	forbidList := func(text string) func(*fixture.Engine) {
		return func(e *fixture.Engine) { e.Cluster.Forbid(fake.VerbList, fixture.Key(text).GroupKind(), "") }
	}
	failList := func(kind string) func(*fixture.Engine) {
		return func(e *fixture.Engine) {
			e.Cluster.Intercept(func(r fake.Request) error {
				if r.Verb == fake.VerbList && r.Key.Kind == kind {
					return errors.New("connection reset")
				}
				return nil
			})
		}
	}
	for name, c := range map[string]struct {
		purpose decide.Purpose
		// live is the object that is judged, and want a regular expression for the whole verdict.
		live, want                     string
		desired, ours, others, options texts
		arrange                        func(*fixture.Engine)
	}{
		"prune":                      {purpose: prune, live: cm + ours, want: "delete Foreground"},
		"prune by the policy":        {purpose: prune, live: cm + ours, options: texts{"PrunePropagationPolicy=orphan"}, want: "delete Orphan"},
		"prune that is off":          {purpose: prune, live: cm + ours, arrange: func(e *fixture.Engine) { e.Request.Prune = false }, want: "drift: pruning is off"},
		"prune that is not selected": {purpose: prune, live: cm + ours, arrange: func(e *fixture.Engine) { e.Request.Resources = []cluster.Key{fixture.Key(db)} }, want: "drift: it is not selected"},
		"prune under way":            {purpose: prune, live: cm + ours + inForeground, want: "no request"},
		"prune with a new policy":    {purpose: prune, live: cm + ours + inForeground, options: texts{"PrunePropagationPolicy=background"}, want: "delete Background again"},
		"uninstall":                  {purpose: uninstall, live: cm + ours, desired: texts{cm}, want: "delete Foreground"},
		"rebind":                     {purpose: rebind, live: "RoleBinding a" + ours, want: "delete Background"},

		"prune without marks":       {purpose: prune, live: cm, want: "expected: it no longer belongs.*"},
		"prune without the label":   {purpose: prune, live: cm + ours + "; metadata.labels: {}", want: "expected: it no longer belongs.*"},
		"prune of copied marks":     {purpose: prune, live: cm + ours + "; metadata.name: copy", want: "expected: it no longer belongs.*"},
		"adoption without a label":  {purpose: prune, live: cm + ours + "; metadata.labels: {}", arrange: func(e *fixture.Engine) { e.Request.Adopt, e.App.Owner.Argo.Instance = true, "shop" }, want: "delete Foreground"},
		"prune of a history":        {purpose: prune, live: "Secret syncline.history-blog" + ours, want: "expected: it is the inventory or the history.*"},
		"prune with an owner":       {purpose: prune, live: cm + ours + "; metadata.ownerReferences: [{kind: Pod, name: p}]", want: "expected: it has an owner.*"},
		"prune of a hook":           {purpose: prune, live: cm + ours + hook, want: "expected: it is a hook.*"},
		"prune of Skip":             {purpose: prune, live: cm + ours + "; hook: Skip", want: "expected: it is marked Skip"},
		"uninstall of Skip":         {purpose: uninstall, live: cm + ours, desired: texts{cm + "; hook: Skip"}, want: "expected: it is marked Skip"},
		"uninstall of a rival's":    {purpose: uninstall, live: cm + "; app: blog", want: "expected: it no longer belongs.*"},
		"force without marks":       {purpose: force, live: cm, desired: texts{cm}, want: "delete Background"},
		"force of a rival's":        {purpose: force, live: cm + "; app: blog", desired: texts{cm + "; options: Force=true"}, want: "NotOwned: it belongs to the application blog.*"},
		"rebind of a rival's":       {purpose: rebind, live: "RoleBinding a; app: blog", want: "NotOwned: .*"},
		"hook over a stranger":      {purpose: replace, live: cm, desired: texts{cm + hook}, want: "expected: it is neither a hook nor.*"},
		"hook over an unowned hook": {purpose: replace, live: cm + hook, desired: texts{cm + hook}, want: "delete Foreground"},
		"hook over a rival's hook":  {purpose: replace, live: cm + hook + "; app: blog", desired: texts{cm + hook}, want: "NotOwned: .*"},
		"clean-up of a stranger":    {purpose: cleanUp, live: cm + hook + "; policy: HookSucceeded", want: "expected: it no longer belongs.*"},

		"prune with Prune=false":          {purpose: prune, live: cm + ours + "; options: Prune=false,Force=true", want: "drift: its deletion is switched off"},
		"prune with Delete=false":         {purpose: prune, live: cm + ours + "; options: Delete=false", want: "delete Foreground"},
		"prune with keep":                 {purpose: prune, live: cm + ours + "; helm:  Keep", want: "drift: .*resource-policy: keep"},
		"prune with a typo":               {purpose: prune, live: cm + ours + "; options: Prun=false", want: "drift: its options hold something unknown.*"},
		"uninstall with Prune=false":      {purpose: uninstall, live: cm + ours + "; options: Prune=false", want: "delete Foreground"},
		"uninstall with Delete=false":     {purpose: uninstall, live: cm + ours, options: texts{"Delete=false"}, want: "drift: its deletion is switched off"},
		"uninstall, newly protected":      {purpose: uninstall, live: cm + ours, desired: texts{cm + "; options: Delete=false"}, want: "drift: its manifest has Delete=false"},
		"force with Prune=false":          {purpose: force, live: cm + ours + "; options: Prune=false", desired: texts{cm}, want: "drift: it is protected by Prune=false.*"},
		"force with the app's protection": {purpose: force, live: cm + ours, desired: texts{cm}, options: texts{"Delete=false"}, want: "drift: it is protected by Delete=false.*"},
		"force, newly protected":          {purpose: force, live: cm + ours, desired: texts{cm + "; helm: keep"}, want: "drift: its manifest protects it.*"},
		"force by its own option":         {purpose: force, live: cm + ours + "; helm: keep", desired: texts{cm + "; options: Force=true"}, want: "delete Background"},
		"force by a withdrawn option":     {purpose: force, live: cm + ours + "; helm: keep; options: Force=true", desired: texts{cm}, want: "drift: it is protected.*"},
		"force with a typo":               {purpose: force, live: cm + ours + "; options: Prun=false", desired: texts{cm}, want: "InvalidInput: .*correct them on the live object"},
		"rebind with keep":                {purpose: rebind, live: "RoleBinding a; helm: keep" + ours, want: "drift: it is protected.*"},
		"hook with keep":                  {purpose: replace, live: cm + ours + hook + "; helm: keep", desired: texts{cm + hook}, want: "drift: it is protected.*"},
		"hook with the app's protection":  {purpose: replace, live: cm + ours + hook, desired: texts{cm + hook}, options: texts{"Prune=false"}, want: "delete Foreground"},
		"hook over a protected object":    {purpose: replace, live: cm + ours + "; options: Delete=false", desired: texts{cm + hook}, want: "NotOwned: .*has the hook's name.*"},
		"clean-up with Delete=false":      {purpose: cleanUp, live: "Job a; policy: HookSucceeded; options: Delete=false" + ours + hook, want: "drift: it is protected.*"},

		"prune to confirm":     {purpose: prune, live: cm + ours + "; options: Prune=confirm", want: "confirm"},
		"prune, confirmed":     {purpose: prune, live: cm + ours + "; options: Prune=confirm", arrange: func(e *fixture.Engine) { e.Request.Confirmed = true }, want: "delete Foreground"},
		"uninstall to confirm": {purpose: uninstall, live: cm + ours, desired: texts{cm + "; options: Delete=confirm"}, want: "confirm"},
		"force to confirm":     {purpose: force, live: cm + ours + "; options: Prune=confirm", desired: texts{cm}, want: "confirm"},

		"force of a claim":             {purpose: force, live: claim + ours, desired: texts{claim}, want: "expected: it holds data.*"},
		"force that a claim asks for":  {purpose: force, live: claim + ours, desired: texts{claim + "; options: Force=true"}, want: "delete Background"},
		"claim as a hook":              {purpose: replace, live: claim + ours + hook, desired: texts{claim + hook}, want: "expected: it is a hook that holds data.*"},
		"claim as a hook, by a policy": {purpose: replace, live: claim + ours + hook, desired: texts{claim + hook + "; policy: BeforeHookCreation"}, want: "delete Foreground"},
		"clean-up of a claim":          {purpose: cleanUp, live: claim + ours + hook + "; policy: HookSucceeded", want: "delete Foreground"},
		"clean-up by another policy":   {purpose: cleanUp, live: claim + ours + hook + "; policy: HookFailed", want: "expected: it is a hook that holds data.*"},
		"uninstall of a hook's claim":  {purpose: uninstall, live: claim + ours + hook, want: "expected: .*or Delete=true.*"},
		"StatefulSet, same selector":   {purpose: force, live: db + ours, desired: texts{db}, want: "delete Orphan"},
		"StatefulSet, new selector":    {purpose: force, live: db + ours, desired: texts{db + "; spec.selector.matchLabels: {app: new}"}, want: "delete Background sparing claims"},

		"CRD":                           {purpose: prune, live: fixture.WidgetCRD + ours, options: texts{"Prune=true"}, want: "expected: deleting a CRD.*"},
		"CRD that allows it":            {purpose: prune, live: fixture.WidgetCRD + ours + "; options: Prune=true", want: "delete Foreground"},
		"CRD of a desired object":       {purpose: prune, live: fixture.WidgetCRD + ours + "; options: Prune=true", desired: texts{"Widget w"}, want: "expected: .*Widget prod/w"},
		"Namespace":                     {purpose: prune, live: ns + ours, others: texts{ns}, ours: texts{"Secret annex/s"}, want: "delete Foreground"},
		"Namespace of a kept object":    {purpose: prune, live: ns + ours, others: texts{ns}, ours: texts{"Secret annex/s; helm: keep"}, want: "expected: .*Secret annex/s, which stays.*"},
		"Namespace to confirm":          {purpose: prune, live: ns + ours, others: texts{ns}, ours: texts{"Secret annex/s; options: Prune=confirm"}, want: "confirm"},
		"Namespace with a gap":          {purpose: prune, live: ns + ours, others: texts{ns}, ours: texts{"Secret annex/s"}, arrange: forbidList("Secret s"), want: "expected: not all .* could be listed"},
		"Namespace, neighbours hidden":  {purpose: prune, live: ns + ours, arrange: forbidList(cm), want: "expected: it cannot be checked.*"},
		"Namespace, neighbours unknown": {purpose: prune, live: ns + ours, arrange: failList("ConfigMap"), want: "Unavailable: .*connection reset"},
		"Namespace of the inventory":    {purpose: prune, live: "Namespace prod" + ours, want: "expected: it holds the application's inventory"},
		"Namespace as a hook":           {purpose: cleanUp, live: ns + ours + hook + "; policy: HookSucceeded", others: texts{ns}, ours: texts{"Secret annex/s"}, want: "expected: .*only a prune may delete it"},
		"Namespace, manifests unread":   {purpose: cleanUp, live: ns + ours + hook + "; policy: HookSucceeded", arrange: func(e *fixture.Engine) { e.Set = nil }, want: "expected: the manifests could not be read.*"},
		"Namespace of a neighbour": {purpose: uninstall, live: ns + ours, want: "expected: another application uses it.*syncline-blog", arrange: func(e *fixture.Engine) {
			e.Record("blog", inventory.Contents{Namespaces: texts{"annex"}})
		}},
		"Namespace of a patched object": {purpose: uninstall, live: ns + ours, others: texts{ns, "Secret annex/s"}, want: "expected: .*did not create", arrange: func(e *fixture.Engine) {
			e.Record("shop", inventory.Contents{Patched: []cluster.Key{fixture.Key("Secret annex/s")}})
		}},

		"used by a manifest":          {purpose: prune, live: cm + ours, desired: texts{"CronJob web" + uses}, want: "in use: the manifest of .*web.*"},
		"used by a hook":              {purpose: prune, live: cm + ours, desired: texts{"Job web" + hook + uses}, want: "in use: .*"},
		"used optionally":             {purpose: prune, live: cm + ours, desired: texts{"Deployment web" + mayUse}, ours: texts{"Deployment web" + mayUse}, want: "delete Foreground"},
		"used by the old template":    {purpose: prune, live: cm + ours, desired: texts{"Deployment web"}, ours: texts{"Deployment web" + uses}, want: "later: apps/Deployment prod/web still uses it"},
		"used by an old pod":          {purpose: prune, live: cm + ours, ours: texts{"Deployment web"}, others: texts{podOfWeb + uses}, want: "later: Pod prod/web-1 still uses it"},
		"used by a stopping pod":      {purpose: prune, live: cm + ours, ours: texts{"Deployment web"}, others: texts{podOfWeb + uses + fixture.Terminating}, want: "soon: Pod .*"},
		"used by a finished pod":      {purpose: prune, live: cm + ours, ours: texts{"Deployment web"}, others: texts{podOfWeb + uses + "; status.phase: Failed"}, want: "delete Foreground"},
		"used by another's pod":       {purpose: prune, live: cm + ours, ours: texts{"Deployment web"}, others: texts{"Pod debug" + uses}, want: "delete Foreground"},
		"used by a kept workload":     {purpose: prune, live: cm + ours, ours: texts{"Deployment a" + uses, "Deployment b; helm: keep" + uses}, want: "in use: apps/Deployment prod/b .*"},
		"pods hidden in a rollout":    {purpose: prune, live: cm + ours, ours: texts{"Deployment web" + rollingOut}, arrange: forbidList("Pod p"), want: "later: .*has not finished its rollout.*"},
		"pods hidden after a rollout": {purpose: prune, live: cm + ours, ours: texts{"Deployment web"}, arrange: forbidList("Pod p"), want: "delete Foreground"},
		"workloads hidden":            {purpose: prune, live: cm + ours, ours: texts{"Deployment web" + uses}, arrange: forbidList("Deployment d"), want: "in use: not all .* could be listed.*"},
		"used by a skipped workload":  {purpose: prune, live: cm + ours, desired: texts{"Deployment web; hook: Skip"}, ours: texts{"Deployment web" + uses}, want: "in use: .*"},
		"pods unknown":                {purpose: prune, live: cm + ours, ours: texts{"Deployment web"}, arrange: failList("Pod"), want: "Unavailable: .*connection reset"},
		"uninstall of what is used":   {purpose: uninstall, live: cm + ours, ours: texts{"Deployment web" + uses}, want: "delete Foreground"},
	} {
		t.Run(name, func(t *testing.T) {
			e := fixture.Scene{
				Desired: c.desired, Ours: c.ours, Others: c.others, Options: c.options,
				Request: desired.Request{Prune: true, Delete: c.purpose == uninstall},
			}.Open()
			if c.arrange != nil {
				c.arrange(e)
			}
			judged := fixture.Object(c.live)
			verdict := e.Judge().MayDelete(decide.Deletion{Purpose: c.purpose, Live: judged, Policy: hooks.HookSucceeded})
			assert.Regexp(t, "^"+c.want+"$", describe(verdict))
			if permit := verdict.Permit(); permit != nil {
				assert.Same(t, judged, permit.Object())
			}
		})
	}
}

func TestAReleaseIsNeverADeletion(t *testing.T) {
	e := fixture.Scene{Request: desired.Request{Prune: true}}.Open()
	verdict := e.Judge().MayDelete(decide.Deletion{Purpose: decide.ToPrune, Live: fixture.Object("Namespace prod"), Release: true})
	assert.Equal(t, "no request", describe(verdict))
}

func TestRemovalsAreWhatIsNotDesiredAndCostOneListForEachPlace(t *testing.T) {
	e := fixture.Scene{
		Desired: texts{"Secret wanted", "Job ; metadata.generateName: migrate-; hook: PreSync"},
		Ours:    texts{"Secret wanted", "Secret a", "Secret b; helm: keep", "Secret c", "Job migrate-1; metadata.generateName: migrate-; hook: PreSync"},
		Others:  texts{"Secret theirs; app: blog"},
		Request: desired.Request{Prune: true},
	}.Open()
	removals, err := e.Judge().Removals()
	require.NoError(t, err)
	due := map[string]bool{}
	for _, r := range removals.All {
		due[r.Key.Name] = r.Due()
	}
	assert.Equal(t, map[string]bool{"a": true, "b": false, "c": true}, due)
	assert.Equal(t, texts{"get ConfigMap prod/syncline-shop", "list Secret prod", "list batch/Job prod"}, fixture.Lines(e.Cluster.Requests()))
}
