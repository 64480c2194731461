package fleet

import (
	"context"
	gosync "sync"

	"github.com/syncline-io/syncline/internal/withhold"
	"github.com/syncline-io/syncline/sync/render"
)

// polls lets the loops know what [Fleet.Run] has found, and wait for its next poll.
type polls struct {
	// request asks for a poll.
	request func()

	mu    gosync.Mutex
	found map[string]*App
	// next is closed at the end of the poll that begins next. It is nil while nobody waits.
	next chan struct{}
}

// begin marks the start of a poll. The function that it returns ends the poll, and wakes the loops that wait for it.
func (p *polls) begin() (end func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	awaited := p.next
	p.next = nil
	return func() {
		if awaited != nil {
			close(awaited)
		}
	}
}

func (p *polls) publish(found map[string]*App) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.found = found
}

// latest returns an application as the last poll has configured it, or else as it is given.
func (p *polls) latest(app *App) *App {
	p.mu.Lock()
	defer p.mu.Unlock()
	if found := p.found[app.Name]; found != nil && found.latest != nil {
		return found
	}
	return app
}

// await asks for a poll, and returns once a poll that began after the call has ended, successfully or not.
func (p *polls) await(ctx context.Context) error {
	p.mu.Lock()
	if p.next == nil {
		p.next = make(chan struct{})
	}
	ended := p.next
	p.mu.Unlock()
	p.request()
	select {
	case <-ended:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// gated keeps a new revision from an application's loop until a poll has read the documents again. The same commit may
// change or remove the Application, narrow its project, or move an object to another application.
type gated struct {
	withhold.Renderer
	polls *polls
	app   *App

	mu gosync.Mutex
	// passed is the last revision that was let through, so that each costs one poll at most.
	passed string
}

func (g *gated) Render(ctx context.Context, req render.Request) (render.Result, error) {
	result, err := g.Renderer.Render(ctx, req)
	if err != nil || req.Revision != "" {
		return result, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if result.Revision != g.passed && result.Revision != g.polls.latest(g.app).Rendered.Revision {
		if err := g.polls.await(ctx); err != nil {
			return render.Result{}, err
		}
	}
	g.passed = result.Revision
	return result, nil
}
