package main

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render/isolate"
)

func TestMain(m *testing.M) {
	isolate.Main()
	os.Exit(m.Run())
}

func TestBuildsFollowTheirFlags(t *testing.T) {
	checkout := t.TempDir()
	require.NoError(t, os.CopyFS(checkout, fstest.MapFS{
		".git/HEAD":                  {},
		"shared.yaml":                {Data: []byte(configMap("shared"))},
		"overlay/kustomization.yaml": {Data: []byte("resources: [../shared.yaml]")},
		"jsonnet/main.jsonnet":       {Data: []byte("std.parseYaml(importstr '../shared.yaml')")},
		"deep/in/main.jsonnet":       {Data: []byte("\ufeff// As Notepad saves it.\r\nimport '../../jsonnet/main.jsonnet'\r\n")},
	}))
	x := newTool(t)
	x.env.isolates = true
	for _, test := range []struct{ dir, flags, want string }{
		{"overlay", "", "is not in or below"},
		{"overlay", "--load-restrictor LoadRestrictionsNone", "name: shared"},
		{"overlay", "--load-restrictor none", "--load-restrictor must be"},
		{"overlay", "--build-memory 1", "more than 1048576 bytes of memory"},
		{"jsonnet", "", "name: shared"},
		{"deep", "-R", "name: shared"},
		{"jsonnet", "--root " + filepath.Join(checkout, "jsonnet"), "leads outside the source"},
		{"jsonnet", "--build-timeout 1ns", "more than 1ns"},
	} {
		got := x.run("", "manifests --offline "+filepath.Join(checkout, test.dir)+" "+test.flags)
		assert.Contains(t, got.stdout+got.stderr, test.want)
	}
}
