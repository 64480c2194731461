package kustomize_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/sync/render"
)

// marked matches the planted value: as it is, in base64, and as bytes.
const marked = `zq7w|enE3d2|122 113 55`

func TestAGeneratorsFaultIsPlacedAndNotQuoted(t *testing.T) {
	const place = "app: kustomization.yaml:3: the generator of Secret/db: "
	for _, test := range []struct{ field, env, want string }{
		{"files: [db.env, password=zq7wkx]", "", place + `entry 2 of files gives the key "password" a path that is no file`},
		{"files: [password=zq7wkx==]", "", place + "entry 1 of files is neither a path nor key=path"},
		{"files: [=zq7wkx]", "", place + "entry 1 of files is neither"},
		{"files: [zq7wkx=]", "", place + "entry 1 of files is neither"},
		{"files: ['password: zq7wkx']", "", place + "entry 1 of files is no file"},
		{"files: [password=/zq7wkx//a/../b]", "", place + "entry 1 of files gives the key"},
		{"files: [missing.pem]", "", place + `entry 1 of files names "missing.pem"`},
		{"files: [tls.crt=certs/missing.pem]", "", place + `entry 1 of files names "tls.crt=certs/missing.pem"`},
		{"files: [password=zq7wkx.abc]", "", place + "entry 1 of files gives the key"},
		{"files: ['hook=https://me@example.com/zq7wkx?a']", "", "is remote"},
		{"envs: [PASSWORD=zq7wkx]", "", place + "entry 1 of envs is no file"},
		{"env: zq7wkx", "", place + "entry 1 of envs is no file"},
		{"envs: [db.env]", "a=b\nb=zq7wkx\xff", place + "entry 1 of envs names app/db.env, whose line 2 is not UTF-8"},
		{"envs: [db.env]", "password: zq7wkx\npassword: zq7wkx", "db illegally repeats the key `***`"},
		{"envs: [db.env, db.env]", `{"password": "zq7wkx=="}`, "db illegally repeats the key"},
		{"envs: [db.env]", "user=zq7wkx\nuser=zq7wkx", "db illegally repeats the key `user`"},
		{"literals: [a=b, 'password: zq7wkx']", "", place + "entry 2 of literals is not of the form key=value"},
		{"literals: ['a zq7wkx==', 'a zq7wkx==']", "", "db illegally repeats the key"},
		{"password=zq7wkx: x", "", "unknown field"},
	} {
		t.Run(test.field+" "+test.want, func(t *testing.T) {
			message := failure(t, app(with("secretGenerator:\n- name: db\n  "+test.field, files{"app/db.env": test.env})))
			assert.NotRegexp(t, marked, message)
			assert.Contains(t, message, test.want)
		})
	}
}

func TestAGeneratorIsFoundInABaseAndInAPlugin(t *testing.T) {
	const plugin = "apiVersion: builtin\nkind: SecretGenerator\nmetadata: {name: db}\nfiles: [password=zq7wkx]"
	for place, source := range map[string]files{
		"../db/kustomization.yaml:1": with("resources: [../db]", files{"db/kustomization.yaml": "secretGenerator: [{name: db, files: [password=zq7wkx]}]"}),
		"db.yaml:4":                  with("generators: [db.yaml]", files{"app/db.yaml": plugin}),
		"kustomization.yaml":         with(fmt.Sprintf("generators: [%q]", plugin), nil),
	} {
		message := failure(t, app(source))
		assert.NotRegexp(t, marked, message)
		assert.Contains(t, message, place+": the generator of Secret/db: entry 1 of files")
	}
}

// Each slip is made in each place that can hold a Secret. Some of them Kustomize accepts.
func TestNoSlipInASecretOrItsPatchIsQuoted(t *testing.T) {
	const header = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"
	slips := []string{
		"stringData: {a zq7wkx: x, a zq7wkx: x}", "stringData: {a:zq7wkx, a:zq7wkx}", "stringdata: [zq7wkx]", "stringData: zq7wkx",
		"stringData: {a: !zq7wkx [b]}", "stringData: {a: {zq7wkx}}", "stringData: {[zq7wkx]: x}", "stringData: {a: zq7wkx//b", "a zq7wkx\nb: c",
		"stringData:\n  a zq7wkx: x\n b: c", "stringData: {$patch: zq7wkx}", "a zq7wkx: x\na zq7wkx: x", "stringData: {a: \"zq7wkx\\q\"}",
		"stringData: {a: !!binary zq7wkx}", "stringData: {<<: zq7wkx}", "stringData: {a: .inf, b: zq7wkx}",
	}
	operations := []string{
		`[{op: remove, path: "/stringData/a zq7wkx"}]`, `[{op: replace, path: /data/a/b, value: zq7wkx}]`, `[{op: zq, value: {a: zq7wkx}}]`,
		`[{op: test, path: /stringData, value: {a zq7wkx: x}}]`, `{op: add, value: zq7wkx}`, `a: zq7wkx`,
	}
	for _, slip := range slips {
		operations = append(operations, header+slip, strings.Replace(header, "db", "other", 1)+slip)
	}
	failures := 0
	for _, text := range operations {
		for _, kustomization := range []string{
			"resources: [slip.yaml]\nnamePrefix: a", "resources: [db.yaml]\npatches: [{path: slip.yaml}]",
			"resources: [db.yaml]\npatchesStrategicMerge: [slip.yaml]",
			fmt.Sprintf("resources: [db.yaml]\npatches: [{patch: %q}]", text),
			fmt.Sprintf("resources: [db.yaml]\npatches: [{target: {kind: Secret}, patch: %q}]", text),
			fmt.Sprintf("resources: [db.yaml]\npatchesStrategicMerge: [%q]", text),
			fmt.Sprintf("resources: [db.yaml]\npatchesJson6902: [{target: {kind: Secret, name: db}, patch: %q}]", text),
			fmt.Sprintf("resources: [db.yaml]\ntransformers: [%q]", text),
			"resources: [slip.yaml]\nsecretGenerator: [{name: db, behavior: merge, literals: [b=zq7wkx]}]",
		} {
			source := with(kustomization, files{"app/slip.yaml": text, "app/db.yaml": header + "stringData: {a: zq7wkx-old}"})
			if _, err := app(source).Render(t.Context(), render.Request{}); err != nil {
				failures++
				assert.NotRegexp(t, marked, err.Error(), "%s\n%s", kustomization, text)
			}
		}
	}
	assert.Greater(t, failures, 5*len(operations))
}

func TestFilesAreNamedThoughAValueHasTheirNames(t *testing.T) {
	source := with("resources: [missing.yaml]\nsecretGenerator: [{name: db, literals: [a=see-missing.yaml, b=missing]}]", nil)
	assert.Contains(t, failure(t, app(source)), "app/missing.yaml")
}
