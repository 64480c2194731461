package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/gittest"
)

// addPodThatUses adds a pod of the Deployment web.
func (x *tool) addPodThatUses(configMap string) {
	source := corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}}}
	require.NoError(x.t, x.fake.Add(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web-old", Labels: map[string]string{"app": "web"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web"}}, Volumes: []corev1.Volume{{Name: "v", VolumeSource: source}}},
	}))
}

func (p printed) warningsOf(text string) (count int) {
	for _, warning := range p.Warnings {
		count += strings.Count(warning.String(), text)
	}
	return count
}

const keptInUse = "ConfigMap shop/old: not desired, but kept: Pod shop/web-old still uses it"

func TestAnObjectInUseIsNamedWithItsUser(t *testing.T) {
	x := newTool(t)
	x.expect(0, web(1)+configMap("old"), "sync")
	x.addPodThatUses("old")
	assert.Regexp(t, "Delete ConfigMap shop/old.*still uses it.*later sync", x.expect(1, web(1), "plan --prune").stdout)
	for _, verb := range []string{"sync --prune", "status"} {
		got := x.expect(0, web(1), verb)
		assert.Contains(t, got.stderr, "warning: "+keptInUse, verb)
		assert.Contains(t, got.stdout, "Pod shop/web-old still uses it", verb)
		assert.Equal(t, 1, x.expect(0, web(1), verb+" -o json").document(t).warningsOf(keptInUse), verb)
	}
	assert.NotNil(t, x.fake.Object(configMapKey("old")))
}

func TestARollbackWarnsOnceOfAnObjectInUse(t *testing.T) {
	repo, x := gittest.New(t), newTool(t)
	for _, manifests := range []string{web(1), web(1) + configMap("old")} {
		repo.Commit(map[string]string{"a.yaml": manifests})
		x.must(0, "sync --repo "+repo.URL())
	}
	x.addPodThatUses("old")
	assert.Equal(t, 1, x.must(0, "rollback 1 --prune -o json").document(t).warningsOf(keptInUse))
}

func TestAHookThatHasLeftTheManifestsIsNamed(t *testing.T) {
	x := newTool(t)
	x.expect(0, web(1)+migrateHook, "sync")
	for _, verb := range []string{"plan --prune", "status", "sync --prune"} {
		assert.Contains(t, x.expect(0, web(1), verb).stderr, "warning: batch/Job shop/migrate: ", verb)
	}
	assert.Regexp(t, "Not desired, but kept\n.*batch/Job shop/migrate.*: .*hook", x.expect(0, web(1), "plan").stdout)
}
