package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/syncline-io/syncline/internal/simulation/judge"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	namespace = "shop"
	revisions = 4
)

var (
	inventoryKey = cluster.Key{Kind: "ConfigMap", Namespace: namespace, Name: "syncline-shop"}
	migrateKey   = cluster.Key{Group: "batch", Kind: "Job", Namespace: namespace, Name: "migrate"}
	farewellKey  = cluster.Key{Group: "batch", Kind: "Job", Namespace: namespace, Name: "farewell"}
)

// application is the source, in all its revisions. Each has a ConfigMap whose value is the revision and, in a later
// wave, one that no other revision has. The even ones share a third. Some have a hook.
type application struct {
	Options    []string
	Migrates   [revisions]bool
	HookPhase  string
	HookPolicy string
	// DeleteHook is the phase of the hook that a deletion runs, or "".
	DeleteHook string
}

func newApplication(r *rand.Rand) application {
	a := application{
		Options:    pick(r, nil, nil, nil, nil, []string{"ServerSideApply=true"}, []string{"Replace=true"}, []string{"PruneLast=true"}),
		HookPhase:  pick(r, "PreSync", "PreSync", "PostSync"),
		HookPolicy: pick(r, "BeforeHookCreation", "BeforeHookCreation,HookSucceeded", "HookSucceeded,HookFailed"),
		DeleteHook: pick(r, "", "", "PreDelete", "PostDelete"),
	}
	for revision := 1; revision < revisions; revision++ {
		a.Migrates[revision] = r.IntN(5) < 2
	}
	return a
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

type configMap struct{ name, value, wave string }

func configMapsOf(revision int) []configMap {
	all := []configMap{{"version", strconv.Itoa(revision), "0"}, {fmt.Sprint("only-", revision), "x", "1"}}
	if revision%2 == 0 {
		all = append(all, configMap{"even", "x", "0"})
	}
	return all
}

type fields = map[string]any

func (a application) objects(revision int) (objects []runtime.Object) {
	for _, c := range configMapsOf(revision) {
		objects = append(objects, &unstructured.Unstructured{Object: fields{
			"apiVersion": "v1", "kind": "ConfigMap", "data": fields{"value": c.value},
			"metadata": fields{"name": c.name, "annotations": fields{"argocd.argoproj.io/sync-wave": c.wave}},
		}})
	}
	if a.Migrates[revision] {
		objects = append(objects, a.hook(migrateKey.Name, a.HookPhase))
	}
	if a.DeleteHook != "" {
		objects = append(objects, a.hook(farewellKey.Name, a.DeleteHook))
	}
	return objects
}

func (a application) hook(name, phase string) runtime.Object {
	return &unstructured.Unstructured{Object: fields{
		"apiVersion": "batch/v1", "kind": "Job",
		"metadata": fields{"name": name, "annotations": fields{"argocd.argoproj.io/hook": phase, "argocd.argoproj.io/hook-delete-policy": a.HookPolicy}},
		"spec":     fields{"template": fields{"spec": fields{"restartPolicy": "Never", "containers": []any{fields{"name": "main", "image": "main"}}}}},
	}}
}

// renderer takes the latest revision from head.
func (a application) renderer(head func() int) render.Renderer {
	return render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		revision, err := strconv.Atoi(req.Revision)
		if err != nil {
			revision = head()
		}
		result, err := render.Objects(a.objects(revision)...).Render(ctx, render.Request{})
		result.Revision = strconv.Itoa(revision)
		return result, err
	})
}

func wantOf(state sync.State) judge.Want {
	req := state.Request
	want := judge.Want{Values: map[string]string{}, Prune: req.Prune, Delete: req.Delete, Preempt: req.Preempt, Timeout: req.Timeout}
	if revision, err := strconv.Atoi(state.Revision); err == nil && !req.Delete {
		for _, c := range configMapsOf(revision) {
			want.Values["ConfigMap/"+c.name] = c.value
		}
	}
	for _, key := range req.Resources {
		want.Only = append(want.Only, key.Kind+"/"+key.Name)
	}
	return want
}
