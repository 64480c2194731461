package preflight_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/fixture"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/preflight"
	"github.com/syncline-io/syncline/sync/internal/schedule"
)

type texts = []string

func ExampleChecker_Check() {
	e := fixture.Scene{Desired: texts{"Service web"}, Ours: texts{"Secret old"}, Request: desired.Request{Prune: true}}.Open()
	e.Cluster.Forbid(fake.VerbCreate, object.Service, "prod")
	e.Cluster.Forbid(fake.VerbDelete, object.Secret, "prod")
	reasons, _ := checker(e).Check(context.Background(), e.Tasks(), false)
	fmt.Println(reasons)
	// Output:
	// [permission: Secret prod/old: nothing is written, because requests would be forbidden: the account cannot create resource "services" in the namespace "prod"; the account cannot delete resource "secrets" in the namespace "prod": grant these rights]
}

func checker(e *fixture.Engine) preflight.Checker {
	return preflight.Checker{Request: e.Request, Set: e.Set, Reader: e.Reader, Writer: e.Writer, Bookkeeper: e.Cluster, Concurrency: 1}
}

// refusals returns all the reasons not to start, as one error.
func refusals(t *testing.T, e *fixture.Engine) error {
	defer func() { assert.Empty(t, e.Cluster.Writes()) }()
	reasons, _ := checker(e).Check(t.Context(), e.Tasks(), false)
	return fault.Join(reasons...)
}

func TestLimitsTakeTheLargestValidValueAndRefuseTheNext(t *testing.T) {
	e := fixture.Scene{}.Open()
	letters := func(n int) string { return strings.Repeat("a", n) }
	named := func(format string) func(int) string {
		return func(n int) string { return fmt.Sprintf(format, letters(n)) }
	}
	for _, c := range []struct {
		text  func(int) string
		limit int
		want  string
	}{
		{named("ConfigMap %s"), 253, "its name"},
		{named("Service %s"), 63, "its name"},
		{named("Namespace %s"), 63, "its name"},
		{named("StatefulSet db; metadata.name: %s"), 63, "its name"},
		{named("Job %s"), 63, "its name"},
		{named("Job %s; spec.manualSelector: true"), 253, "its name"},
		{named("CronJob %s"), 52, "its name"},
		{named("Secret %s/s"), 63, "its namespace"},
		{named("Secret s; metadata.labels.%s: v"), 63, "the label key"},
		{named("Secret s; metadata.labels.k: %s"), 63, "the value of the label"},
		{named("Secret s; metadata.annotations.%s: v"), 63, "the annotation key"},
		{named("Secret s; metadata.annotations.k: %s"), 1<<18 - len("k"), "the annotations have 262145 bytes"},
		{named("Deployment d; spec.template.metadata.labels.k: %s"), 63, "in its pod template"},
		{named("CronJob c; pod.initContainers: [{name: %s}]"), 63, "in initContainers"},
		{named("Pod p; pod.volumes: [{name: %s}]"), 63, "in volumes"},
		{named("Pod p; pod.containers: [{name: c, ports: [{name: %s}]}]"), 15, "the port name"},
		{named("ConfigMap c; data.%s: v"), 253, "the key of data"},
		{named("ConfigMap c; binaryData.b: YWJj; data.k: %s"), 1<<20 - len("abc"), "its values have 1048577 bytes"},
		{named("Secret s; data.k: YWJj; stringData.k: %s"), 1 << 20, "its values have 1048577 bytes"},
		{func(n int) string {
			return "Secret s; data.k: " + base64.StdEncoding.EncodeToString([]byte(letters(n)))
		}, 1 << 20, "its values have 1048577 bytes"},
	} {
		check := func(n int) error {
			set, _ := fixture.Scene{Desired: texts{c.text(n)}}.Resolve()
			creation := &decide.Decision{Object: set.Targets[0], Action: decide.Create}
			reasons, _ := checker(e).Check(t.Context(), []schedule.Task{{Decision: creation}}, false)
			return fault.Join(reasons...)
		}
		assert.NoError(t, check(c.limit), c.text(1))
		assert.ErrorContains(t, check(c.limit+1), c.want, c.text(1))
	}
	assert.Empty(t, e.Cluster.Requests())
}

func TestEveryFaultyManifestIsNamedAndNoSecretShown(t *testing.T) {
	err := refusals(t, fixture.Scene{Desired: texts{
		"Secret env; stringData: {'TOKEN=correct-horse': ''}", "Service web; spec.prots: []", "Widget w; spec.colour: red", fixture.WidgetCRD,
		"Role system:Reader", "Service lax; spec.prots: []; options: Validate=false",
	}}.Open())
	var named texts
	for _, refusal := range fault.All(err) {
		named = append(named, refusal.Object.Name)
	}
	require.Equal(t, texts{"env", "web", "w"}, named)
	assert.NotContains(t, err.Error(), "correct-horse")
}

func TestARefusedDryRunStopsTheOperationUnlessAnEarlierTaskCanCureIt(t *testing.T) {
	forbidden := func(why string) error { return apierrors.NewForbidden(schema.GroupResource{}, "late", errors.New(why)) }
	invalid := apierrors.NewInvalid(object.ConfigMap, "late", nil)
	for name, c := range map[string]struct {
		// earlier is written, and pruned is deleted, in the wave before the write that the server refuses.
		earlier, pruned string
		answer          error
		stops           bool
	}{
		"invalid":                            {earlier: "Secret s", answer: invalid, stops: true},
		"invalid after a prune":              {pruned: "Secret s", answer: invalid, stops: true},
		"invalid after a hook":               {earlier: "Job j; hook: PreSync", answer: invalid, stops: true},
		"invalid after a hook with rights":   {earlier: "Job j; hook: PreSync; pod.serviceAccountName: admin", answer: invalid, stops: true},
		"immutable after a hook with rights": {earlier: "Job j; hook: PreSync; pod.serviceAccountName: admin", answer: apierrors.NewBadRequest("field is immutable")},
		"invalid after a new webhook":        {earlier: "ValidatingWebhookConfiguration v", answer: invalid},
		"denied after a prune":               {pruned: "Secret s", answer: forbidden("admission webhook denied it"), stops: true},
		"denied after a prune of its kind":   {pruned: "ConfigMap c", answer: forbidden("admission webhook denied it")},
		"denied after any write":             {earlier: "Secret s", answer: forbidden("admission webhook denied it")},
		"over the quota after a prune":       {pruned: "ConfigMap c", answer: forbidden("exceeded quota")},
		"the server cannot be asked":         {earlier: "Secret s", answer: apierrors.NewServiceUnavailable("restarting")},
		"the only write finds out by itself": {answer: invalid},
	} {
		t.Run(name, func(t *testing.T) {
			scene := fixture.Scene{Desired: texts{"ConfigMap late; wave: 1; data.k: v"}, Ours: texts{"ConfigMap late"}, Request: desired.Request{Prune: true}}
			if c.earlier != "" {
				scene.Desired = append(scene.Desired, c.earlier)
			}
			if c.pruned != "" {
				scene.Ours = append(scene.Ours, c.pruned)
			}
			e := scene.Open()
			e.Cluster.Intercept(func(r fake.Request) error {
				if r.DryRun && r.Key.Name == "late" {
					return c.answer
				}
				return nil
			})
			if err := refusals(t, e); c.stops {
				assert.ErrorIs(t, err, c.answer)
			} else {
				assert.NoError(t, err)
			}
		})
	}
}

func TestCourseExcusesOnlyWhatTheOperationWillProvide(t *testing.T) {
	e := fixture.Scene{
		Desired: texts{"Pod p", "ServiceAccount runner", "PriorityClass high", "Widget w", fixture.WidgetCRD + "; spec.names.shortNames: [wd]"},
		Ours:    texts{fixture.WidgetCRD},
	}.Open()
	course := preflight.NewCourse(e.Tasks())
	for why, excused := range map[string]bool{
		`serviceaccount "runner" not found`:         true,
		`serviceaccount "other" not found`:          false,
		"no PriorityClass with name high was found": true,
		"no PriorityClass with name low was found":  false,
	} {
		refusal := apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "p", errors.New(why))
		assert.Equal(t, excused, course.Excuse(e.Set.Get(fixture.Key("Pod p")), refusal) != "", why)
		assert.Equal(t, "its CRD has to be updated first", course.Excuse(e.Set.Get(fixture.Key("Widget w")), refusal))
	}
}

func TestMissingRights(t *testing.T) {
	const first, binding = "Service first; wave: -1", "RoleBinding b; roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: r}"
	for name, c := range map[string]struct {
		desired, ours texts
		// forbidden are verbs with kinds, and want is empty if the operation may start.
		forbidden texts
		want      string
	}{
		"one stage":           {desired: texts{"Secret s", "Service s"}, forbidden: texts{"create Secret"}},
		"a creation":          {desired: texts{first, "Secret s"}, forbidden: texts{"create Secret", "patch Secret"}, want: "create secrets in prod"},
		"an update":           {desired: texts{first, "Secret s; type: t"}, ours: texts{"Secret s"}, forbidden: texts{"create Secret", "patch Secret"}, want: "patch secrets in prod"},
		"a replacement":       {desired: texts{first, "Secret s; options: Replace=true"}, ours: texts{"Secret s"}, forbidden: texts{"update Secret", "patch Secret"}, want: "update secrets in prod"},
		"a hook":              {desired: texts{first, "Job j; hook: Sync; policy: HookSucceeded"}, forbidden: texts{"patch Job", "delete Job"}, want: "delete jobs.batch in prod, patch jobs.batch in prod"},
		"a SyncFail hook":     {desired: texts{first, "Secret s", "Job j; hook: SyncFail"}, forbidden: texts{"create Job"}},
		"a new inventory":     {desired: texts{first, "Secret s"}, forbidden: texts{"create ConfigMap", "update ConfigMap"}, want: "create configmaps in prod"},
		"a growing inventory": {desired: texts{first, "Secret s"}, ours: texts{"Secret s"}, forbidden: texts{"create ConfigMap", "update ConfigMap"}, want: "update configmaps in prod"},
		"in a new Namespace":  {desired: texts{first, "Namespace annex", "Secret annex/s"}, forbidden: texts{"create Secret"}},
		"it may bind a role":  {desired: texts{first, binding, "Secret s"}, forbidden: texts{"create Secret"}},
		"it may not bind one": {desired: texts{first, binding, "Secret s"}, forbidden: texts{"create Secret", "bind Role"}, want: "create secrets in prod"},
	} {
		t.Run(name, func(t *testing.T) {
			e := fixture.Scene{Desired: c.desired, Ours: c.ours}.Open()
			for _, right := range c.forbidden {
				verb, kind, _ := strings.Cut(right, " ")
				e.Cluster.Forbid(fake.Verb(verb), fixture.Key(kind+" any").GroupKind(), "")
			}
			if err := refusals(t, e); c.want == "" {
				assert.NoError(t, err)
			} else {
				var named []string
				for _, right := range regexp.MustCompile(`cannot (\w+) resource "(.+?)" in the namespace "(.+?)"`).FindAllStringSubmatch(fmt.Sprint(err), -1) {
					named = append(named, right[1]+" "+right[2]+" in "+right[3])
				}
				assert.Equal(t, c.want, strings.Join(named, ", "))
			}
		})
	}
}

// namedRole is an account whose only role names one object.
type namedRole struct {
	cluster.Cluster
	name string
}

func (r namedRole) Authorize(_ context.Context, req cluster.AuthorizeRequest) (bool, error) {
	return req.Name == r.name, nil
}

func TestARoleThatNamesTheObjectIsEnough(t *testing.T) {
	for name, enough := range map[string]bool{"old": true, "other": false} {
		e := fixture.Scene{Ours: texts{"Secret old"}, Request: desired.Request{Prune: true}}.Open()
		e.Writer.Cluster = namedRole{e.Cluster, name}
		assert.Equal(t, enough, refusals(t, e) == nil, name)
	}
}

func TestMissingNamespacesAreThoseThatNothingCreates(t *testing.T) {
	e := fixture.Scene{Desired: texts{"Secret s", "Secret lost/s", "Secret annex/s", "Namespace annex"}}.Open()
	warnings := checker(e).MissingNamespaces(t.Context())
	require.Len(t, warnings, 1)
	assert.Equal(t, object.NamespaceKey("lost"), warnings[0].Object)
}
