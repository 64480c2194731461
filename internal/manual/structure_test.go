package manual_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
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
	{"sync/render", "sync/render/isolate", "sync/cluster"},
	{"sync", "sync/annotate"},
	{"sync/render/git", "sync/render/helm", "sync/render/jsonnet", "sync/render/kustomize", "sync/cluster/kube", "sync/cluster/cache", "sync/cluster/fake", "sync/cluster/clustertest"},
	{"sync/apptest", "sync/preview", "sync/autosync", "sync/render/source"},
	{"sync/autosync/recorded", "sync/installed"},
	{"sync/argocd", "sync/argocd/appset", "sync/operator", "sync/autosync/metrics"},
	{"sync/argocd/fleet"},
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
		for _, imported := range ourImports(t, name, text) {
			assert.LessOrEqual(t, layerOf(imported), layerOf(pkg), "%s imports %s", name, imported)
		}
	}
}

// ourImports returns the packages of this module that a file imports.
func ourImports(t *testing.T, name, text string) (packages []string) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
	require.NoError(t, err)
	for _, spec := range file.Imports {
		if imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours {
			packages = append(packages, imported)
		}
	}
	return packages
}

// engine is sync's own packages in the order of the data, and then sync. Each may import only those before it.
var engine = []string{
	"sync/internal/fault", "sync/internal/lists", "sync/internal/object", "sync/internal/desired", "sync/internal/live",
	"sync/internal/decide", "sync/internal/schedule", "sync/internal/write", "sync/internal/preflight", "sync",
}

// engineFiles returns the text of the engine's files by path, without its tests and their fixture.
func engineFiles(t *testing.T) map[string]string {
	t.Helper()
	texts := files(t, ".go")
	maps.DeleteFunc(texts, func(name, _ string) bool {
		pkg := path.Dir(name)
		return !isEngine(pkg) || pkg == "sync/internal/fixture" || strings.HasSuffix(name, "_test.go")
	})
	require.NotEmpty(t, texts)
	return texts
}

func isEngine(pkg string) bool { return pkg == "sync" || strings.HasPrefix(pkg, "sync/internal/") }

func TestTheEnginesImportsRunInTheOrderOfTheData(t *testing.T) {
	for name, text := range engineFiles(t) {
		place := slices.Index(engine, path.Dir(name))
		require.GreaterOrEqual(t, place, 0, "%s has no place in the order", path.Dir(name))
		for _, imported := range ourImports(t, name, text) {
			if isEngine(imported) || layerOf(imported) > layerOf("sync") {
				assert.Contains(t, engine[:place], imported, "%s imports %s", name, imported)
			}
		}
	}
}

func TestNoTypeOfTheEngineHasMoreThan40Methods(t *testing.T) {
	methods := map[string]int{}
	for name, text := range engineFiles(t) {
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
		require.NoError(t, err)
		for _, declaration := range file.Decls {
			if function, ok := declaration.(*ast.FuncDecl); ok && function.Recv != nil {
				receiver, _, _ := strings.Cut(types.ExprString(function.Recv.List[0].Type), "[")
				methods[path.Dir(name)+"."+strings.TrimPrefix(receiver, "*")]++
			}
		}
	}
	require.Positive(t, methods["sync.SyncContext"])
	for receiver, count := range methods {
		assert.LessOrEqual(t, count, 40, "%s has more than one job: split it", receiver)
	}
}

func TestEveryPackageOfTheLayersAndTheEngineHasACheckedExample(t *testing.T) {
	checked := map[string]bool{}
	for name, text := range files(t, ".go") {
		if strings.Contains(text, "\nfunc Example") && strings.Contains(text, "\t// Output:") {
			checked[path.Dir(name)] = true
		}
	}
	for _, pkg := range append(slices.Concat(layers...), engine...) {
		assert.True(t, checked[pkg], pkg)
	}
}
