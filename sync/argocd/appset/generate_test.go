package appset_test

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/sync/argocd/appset"
	"github.com/syncline-io/syncline/sync/render"
)

func TestGenerators(t *testing.T) {
	for name, c := range map[string]struct {
		// The name of each application is made of key. What it shows is compared, with spaces between applications.
		generators, key, shows, want string
	}{
		"flat list": {`list: {elements: [{k: a, values: {v: "1"}}], elementsYaml: "- k: b"}`,
			"{{k}}", "{{ k }}:{{values.v}}:{{}}:{{", "a:1:{{}}:{{ b:{{values.v}}:{{}}:{{"},
		"a value is not filled again": {`list: {elements: [{k: a, v: "{{k}}"}]}`, "{{k}}", "{{v}}", "{{k}}"},
		"nested list": {`list: {elements: [{k: a, num: 3, m: {l: [x, z]}}]}`,
			"{{.k}}", `{{ kindOf .num }}:{{ .num }}:{{ join "+" .m.l }}:{{ .none }}`, "float64:3:x+z:<no value>"},
		"flat directories": {`git: {repoURL: repo, directories: [{path: apps/old, exclude: true}, {path: apps/*}], values: {v: "at-{{path[0]}}"}}`,
			"{{path.basenameNormalized}}", "{{path}}:{{path.basename}}:{{path[1]}}:{{values.v}}", "apps/My_Shop:My_Shop:My_Shop:at-apps apps/cart:cart:cart:at-apps"},
		"directories with a prefix": {`git: {repoURL: repo, pathParamPrefix: app, directories: [{path: "*/c*/**"}]}`,
			"{{.app.path.basename}}", "{{ .app.path.path }}:{{ index .app.path.segments 1 }}", "apps/cart/base:cart"},
		"flat directories with a prefix": {`git: {repoURL: repo, pathParamPrefix: app, directories: [{path: apps/cart}]}`,
			"{{app.path.basename}}", "{{app.path}}:{{app.path[0]}}", "apps/cart:apps"},
		"a star in files crosses directories": {`git: {repoURL: repo, files: [{path: env/**/config.json}]}`,
			"{{.env}}", "{{.env}}:{{.path.path}}:{{.path.filename}}", "dev:env/dev:config.json live1:env/eu/live:config.json live2:env/eu/live:config.json"},
		"flat files": {`git: {repoURL: repo, files: [{path: ./env/}, {path: "env/[!d]*", exclude: true}]}`,
			"{{env}}", "{{size.pods}}:{{zones.1}}:{{path}}:{{path[1]}}", "2:b:env/dev:dev"},
		"an empty file": {`git: {repoURL: repo, files: [{path: "E?pty*"}]}`, "{{.path.filenameNormalized}}", "{{.path.path}}:{{.path.filenameNormalized}}", ".:empty-file.yaml"},
		"all clusters": {`clusters: {values: {v: "{{name}}"}}`, "{{nameNormalized}}", "{{values.v}}:{{server}}:{{project}}",
			"in-cluster:https://kubernetes.default.svc: Oslo_1:https://oslo:shop rome:https://rome:"},
		"clusters with a Secret": {`clusters: {selector: {matchLabels: {argocd.argoproj.io/secret-type: cluster}}}`,
			"{{.nameNormalized}}", `{{ .metadata.labels.env }}[{{ index .metadata.labels "none" }}]`, "dev[] live[]"},
		"flat metadata": {`clusters: {selector: {matchExpressions: [{key: env, operator: NotIn, values: [live]}]}}`,
			"{{nameNormalized}}", "{{metadata.labels.env}}:{{metadata.annotations.team}}", "dev:red"},
		"flatList":               {`clusters: {flatList: true}`, `{{ "all" }}{{.clusters|len}}`, "{{ range .clusters }}{{ .name }},{{ end }}", "in-cluster,Oslo_1,rome,"},
		"a selector takes a URL": {`clusters: {}, selector: {matchLabels: {server: "https://rome"}}`, "{{name}}", "{{name}}", "rome"},
		"a selector sees nested parameters": {`git: {repoURL: repo, files: [{path: env}]}, selector: {matchExpressions: [{key: size.pods, operator: Exists}]}`,
			"{{.env}}", "{{.env}}", "dev"},
		"the first of a matrix fills the second": {`matrix: {generators: [{git: {repoURL: repo, files: [{path: env/dev/*}]}},
			{clusters: {selector: {matchLabels: {env: "{{.env}}"}}, values: {v: "{{.env}}/{{.name}}", w: '{{ "{{ .server }}" }}'}}}]}`,
			"{{.nameNormalized}}", "{{.values.v}}:{{.values.w}}", "dev/Oslo_1:https://oslo"},
		"elements from the first of a matrix": {`matrix: {generators: [{list: {elements: [{all: [{k: a}, {k: b}]}]}}, {list: {elementsYaml: "{{ toJson .all }}"}}]}`,
			"{{.k}}", "{{.k}}", "a b"},
		"the first of a matrix wins": {`matrix: {generators: [{list: {elements: [{m: {a: first}}]}}, {list: {elements: [{m: {a: second, b: more}}]}}]}`,
			"{{.m.a}}", "{{.m.a}}:{{.m.b}}", "first:more"},
		"a matrix in a matrix": {`matrix: {generators: [{list: {elements: [{rev: v1}, {rev: v2}]}}, {matrix: {generators: [
			{list: {elements: [{dir: apps}]}}, {git: {repoURL: repo, revision: "{{.rev}}", directories: [{path: "{{.dir}}/*"}]}}]}}]}`,
			"{{.rev}}", "{{.path.path}}", "apps/v1 apps/v2"},
		"flat merge": {`merge: {mergeKeys: [server], generators: [{clusters: {values: {size: S}}},
			{clusters: {selector: {matchLabels: {env: live}}, values: {size: L}}}, {list: {elements: [{server: "https://oslo", values.size: M}, {server: other}]}}]}`,
			"{{nameNormalized}}", "{{values.size}}", "S M L"},
		"nested merge": {`merge: {mergeKeys: [path.basename], generators: [{git: {repoURL: repo, directories: [{path: "apps/[co]*"}], values: {a: "1", b: "1"}}},
			{list: {elements: [{path: {basename: old}, values: {b: "2"}}]}}]}`,
			"{{.path.basename}}", "{{.path.path}}:{{.values.a}}{{.values.b}}", "apps/cart:11 apps/old:12"},
		"two kinds in one entry": {`list: {elements: [{name: listed}]}, clusters: {selector: {matchLabels: {env: live}}}`, "{{name}}", "{{name}}", "listed rome"},
	} {
		t.Run(name, func(t *testing.T) {
			set := setOf(t, fmt.Sprintf("{goTemplate: %t, generators: [{%s}], template: {metadata: {name: %q}, shows: %q}}",
				strings.Contains(c.key, "{{."), strings.ReplaceAll(c.generators, "\t", " "), c.key, c.shows))
			before := set.Object.DeepCopy()
			expansion, err := appset.Expand(t.Context(), set, inputs)
			require.NoError(t, err)
			var got []string
			for _, app := range expansion.Applications {
				got = append(got, app.Object.Object["shows"].(string))
			}
			assert.Equal(t, c.want, strings.Join(got, " "))
			assert.Equal(t, before, set.Object)
		})
	}
}

func TestTemplatesAreLayered(t *testing.T) {
	expansion, err := expand(t, `
  goTemplate: true
  generators:
  - list:
      elements: [{k: a, prune: true}]
      template: {metadata: {}, spec: {project: "", source: {repoURL: "", path: own, helm: {valuesObject: {m: {own: 1}}}}}}
  template:
    metadata: {name: "{{.k}}", namespace: elsewhere, labels: {"is-{{.k}}": "yes", gone: x}, finalizers: [one]}
    spec:
      project: shop
      revisionHistoryLimit: 3
      source: {repoURL: repo, path: outer, helm: {valueFiles: [a], valuesObject: {outer: 1}}}
      destination: {name: rome}
  templatePatch: |
    metadata: {labels: {gone: null}, finalizers: [two]}
    spec:
      project: admin
      source: {helm: {valueFiles: [b], valuesObject: {m: {patched: 2}}}}
      destination: {$patch: replace, server: "https://rome"}
      {{- if .prune }}
      syncPolicy: {automated: {prune: {{ .prune }}}}
      {{- end }}
`)
	require.NoError(t, err)
	got, err := yaml.Marshal(expansion.Applications[0].Object.Object)
	require.NoError(t, err)
	assert.YAMLEq(t, `
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: a, namespace: argocd, labels: {is-a: "yes"}, finalizers: [two, one]}
spec:
  project: shop
  revisionHistoryLimit: 3
  source: {repoURL: repo, path: own, helm: {valueFiles: [b], valuesObject: {m: {own: 1, patched: 2}}}}
  destination: {server: "https://rome"}
  syncPolicy: {automated: {prune: true}}
`, string(got))
	assert.Equal(t, render.Origin{File: "set.yaml", Line: 1}, expansion.Applications[0].Origin)
}

func TestFaultsNameFileSetAndGenerator(t *testing.T) {
	const one, none = "{list: {elements: [{k: a}]}}", "{list: {elements: []}}"
	for generators, want := range map[string]string{
		"{pullRequest: {github: {}}}":                                "spec.generators[0]: the generator pullRequest is not supported",
		"{matrix: {generators: [" + none + ", {scmProvider: {}}]}}":  "spec.generators[0].matrix.generators[1]: the generator scmProvider is not supported",
		"{clusters: null}":                                           "spec.generators[0]: names no generator",
		"{matrix: {generators: [" + one + "]}}":                      "spec.generators[0].matrix: needs exactly two",
		"{merge: {generators: [" + one + "," + one + "]}}":           "spec.generators[0].merge: needs at least one of mergeKeys",
		"{git: {repoURL: repo, files: [{path: a, excluded: true}]}}": `spec: unknown field "generators[0].git.files[0].excluded"`,
		"{clusters: {values: {v: 1}}}":                               "spec.generators.clusters.values: has a number where a string belongs",
		"{git: {repoURL: repo}}":                                     "spec.generators[0].git: needs directories or files",
		"{git: {repoURL: 'https://me:pw@host', files: [{path: a}]}}": "host at HEAD: no such repository",
		"{git: {repoURL: repo, directories: [{path: '['}]}}":         `spec.generators[0].git: repo at HEAD: path "[": is malformed`,
		"{git: {repoURL: repo, files: [{path: '['}]}}":               `path "[": is malformed`,
		"{git: {repoURL: repo, files: [{path: ../x}]}}":              "is not a path within the repository",
		"{git: {repoURL: repo, files: [{path: bad/text.yaml}]}}":     "bad/text.yaml: is neither a mapping nor a list",
		"{git: {repoURL: repo, files: [{path: bad/syntax.yaml}]}}":   "bad/syntax.yaml: yaml: line 1",
		"{list: {elementsYaml: '[a]'}}":                              "spec.generators[0].list: elementsYaml: item 1 is not a mapping",
		one + "," + one:                                              `spec.generators[1].list: application 1 of 1: the name "a" is already given by spec.generators[0].list`,
		"{list: {elements: [{other: a}]}}":                           `the name "{{k}}" is not valid: the generator lacks a parameter`,

		"{clusters: {selector: {matchExpressions: [{key: a, operator: in}]}}}":   `spec.generators[0].clusters: selector: "a": the operator "in" is unknown`,
		"{matrix: {generators: [" + one + ", {list: {elements: [{k: b}]}}]}}":    `spec.generators[0].matrix: both generators give the parameter "k"`,
		"{merge: {mergeKeys: [env], generators: [" + one + ", {clusters: {}}]}}": `merge: generators[1].clusters: gives {"env":null} twice`,

		"{matrix: {generators: [{matrix: {generators: [{matrix: {generators: []}}, {}]}}, {}]}}": "may be nested only once",
	} {
		expansion, err := expand(t, "{generators: ["+generators+"], template: {metadata: {name: '{{k}}'}}}")
		if assert.ErrorContains(t, err, want, generators) {
			assert.ErrorContains(t, err, "set.yaml:1: ApplicationSet/fleet: spec")
			assert.NotContains(t, err.Error(), "pw@")
		}
		assert.Empty(t, expansion.Applications)
	}
}

func TestWhatIsIgnoredWarns(t *testing.T) {
	expansion, err := expand(t, "{strategy: {type: RollingSync}, generators: [{git: {repoURL: repo, directories: [{path: apps/*/}]}}], template: {}}")
	require.NoError(t, err)
	assert.Equal(t, []string{
		"set.yaml:1: ApplicationSet/fleet: spec.strategy: RollingSync is ignored: the applications do not wait for its steps",
		"set.yaml:1: ApplicationSet/fleet: spec.generators[0].git: gives no application",
	}, expansion.Warnings)
}

func TestARepositoryIsAskedForOnceAndKeepsItsError(t *testing.T) {
	const spec = "{generators: [{matrix: {generators: [{clusters: {}}, {git: {repoURL: %s, directories: [{path: apps/cart}]}}]}}], template: {metadata: {name: '{{nameNormalized}}'}}}"
	calls, counting := 0, inputs
	counting.Repository = func(ctx context.Context, url, revision string) (fs.FS, error) {
		calls++
		return inputs.Repository(ctx, url, revision)
	}
	expansion, err := appset.Expand(t.Context(), setOf(t, fmt.Sprintf(spec, "repo")), counting)
	require.NoError(t, err)
	assert.Len(t, expansion.Applications, 3)
	assert.Equal(t, 1, calls)
	_, err = expand(t, fmt.Sprintf(spec, "other"))
	assert.ErrorIs(t, err, errNoRepository)
}
