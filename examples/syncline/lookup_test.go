package main

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAChartsPasswordNeedsLookupAndIsNeverPrinted(t *testing.T) {
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not on PATH")
	}
	x := newTool(t)
	require.NoError(t, x.fake.Add(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db"}, Data: map[string][]byte{"password": []byte("hunter2")},
	}))
	chart := writeFiles(t, map[string]string{"Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}", "templates/all.yaml": `
{{- $password := lookup "v1" "Secret" "shop" "db" | dig "data" "password" (randAlpha 9 | b64enc) -}}
{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {password: "{{ $password }}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: copy}, data: {url: "db:{{ b64dec $password }}"}}`})

	refused := x.run("", "sync --app shop "+chart)
	assert.NotZero(t, refused.code)
	assert.Contains(t, refused.stderr, "--lookup")
	assert.Empty(t, x.fake.Writes())
	assert.Contains(t, x.run("", "manifests --lookup "+chart).stdout, "url: ++++++++")

	project := writeFiles(t, map[string]string{"project.yaml": `{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: team},
		spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: shop}], namespaceResourceBlacklist: [{group: "", kind: Secret}]}}`})
	assert.Contains(t, x.run("", "manifests --lookup --project "+project+"/project.yaml "+chart).stderr, "lookup: reading Secret shop/db")
}
