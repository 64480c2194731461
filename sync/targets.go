package sync

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
)

// chooseTargets picks what the request writes, and puts it in order.
func (p *pass) chooseTargets(d *desiredSet) error {
	generated := map[cluster.Key]int{}
	for _, t := range d.objects {
		switch {
		case t.ordinary() && !p.request.Delete && p.request.selects(t.key):
			t.position = position{hooks.Sync, t.spec.Wave}
			d.targets = append(d.targets, t)
		case t.spec.Hook && len(p.request.Resources) == 0:
			generated[t.key]++
			d.targets = append(d.targets, p.hookTargets(t, generated[t.key])...)
		}
	}
	destination := namespaceKey(p.cfg.App.Namespace)
	defined := slices.ContainsFunc(d.targets, func(t *target) bool { return t.key == destination && t.ordinary() })
	if p.appOption(options.CreateNamespace).IsTrue() && !p.request.Delete && !defined {
		implied, err := p.impliedNamespace()
		if err != nil {
			return err
		}
		d.targets = append(d.targets, implied)
	}
	sortTargets(d.targets, p.cfg.App.InventoryNamespace)
	d.byStage = map[position][]*target{}
	for _, t := range d.targets {
		d.byStage[t.position] = append(d.byStage[t.position], t)
	}
	return nil
}

func (r Request) selects(key cluster.Key) bool {
	return len(r.Resources) == 0 || slices.ContainsFunc(r.Resources, func(wanted cluster.Key) bool { return matches(wanted, key) })
}

func matches(wanted, key cluster.Key) bool {
	if wanted.Namespace == "" {
		key.Namespace = ""
	}
	return wanted == key
}

// hookTargets returns a run of the hook for each of its phases that the request has. The ordinal tells apart hooks
// that share a generateName.
func (p *pass) hookTargets(hook *target, ordinal int) []*target {
	var runs []*target
	for _, phase := range hook.spec.Phases {
		if (phase == hooks.PreDelete || phase == hooks.PostDelete) != p.request.Delete {
			continue
		}
		run := *hook
		run.position = position{phase, hook.spec.Wave}
		run.object = withOwnMetadata(hook.object)
		if finalizers := run.object.GetFinalizers(); !slices.Contains(finalizers, hooks.Finalizer) {
			run.object.SetFinalizers(append(finalizers, hooks.Finalizer))
		}
		if run.object.GetName() == "" {
			run.key.Name = generateName(hook.object.GetGenerateName(), phase, p.id, ordinal)
			run.object.SetName(run.key.Name)
		}
		runs = append(runs, &run)
	}
	return runs
}

// generateName gives the same name in every replay of an operation, and another in every other operation.
func generateName(prefix string, phase hooks.Phase, operation string, ordinal int) string {
	const longest = 52 // a CronJob's limit, the tightest of the workloads
	suffix := strings.ToLower(string(phase)) + "-" + digest(operation, prefix, strconv.Itoa(ordinal))[:10]
	if room := longest - len(suffix); len(prefix) > room {
		prefix = strings.TrimRight(prefix[:room-1], "-.") + "-"
	}
	return prefix + suffix
}

// impliedNamespace returns the destination namespace as CreateNamespace has it.
func (p *pass) impliedNamespace() (*target, error) {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(namespaceGVK)
	obj.SetName(p.cfg.App.Namespace)
	if metadata := p.cfg.App.NamespaceMetadata; metadata != nil {
		annotations := map[string]string{options.SyncAnnotation: fmt.Sprintf("%s=%s", options.ServerSideApply, options.True)}
		maps.Copy(annotations, metadata.Annotations)
		obj.SetAnnotations(annotations)
		obj.SetLabels(metadata.Labels)
	}
	// None of the application's ways of writing applies: nothing may replace or recreate the namespace.
	own, err := options.ParseResource(map[string]string{options.SyncAnnotation: "ServerSideApply=true"})
	return &target{
		manifest: &manifest{written: obj, writtenKey: cluster.KeyOf(obj), own: own},
		key:      cluster.KeyOf(obj), object: obj, implied: true,
		options: options.Effective{Resource: own},
	}, err
}
