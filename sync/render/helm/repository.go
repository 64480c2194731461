package helm

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/syncline-io/syncline/sync/render"
)

// FromArchive renders a packaged chart, as [New] does; paths in opts are within the chart. The name stands for the
// chart's directory in origins and errors. The renderer has no revisions, and data must not change afterwards.
func FromArchive(name string, data []byte, opts Options) render.Renderer {
	r := newRenderer(opts)
	return render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		if req.Revision != "" {
			return render.Result{}, fault(name, noRevisions(req))
		}
		return r.renderArchive(ctx, name, Archive{Data: data}, req)
	})
}

func (r *renderer) renderArchive(ctx context.Context, name string, archive Archive, req render.Request) (result render.Result, err error) {
	files, err := unpack(archive.Data, name, newReader())
	if err != nil {
		return render.Result{}, fault(name, fmt.Errorf("%s: %w", archive.describe(), err))
	}
	err = files.InTempDir(func(dir string) error {
		result, err = r.render(ctx, os.DirFS(dir), name, req)
		return err
	})
	if err != nil {
		return render.Result{}, err
	}
	result.Revision = archive.Version
	return result, nil
}

// FromRepository renders a chart from a Helm repository, as [New] does; paths in opts are within the chart. The
// result is a [render.Resolver] whose revisions are the chart's versions. For a chart in an OCI registry, see
// [FromArchive].
//
// A request for the version that was last downloaded needs no network, unless it is a hard refresh.
func FromRepository(repo Repository, opts Options) render.Renderer {
	repo.Timeout = cmp.Or(max(repo.Timeout, 0), opts.Timeout)
	return &remote{repo: repo, local: newRenderer(opts)}
}

type remote struct {
	repo  Repository
	local *renderer
	last  atomic.Pointer[download]
}

type download struct {
	ChartVersion
	data []byte
}

func (r *remote) Resolve(ctx context.Context, req render.Request) (string, error) {
	found, err := r.find(ctx, req)
	return found.Version, fault(r.repo.Chart, err)
}

func (r *remote) Render(ctx context.Context, req render.Request) (render.Result, error) {
	found, err := r.find(ctx, req)
	if err != nil {
		return render.Result{}, fault(r.repo.Chart, err)
	}
	last := r.last.Load()
	if last == nil || last.Version != found.Version || last.Digest != found.Digest || req.HardRefresh {
		last = &download{ChartVersion: found}
		if last.data, err = r.repo.Download(ctx, found); err != nil {
			return render.Result{}, fault(r.repo.Chart, err)
		}
	}
	result, err := r.local.renderArchive(ctx, r.repo.Chart, Archive{Version: last.Version, Data: last.data}, req)
	if err == nil {
		r.last.Store(last)
	}
	return result, err
}

func (r *remote) find(ctx context.Context, req render.Request) (ChartVersion, error) {
	wanted := cmp.Or(req.Revision, r.repo.Version)
	if last := r.last.Load(); last != nil && last.Version == wanted && !req.HardRefresh {
		return last.ChartVersion, nil
	}
	index, err := r.repo.Index(ctx)
	if err != nil {
		return ChartVersion{}, err
	}
	return index.Find(r.repo.Chart, wanted)
}
