package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/syncline-io/syncline/internal/redact"
	"github.com/syncline-io/syncline/internal/revision"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/helm"
)

// The limits on all that one render of one source fetches.
const (
	defaultMaxDependencies = 100
	maxDependenciesSize    = 512 << 20
	maxFetchingTime        = 10 * time.Minute
)

var errFetchingIsOff = errors.New("it is outside the source, and the fetching of dependencies is switched off: switch it on, or copy this into the source")

// kind is the type of a dependency. It is part of a pin's key, which is stored, so its values must not change.
type kind string

const (
	aRepository kind = "repository"
	aChart      kind = "chart"
	aFile       kind = "file"
)

// need is a dependency as a source asks for it.
type need struct {
	kind kind
	url  string
	// name is a chart's name. version is a chart's version or range, or a Git ref.
	name, version string
}

func (n need) String() string {
	if n.kind == aChart {
		return fmt.Sprintf("the chart %s of %s", n.name, redact.URL(n.url))
	}
	return fmt.Sprintf("the %s %s", n.kind, redact.URL(n.url))
}

// pinKey returns the dependency's key among a revision's pins. The URL's user and password are no part of it.
func (n need) pinKey() string {
	location := n.url
	if parsed, err := url.Parse(n.url); err == nil {
		parsed.User = nil
		location = parsed.String()
	}
	name := path.Base(redact.URL(n.url))
	return revision.Key(cmp.Or(n.name, strings.TrimSuffix(name, path.Ext(name))), string(n.kind), location, n.name, n.version)
}

// step is a dependency with what it resolved to: a commit, a version, a digest, or a hash of a file's content.
type step struct {
	need
	// access is the hash of the URL and credentials that were used.
	access  string
	meaning string
}

// settlement is the outcome of resolving a dependency, which is done once in a render.
type settlement struct {
	step
	via access
	// content is set for a file, which must be fetched to learn its hash.
	content  []byte
	warnings []render.Warning
	err      error
}

// gate is the only way in which one render of one source fetches anything outside that source. It checks that each URL is
// permitted, resolves each branch or range only once, enforces the limits, and records what it has fetched.
type gate struct {
	opts Options
	// at and fresh are the request's Time and HardRefresh.
	at    time.Time
	fresh bool
	// pinned has what the request wants each dependency to resolve to. restoring is set if the request names a revision,
	// which should then pin them all.
	pinned    revision.Pins
	restoring bool

	mu       sync.Mutex
	settled  map[need]*settlement
	fetched  map[need]any
	indexes  map[string]helm.Index // by access
	trail    []step
	size     atomic.Int64
	timeUsed time.Duration
	// fromServer forbids dependencies on the local disk. It is set if the source has come from a server, or once a submodule
	// has, as no tool can tell a submodule's files from the rest. Package kustomize does this check for remote bases.
	fromServer bool
	// unread is why a submodule could not be fetched. It is kept because a tool may take the failure for a missing file.
	unread error
}

func newGate(opts Options, req render.Request, of pin) *gate {
	return &gate{
		opts: opts, at: req.Time, fresh: req.HardRefresh, pinned: of.dependencies, restoring: of.restoring,
		fromServer: of.access != "" && (of.git == nil || !isLocal(of.via.reach.URL)),
		settled:    map[need]*settlement{}, fetched: map[need]any{}, indexes: map[string]helm.Index{},
	}
}

// through fetches a dependency, once in a render: it resolves the dependency, and calls load for the content and its size.
func through[T any](ctx context.Context, g *gate, n need, load func(context.Context, *settlement) (T, int64, error)) (content T, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if known, ok := g.fetched[n]; ok {
		return known.(T), nil
	}
	s := g.settle(ctx, n)
	if err = s.err; err == nil {
		err = g.inTime(ctx, func(ctx context.Context) (err error) {
			var size int64
			content, size, err = load(ctx, s)
			return cmp.Or(err, g.spend(size))
		})
	}
	if err != nil {
		var none T
		return none, fmt.Errorf("fetching %s: %w", n, err)
	}
	g.fetched[n], g.trail = content, append(g.trail, s.step)
	return content, nil
}

// settle checks that a dependency is permitted, and resolves it. The server is asked at most once in a render.
func (g *gate) settle(ctx context.Context, n need) *settlement {
	s := &settlement{step: step{need: n}}
	if s.err = g.admit(n); s.err != nil {
		return s
	}
	if known := g.settled[n]; known != nil {
		return known
	}
	s.err = g.inTime(ctx, func(ctx context.Context) (err error) {
		if s.via, err = g.opts.open(ctx, n.url); err != nil {
			return err
		}
		s.access = s.via.key
		if err := g.resolve(ctx, s); err != nil {
			return err
		}
		if n.floats() && !revision.IsValue(s.meaning) {
			return fmt.Errorf("its version %.100q cannot be pinned in a revision, as it has characters other than letters, digits and _.+:@-", s.meaning)
		}
		return nil
	})
	g.settled[n] = s
	return s
}

func (g *gate) maxSteps() int { return cmp.Or(max(g.opts.MaxDependencies, 0), defaultMaxDependencies) }

func (g *gate) admit(n need) error {
	limit, local := g.maxSteps(), isLocal(n.url)
	switch {
	case !g.opts.FetchDependencies:
		return errFetchingIsOff
	case n.kind == aFile && !isHTTP(n.url):
		return errors.New("a file's URL must start with https:// or http://")
	case n.kind == aChart && !isHTTP(n.url) && schemeOf(n.url) != "oci":
		return errors.New("a chart's repository must start with https://, http:// or oci://")
	case local && !g.opts.AllowLocal:
		return errors.New("it is on the local disk, which is not allowed: use a remote URL, or set Options.AllowLocal")
	case local && g.fromServer:
		return errors.New("it is on the local disk, which a source from a server may not refer to: use a remote URL")
	case len(g.trail) >= limit, g.settled[n] == nil && len(g.settled) >= 4*limit: // The latter counts failures too.
		return fmt.Errorf("limit exceeded: more than %d dependencies (MaxDependencies)", limit)
	}
	return nil
}

func (g *gate) spend(size int64) error {
	if g.size.Add(size) > maxDependenciesSize {
		return fmt.Errorf("limit exceeded: more than %d bytes in all dependencies", maxDependenciesSize)
	}
	return nil
}

// inTime runs fetch within what is left of maxFetchingTime. Only fetches count, and not the tool's time between them.
func (g *gate) inTime(ctx context.Context, fetch func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, maxFetchingTime-g.timeUsed)
	defer cancel()
	defer func(began time.Time) { g.timeUsed += time.Since(began) }(time.Now())
	return fetch(ctx)
}

// retrace resolves the dependencies of an earlier render again without loading them, and reports whether each is still
// permitted and unchanged. The tool would then ask for no others. It stops at the first that differs, as the later ones may
// have been named by that one.
func (g *gate) retrace(ctx context.Context, steps []step) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(steps) > g.maxSteps() {
		return false
	}
	for _, earlier := range steps {
		if slices.Contains(g.trail, earlier) { // a submodule that the source's own directory is in
			continue
		}
		if s := g.settle(ctx, earlier.need); s.err != nil || s.step != earlier {
			return false
		}
	}
	return true
}

// steps returns what has been fetched so far.
func (g *gate) steps() []step {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.trail)
}

// whyUnread returns the failure of a submodule, if there was one.
func (g *gate) whyUnread() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.unread
}

// warningsOf returns the warnings that arose when this gate resolved the given dependencies.
func (g *gate) warningsOf(steps []step) (warnings []render.Warning) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, s := range steps {
		if settled := g.settled[s.need]; settled != nil {
			warnings = append(warnings, settled.warnings...)
		}
	}
	return warnings
}

// pinsOf returns the pins of those dependencies that could resolve to something else another time.
func pinsOf(steps []step) revision.Pins {
	pins := revision.Pins{}
	for _, s := range steps {
		if s.floats() {
			pins[s.pinKey()] = s.meaning
		}
	}
	return pins
}
