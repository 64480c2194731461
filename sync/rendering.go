package sync

import (
	"context"
	"errors"
	"net"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/internal/renderscope"
	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/render"
)

// This file has the part of a pass that calls the Renderer.

func (p *pass) loadSource(ctx context.Context) error {
	if p.source != nil {
		return nil
	}
	hard := p.sc.stale.Swap(false)
	result, err := p.render(ctx, hard)
	if err != nil {
		if hard { // the next call must do the hard refresh instead
			p.sc.stale.Store(true)
		}
		return err
	}
	if p.source = p.heritage.passOn(result, p.groundwork); p.source != nil {
		return nil
	}
	return p.checkSource(result)
}

func (p *pass) checkSource(result render.Result) (err error) {
	if p.source, err = p.sc.sources.Check(result); err != nil {
		return err
	}
	p.events.log.V(1).Info("rendered", "objects", len(p.source.Manifests), "revision", p.source.Revision)
	return nil
}

// render is the only caller of the Renderer. It does not call it if the project forbids one of the application's
// repositories, so nothing is fetched from that repository or run on it.
func (p *pass) render(ctx context.Context, hard bool) (render.Result, error) {
	if p.sc.policy.forbidsSource {
		return render.Result{}, fault.Join(p.sc.policy.denials...)
	}
	if hard {
		p.sc.live.Memory.Clear()
		if p.sc.compared != nil {
			p.sc.compared.Store(nil)
		}
		p.sc.decisions.Drop(func(cluster.Key) bool { return true })
		if _, err := p.reader.Kinds.Load(ctx, true); err != nil { // first, as a chart may ask what is served
			return render.Result{}, err
		}
	}
	result, err := withoutCopy(p.sc.cfg.Renderer)(renderscope.With(ctx, p.renderScope()), render.Request{
		Revision: p.request.Revision, Pins: p.pins, Time: p.pinnedAt, HardRefresh: hard, Upgrade: p.asked.Upgrade && p.asked.FollowsHelm(),
	})
	switch _, denied := errors.AsType[*permissions.Denial](err); {
	case err == nil:
		return result, nil
	case denied:
		return result, fault.New(fault.Permission, fault.NotPermitted, err)
	case ctx.Err() != nil || isOutage(err):
		return result, fault.New(fault.Render, fault.Unavailable, err)
	default:
		return result, desired.Invalid(err)
	}
}

// renderScope confines a Renderer that reads the cluster to what the application may touch.
func (p *pass) renderScope() renderscope.Scope {
	scope := renderscope.Scope{Project: p.sc.policy.project, Cluster: p.sc.policy.destination, Namespace: p.sc.cfg.App.Namespace}
	if p.startsStored || p.heritage != nil {
		scope.Operation = p.asked.Operation
	}
	return scope
}

// withoutCopy has a [render.Cache] return the very Result that it keeps, as the engine changes none.
func withoutCopy(renderer render.Renderer) render.Func {
	if cache, ok := renderer.(interface {
		RenderShared(ctx context.Context, req render.Request) (render.Result, error)
	}); ok {
		return cache.RenderShared
	}
	return renderer.Render
}

// isOutage tells a source that cannot be reached from one that must be corrected.
func isOutage(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	return network || apierrors.IsServiceUnavailable(err) ||
		errors.Is(err, render.ErrUnreachable) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, ErrUnavailable)
}
