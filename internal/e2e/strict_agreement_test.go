package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// strictFloor is the agreement that docs/testing.md promises.
const strictFloor = 0.99

// strictChanges lists what Kubernetes changed between 1.30 and 1.34, which the fake follows. On an older server, a
// write is not counted if these patterns explain all its differences. They match the kind and the difference.
var strictChanges = map[string]string{
	"a StatefulSet's templates and service are validated": `^StatefulSet fake refused spec\.(template\.spec\.|volumeClaimTemplates|serviceName)`,
	"a StatefulSet's revisionHistoryLimit may change":     `^StatefulSet server refused spec FieldValueForbidden`,
	"a variable may have nearly any name":                 `server refused .*\.(env\[\d+]\.name|envFrom\[\d+]\.prefix) `,
	"a restartPolicy out of place is dropped":             `server refused .*ontainers\[\d+]\.restartPolicy `,
	"a search domain may have underscores":                `server refused .*dnsConfig\.searches`,
	"node affinity takes only label values":               `fake refused .*nodeSelectorTerms.*\.values\[`,
	"a hook may sleep for no time":                        `server refused .*\.sleep `,
	"a CronJob's failure policy has defaults":             `^CronJob server refused .*onPodConditions\[\d+]\.status FieldValueRequired`,
	"applying a failure policy again is no conflict":      `Job server refused .*podFailurePolicy\.rules FieldManagerConflict`,
	"a claim may shrink to its capacity":                  `^PersistentVolumeClaim server refused spec\.resources\.requests\.storage `,
	"a backend's port is atomic":                          `^Ingress .*(f:service\.f:port|service\.port.* FieldManagerConflict)`,
	"two feature gates are on":                            `resizePolicy|trafficDistribution`,
}

// strictWrite is a request that both clusters get.
type strictWrite struct {
	verb, manager string
	// before is the manifest from which a merge patch starts.
	before, manifest map[string]any
	dryRun           bool
}

func (w strictWrite) object(namespace string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(w.manifest)}
	obj.SetNamespace(namespace)
	return obj
}

func (w strictWrite) send(ctx context.Context, c cluster.Cluster, namespace string) (*unstructured.Unstructured, error) {
	obj := w.object(namespace)
	var dryRun []string
	if w.dryRun {
		dryRun = []string{metav1.DryRunAll}
	}
	patch := cluster.PatchRequest{
		GVK: obj.GroupVersionKind(), Namespace: namespace, Name: obj.GetName(), Options: metav1.PatchOptions{FieldManager: w.manager, DryRun: dryRun},
	}
	switch w.verb {
	case "create":
		return c.Create(ctx, cluster.CreateRequest{Object: obj, Options: metav1.CreateOptions{FieldManager: w.manager, DryRun: dryRun}})
	case "update":
		return strictUpdate(ctx, c, cluster.UpdateRequest{Object: obj, Options: metav1.UpdateOptions{FieldManager: w.manager, DryRun: dryRun}})
	case "apply":
		patch.Type, patch.Patch = types.ApplyPatchType, strictJSON(obj.Object)
		return c.Patch(ctx, patch)
	}
	body, err := jsonpatch.CreateMergePatch(strictJSON(w.before), strictJSON(w.manifest))
	if err != nil {
		return nil, err
	}
	patch.Type, patch.Patch = types.MergePatchType, body
	return c.Patch(ctx, patch)
}

// strictUpdate gives a resource version to the kinds that take no update without one.
func strictUpdate(ctx context.Context, c cluster.Cluster, req cluster.UpdateRequest) (updated *unstructured.Unstructured, err error) {
	obj := req.Object
	if obj.GetKind() != "Store" && obj.GetKind() != "PodDisruptionBudget" {
		return c.Update(ctx, req)
	}
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, err := c.Get(ctx, cluster.GetRequest{GVK: obj.GroupVersionKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()})
		if err == nil {
			obj.SetResourceVersion(live.GetResourceVersion())
			updated, err = c.Update(ctx, req)
		}
		return err
	})
	return updated, err
}

func strictJSON(value any) []byte {
	document, _ := json.Marshal(value) // The values came from JSON.
	return document
}

// facts lists a refusal's reason and causes, or else each stored value and each field that the test's managers own.
func (w strictWrite) facts(obj *unstructured.Unstructured, err error) sets.Set[string] {
	facts := sets.New[string]()
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		facts.Insert(fmt.Sprint("refused ", status.Status().Code))
		for _, cause := range cmp.Or(status.Status().Details, &metav1.StatusDetails{}).Causes {
			if apierrors.IsInvalid(err) || apierrors.IsConflict(err) {
				facts.Insert(fmt.Sprintf("refused %s %s", cause.Field, cause.Type))
			}
		}
		return facts
	} else if err != nil {
		return facts.Insert("failed " + err.Error())
	}
	content := maps.Clone(obj.Object)
	annotations := obj.GetAnnotations()
	maps.DeleteFunc(annotations, func(name, _ string) bool { // Controllers write these, some time later.
		return name == "deployment.kubernetes.io/revision" || strings.HasPrefix(name, "pv.kubernetes.io/")
	})
	kept := map[string]any{"labels": obj.GetLabels(), "annotations": annotations}
	for _, entry := range obj.GetManagedFields() {
		if strings.HasPrefix(entry.Manager, "test-") {
			kept[entry.Manager+" "+string(entry.Operation)] = entry.FieldsV1
		}
	}
	if content["metadata"] = kept; obj.GetKind() != "Store" {
		delete(content, "status")
	}
	var plain any
	_ = json.Unmarshal([]byte(strings.ReplaceAll(string(strictJSON(content)), string(obj.GetUID()), "UID")), &plain)
	asked := string(strictJSON([]any{w.before, w.manifest}))
	for _, place := range strictPlaces(plain, "", 0) {
		value := string(strictJSON(place.value))
		if strictAllocated.MatchString(place.path) && !strings.Contains(asked, value) {
			value = "allocated"
		}
		if len(strictPlaces(place.value, "", 0)) == 0 && place.value != nil && !strictHollow.MatchString(place.path) {
			facts.Insert("stored " + place.path + "=" + value)
		}
	}
	return facts
}

// strictHollow matches metadata without content, in which a server before 1.34 keeps a null creationTimestamp.
var strictHollow = regexp.MustCompile(`metadata(\.\.|\.f:creationTimestamp)?$|^\.metadata\.(labels|annotations)$`)

var strictAllocated = regexp.MustCompile(`^\.spec\.(clusterIP|clusterIPs\[0]|ports\[\d+]\.nodePort|healthCheckNodePort)$`)

// strictPair is a namespace on the server and on a strict fake, with a tally of their agreement.
type strictPair struct {
	t         *testing.T
	namespace string
	fake      *fake.Cluster
	minor     int
	tally     map[string]int
}

func newStrictPair(t *testing.T) *strictPair {
	p := &strictPair{t: t, namespace: plane.Namespace(t), tally: map[string]int{}}
	p.fake = fake.New(fake.Config{Strict: true, Namespaces: []string{p.namespace}})
	version, err := plane.Clientset().Discovery().ServerVersion()
	require.NoError(t, err)
	p.minor, err = strconv.Atoi(version.Minor)
	require.NoError(t, err)
	return p
}

// compare sends a write to both clusters, and returns how their answers differ and who took it.
func (p *strictPair) compare(w strictWrite) (differences []string, onServer, onFake bool) {
	stored, err := w.send(p.t.Context(), plane.Cluster(), p.namespace)
	faked, fakeErr := w.send(p.t.Context(), p.fake, p.namespace)
	want, got := w.facts(stored, err), w.facts(faked, fakeErr)
	for side, only := range map[string]sets.Set[string]{"server": want.Difference(got), "fake": got.Difference(want)} {
		for fact := range only {
			if (err == nil) == (fakeErr == nil) || !strings.HasPrefix(fact, "stored") {
				differences = append(differences, side+" "+fact)
			}
		}
	}
	slices.Sort(differences)
	return differences, err == nil, fakeErr == nil
}

// count tallies a write, and reports whether both clusters took it.
func (p *strictPair) count(w strictWrite, done []string) bool {
	differences, onServer, onFake := p.compare(w)
	kind := w.manifest["kind"].(string)
	if len(differences) > 0 && p.minor < 34 && p.explainedByVersion(kind, differences) {
		p.tally["excused"]++
		return false
	}
	measures := []string{"verdicts"}
	if onServer == onFake {
		measures = append(measures, map[bool]string{true: "stored objects", false: "refusals"}[onServer])
	}
	for _, measure := range measures {
		p.tally[measure]++
	}
	if len(differences) > 0 {
		p.tally[measures[len(measures)-1]+" that differ"]++
		p.t.Logf("%s %s %q:\n%s", w.verb, kind, done, strings.Join(differences[:min(len(differences), 6)], "\n"))
	}
	return onServer && onFake
}

func (p *strictPair) explainedByVersion(kind string, differences []string) bool {
	rest := slices.DeleteFunc(slices.Clone(differences), func(difference string) bool { return strings.HasSuffix(difference, "refused 422") })
	unexplained := len(rest)
	for _, pattern := range strictChanges {
		change := regexp.MustCompile(pattern)
		rest = slices.DeleteFunc(rest, func(difference string) bool { return change.MatchString(kind + " " + difference) })
	}
	return unexplained > 0 && len(rest) == 0
}

func (p *strictPair) remove(w strictWrite) {
	obj := w.object(p.namespace)
	for _, c := range []cluster.Cluster{plane.Cluster(), p.fake} {
		// It may not exist, or even have a name.
		_ = c.Delete(p.t.Context(), cluster.DeleteRequest{
			GVK: obj.GroupVersionKind(), Namespace: p.namespace, Name: obj.GetName(),
			Options: metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)},
		})
	}
}

// round compares some creations, and then some updates of one stored object. Writes are dry runs, but for Services,
// to which a dry run allocates nothing.
func (p *strictPair) round(g strictGenerator, name string) {
	const writes = 5
	for i := range writes {
		manifest, done := g.mutate(g.object(), min(i, 1+g.IntN(2)), false)
		w := strictWrite{verb: strictPick(g, []string{"create", "create", "apply"}), manager: "test-a", manifest: manifest}
		unaddressable := strings.ContainsAny(w.object("").GetName(), "/%")
		if unaddressable || w.object("").GetName() == "" {
			w.verb = "create" // No URL has room for such a name.
		}
		w.dryRun = manifest["kind"] != "Service"
		if !w.dryRun && unaddressable {
			continue // The server does not answer in time, nor for other Services after it.
		}
		if p.count(w, done); !w.dryRun {
			p.remove(w)
		}
	}
	base := strictWrite{verb: strictPick(g, []string{"create", "apply"}), manager: "test-a", manifest: g.object()}
	base.manifest["metadata"].(map[string]any)["name"] = name
	defer p.remove(base)
	if base.manifest["kind"] == "PersistentVolumeClaim" { // Nothing binds it on the server.
		p.fake.Hold(cluster.KeyOf(base.object(p.namespace)))
	}
	var updates []strictWrite
	var changes [][]string
	for range writes {
		manifest, done := g.mutate(base.manifest, 1+g.IntN(2), true)
		updates, changes = append(updates, strictWrite{
			verb: strictPick(g, []string{"update", "apply", "merge"}), manager: strictPick(g, []string{"test-a", "test-a", "test-b"}),
			before: base.manifest, manifest: manifest, dryRun: manifest["kind"] != "Service",
		}), append(changes, done)
	}
	for i, stored := 0, p.count(base, nil); stored && i < writes; i++ {
		if p.count(updates[i], changes[i]); !updates[i].dryRun {
			p.remove(base)
			_, onServer, onFake := p.compare(base)
			stored = onServer && onFake
		}
	}
}

func strictSetting(t *testing.T, name string, fallback uint64) uint64 {
	value, err := strconv.ParseUint(cmp.Or(os.Getenv(name), fmt.Sprint(fallback)), 10, 64)
	require.NoError(t, err, name)
	return value
}

// SYNCLINE_STRICT_SEED and SYNCLINE_STRICT_ROUNDS choose other objects, and more. With -v it shows each difference.
func TestStrictFakeAgreesWithTheServer(t *testing.T) {
	t.Parallel()
	seed, rounds := strictSetting(t, "SYNCLINE_STRICT_SEED", 1), strictSetting(t, "SYNCLINE_STRICT_ROUNDS", 5)
	grammar, p, pods := readStrictGrammar(t), newStrictPair(t), newStrictPair(t)
	pods.tally = p.tally
	// The quota keeps the controllers from starting the workloads.
	_, err := plane.Clientset().CoreV1().ResourceQuotas(p.namespace).Create(t.Context(), &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "no-pods"}, Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"pods": resource.MustParse("0")}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	definition := &unstructured.Unstructured{Object: grammar.definition}
	require.NoError(t, p.fake.Add(definition))
	_, err = plane.Cluster().Create(t.Context(), cluster.CreateRequest{Object: definition})
	require.NoError(t, err)
	coreRemoveAtEnd(t, cluster.KeyOf(definition))
	controlplane.Eventually(t, func(ctx context.Context) error {
		probe := map[string]any{"apiVersion": "strict.syncline.test/v1", "kind": "Store", "metadata": map[string]any{"name": "a"}}
		_, err := strictWrite{verb: "create", manifest: probe, dryRun: true}.send(ctx, plane.Cluster(), p.namespace)
		return err
	})

	for round := range rounds {
		for i, rule := range grammar.kinds {
			g, name := strictGenerator{rand.New(rand.NewPCG(seed, round<<8|uint64(i))), rule}, fmt.Sprint("stored-", round)
			if rule.(map[string]any)["kind"] == "Pod" {
				pods.round(g, name)
			} else {
				p.round(g, name)
			}
		}
	}
	t.Logf("Kubernetes 1.%d, seed %d: %v", p.minor, seed, p.tally)
	for _, measure := range []string{"verdicts", "refusals", "stored objects"} {
		require.Greater(t, p.tally[measure], p.tally["verdicts"]/5, "too few %s to judge by", measure)
		assert.GreaterOrEqual(t, 1-float64(p.tally[measure+" that differ"])/float64(p.tally[measure]), strictFloor, measure)
	}
}
