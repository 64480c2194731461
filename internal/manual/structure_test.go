package manual_test

import (
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/syncline-io/syncline/"

// layers are the public packages as docs/architecture.md orders them, from the bottom, with health's rules beneath them.
var layers = [][]string{
	{"health/internal/check"},
	{"health/internal/builtin", "health/internal/catalog"},
	{"options", "hooks", "health", "health/cel", "diff", "windows", "permissions"},
	{"sync/render", "sync/cluster"},
	{"sync"},
	{"sync/render/git", "sync/render/helm", "sync/render/kustomize", "sync/cluster/kube", "sync/cluster/fake", "sync/cluster/clustertest"},
	{"sync/autosync", "sync/render/source"},
	{"sync/argocd"},
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, pkg) })
}

func isPublic(pkg string) bool {
	return !strings.HasPrefix(pkg, "examples/") && !slices.Contains(strings.Split(pkg, "/"), "internal")
}

func TestImportsRunOneWay(t *testing.T) {
	for name, text := range files(t, ".go") {
		pkg := path.Dir(name)
		if !isPublic(pkg) && layerOf(pkg) < 0 || strings.HasSuffix(name, "_test.go") {
			continue
		}
		require.GreaterOrEqual(t, layerOf(pkg), 0, "%s is in no layer", pkg)
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		require.NoError(t, err)
		for _, spec := range file.Imports {
			if imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours {
				assert.LessOrEqual(t, layerOf(imported), layerOf(pkg), "%s imports %s", name, imported)
			}
		}
	}
}

func TestEveryPublicPackageHasACheckedExample(t *testing.T) {
	checked := map[string]bool{}
	for name, text := range files(t, ".go") {
		if strings.Contains(text, "\nfunc Example") && strings.Contains(text, "\t// Output:") {
			checked[path.Dir(name)] = true
		}
	}
	for _, pkg := range slices.Concat(layers...) {
		assert.True(t, checked[pkg], pkg)
	}
}
