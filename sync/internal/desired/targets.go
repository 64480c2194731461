package desired

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// targetsOf picks what the request writes: ordinary objects, runs of hooks, and the namespace of CreateNamespace.
func targetsOf(objects []*Object, req *Request) (targets []*Object) {
	ordinals := numberHooks(objects)
	for _, o := range objects {
		switch {
		case o.Ordinary() && !req.Delete && req.Selects(o.Key):
			targets = append(targets, o)
		case o.Spec.Hook && len(req.Resources) == 0:
			targets = append(targets, runsOf(o, req, ordinals[o])...)
		}
	}
	destination := object.NamespaceKey(req.Namespace)
	defined := slices.ContainsFunc(targets, func(o *Object) bool { return o.Key == destination && o.Ordinary() })
	if req.Option(options.CreateNamespace).IsTrue() && !req.Delete && !defined {
		targets = append(targets, impliedNamespace(req))
	}
	return targets
}

// numberHooks gives each hook an ordinal, which tells apart those that share a generateName.
func numberHooks(objects []*Object) map[*Object]int {
	ordinals, counts := map[*Object]int{}, map[cluster.Key]int{}
	for _, o := range objects {
		if o.Spec.Hook {
			counts[o.Key]++
			ordinals[o] = counts[o.Key]
		}
	}
	return ordinals
}

// runsOf returns a run of the hook for each of its phases that the request has.
func runsOf(hook *Object, req *Request, ordinal int) (runs []*Object) {
	for _, phase := range hook.Spec.Phases {
		if (phase == hooks.PreDelete || phase == hooks.PostDelete) != req.Delete {
			continue
		}
		run := *hook
		run.Phase, run.Body = phase, object.WithOwnMetadata(hook.Body)
		run.noteOccasion(req, ordinal)
		if !object.HasFinalizer(run.Body, hooks.Finalizer) {
			run.Body.SetFinalizers(append(run.Body.GetFinalizers(), hooks.Finalizer))
		}
		if run.Body.GetName() == "" {
			run.Key.Name = generateName(hook.Body.GetGenerateName(), phase, req.Operation, ordinal)
			run.Body.SetName(run.Key.Name)
		}
		runs = append(runs, &run)
	}
	return runs
}

// generateName gives the same name in every replay of an operation, and another in every other operation.
func generateName(prefix string, phase hooks.Phase, operation string, ordinal int) string {
	const longest = 52 // a CronJob's limit, the tightest of the workloads
	suffix := strings.ToLower(string(phase)) + "-" + lists.Digest(operation, prefix, strconv.Itoa(ordinal))[:10]
	if room := longest - len(suffix); len(prefix) > room {
		prefix = strings.TrimRight(prefix[:room-1], "-.") + "-"
	}
	return prefix + suffix
}

// impliedNamespace returns the destination Namespace that the option CreateNamespace adds. It always gets a server-side
// apply, and none of the application's options counts for it, so nothing can replace or recreate it.
func impliedNamespace(req *Request) *Object {
	serverSide := map[string]string{options.SyncAnnotation: "ServerSideApply=true"}
	own, _ := options.ParseResource(serverSide) // the constant is valid
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(object.Namespace.WithVersion("v1"))
	obj.SetName(req.Namespace)
	if metadata := req.NamespaceMetadata; metadata != nil {
		maps.Copy(serverSide, metadata.Annotations)
		obj.SetAnnotations(serverSide)
		obj.SetLabels(metadata.Labels)
	}
	key := cluster.KeyOf(obj)
	return &Object{
		Manifest: &Manifest{Written: obj, WrittenKey: key, Own: own},
		Key:      key, Body: obj, Phase: hooks.Sync, Implied: true, Options: options.Effective{Resource: own},
	}
}
