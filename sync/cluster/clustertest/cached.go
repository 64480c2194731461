package clustertest

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/sync/cluster"
)

const setLabel = "applyset.kubernetes.io/part-of"

// cachedChecks hold with a cache and without. Their objects have the label that a cache looks for.
func cachedChecks() []check {
	return []check{
		{"a read shows each write", cachedWrites},
		{"a read shows each deletion", cachedDeletions},
		{"selectors choose objects", cachedSelectors},
		{"a namespace is ignored for a cluster-scoped kind", cachedClusterScope},
		{"a write shows in every version", cachedVersions},
		{"a read follows the CRD", cachedDefinition},
		{"a watch goes on from a list", cachedWatch},
	}
}

func (s *scene) joining(set string) string {
	return `{metadata: {labels: {` + setLabel + `: ` + s.namespace + set + `}}}`
}

func (s *scene) member(obj *object) *object { return with(obj, s.joining("")) }

func (s *scene) members(gvk schema.GroupVersionKind) cluster.ListRequest {
	return cluster.ListRequest{GVK: gvk, Namespace: s.namespace, Cached: true, Options: metav1.ListOptions{LabelSelector: setLabel + "=" + s.namespace}}
}

// follow watches from a Cached list, and is nil if the Cluster cannot watch. A cache is then ready to answer.
func (s *scene) follow(req cluster.ListRequest) (stream watch.Interface) {
	s.Helper()
	s.eventually("a watch starts", func() bool {
		options := req.Options
		options.ResourceVersion = s.list(req).GetResourceVersion()
		var err error
		stream, err = cluster.Wrapper{Cluster: s.cluster}.Watch(s.Context(), cluster.WatchRequest{GVK: req.GVK, Namespace: req.Namespace, Options: options})
		switch {
		case err == nil:
			s.Cleanup(stream.Stop)
		case apierrors.IsResourceExpired(err):
			return false
		case !errors.Is(err, errors.ErrUnsupported):
			s.succeeds(err)
		}
		return true
	})
	return stream
}

func (s *scene) getCached(obj *object) (*object, error) {
	return s.cluster.Get(s.Context(), cluster.GetRequest{GVK: obj.GroupVersionKind(), Namespace: obj.GetNamespace(), Name: obj.GetName(), Cached: true})
}

// showsOnly expects Cached reads to return the one member of its kind.
func (s *scene) showsOnly(what string, obj *object) {
	s.Helper()
	s.equal("list after "+what, s.list(s.members(obj.GroupVersionKind())).Items, []object{*obj})
	s.equal("get after "+what, s.must(s.getCached(obj)), obj)
}

func (s *scene) showsGone(what string, obj *object) {
	s.Helper()
	s.equal("items after "+what, len(s.list(s.members(obj.GroupVersionKind())).Items), 0)
	s.refused("get after "+what, errorOf(s.getCached(obj)), metav1.StatusReasonNotFound)
}

func cachedWrites(s *scene) {
	s.follow(s.members(secretKind))
	obj := s.create(s.member(s.secret("a", "{}")))
	s.showsOnly("a creation", obj)
	obj = s.must(s.update(with(obj, `{data: {k: dg==}}`), metav1.UpdateOptions{}))
	s.showsOnly("an update", obj)
	obj = s.must(s.apply(s.secret("a", `{data: {l: dg==}}`), as("alice")))
	s.showsOnly("an apply", obj)
	s.must(s.update(with(obj, `{data: null}`), metav1.UpdateOptions{DryRun: dryRun()}))
	s.showsOnly("a dry run", obj)
	for _, leaving := range []string{s.joining("-other"), `{metadata: {labels: null}}`} {
		obj = s.merge(obj, leaving)
		s.equal("items after "+leaving, len(s.list(s.members(secretKind)).Items), 0)
		s.equal("get after "+leaving, s.must(s.getCached(obj)), obj)
		s.showsOnly("coming back", s.merge(obj, s.joining("")))
	}
}

func cachedDeletions(s *scene) {
	s.follow(s.members(configMapKind))
	obj := s.create(s.member(s.configMap("a", "{}")))
	s.succeeds(s.delete(obj, metav1.DeleteOptions{}))
	s.showsGone("a deletion", obj)

	obj = s.create(s.member(s.held("a")))
	s.showsOnly("a second creation", obj)
	s.succeeds(s.delete(obj, metav1.DeleteOptions{}))
	items := s.list(s.members(configMapKind)).Items
	s.equal("it is terminating", len(items) == 1 && items[0].GetDeletionTimestamp() != nil, true)
	s.merge(obj, release)
	s.showsGone("the last finalizer went", obj)
}

func cachedSelectors(s *scene) {
	s.follow(s.members(secretKind))
	s.create(s.member(s.secret("b", `{metadata: {labels: {tier: web}}, data: {k: dg==}}`)))
	s.create(s.member(s.secret("a", "{}")))
	s.create(with(s.secret("c", "{}"), s.joining("-other")))
	s.create(s.secret("d", "{}"))
	s.create(s.member(manifest(secretKind, s.create(newNamespace()).GetName(), "a", "{}")))
	ours := s.members(secretKind).Options.LabelSelector
	for _, req := range []cluster.ListRequest{
		{Options: metav1.ListOptions{LabelSelector: ours}},
		{Options: metav1.ListOptions{LabelSelector: ours, FieldSelector: "metadata.name=a"}},
		{Namespace: s.namespace},
		{Namespace: s.namespace, Options: metav1.ListOptions{LabelSelector: ours}, MetadataOnly: true},
		{Namespace: s.namespace, Options: metav1.ListOptions{LabelSelector: setLabel}},
		{Namespace: s.namespace, Options: metav1.ListOptions{LabelSelector: setLabel + "="}},
		{Namespace: s.namespace, Options: metav1.ListOptions{LabelSelector: "!" + setLabel}},
		{Namespace: s.namespace, Options: metav1.ListOptions{LabelSelector: setLabel + "!=" + s.namespace}},
		{Namespace: s.namespace, Options: metav1.ListOptions{LabelSelector: ours + ",tier=web"}},
		{Namespace: s.namespace, Options: metav1.ListOptions{LabelSelector: ours, FieldSelector: "metadata.name!=a"}},
		{Namespace: s.namespace, Options: metav1.ListOptions{FieldSelector: "metadata.name=b"}},
		{Namespace: s.namespace, Options: metav1.ListOptions{FieldSelector: "metadata.name=d"}},
	} {
		req.GVK, req.Cached = secretKind, true
		cached := s.list(req)
		req.Cached = false
		fresh := s.list(req)
		s.equal(req.Options.LabelSelector+" "+req.Options.FieldSelector, cached.Items, fresh.Items)
		s.equal("kind of the list", cached.GroupVersionKind(), fresh.GroupVersionKind())
	}
	bad := s.members(secretKind)
	bad.Options.FieldSelector = "data.k=v"
	s.refused("an unknown field", errorOf(s.cluster.List(s.Context(), bad)), metav1.StatusReasonBadRequest)
}

func cachedClusterScope(s *scene) {
	gvk := schema.FromAPIVersionAndKind("rbac.authorization.k8s.io/v1", "ClusterRole")
	s.follow(s.members(gvk))
	role := s.must(s.apply(s.member(manifest(gvk, "", uniqueName(), "{}")), as("alice")))
	s.removeAtEnd(role)
	s.showsOnly("a creation", role)
	misplaced := with(role, `{metadata: {namespace: `+s.namespace+`}}`)
	s.equal("get", s.must(s.getCached(misplaced)), role)
	s.succeeds(s.delete(misplaced, metav1.DeleteOptions{}))
	s.showsGone("a deletion", role)
}

func cachedVersions(s *scene) {
	s.defineWidgets()
	current, old := `{apiVersion: `+s.group()+`/v1}`, `{apiVersion: `+s.group()+`/v1beta1}`
	obj := s.member(s.widget("a", "{}"))
	s.follow(s.members(obj.GroupVersionKind()))
	s.showsOnly("a creation", with(s.create(with(obj, old)), current))
	s.showsOnly("a patch", with(s.merge(with(obj, old), `{spec: {size: 2}}`), current))
	status := patchRequest(obj, types.MergePatchType, `{status: {ready: true}}`)
	status.Subresource = "status"
	s.showsOnly("a patch of the status", s.must(s.send(status)))
	s.succeeds(s.delete(with(obj, old), metav1.DeleteOptions{}))
	s.showsGone("a deletion", obj)
}

func cachedDefinition(s *scene) {
	crd := s.defineWidgets()
	obj := s.create(s.member(s.widget("a", `{spec: {size: 1, tags: [a]}}`)))
	req := s.members(obj.GroupVersionKind())
	s.follow(req)
	s.must(s.patch(crd, types.JSONPatchType, dropTags))
	s.eventually("the dropped field is not served", func() bool { return !hasTags(s.must(s.getCached(obj))) })

	s.succeeds(s.delete(crd, metav1.DeleteOptions{}))
	s.eventuallyGone(crd)
	s.eventually("widgets are no longer served", func() bool { return apierrors.IsNotFound(errorOf(s.cluster.List(s.Context(), req))) })
	s.defineWidgets()
	s.follow(req)
	s.showsOnly("a new CRD", s.create(s.member(s.widget("b", "{}"))))
}

func cachedWatch(s *scene) {
	stream := s.follow(s.members(secretKind))
	if stream == nil {
		s.Skip("the cluster cannot watch")
	}
	s.create(with(s.secret("other", "{}"), s.joining("-other")))
	created := s.create(s.member(s.secret("a", "{}")))
	changed := s.merge(created, `{data: {k: dg==}}`)
	left := s.merge(created, s.joining("-other"))
	s.merge(created, s.joining(""))
	s.succeeds(s.delete(created, metav1.DeleteOptions{}))

	s.equal("added", s.sees(stream, watch.Added), created)
	s.equal("modified", s.sees(stream, watch.Modified), changed)
	changed.SetResourceVersion(left.GetResourceVersion())
	s.equal("left", s.sees(stream, watch.Deleted), changed)
	s.sees(stream, watch.Added)
	s.sees(stream, watch.Deleted)
}
