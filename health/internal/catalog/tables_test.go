package catalog_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/health/internal/catalog"
	"github.com/syncline-io/syncline/health/internal/healthtest"
)

// tables has a table of cases for each API group, under the name that the group has in the index.
type tables map[string][]row

// row is an object, given by its kind and its fields in flow style, with the outcome that it must get and a part of
// the message.
type row struct {
	kind, name, fields string
	want               outcome
	message            string
}

// outcome is a status, with a final Degraded told apart from one that may pass.
type outcome string

const (
	healthy     = outcome(health.Healthy)
	suspended   = outcome(health.Suspended)
	progressing = outcome(health.Progressing)
	missing     = outcome(health.Missing)
	degraded    = outcome(health.Degraded)
	failed      = outcome(health.Degraded + ", final")
	unknown     = outcome(health.Unknown)
)

func outcomeOf(result health.Result) outcome {
	if result.Final {
		return outcome(result.Status + ", final")
	}
	return outcome(result.Status)
}

const changed = "metadata: {generation: 2}, "

var conditions = healthtest.Conditions

func allTables(t *testing.T) tables {
	t.Helper()
	all := tables{}
	for _, some := range []tables{
		argoTables(), cloudTables(), clusterAPITables(), clusterTables(), crossplaneTables(), databaseTables(),
		dataProcessingTables(), deliveryTables(), elasticTables(), fluxTables(), gatewayAPITables(), kruiseTables(),
		kubeVirtTables(), messagingTables(), networkingTables(), observabilityTables(), openShiftTables(),
		promoterTables(), securityTables(), serverlessTables(), storageTables(),
	} {
		for group, rows := range some {
			require.NotContains(t, all, group, "the group has two tables")
			all[group] = rows
		}
	}
	return all
}

func (r row) object(t *testing.T, group string) *unstructured.Unstructured {
	return healthtest.Become(healthtest.Object(t, "kind: Any", r.fields), schema.GroupKind{Group: group, Kind: r.kind})
}

// withNewObjects adds for each kind that an object without a status is Progressing, unless a row named "new" says what
// it is instead.
func withNewObjects(rows []row) []row {
	all := slices.Clone(rows)
	for _, r := range rows {
		if !slices.ContainsFunc(all, func(other row) bool { return other.kind == r.kind && other.name == "new" }) {
			all = append(all, row{kind: r.kind, name: "new", fields: "spec: {}", want: progressing})
		}
	}
	return all
}

func TestTables(t *testing.T) {
	for group, rows := range allTables(t) {
		for _, r := range withNewObjects(rows) {
			t.Run(group+"/"+r.kind+"/"+r.name, func(t *testing.T) {
				obj := r.object(t, group)
				got := health.Assess(obj)
				assert.Equal(t, r.want, outcomeOf(got), got.Message)
				assert.Contains(t, got.Message, r.message)
				assert.Equal(t, r.object(t, group), obj, "the object must not change")

				for _, place := range healthtest.Slots(obj.Object) {
					for _, junk := range []any{nil, "junk", true, -0.5, []any{nil}, map[string]any{}} {
						place.Set(junk)
						healthtest.AssessSoundly(t, obj)
					}
					place.Set(place.Value)
				}
			})
		}
	}
}

func TestEveryGroupInTheIndexHasATable(t *testing.T) {
	all := allTables(t)
	for _, kind := range catalog.Kinds() {
		assert.NotEmpty(t, all[kind.Group], "the group %s has no table", kind.Group)
	}
}

// A row of another kind would test the generic rule, or that of another group.
func TestEveryRowIsOfAKindOfItsGroup(t *testing.T) {
	kinds := catalog.Kinds()
	for group, rows := range allTables(t) {
		for _, r := range rows {
			assert.True(t, slices.ContainsFunc(kinds, func(kind schema.GroupKind) bool {
				matches, _ := path.Match(kind.Kind, r.kind)
				return kind.Group == group && matches
			}), "the index has no kind %s in the group %s", r.kind, group)
		}
	}
}

// The objects of all tables are shown to every kind, to find the outcomes that its rule can give.
func TestEveryOutcomeOfAGroupIsInItsTable(t *testing.T) {
	all, kinds := allTables(t), catalog.Kinds()
	for group, rows := range all {
		for _, r := range rows {
			obj := r.object(t, group)
			for _, kind := range kinds {
				all.requireRowFor(t, healthtest.Become(obj, kind), kind.Group)
			}
		}
	}
}

// requireRowFor fails the test if the group's table has no row with the outcome of obj. A malformed object needs none,
// since it is Unknown in every group.
func (all tables) requireRowFor(t require.TestingT, obj *unstructured.Unstructured, group string) {
	got := healthtest.AssessSoundly(t, obj)
	listed := slices.ContainsFunc(all[group], func(r row) bool { return r.want == outcomeOf(got) })
	if !listed && !strings.HasPrefix(got.Message, "malformed object") {
		require.Failf(t, "an outcome has no row", "the table of %s has none that is %q, as is %v", group, outcomeOf(got), obj.Object)
	}
}
