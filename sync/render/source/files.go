package source

import (
	"context"
	"errors"
	"io/fs"

	"github.com/syncline-io/syncline/sync/render"
)

// Files returns the whole commit or artifact from which Render would render the first source. It goes by the same
// permissions, credentials and cache.
func (r *Renderer) Files(ctx context.Context, req render.Request) (fs.FS, error) {
	if r.specs[0].Chart != "" {
		return nil, errors.New("the source is a chart, which has no repository of files")
	}
	pins, _, err := r.pin(ctx, req)
	if err != nil {
		return nil, err
	}
	return pins[0].snapshot(ctx, newGate(r.opts, req, pins[0]))
}

// IsLocal reports whether the source is a repository on this machine's disk, which needs [Options.AllowLocal].
func (s Spec) IsLocal() bool { return s.Chart == "" && s.RepoURL != "" && isLocal(s.RepoURL) }
