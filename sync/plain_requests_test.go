package sync_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

// plainManifests have waves, a hook and workloads that use a ConfigMap and a Secret, but no dependency or life-cycle option.
const plainManifests = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings-VERSION}, data: {key: value}}
---
{apiVersion: v1, kind: Secret, metadata: {name: password}, stringData: {key: value-VERSION}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-delete-policy: hook-succeeded}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: migrate}]}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, annotations: {argocd.argoproj.io/sync-options: ServerSideApply=true}}
spec:
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: db, envFrom: [{secretRef: {name: password}}]}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, annotations: {argocd.argoproj.io/sync-wave: "1"}}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: web, envFrom: [{configMapRef: {name: settings-VERSION}}]}]}}
`

// The lists are those of commit a568440, which had neither dependencies nor life-cycle options.
func TestAPlainApplicationPaysNoRequestForFeaturesThatItDoesNotUse(t *testing.T) {
	now := clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
	c := fake.New(fake.Config{Namespaces: []string{"shop"}, Clock: now})
	for _, operation := range []struct {
		name, version string
		request       sync.Request
		want          string
	}{
		{"first sync", "1", sync.Request{}, plainFirstSync},
		{"unchanged sync", "1", sync.Request{Prune: true}, plainUnchangedSync},
		{"change with a prune", "2", sync.Request{Prune: true}, plainChange},
		{"deletion", "2", sync.Request{Delete: true}, plainDeletion},
	} {
		var manifests []runtime.Object
		for text := range strings.SplitSeq(strings.ReplaceAll(plainManifests, "VERSION", operation.version), "---") {
			obj := &unstructured.Unstructured{}
			require.NoError(t, yaml.Unmarshal([]byte(text), obj))
			manifests = append(manifests, obj)
		}
		sc, err := sync.NewSyncContext(sync.Config{
			App: sync.App{Name: "shop", Namespace: "shop"}, Cluster: c, Renderer: render.Objects(manifests...),
			Clock: now, Concurrency: 1, SettleTime: -1, GraceTime: -1,
		})
		require.NoError(t, err)
		c.ResetRequests()
		state, err := sc.Start(t.Context(), operation.request)
		require.NoError(t, err)
		for steps := 0; !state.Done() && steps < 20; steps++ {
			result, err := sc.Step(t.Context(), state)
			require.NoError(t, err)
			state = result.State
			now.Step(time.Second)
		}
		require.Equal(t, sync.Succeeded, state.Phase, state.Message)
		assert.Equal(t, strings.TrimSpace(operation.want), describeRequests(c.Requests()), operation.name)
	}
}

// describeRequests has a line for each write, and one for the reads between two writes, whose order is free.
func describeRequests(requests []fake.Request) string {
	var lines, reads []string
	flush := func() {
		if slices.Sort(reads); len(reads) > 0 {
			lines, reads = append(lines, "  "+strings.Join(reads, ", ")), nil
		}
	}
	for _, r := range requests {
		text := strings.NewReplacer(" shop/", " ", " shop", "", "apps/", "", "batch/", "").Replace(r.String())
		if r.DryRun || !slices.Contains([]fake.Verb{fake.VerbCreate, fake.VerbUpdate, fake.VerbPatch, fake.VerbDelete}, r.Verb) {
			reads = append(reads, text)
			continue
		}
		flush()
		lines = append(lines, text)
	}
	flush()
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

const plainFirstSync = `
authorize, authorize, discover, discover, get ConfigMap settings-1, get ConfigMap syncline-shop, get ConfigMap syncline-shop, get Deployment web, get Job migrate, get Job migrate, get Namespace, get Namespace kube-system, get Secret password, get StatefulSet db, list ConfigMap, list ConfigMap, list Deployment, list Job, list Job, list Secret, list StatefulSet
create ConfigMap syncline-shop
create Job migrate
  get Job migrate, get Job migrate
patch Job migrate
  discover, get ConfigMap syncline-shop, get Secret password, list Secret
create Secret password
  get ConfigMap settings-1, list ConfigMap
create ConfigMap settings-1
  get StatefulSet db, list StatefulSet
patch StatefulSet db
  get Deployment web, list Deployment
create Deployment web
  get ConfigMap syncline-shop, get ConfigMap syncline-shop, get Job migrate, list Job
delete Job migrate
update ConfigMap syncline-shop
`

const plainUnchangedSync = `
discover, discover, get ConfigMap syncline-shop, get ConfigMap syncline-shop, get Job migrate, get Job migrate, get Namespace kube-system, list ConfigMap, list Deployment, list Job, list Job, list Secret, list StatefulSet
update ConfigMap syncline-shop
create Job migrate
  get Job migrate, get Job migrate
patch Job migrate
  discover, get ConfigMap syncline-shop, get ConfigMap syncline-shop, get ConfigMap syncline-shop, get Job migrate, list ConfigMap, list Deployment, list Job, list Secret, list StatefulSet
delete Job migrate
update ConfigMap syncline-shop
`

const plainChange = `
authorize, create ConfigMap settings-2 (dry run), create Job migrate (dry run), discover, discover, get ConfigMap settings-2, get ConfigMap syncline-shop, get ConfigMap syncline-shop, get Job migrate, get Job migrate, get Namespace kube-system, list ConfigMap, list Deployment, list Job, list Job, list Pod, list Secret, list StatefulSet, patch Deployment web (dry run), patch Secret password (dry run)
update ConfigMap syncline-shop
create Job migrate
  get Job migrate, get Job migrate
patch Job migrate
  discover, get ConfigMap syncline-shop, list Secret
patch Secret password
  get ConfigMap settings-2, list ConfigMap
create ConfigMap settings-2
  get ConfigMap syncline-shop, list Deployment, list StatefulSet
patch Deployment web
  get ConfigMap syncline-shop, list Job, list Pod
delete ConfigMap settings-1
  get ConfigMap syncline-shop, get ConfigMap syncline-shop, get Job migrate, list ConfigMap
delete Job migrate
update ConfigMap syncline-shop
`

const plainDeletion = `
authorize, authorize, discover, discover, get ConfigMap syncline-shop, get ConfigMap syncline-shop, get Namespace kube-system, list ConfigMap, list ConfigMap, list Deployment, list Deployment, list Job, list Job, list Secret, list Secret, list StatefulSet, list StatefulSet
update ConfigMap syncline-shop
delete Deployment web
  list Deployment
delete StatefulSet db
delete ConfigMap settings-2
delete Secret password
  list ConfigMap, list Secret, list StatefulSet
delete ConfigMap syncline-shop
`
