package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	utilrand "k8s.io/apimachinery/pkg/util/rand"
)

// operation is a point in an application's history.
type operation int

const (
	firstSync operation = iota
	secondSync
	deletion
	operations
)

func (op operation) String() string {
	return [...]string{"the first sync", "the second sync", "the deletion"}[op]
}

// item is one manifest, with what must become of it. Each array has an entry for each operation.
type item struct {
	id, kind    string
	generated   bool
	immutable   bool
	annotations map[string]string
	// values is the item's content in the operation's revision, and empty where it is not part of that.
	values [operations]string
	// born counts the objects that the operation creates from the item, and live those that exist afterwards.
	born, live [operations]int
}

func (i item) isHook() bool { return i.annotations[hookAnnotation] != "" }

// scenario is all that a seed decides.
type scenario struct {
	seed                               uint64
	namespace                          string
	stepwise, serverSide, crd, restart bool
	items                              []item
}

const (
	hookAnnotation    = "argocd.argoproj.io/hook"
	policyAnnotation  = "argocd.argoproj.io/hook-delete-policy"
	waveAnnotation    = "argocd.argoproj.io/sync-wave"
	optionsAnnotation = "argocd.argoproj.io/sync-options"
)

// newScenario gives any four seeds in a row each way of driving with each way of applying.
func newScenario(seed uint64) scenario {
	random := rand.New(rand.NewPCG(seed, 0))
	s := scenario{
		seed: seed, namespace: fmt.Sprintf("seed-%d-%s", seed, utilrand.String(5)),
		stepwise: seed%2 == 0, serverSide: seed/2%2 == 1, restart: seed%49 == 1,
	}
	// A server that has just started is slowest to serve custom kinds.
	s.crd = random.IntN(5) == 0 || s.restart
	s.items = slices.Concat(ordinaryItems(random), keptItems(), hookItems(random))
	for i := range s.items {
		s.items[i].annotations[waveAnnotation] = strconv.Itoa(random.IntN(3) - 1)
	}
	if s.crd {
		s.items = append(s.items, customItems(random)...)
	}
	return s
}

func (s scenario) String() string {
	return fmt.Sprintf("%d manifests in %s; stepwise %t, server-side %t, CRD %t, restart %t",
		len(s.items), s.namespace, s.stepwise, s.serverSide, s.crd, s.restart)
}

func (s scenario) options() []string {
	options := []string{fmt.Sprint("ServerSideApply=", s.serverSide)}
	if s.crd { // The garbage collector takes up to 30 seconds to learn of a kind.
		options = append(options, "PrunePropagationPolicy=background")
	}
	return options
}

func (s scenario) group() string { return s.namespace + ".faults.test" }

// faults returns those that the run must meet.
func (s scenario) faults() []fault {
	kinds := []fault{throttled, serverError, gatewayTimeout, hang, lostReply, errorAfterWrite, conflict, expiredToken, noDiscovery, staleGroup}
	if !s.stepwise { // Step does not watch.
		kinds = append(kinds, expiredWatch)
	}
	if s.restart {
		kinds = append(kinds, restart)
	}
	return kinds
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// ordinary returns an item with the given content in the two revisions.
func ordinary(id, kind, first, second string) item {
	i := item{id: id, kind: kind, values: [operations]string{first, second, second}, annotations: map[string]string{}}
	if first != "" {
		i.born[firstSync], i.live[firstSync] = 1, 1
	}
	if second != "" {
		i.born[secondSync], i.live[secondSync] = 1-i.live[firstSync], 1
	}
	return i
}

func (i item) with(annotation, value string) item {
	i.annotations[annotation] = value
	return i
}

func ordinaryItems(random *rand.Rand) []item {
	recreated := ordinary("recreated", "ConfigMap", "a", "b").with(optionsAnnotation, "Force=true")
	recreated.immutable, recreated.born[secondSync] = true, 1
	items := []item{
		recreated,
		ordinary("replaced", "ConfigMap", "a", "b").with(optionsAnnotation, "Replace=true"),
		ordinary("pruned", "ConfigMap", "a", ""),
		ordinary("last-of-its-kind", "Role", "a", ""),
		ordinary("web", "Deployment", "a", pick(random, "a", "b", "")),
	}
	for n := range 2 + random.IntN(4) {
		values := pick(random, [2]string{"a", "a"}, [2]string{"a", "b"}, [2]string{"a", ""}, [2]string{"", "b"})
		items = append(items, ordinary(fmt.Sprint("plain-", n), pick(random, "ConfigMap", "Secret"), values[0], values[1]))
	}
	return items
}

func keptItems() []item {
	unpruned := ordinary("not-pruned", "ConfigMap", "a", "").with(optionsAnnotation, "Prune=false")
	undeleted := ordinary("not-deleted", "ConfigMap", "a", "b").with(optionsAnnotation, "Delete=false")
	forever := ordinary("kept", "Secret", "a", "").with("helm.sh/resource-policy", "keep")
	unpruned.live, undeleted.live, forever.live = [operations]int{1, 1, 0}, [operations]int{1, 1, 1}, [operations]int{1, 1, 1}
	return []item{unpruned, undeleted, forever}
}

func customItems(random *rand.Rand) []item {
	return []item{
		ordinary("widgets", "CustomResourceDefinition", "a", "a").with(optionsAnnotation, "Delete=true"),
		ordinary("widget", "Widget", "a", pick(random, "b", "")).with(waveAnnotation, "1"),
	}
}

func hookItems(random *rand.Rand) []item {
	// One Job in each operation makes it wait. More would only cost time.
	syncKinds, deleteKinds := []string{"Job", "ConfigMap", "ConfigMap"}, []string{"Job", "ConfigMap"}
	for _, kinds := range [][]string{syncKinds, deleteKinds} {
		random.Shuffle(len(kinds), func(a, b int) { kinds[a], kinds[b] = kinds[b], kinds[a] })
	}
	items := []item{
		hook("SyncFail", "ConfigMap", "BeforeHookCreation", false),
		hook("PreDelete", deleteKinds[0], "HookSucceeded", random.IntN(2) == 0),
		hook("PostDelete", deleteKinds[1], "HookSucceeded", random.IntN(2) == 0),
	}
	generated := random.IntN(2) == 0
	for n, phase := range []string{"PreSync", "Sync", "PostSync"} {
		policy := pick(random, "BeforeHookCreation", "HookSucceeded", "BeforeHookCreation,HookFailed", "HookSucceeded,HookFailed")
		items = append(items, hook(phase, syncKinds[n], policy, generated))
		generated = !generated
	}
	return items
}

func hook(phase, kind, policy string, generated bool) item {
	i := ordinary(strings.ToLower(phase), kind, "a", "b").with(hookAnnotation, phase).with(policyAnnotation, policy)
	i.generated, i.born, i.live = generated, [operations]int{1, 1, 0}, [operations]int{}
	switch {
	case phase == "SyncFail":
		i.born = [operations]int{}
	case strings.HasSuffix(phase, "Delete"):
		i.born = [operations]int{0, 0, 1}
	case strings.Contains(policy, "HookSucceeded"):
	case generated: // Each run has a name of its own, so none makes way for the next.
		i.live = [operations]int{1, 2, 0}
	default:
		i.live = [operations]int{1, 1, 0}
	}
	return i
}
