// Package write is the engine's only writer. It carries out decisions and verdicts, and says how each ended. A dry run
// is the same [Writer] with Dry set.
package write

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/live"
)

// attempts bounds how often one step reads and writes an object that keeps changing.
const attempts = 8

// errReadAgain says that the live object is no longer as it was read, so the decision must be made again. A caller
// sees it only after the last attempt.
var errReadAgain = errors.New("the object keeps changing while it is written")

// NamespaceAdvice says what to do about a namespace that does not exist.
const NamespaceAdvice = "create it, add it to the manifests or, for the destination, set CreateNamespace=true"

// Writer writes one application's objects. It is safe for concurrent use.
type Writer struct {
	// Cluster is the cluster as the account that writes sees it.
	Cluster cluster.Cluster
	App     *decide.Application
	// Reader reads an object again that has changed before its write, and is told of what is written.
	Reader  *live.Reader
	Answers *live.DryRuns
	// Turn is asked before every write. It is nil outside of an operation, and in a dry run.
	Turn *Turn
	// Dry has the server try each write and store nothing.
	Dry bool
}

// Schemas implements [decide.Server].
func (w Writer) Schemas(ctx context.Context, gv schema.GroupVersion) *diff.Schemas {
	return w.Reader.Schemas.ForMerge(ctx, gv)
}

// CustomSchema implements [decide.Server].
func (w Writer) CustomSchema(ctx context.Context, o *desired.Object) *crd.Schema {
	return w.Reader.Schemas.OfCustomKind(ctx, o)
}

// DryRunner implements [decide.Server].
func (w Writer) DryRunner(d *decide.Decision) diff.DryRunner {
	return dryRunner{sender: w.senderFor(d), answers: w.Answers}
}

// withLatest reads an object and calls act with it, and repeats that if the object changes in between. It does nothing
// if the object is gone, or another object has its name.
func (w Writer) withLatest(ctx context.Context, ref Ref, act func(*unstructured.Unstructured) error) error {
	for range attempts {
		obj, err := w.Reader.Get(ctx, ref.Key, ref.Version)
		if err == nil && obj != nil && obj.GetUID() == ref.UID {
			err = act(obj)
		}
		if apierrors.IsNotFound(err) {
			return nil
		}
		if !apierrors.IsConflict(err) && !errors.Is(err, errReadAgain) {
			return err
		}
	}
	return errReadAgain
}

// Ref identifies one live object, and the API version in which to read it.
type Ref struct {
	Key     cluster.Key
	Version string
	UID     types.UID
}

// RefOf returns the Ref of a live object.
func RefOf(obj *unstructured.Unstructured) Ref {
	return Ref{Key: cluster.KeyOf(obj), Version: obj.GroupVersionKind().Version, UID: obj.GetUID()}
}

// thenReadAgain returns err, or errReadAgain if err is nil. It is for a request that only prepares a write, after which
// the object must be read again.
func thenReadAgain(err error) error {
	if err != nil {
		return err
	}
	return errReadAgain
}

// isStale reports whether a write failed only because the object was not as it had been read. current is nil if the
// object had been missing.
func isStale(err error, current *unstructured.Unstructured) bool {
	replaced := slices.ContainsFunc(fault.Causes(err), func(c metav1.StatusCause) bool { return c.Field == "metadata.uid" })
	return replaced || apierrors.IsConflict(err) && fault.ConflictsIn(err) == nil ||
		apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && current != nil
}
