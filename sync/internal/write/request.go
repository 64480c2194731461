package write

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/secret"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// longestRequest is the timeout of a write. The server gives up on a request after a minute, and a client that is
// throttled may hold it back for a while before that.
const longestRequest = 2 * time.Minute

// sender sends the requests for one object. Every write to an application's object passes through it, so this is
// where a dry run is made dry and where a Secret's values are kept out of the server's errors.
type sender struct {
	cluster cluster.Cluster
	key     cluster.Key
	// desired is nil for an object that is only deleted or released, and live for one that does not exist.
	desired, live *unstructured.Unstructured
	// sensitive names the annotations that are as secret as a Secret's values.
	sensitive []string

	manager        string
	strict         bool
	forceConflicts bool
	dry            bool
	// mustBeNew has a server-side apply fail if the object exists.
	mustBeNew bool
}

func (w Writer) senderFor(d *decide.Decision) sender {
	o := d.Object
	return sender{
		cluster: w.Cluster, key: o.Key, desired: o.Body, live: d.Live, sensitive: w.App.SensitiveAnnotations,
		manager: d.Manager, strict: o.Is(options.Validate), forceConflicts: o.Is(options.ForceConflicts), dry: w.Dry,
		mustBeNew: d.MustBeNew() || d.Live == nil && live.VacanciesOf(w.Reader).Presumed(),
	}
}

func (w Writer) senderOn(current *unstructured.Unstructured) sender {
	return sender{
		cluster: w.Cluster, key: cluster.KeyOf(current), live: current, sensitive: w.App.SensitiveAnnotations,
		manager: w.App.FieldManager, dry: w.Dry,
	}
}

func (s sender) dryly() sender {
	s.dry = true
	return s
}

func (s sender) dryRunOption() []string {
	if s.dry {
		return []string{metav1.DryRunAll}
	}
	return nil
}

func (s sender) validation() string {
	if s.strict {
		return metav1.FieldValidationStrict
	}
	return metav1.FieldValidationIgnore
}

// Redact returns err without the values of those objects that are Secrets, and of their sensitive annotations.
func Redact(err error, sensitive []string, objects ...*unstructured.Unstructured) error {
	if err == nil {
		return nil
	}
	return append(secret.ValuesOf(objects...), secret.AnnotationsOf(sensitive, objects...)...).Redact(err)
}

func (s sender) redact(err error) error { return Redact(err, s.sensitive, s.desired, s.live) }

func (s sender) create(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, longestRequest)
	defer cancel()
	created, err := s.cluster.Create(ctx, cluster.CreateRequest{Object: obj, Options: metav1.CreateOptions{
		DryRun: s.dryRunOption(), FieldManager: s.manager, FieldValidation: s.validation(),
	}})
	return created, s.redact(err)
}

// update replaces the live object with obj, unless it has changed since it was read. It keeps the live object's
// finalizers, which controllers need in order to clean up.
func (s sender) update(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	added := lists.Filter(obj.GetFinalizers(), func(finalizer string) bool { return !object.HasFinalizer(s.live, finalizer) })
	obj = object.WithOwnMetadata(obj)
	obj.SetFinalizers(append(s.live.GetFinalizers(), added...))
	obj.SetResourceVersion(s.live.GetResourceVersion())
	ctx, cancel := context.WithTimeout(ctx, longestRequest)
	defer cancel()
	updated, err := s.cluster.Update(ctx, cluster.UpdateRequest{Object: obj, Options: metav1.UpdateOptions{
		DryRun: s.dryRunOption(), FieldManager: s.manager, FieldValidation: s.validation(),
	}})
	return updated, s.redact(err)
}

func (s sender) patch(ctx context.Context, patchType types.PatchType, patch []byte) (*unstructured.Unstructured, error) {
	subject := s.desired
	if subject == nil {
		subject = s.live
	}
	req := cluster.PatchRequest{
		GVK: subject.GroupVersionKind(), Namespace: s.key.Namespace, Name: s.key.Name, Type: patchType, Patch: patch,
		Options: metav1.PatchOptions{DryRun: s.dryRunOption(), FieldManager: s.manager, FieldValidation: s.validation()},
	}
	if patchType == types.ApplyPatchType {
		req.Options.Force = &s.forceConflicts
	}
	ctx, cancel := context.WithTimeout(ctx, longestRequest)
	defer cancel()
	patched, err := s.cluster.Patch(ctx, req)
	return patched, s.redact(err)
}

// applyIfMissing is a server-side apply that fails with a conflict if the object exists. It names a resourceVersion that
// no object has, which the server disregards when it creates one.
func (s sender) applyIfMissing(ctx context.Context, body []byte) (*unstructured.Unstructured, error) {
	var unreached unstructured.Unstructured
	unreached.SetResourceVersion(strconv.FormatInt(math.MaxInt64, 10))
	body, err := onlyIfUnchanged(body, &unreached)
	if err != nil {
		return nil, err
	}
	return s.patch(ctx, types.ApplyPatchType, body)
}

// fields are part of a JSON merge patch.
type fields = map[string]any

// edit merges fields into the metadata and spec of the live object. It fails if the object has changed since it was read.
func (s sender) edit(ctx context.Context, metadata, spec fields) error {
	metadata["resourceVersion"] = s.live.GetResourceVersion()
	whole := fields{"metadata": metadata}
	if spec != nil {
		whole["spec"] = spec
	}
	patch, err := json.Marshal(whole)
	if err == nil {
		_, err = s.patch(ctx, types.MergePatchType, patch)
	}
	return err
}

// delete is the engine's only way to delete an application's object. The request holds only for the object as it was
// judged, so whatever was checked about it is still true.
func (w Writer) delete(ctx context.Context, permit *decide.Permit) error {
	judged := permit.Object()
	s := w.senderOn(judged)
	unchanged := &metav1.Preconditions{UID: new(judged.GetUID()), ResourceVersion: new(judged.GetResourceVersion())}
	if object.IsTerminating(judged) {
		// The server fails this precondition whenever the request removes the last finalizer. The object
		// is being deleted anyway.
		unchanged.ResourceVersion = nil
	}
	ctx, cancel := context.WithTimeout(ctx, longestRequest)
	defer cancel()
	return s.redact(s.cluster.Delete(ctx, cluster.DeleteRequest{
		GVK: judged.GroupVersionKind(), Namespace: s.key.Namespace, Name: s.key.Name,
		Options: metav1.DeleteOptions{DryRun: s.dryRunOption(), PropagationPolicy: new(permit.Propagation()), Preconditions: unchanged},
	}))
}

// dryRunner sends the dry runs that package diff asks for, and remembers their results.
type dryRunner struct {
	sender  sender
	answers *live.DryRuns
}

func (r dryRunner) DryRun(ctx context.Context, req diff.DryRunRequest) (*unstructured.Unstructured, error) {
	s := r.sender.dryly()
	settings := fmt.Sprint(s.manager, s.strict, s.forceConflicts)
	question := lists.Digest(string(req.Live.GetUID()), req.Live.GetResourceVersion(), settings, string(req.Type), string(req.Patch))
	if answer := r.answers.Get(s.key, question); answer != nil {
		return answer, nil
	}
	answer, err := s.patch(ctx, req.Type, req.Patch)
	if err == nil && req.Live.GetResourceVersion() != "" {
		answer.SetManagedFields(nil)
		r.answers.Put(s.key, question, answer)
	}
	return answer, err
}
