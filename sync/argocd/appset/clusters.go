package appset

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/render"
)

const (
	secretTypeLabel = "argocd.argoproj.io/secret-type"
	secretType      = "cluster"
	localName       = "in-cluster"
	localServer     = "https://kubernetes.default.svc"
)

// Cluster is what the clusters generator knows of a cluster. It has no credentials.
type Cluster struct {
	Name, Server string
	// Project is the one project that may use the cluster, if there is one.
	Project string
	// Labels and Annotations are those of the cluster's Secret.
	Labels, Annotations map[string]string
}

// ParseClusters reads the Secrets labelled argocd.argoproj.io/secret-type=cluster in a file of YAML or JSON, which may
// hold several documents and Lists. Other objects are passed over, but a file without such a Secret is an error.
// The key config is not kept, nor is an annotation that holds a copy of it. The name appears in errors.
func ParseClusters(name string, data []byte) ([]Cluster, error) {
	rendered, err := render.Bytes(name, data).Render(context.Background(), render.Request{})
	if err != nil {
		return nil, err
	}
	var clusters []Cluster
	var errs []error
	seen := map[string]render.Origin{}
	for _, m := range rendered.Manifests {
		if m.Object.GetAPIVersion() != "v1" || m.Object.GetKind() != "Secret" || !isClusterSecret(m.Object) {
			continue
		}
		cluster, err := readCluster(m.Object)
		if first, repeated := seen[cluster.Name]; err == nil && repeated {
			err = fmt.Errorf("its cluster has the same name as the one at %s", first)
		}
		if err != nil {
			errs = append(errs, &render.Error{Origin: m.Origin, Err: fmt.Errorf("%s/%s: %w", m.Object.GetKind(), m.Object.GetName(), err)})
		}
		seen[cluster.Name] = m.Origin
		clusters = append(clusters, cluster)
	}
	if len(clusters) == 0 {
		errs = append(errs, &render.Error{Origin: render.Origin{File: name},
			Err: fmt.Errorf("the file has no Secret with the label %s=%s", secretTypeLabel, secretType)})
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return clusters, nil
}

func isClusterSecret(secret *unstructured.Unstructured) bool {
	value, _, _ := unstructured.NestedString(secret.Object, "metadata", "labels", secretTypeLabel)
	return value == secretType
}

// secretCopy matches the manifest of a Secret, which tools such as kubectl and kapp keep in an annotation.
var secretCopy = regexp.MustCompile(`\b(stringData|data|bearerToken|password|keyData)\\*"?\s*:`)

func readCluster(secret *unstructured.Unstructured) (c Cluster, err error) {
	var config string
	keys := []string{"name", "server", "project", "config"}
	for i, into := range []*string{&c.Name, &c.Server, &c.Project, &config} {
		if *into, err = secretValue(secret, keys[i]); err != nil {
			return Cluster{}, err
		}
	}
	if server, err := url.Parse(c.Server); err != nil || c.Server == "" || server.User != nil {
		return Cluster{}, errors.New("the key server must have a URL, without a login")
	}
	if c.Name == "" {
		c.Name = c.Server
	}
	for field, into := range map[string]*map[string]string{"labels": &c.Labels, "annotations": &c.Annotations} {
		if *into, _, err = unstructured.NestedNullCoercingStringMap(secret.Object, "metadata", field); err != nil {
			return Cluster{}, errors.New("each label and annotation must be a string: put it in quotes")
		}
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(config))
	maps.DeleteFunc(c.Annotations, func(_, value string) bool {
		return secretCopy.MatchString(value) || len(config) > len("{}\n") && (strings.Contains(value, config) || strings.Contains(value, encoded))
	})
	return c, nil
}

// secretValue returns one key of a Secret. Its errors quote no value.
func secretValue(secret *unstructured.Unstructured, key string) (string, error) {
	text, found, err := unstructured.NestedString(secret.Object, "stringData", key)
	if err == nil && found {
		return text, nil
	}
	if err == nil {
		text, _, err = unstructured.NestedString(secret.Object, "data", key)
	}
	if err != nil {
		return "", fmt.Errorf("the key %s is not a string", key)
	}
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", fmt.Errorf("data.%s is not base64: encode it, or put it in stringData", key)
	}
	return string(decoded), nil
}

func (e *expander) clusters(g *clustersGenerator, outer scope) ([]params, error) {
	sets, err := e.selectClusters(g, outer)
	if err != nil {
		return nil, err
	}
	for i := range sets {
		if sets[i], err = e.shaped(sets[i]); err == nil {
			err = e.addValues(sets[i], g.Values, outer)
		}
		if err != nil {
			return nil, err
		}
	}
	if !g.FlatList {
		return sets, nil
	}
	list := make([]any, len(sets))
	for i, p := range sets {
		list[i] = p
	}
	all, err := e.shaped(params{"clusters": list})
	return []params{all}, err
}

func (e *expander) selectClusters(g *clustersGenerator, outer scope) (sets []params, err error) {
	selector, err := e.selector(g.Selector, outer)
	if err != nil {
		return nil, err
	}
	isLocal := func(c Cluster) bool { return c.Name == localName || strings.TrimRight(c.Server, "/") == localServer }
	if len(selector.requirements) == 0 && !slices.ContainsFunc(e.in.Clusters, isLocal) {
		sets = append(sets, params{"name": localName, "nameNormalized": localName, "server": localServer, "project": ""})
	}
	for _, c := range e.in.Clusters {
		labels := map[string]string{secretTypeLabel: secretType}
		maps.Copy(labels, c.Labels)
		if err := e.budget.spend(selector.size + len(labels)*itemSize); err != nil {
			return nil, err
		}
		if flat, _ := asMapping(labels); !selector.matches(flat) {
			continue
		}
		metadata := params{"labels": labels}
		if len(c.Annotations) > 0 {
			metadata["annotations"] = maps.Clone(c.Annotations)
		}
		sets = append(sets, params{"name": c.Name, "nameNormalized": normalize(c.Name), "server": c.Server, "project": c.Project, "metadata": metadata})
	}
	return sets, nil
}
