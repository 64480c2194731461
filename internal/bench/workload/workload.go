// Package workload makes the benchmark's manifests, and checks a cluster against them.
package workload

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// PerFile is the number of objects in a file, and the length of the pattern of kinds in [Mixed].
const PerFile = 10

const waveAnnotation = "argocd.argoproj.io/sync-wave"

// Object is a manifest or a live object.
type Object = *unstructured.Unstructured

type (
	fields = map[string]any
	list   = []any
)

// Scope is where objects go, and how their names begin.
type Scope struct{ Namespace, Prefix string }

// Mixed returns n objects: 50% ConfigMaps of 1 KB, 20% Services, 20% Deployments of no replicas and 10% Secrets.
// If changed, one in a hundred has other contents; the kinds take turns.
func (s Scope) Mixed(n int, changed bool) []Object {
	pattern := [PerFile]func(name string, edition int) Object{
		s.configMap, s.deployment, s.configMap, s.service, s.configMap,
		s.secret, s.configMap, s.deployment, s.configMap, s.service,
	}
	objects := make([]Object, n)
	for i := range objects {
		edition := 1
		if changed && i%100 == i/100%PerFile {
			edition = 2
		}
		objects[i] = pattern[i%PerFile](s.name(i), edition)
	}
	return objects
}

// OneOfEach returns a ConfigMap, a Secret, a Service and a Deployment.
func (s Scope) OneOfEach() []Object {
	return []Object{s.configMap(s.name(0), 1), s.secret(s.name(1), 1), s.service(s.name(2), 1), s.deployment(s.name(3), 1)}
}

// ConfigMaps returns n ConfigMaps of 1 KB.
func (s Scope) ConfigMaps(n int) []Object { return s.uniform(n, s.configMap) }

// Deployments returns n Deployments of no replicas.
func (s Scope) Deployments(n int) []Object { return s.uniform(n, s.deployment) }

// InWaves annotates objects so that each wave has size of them, beginning with the wave first.
func InWaves(objects []Object, first, size int) []Object {
	for i, obj := range objects {
		obj.SetAnnotations(map[string]string{waveAnnotation: strconv.Itoa(first + i/size)})
	}
	return objects
}

// Write stores objects in dir as YAML files whose names begin with stem. It leaves alone a file that is up to date.
func Write(dir, stem string, objects []Object) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for i, group := range slices.Collect(slices.Chunk(objects, PerFile)) {
		documents := make([][]byte, len(group))
		for j, obj := range group {
			var err error
			if documents[j], err = yaml.Marshal(obj.Object); err != nil {
				return err
			}
		}
		path, text := filepath.Join(dir, fmt.Sprintf("%s-%05d.yaml", stem, i)), bytes.Join(documents, []byte("---\n"))
		if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, text) {
			continue
		}
		if err := os.WriteFile(path, text, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (s Scope) name(i int) string { return fmt.Sprintf("%s-%05d", s.Prefix, i) }

func (s Scope) uniform(n int, build func(name string, edition int) Object) []Object {
	objects := make([]Object, n)
	for i := range objects {
		objects[i] = build(s.name(i), 1)
	}
	return objects
}

func (s Scope) object(apiVersion, kind, name, field string, value fields) Object {
	return &unstructured.Unstructured{Object: fields{
		"apiVersion": apiVersion, "kind": kind, field: value,
		"metadata": fields{"name": name, "namespace": s.Namespace, "labels": fields{"app": name}},
	}}
}

// noise differs for every argument, so that no two objects share their contents.
func noise(name string, edition, line int) []byte {
	sum := sha256.Sum256(fmt.Append(nil, name, " ", edition, line))
	return sum[:]
}

func (s Scope) configMap(name string, edition int) Object {
	var text strings.Builder
	for line := range 16 { // Of 64 bytes each.
		fmt.Fprintf(&text, "setting.%02d = %x\n", line, noise(name, edition, line)[:25])
	}
	return s.object("v1", "ConfigMap", name, "data", fields{"app.properties": text.String()})
}

func (s Scope) secret(name string, edition int) Object {
	return s.object("v1", "Secret", name, "data", fields{
		"username": base64.StdEncoding.EncodeToString([]byte(name)),
		"password": base64.StdEncoding.EncodeToString(noise(name, edition, 0)),
	})
}

func (s Scope) service(name string, edition int) Object {
	return s.object("v1", "Service", name, "spec", fields{
		"selector": fields{"app": name},
		"ports":    list{fields{"name": "http", "port": int64(80), "targetPort": int64(8079 + edition)}},
	})
}

func (s Scope) deployment(name string, edition int) Object {
	container := fields{
		"name":      "app",
		"image":     fmt.Sprintf("example.com/app:%d.0", edition),
		"ports":     list{fields{"name": "http", "containerPort": int64(8080)}},
		"env":       list{fields{"name": "NAME", "value": name}, fields{"name": "LOG_LEVEL", "value": "info"}},
		"resources": fields{"requests": fields{"cpu": "100m", "memory": "64Mi"}},
	}
	return s.object("apps/v1", "Deployment", name, "spec", fields{
		"replicas": int64(0),
		"selector": fields{"matchLabels": fields{"app": name}},
		"template": fields{"metadata": fields{"labels": fields{"app": name}}, "spec": fields{"containers": list{container}}},
	})
}
