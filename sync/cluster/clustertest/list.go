package clustertest

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
)

func listChecks() []check {
	return []check{
		{"selectors choose objects", selectors},
		{"events are selected by object and reason", eventSelectors},
		{"no namespace means all", allNamespaces},
		{"pages show one moment", paging},
		{"items have their kind, and only metadata on request", listItems},
	}
}

func (s *scene) secrets(options metav1.ListOptions) cluster.ListRequest {
	return cluster.ListRequest{GVK: secretKind, Namespace: s.namespace, Options: options}
}

func selectors(s *scene) {
	s.create(s.secret("c", "{}"))
	s.create(s.secret("b", `{metadata: {labels: {tier: db}}}`))
	s.create(s.secret("a", `{metadata: {labels: {tier: web}}}`))
	for _, c := range []struct {
		labels, fields string
		want           []string
	}{
		{"", "", []string{"a", "b", "c"}},
		{"tier=web", "", []string{"a"}},
		{"tier notin (web)", "", []string{"b", "c"}},
		{"!tier", "", []string{"c"}},
		{"tier", "metadata.name!=a", []string{"b"}},
		{"", "metadata.name=c,metadata.namespace=" + s.namespace, []string{"c"}},
		{"tier=none", "", nil},
	} {
		s.equal(c.labels+" "+c.fields, namesOf(s.list(s.secrets(metav1.ListOptions{LabelSelector: c.labels, FieldSelector: c.fields}))), c.want)
	}
	for _, bad := range []metav1.ListOptions{{LabelSelector: "a in"}, {FieldSelector: "data.k=v"}, {Limit: 1, Continue: "nonsense"}} {
		s.refused(bad.LabelSelector+bad.FieldSelector+bad.Continue, errorOf(s.cluster.List(s.Context(), s.secrets(bad))), metav1.StatusReasonBadRequest)
	}
}

func eventSelectors(s *scene) {
	gvk := schema.GroupVersionKind{Version: "v1", Kind: "Event"}
	for name, about := range map[string][2]string{"a": {"web", "BackOff"}, "b": {"web", "Pulled"}, "c": {"db", "BackOff"}} {
		s.create(manifest(gvk, s.namespace, name,
			fmt.Sprintf(`{involvedObject: {kind: Pod, namespace: %s, name: %s}, reason: %s}`, s.namespace, about[0], about[1])))
	}
	options := metav1.ListOptions{FieldSelector: "involvedObject.kind=Pod,involvedObject.name=web,reason=BackOff"}
	s.equal("events", namesOf(s.list(cluster.ListRequest{GVK: gvk, Namespace: s.namespace, Options: options})), []string{"a"})
}

func allNamespaces(s *scene) {
	content := `{metadata: {labels: {scene: ` + s.namespace + `}}}`
	s.create(s.secret("a", content))
	s.create(manifest(secretKind, s.create(newNamespace()).GetName(), "a", content))
	req := s.secrets(metav1.ListOptions{LabelSelector: "scene=" + s.namespace})
	s.equal("in one namespace", namesOf(s.list(req)), []string{"a"})
	req.Namespace = ""
	s.equal("in all", namesOf(s.list(req)), []string{"a", "a"})
	req.Namespace = uniqueName()
	s.equal("in a missing one", len(s.list(req).Items), 0)
}

func paging(s *scene) {
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		s.create(s.secret(name, "{}"))
	}
	page := s.list(s.secrets(metav1.ListOptions{Limit: 2}))
	s.equal("first page", namesOf(page), []string{"a", "b"})
	s.succeeds(s.delete(s.secret("c", "{}"), metav1.DeleteOptions{}))
	s.create(s.secret("f", "{}"))
	for _, want := range [][]string{{"c", "d"}, {"e"}} {
		page = s.list(s.secrets(metav1.ListOptions{Limit: 2, Continue: page.GetContinue()}))
		s.equal("next page", namesOf(page), want)
	}
	s.equal("token after the last page", page.GetContinue(), "")
}

func listItems(s *scene) {
	stored := s.create(s.secret("a", `{metadata: {labels: {k: v}}, data: {k: dg==}}`))
	req := s.secrets(metav1.ListOptions{})
	s.equal("items", s.list(req).Items, []object{*stored})
	req.MetadataOnly = true
	s.equal("metadata only", s.list(req).Items, []object{*with(stored, `{data: null, type: null}`)})
	req.Brief = true
	brief := &s.list(req).Items[0]
	s.equal("brief identity", cluster.KeyOf(brief), cluster.KeyOf(stored))
	s.equal("brief uid", brief.GetUID(), stored.GetUID())
	s.equal("brief version", brief.GetResourceVersion(), stored.GetResourceVersion())
}
