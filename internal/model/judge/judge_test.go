package judge_test

import (
	"fmt"
	"go/build"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/model/judge"
	"github.com/syncline-io/syncline/sync/cluster"
)

// shopLabel is the ApplySet id of the ConfigMap syncline-shop in the namespace shop.
const shopLabel = "applyset-s2ARZtmxjbR8ptbS0J8aC1u8Pj0hUjSjT1t6_Jg1klY-v1"

// object returns the object "x" of a kind. The annotations are pairs of a name and a value.
func object(kind string, annotations ...string) *judge.Object {
	values := map[string]any{}
	for i := 0; i < len(annotations); i += 2 {
		values[annotations[i]] = annotations[i+1]
	}
	return &judge.Object{Object: map[string]any{
		"apiVersion": "v1", "kind": kind,
		"metadata": map[string]any{"name": "x", "namespace": "shop", "uid": kind, "annotations": values},
	}}
}

func ours(kind string, annotations ...string) *judge.Object {
	obj := object(kind, append([]string{judge.TrackingID, "shop:/" + kind + ":shop/x"}, annotations...)...)
	obj.SetLabels(map[string]string{judge.PartOf: shopLabel})
	return obj
}

func deletion(live *judge.Object, others ...*judge.Object) judge.Write {
	return judge.Write{
		Verb: judge.Delete, Key: cluster.KeyOf(live), Live: live, Cluster: append(others, live),
		Options: metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(live.GetUID())}},
	}
}

func pruning(writes ...judge.Write) judge.Operation {
	return judge.Operation{Prune: true, Manifests: []*judge.Object{object("Service")}, Writes: writes}
}

// replacing deletes an object and creates it anew from the manifest.
func replacing(live, manifest *judge.Object) judge.Operation {
	writes := []judge.Write{deletion(live), {Verb: judge.Create, Key: cluster.KeyOf(live)}}
	return judge.Operation{Force: true, Manifests: []*judge.Object{manifest}, Writes: writes}
}

func terminating(hook *judge.Object, succeeded ...types.UID) judge.Operation {
	last := deletion(hook)
	last.Terminating = true
	writes := []judge.Write{{Verb: judge.Create, Key: last.Key, Stored: hook}, last}
	return judge.Operation{Manifests: []*judge.Object{hook}, Writes: writes, Ending: judge.Terminated, SucceededHooks: succeeded}
}

func TestJudge(t *testing.T) {
	const options, hook, claim = judge.SyncOptions, judge.Hook, "PersistentVolumeClaim"
	user := ours("Deployment")
	user.Object["spec"] = map[string]any{"volumes": []any{map[string]any{"secret": map[string]any{"secretName": "x"}}}}
	unconditional := deletion(ours("Secret"))
	unconditional.Options.Preconditions = nil
	pod := object("Pod")
	pod.SetOwnerReferences([]metav1.OwnerReference{{UID: "StatefulSet"}})
	withPod := replacing(ours("StatefulSet"), object("StatefulSet", options, "Replace=true"))
	withPod.Writes[0] = deletion(ours("StatefulSet"), pod)
	failingHook := ours("Secret", hook, "Sync", judge.HookPolicy, "HookFailed")

	for name, c := range map[string]struct {
		op judge.Operation
		// broken is a part of the one rule that is broken, or empty.
		broken string
	}{
		"a prune":                    {pruning(deletion(ours("Secret"))), ""},
		"a prune without marks":      {pruning(deletion(object("Secret"))), "tracking id"},
		"a prune with Delete=false":  {pruning(deletion(ours("Secret", options, "Delete=false"))), ""},
		"a prune with Prune=false":   {pruning(deletion(ours("Secret", options, "Prune=false"))), "Prune=false"},
		"a prune of what is used":    {pruning(deletion(ours("Secret"), user)), "a live workload"},
		"a prune of a namesake":      {pruning(deletion(ours("ConfigMap"), user)), ""},
		"a prune of what is desired": {pruning(deletion(ours("Service"))), "nothing calls for"},
		"a prune without a UID":      {pruning(unconditional), "conditional on the UID"},

		"a recreation":                {replacing(ours("Secret"), object("Secret", options, "Replace=true")), ""},
		"a needless recreation":       {replacing(ours("Secret"), object("Secret")), "nothing calls for"},
		"a recreation of what's kept": {replacing(ours("Secret", judge.HelmResource, "keep"), object("Secret", options, "Replace=true")), "own protection"},
		"Force=true beats keep":       {replacing(ours("Secret", judge.HelmResource, "keep"), object("Secret", options, "Replace=true,Force=true")), ""},
		"a recreation with its pods":  {withPod, "keeps the pods"},

		"a hook's replacement":       {replacing(object("Secret", hook, "Sync"), object("Secret", hook, "Sync")), ""},
		"a hook in another's place":  {replacing(object("Secret"), object("Secret", hook, "Sync")), "neither a hook nor"},
		"a claim without a policy":   {replacing(ours(claim, hook, "Sync"), object(claim, hook, "Sync")), "holds data"},
		"a claim with a policy":      {replacing(ours(claim, hook, "Sync"), object(claim, hook, "Sync", judge.HelmPolicy, "before-hook-creation")), ""},
		"terminated while it runs":   {terminating(failingHook), ""},
		"terminated after a success": {terminating(failingHook, failingHook.GetUID()), "has succeeded"},
	} {
		t.Run(name, func(t *testing.T) {
			c.op.App, c.op.Namespace = "shop", "shop"
			if c.op.Ending == "" {
				c.op.Ending = judge.Succeeded
			}
			violations := judge.Judge(&c.op).Violations
			if c.broken == "" {
				require.Empty(t, violations)
				return
			}
			require.Len(t, violations, 1)
			assert.Contains(t, violations[0].Rule, c.broken)
		})
	}
}

func TestTheJudgeSharesNoCodeWithTheEngine(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	require.NoError(t, err)
	var shared []string
	for _, path := range pkg.Imports {
		if path, ours := strings.CutPrefix(path, "github.com/syncline-io/syncline/"); ours {
			shared = append(shared, path)
		}
	}
	assert.Equal(t, []string{"sync/cluster"}, shared)
}

func ExampleJudge() {
	op := pruning(deletion(ours("Secret", judge.HelmResource, "keep")))
	op.App, op.Namespace = "shop", "shop"
	fmt.Println(judge.Judge(&op).Violations)
	// Output: [Secret shop/x: it was deleted, but a prune is stopped by Helm's keep]
}
