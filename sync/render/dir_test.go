package render_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render"
)

func TestDirSelectsFilesInLexicalOrder(t *testing.T) {
	fsys := files{
		"c.json": configMapJSON("c"), "b.yml": configMap("b"), "a.yaml": configMap("a"), "e.YAML": configMap("e"),
		"d/x.yaml": configMap("x"), "d/deep/z.yaml": configMap("z"), "README.md": "{{", ".git/x.yaml": "{{",
	}.fs()
	for _, tc := range []struct {
		name string
		opts render.DirOptions
		want string
	}{
		{"top only", render.DirOptions{}, "a@a.yaml:1 b@b.yml:1 c@c.json:1 e@e.YAML:1"},
		{"recurse", render.DirOptions{Recurse: true}, "a@a.yaml:1 b@b.yml:1 c@c.json:1 z@d/deep/z.yaml:1 x@d/x.yaml:1 e@e.YAML:1"},
		{"star crosses directories", render.DirOptions{Recurse: true, Include: "*.yaml"}, "a@a.yaml:1 z@d/deep/z.yaml:1 x@d/x.yaml:1"},
		{"exclude wins", render.DirOptions{Recurse: true, Include: "{a.yaml,d/*}", Exclude: "d/deep/*"}, "a@a.yaml:1 x@d/x.yaml:1"},
		{"name", render.DirOptions{Include: "a.*", Name: "deploy/"}, "a@deploy/a.yaml:1"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			assert.Equal(t, tc.want, strings.Join(places(mustRender(t, render.Dir(fsys, tc.opts))), " "))
		})
	}
}

func TestDirReadsAnewEachTime(t *testing.T) {
	fsys := files{"a.yaml": configMap("a")}.fs()
	r := render.Dir(fsys, render.DirOptions{})
	mustRender(t, r)
	fsys["a.yaml"].Data = []byte(configMap("b"))
	assert.Equal(t, []string{"b@a.yaml:1"}, places(mustRender(t, r)))
}

func TestBrokenYAMLBesideGoodFilesFailsTheRender(t *testing.T) {
	got := mustFail(t, render.Dir(files{
		"a.yaml": configMap("a"),
		"b.yaml": configMap("b") + " labels: {}\n",
		"c.json": "{\n  broken\n}",
	}.fs(), render.DirOptions{Name: "app"}))
	assert.Regexp(t, `^app/b.yaml:5: invalid YAML: .*\napp/c.json:2: invalid JSON: .*$`, got)
}

func TestValuesFileBesideManifestsIsSkippedAndReported(t *testing.T) {
	const foreign = "it does not look like a manifest"
	for _, tc := range []struct{ file, content, reason string }{
		{"values.yaml", "replicas: 3\nimage: {tag: 1}\n", foreign},
		{"values-prod.yaml", "kind: DaemonSet\nreplicas: 3\n", foreign},
		{"Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n", foreign},
		{"package.json", `{"name": "shop"}`, foreign},
		{"patch.json", `[{"op": "remove", "path": "/spec"}]`, foreign},
		{"other.yaml", "limit: .inf\n---\njust text\n", foreign},
		{"empty.yaml", "", "it is empty"},
		{"empty.json", "\n", "it is empty"},
		{"comments.yaml", "---\n# nothing\n", "it is empty"},
		{"marked.yaml", "# +argocd:skip-file-rendering\n{{ broken", "it contains +argocd:skip-file-rendering"},
	} {
		t.Run(tc.file, func(t *testing.T) {
			got := mustRender(t, render.Dir(files{"a.yaml": configMap("a"), tc.file: tc.content}.fs(), render.DirOptions{}))
			assert.Equal(t, []string{"a@a.yaml:1"}, places(got))
			assert.Equal(t, []render.Skipped{{File: tc.file, Reason: tc.reason}}, got.Skipped)
		})
	}
}

func TestDamagedManifestIsNeverSkipped(t *testing.T) {
	for name, content := range map[string]string{
		"cut after one line":     "apiVersion: v1\n",
		"only kind and spec":     "kind: Pod\nspec: {}\n",
		"only a named metadata":  "metadata: {name: a}\nrules: []\n",
		"misspelt keys":          "apiVersion: apps/v1\nKind: Deployment\nMetadata: {}\n",
		"stray after a manifest": configMap("a") + "---\ndata: {}\n",
		"stray before":           "data: {}\n---\n" + configMap("a"),
	} {
		t.Run(name, func(t *testing.T) {
			assert.Regexp(t, `^a\.yaml:\d+: `, mustFail(t, render.Dir(files{"a.yaml": content}.fs(), render.DirOptions{})))
		})
	}
}

func TestInputForOtherToolsIsRefusedUnlessExcluded(t *testing.T) {
	for _, file := range []string{"kustomization.yaml", "kustomization.yml", "Kustomization", "Chart.yaml", "sub/kustomization.yaml", "main.jsonnet"} {
		t.Run(file, func(t *testing.T) {
			fsys := files{"a.yaml": configMap("a"), "templates/NOTES.txt": "", file: "name: x"}.fs()
			assert.Regexp(t, "^"+file+": .*render it first.*exclude this file$", mustFail(t, render.Dir(fsys, render.DirOptions{Recurse: true})))
			assert.Len(t, mustRender(t, render.Dir(fsys, render.DirOptions{Recurse: true, Exclude: file})).Manifests, 1)
		})
	}
}

func TestBadOptionsAreErrors(t *testing.T) {
	got := mustFail(t, render.Dir(files{}.fs(), render.DirOptions{Include: "[a", Exclude: "{b"}))
	assert.Contains(t, got, `include pattern "[a"`)
	assert.Contains(t, got, `exclude pattern "{b"`)
	assert.Contains(t, mustFail(t, render.Dir(nil, render.DirOptions{})), "nil")

	_, err := render.Dir(os.DirFS(filepath.Join(t.TempDir(), "absent")), render.DirOptions{}).Render(t.Context(), render.Request{})
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

// deniedFS refuses to open one path.
type deniedFS struct {
	fs.FS
	denied string
}

func (d deniedFS) Open(name string) (fs.File, error) {
	if name == d.denied {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
	}
	return d.FS.Open(name)
}

func TestUnreadableInputIsAnErrorUnlessExcluded(t *testing.T) {
	for _, denied := range []string{"sub", "sub/b.yaml"} {
		fsys := deniedFS{files{"a.yaml": configMap("a"), "sub/b.yaml": configMap("b")}.fs(), denied}
		assert.Equal(t, denied+": cannot be read: permission denied", mustFail(t, render.Dir(fsys, render.DirOptions{Recurse: true})))
		assert.Len(t, mustRender(t, render.Dir(fsys, render.DirOptions{Recurse: true, Exclude: "sub/*"})).Manifests, 1)
	}
}

func TestNamedPipeIsNotOpened(t *testing.T) {
	fsys := deniedFS{fstest.MapFS{"a.yaml": {Mode: fs.ModeNamedPipe}}, "a.yaml"}
	assert.Equal(t, "a.yaml: is not a regular file", mustFail(t, render.Dir(fsys, render.DirOptions{})))
}

// onDisk writes files and symbolic links, and returns the directory confined by an os.Root.
func onDisk(t *testing.T, regular, links files) fs.FS {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, regular.fs()))
	for name, target := range links {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Skipf("no symbolic links here: %v", err)
		}
	}
	root, err := os.OpenRoot(dir)
	require.NoError(t, err)
	t.Cleanup(func() { root.Close() })
	return root.FS()
}

func TestConfigMapVolumeIsReadOnce(t *testing.T) {
	fsys := onDisk(t,
		files{"..2025_01_01/a.yaml": configMap("a"), "..2025_01_01/sub/b.yaml": configMap("b")},
		files{"..data": "..2025_01_01", "a.yaml": "..data/a.yaml", "sub": "..data/sub"})
	assert.Equal(t, []string{"a@a.yaml:1"}, places(mustRender(t, render.Dir(fsys, render.DirOptions{}))))
	assert.Equal(t, []string{"a@a.yaml:1", "b@sub/b.yaml:1"}, places(mustRender(t, render.Dir(fsys, render.DirOptions{Recurse: true}))))
}

func TestBrokenLinkIsAnErrorIfItMayHideManifests(t *testing.T) {
	fsys := onDisk(t, nil, files{"a.yaml": "gone", "b.yaml": "../outside.yaml", "sub": "gone", "README.md": "gone"})
	assert.Regexp(t, `^a.yaml: cannot be read.*\nb.yaml: cannot be read.*\nsub: cannot be read.*$`,
		mustFail(t, render.Dir(fsys, render.DirOptions{Recurse: true})))
}

func TestLinkCycleIsReadOnce(t *testing.T) {
	got := mustRender(t, render.Dir(onDisk(t, files{"sub/a.yaml": configMap("a")}, files{"sub/up": ".."}), render.DirOptions{Recurse: true}))
	assert.Equal(t, []string{"a@sub/a.yaml:1"}, places(got))
	assert.Equal(t, []render.Skipped{{File: "sub/up", Reason: "it links to a directory that contains it"}}, got.Skipped)
}
