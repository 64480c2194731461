package simulation

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/simulation/judge"
	"github.com/syncline-io/syncline/sync/cluster"
)

// The faults.
const (
	CrashBeforeRequest  judge.Observation = "fault: a crash before a request"
	CrashLosingReply    judge.Observation = "fault: a crash that loses a reply"
	CrashLosingState    judge.Observation = "fault: a crash that loses a State"
	FreezeBeforeRequest judge.Observation = "fault: a freeze before a request"
	FreezeBeforeReply   judge.Observation = "fault: a freeze before a reply"
	ServerError         judge.Observation = "fault: a server error"
	LostReply           judge.Observation = "fault: a lost reply"
	Shutdown            judge.Observation = "fault: a shutdown"
)

var errBroken = apierrors.NewInternalError(errors.New("the connection has broken"))

// connection is a process's way to the fake. It delays each request, adds the faults and tells the judge. It offers no
// watches, whose events would race with timers.
type connection struct{ *process }

func (c connection) Discover(ctx context.Context, req cluster.DiscoverRequest) (*cluster.Discovery, error) {
	return c.cluster.Discover(ctx, req)
}

func (c connection) Get(ctx context.Context, req cluster.GetRequest) (*unstructured.Unstructured, error) {
	return send(ctx, c.process, "get", keyOf(req.GVK, req.Namespace, req.Name), nil, req, c.cluster.Get)
}

func (c connection) List(ctx context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	return send(ctx, c.process, "list", keyOf(req.GVK, req.Namespace, ""), nil, req, c.cluster.List)
}

func (c connection) Create(ctx context.Context, req cluster.CreateRequest) (*unstructured.Unstructured, error) {
	return send(ctx, c.process, "create", cluster.KeyOf(req.Object), req.Options.DryRun, req, c.cluster.Create)
}

func (c connection) Update(ctx context.Context, req cluster.UpdateRequest) (*unstructured.Unstructured, error) {
	return send(ctx, c.process, "update", cluster.KeyOf(req.Object), req.Options.DryRun, req, c.cluster.Update)
}

func (c connection) Patch(ctx context.Context, req cluster.PatchRequest) (*unstructured.Unstructured, error) {
	verb := "patch"
	if req.Type == types.ApplyPatchType {
		verb = "apply"
	}
	return send(ctx, c.process, verb, keyOf(req.GVK, req.Namespace, req.Name), req.Options.DryRun, req, c.cluster.Patch)
}

func (c connection) Delete(ctx context.Context, req cluster.DeleteRequest) error {
	_, err := send(ctx, c.process, "delete", keyOf(req.GVK, req.Namespace, req.Name), req.Options.DryRun, req,
		func(ctx context.Context, req cluster.DeleteRequest) (any, error) {
			return nil, c.cluster.Delete(ctx, req)
		})
	return err
}

func keyOf(gvk schema.GroupVersionKind, namespace, name string) cluster.Key {
	return cluster.Key{Group: gvk.Group, Kind: gvk.Kind, Namespace: namespace, Name: name}
}

// send carries one request. Once it has left, it is served even if its context ends meanwhile.
func send[Req, Reply any](
	ctx context.Context, p *process, verb string, key cluster.Key, dryRun []string, req Req, serve func(context.Context, Req) (Reply, error),
) (reply Reply, err error) {
	var none Reply
	if p.crashed {
		return none, errCrashed
	}
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	r := judge.Request{
		Verb: verb, Object: strings.TrimSuffix(key.Kind+"/"+key.Name, "/"), Inventory: key == inventoryKey, DryRun: len(dryRun) > 0, SentAt: time.Now(),
	}
	writes := verb != "get" && verb != "list" && !r.DryRun
	fault := p.nextFault(writes, r.Inventory)
	p.await(upTo(p.rand, 5*time.Millisecond, 5*time.Millisecond, 20*time.Millisecond, 100*time.Millisecond))
	if fault == CrashBeforeRequest || fault == FreezeBeforeRequest || fault == ServerError {
		p.suffer(fault)
	}
	if p.crashed {
		return none, errCrashed
	}
	r.Broken = fault == ServerError || fault == LostReply || fault == CrashLosingReply
	p.tell(func(j *judge.Judge) {
		if writes {
			r.Before = p.look(key)
		}
		if fault != ServerError {
			reply, err = serve(context.WithoutCancel(ctx), req)
		}
		r.Refusal = string(apierrors.ReasonForError(err))
		if writes {
			r.After = p.look(key)
		}
		j.Serve(p.seen, r)
		p.runJob(key, r.Before, r.After)
	})
	if fault == CrashLosingReply || fault == FreezeBeforeReply || fault == LostReply || fault == Shutdown {
		p.suffer(fault)
	}
	if r.Broken {
		return none, errBroken
	}
	return reply, err
}

// nextFault returns "" for most requests, and for more of the reads than of the writes.
func (p *process) nextFault(writes, inventory bool) judge.Observation {
	if p.failNext && writes && inventory {
		p.failNext = false
		return ServerError
	}
	odds := 40
	if writes {
		odds = 6
	}
	if p.faults <= 0 || p.rand.IntN(odds) > 0 {
		return ""
	}
	fault := pick(p.rand, CrashBeforeRequest, CrashLosingReply, FreezeBeforeRequest, FreezeBeforeRequest, FreezeBeforeReply, ServerError, LostReply, Shutdown)
	p.failNext = fault == ServerError && writes && inventory
	return fault
}

func (p *process) suffer(fault judge.Observation) {
	p.faults--
	p.count(p.seen.Holder, fault)
	switch fault {
	case CrashBeforeRequest, CrashLosingReply, CrashLosingState:
		p.crashed = true
		p.stop()
	case FreezeBeforeRequest, FreezeBeforeReply:
		p.await(upTo(p.rand, 5*time.Second, 100*time.Second, 100*time.Second))
	case Shutdown:
		p.stop()
	}
}

// look reads an object by the documented formats.
func (w *world) look(key cluster.Key) judge.Object {
	obj := w.cluster.Object(key)
	if obj == nil {
		return judge.Object{}
	}
	seen := judge.Object{
		UID: string(obj.GetUID()), Run: obj.GetAnnotations()["syncline.io/operation"],
		Finalizer: slices.Contains(obj.GetFinalizers(), "argocd.argoproj.io/hook-finalizer"), Terminating: obj.GetDeletionTimestamp() != nil,
	}
	seen.Value, _, _ = unstructured.NestedString(obj.Object, "data", "value")
	if text, found, _ := unstructured.NestedString(obj.Object, "binaryData", "claim.json"); found {
		var claim struct {
			Sequence json.Number
			Activity string
		}
		data, _ := base64.StdEncoding.DecodeString(text)
		_ = json.Unmarshal(data, &claim) // a damaged claim entitles nobody, which the judge then reports
		seen.Value, seen.Activity = claim.Sequence.String(), claim.Activity
	}
	return seen
}
