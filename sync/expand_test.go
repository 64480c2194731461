package sync_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var (
	expandedKey  = keyIn("apps", "StatefulSet")("db")
	diskKey      = keyIn("", "PersistentVolumeClaim")
	diskClassKey = cluster.Key{Group: "storage.k8s.io", Kind: "StorageClass", Name: "disks"}
)

func diskSpec(size string) string {
	return "spec: {accessModes: [ReadWriteOnce], storageClassName: disks, resources: {requests: {storage: " + size + "}}}"
}

// claiming returns a StatefulSet whose template "data" has the size.
func claiming(size string) string {
	return statefulSet("db", "db") + fmt.Sprintf("\n  volumeClaimTemplates: [{metadata: {name: logs}, %s}, {metadata: {name: data}, %s}]",
		diskSpec("1Gi"), diskSpec(size))
}

func diskClass(expands bool) string {
	return manifest("storage.k8s.io/v1", "StorageClass", "disks", nil, fmt.Sprintf("provisioner: example.com/disks\nallowVolumeExpansion: %t", expands))
}

// runDatabase adds what the cluster's controllers would make for the StatefulSet, and some claims that are not its own.
func (a *app) runDatabase() {
	a.add(diskClass(true), pod("db-0", "db", ""))
	for name, size := range map[string]string{"data-db-0": "1Gi", "data-db-1": "1Gi", "data-db-2": "5Gi", "logs-db-0": "1Gi", "data-db-old-0": "1Gi"} {
		a.add(manifest("v1", "PersistentVolumeClaim", name, nil, diskSpec(size)))
	}
	a.own(expandedKey, podKey("db-0"))
	a.own(expandedKey, diskKey("data-db-0"))
}

func (a *app) diskSizes() (sizes []any) {
	for _, name := range []string{"data-db-0", "data-db-1", "data-db-2", "logs-db-0", "data-db-old-0"} {
		sizes = append(sizes, a.field(diskKey(name), "spec", "resources", "requests", "storage"))
	}
	return sizes
}

func TestExpandClaimsResizesAndRecreatesAroundThePods(t *testing.T) {
	for _, req := range []sync.Request{{}, {Force: true}} {
		inEachWayToWrite(t, "ExpandClaims=true", func(t *testing.T, a *app) {
			a.desire(claiming("1Gi")).sync(req)
			a.runDatabase()
			task := a.desire(strings.Replace(claiming("2Gi"), "image: db", "image: newer", 1)).plannedTask(req, expandedKey)
			assert.Equal(t, sync.ActionRecreate, task.Action)
			assert.Regexp(t, "2 PVCs are resized first.*its pods and PVCs stay.*ExpandClaims=true on the application", task.String())
			a.sync(sync.Request{DryRun: true})
			assert.Empty(t, a.writes())

			a.sync(req)
			assert.Equal(t, []string{"patch data-db-0", "patch data-db-1", "delete db"}, a.writes()[:3])
			assert.Equal(t, []any{"2Gi", "2Gi", "5Gi", "1Gi", "1Gi"}, a.diskSizes())
			assert.True(t, a.exists(podKey("db-0")))
			assert.Equal(t, sync.Synced, a.compare().Sync)
		})
	}
}

func TestExpandClaimsFindsOutFirst(t *testing.T) {
	second := diskKey("data-db-1")
	for want, spoil := range map[string]func(*app){
		"StorageClass disks does not allow that": func(a *app) { a.set(diskClassKey, false, "allowVolumeExpansion") },
		"StorageClass disks does not exist":      func(a *app) { require.NoError(t, a.cluster.Remove(diskClassKey)) },
		"not bound":                              func(a *app) { a.cluster.Hold(second) },
		"scale it from 3 to 1":                   func(a *app) { a.set(expandedKey, int64(3), "spec", "replicas") },
		"protected by Delete=false":              func(a *app) { a.options("ExpandClaims=true", "Delete=false") },
		`cannot patch resource "persistentvolumeclaims"`: func(a *app) {
			a.cluster.Forbid(fake.VerbPatch, second.GroupKind(), "shop")
		},
		"reset the ignored field /spec/template/spec/priorityClassName": func(a *app) {
			a.desire(strings.Replace(claiming("2Gi"), "spec: {containers", "spec: {priorityClassName: low, containers", 1))
			a.set(expandedKey, "high", "spec", "template", "spec", "priorityClassName")
			a.options("ExpandClaims=true", "RespectIgnoreDifferences=true")
			a.cfg.App.IgnoreDifferences = []diff.IgnoreRule{{Group: "apps", Kind: "StatefulSet", JSONPointers: []string{"/spec/template/spec/priorityClassName"}}}
		},
		"exceeded quota": func(a *app) {
			a.fail(fake.VerbPatch, second, apierrors.NewForbidden(schema.GroupResource{}, second.Name, errors.New("exceeded quota")))
		},
		"Force=true": func(a *app) { a.desire(strings.Replace(claiming("2Gi"), "serviceName: db", "serviceName: other", 1)) },
		"immutable":  func(a *app) { a.desire(strings.Replace(claiming("2Gi"), "ReadWriteOnce", "ReadWriteMany", 1)) },
		"Invalid":    func(a *app) { a.desire(strings.Replace(claiming("2Gi"), "1Gi", "1Mi", 1)) },
	} {
		t.Run(want, func(t *testing.T) {
			a := newApp(t, claiming("1Gi")).options("ExpandClaims=true")
			a.sync(prune)
			a.runDatabase()
			uid, sizes := a.uid(expandedKey), a.diskSizes()
			spoil(a.desire(claiming("2Gi")))
			assert.ErrorContains(t, a.attempt(prune), want)
			assert.Equal(t, uid, a.uid(expandedKey))
			assert.Equal(t, sizes, a.diskSizes())
		})
	}
}

func TestExpandClaimsWarnsThatOthersAdditionsRollThePods(t *testing.T) {
	a := newApp(t, claiming("1Gi")).options("ExpandClaims=true")
	a.sync(prune)
	assert.Empty(t, a.desire(claiming("2Gi")).plan(prune).Warnings)
	a.set(expandedKey, "noon", "spec", "template", "metadata", "annotations", "reloader.example.com/reloaded-at")
	assert.Contains(t, fmt.Sprint(a.plan(prune).Warnings), "its pods will roll if editor has added")
}

func TestExpandClaimsCountsOnAClassThatTheSameSyncChanges(t *testing.T) {
	a := newApp(t, claiming("1Gi")).options("ExpandClaims=true")
	a.sync(prune)
	a.runDatabase()
	a.set(diskClassKey, false, "allowVolumeExpansion")
	a.desire(claiming("2Gi"), diskClass(true)).sync(prune)
	assert.Equal(t, "2Gi", a.diskSizes()[0])
}
