// Package render produces the objects that an application should consist of.
package render

import (
	"context"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Renderer produces desired objects. It returns all of them or an error: what a result lacks may be pruned.
//
// An implementation is safe for concurrent use. The engine never changes a Result, and neither may an implementation
// change one that it has returned with a revision.
type Renderer interface {
	Render(ctx context.Context, req Request) (Result, error)
}

// Func makes a Renderer of a function.
type Func func(ctx context.Context, req Request) (Result, error)

// Render calls f.
func (f Func) Render(ctx context.Context, req Request) (Result, error) { return f(ctx, req) }

// Resolver is a [Renderer] that can tell which revision a request means, at less cost than rendering it.
type Resolver interface {
	// Resolve returns the [Result.Revision] that Render would return just now.
	Resolve(ctx context.Context, req Request) (string, error)
}

// Request says what to render. Revision, Pins, Time and Upgrade stay the same for the length of an operation.
type Request struct {
	// Revision is empty for the latest. A source without revisions refuses any other value.
	Revision string
	// Pins, unless empty, are the [Result.Pins] with which the operation began.
	Pins string
	// Time is the clock's reading, for desired state that depends on it.
	Time time.Time
	// HardRefresh bypasses every cache.
	HardRefresh bool
	// Upgrade renders a chart as an upgrade, and not as an install. The engine sets it only with HelmHooks=helm. A cache of
	// results must tell the two apart.
	Upgrade bool
}

// Result is a complete render.
type Result struct {
	Manifests []Manifest
	// Revision names what was rendered, such that asking for it gives the same objects again. It is empty for a
	// source without revisions. It is stored and logged, so it must not be a digest of the manifests alone,
	// which may hold Secrets.
	Revision string
	// Pins is for a source without revisions whose dependencies have no fixed version. It records the versions that were
	// used, so that an operation can ask for the same. It is stored, and the Pins of several sources can be concatenated.
	Pins string
	// ValidUntil, unless zero, is when the same revision will render differently.
	ValidUntil time.Time
	// Skipped lists the input that was passed over because it is not a manifest.
	Skipped []Skipped
	// Withheld are objects that the source has and does not deploy, such as those behind a link that is not followed. They
	// are not written, and not pruned either: a render with other options may have deployed them.
	Withheld []Manifest
	// Empty names the input that had no content, or no manifests where it could have had some. A file looks empty for a
	// moment while it is being written, so a loop renders again before it prunes.
	Empty []string
	// Warnings describe mistakes in the source that were tolerated, and what may not mean what its author meant. The engine
	// shows them among its own.
	Warnings []Warning
	// ReadsCluster is set if the objects depend on live ones, so that the same revision may render differently at any
	// time. A [Cache] keeps such a result only for the steps of one operation.
	ReadsCluster bool
	// Placeholders are values in the data or stringData of Secrets that a chart generated at random, because it could not
	// look up the live ones. The engine refuses a sync that would replace a live value with one of them.
	Placeholders []string
}

// Manifest is one desired object.
type Manifest struct {
	Object *unstructured.Unstructured
	Origin Origin
	// Random is set if the object has values that another process would render differently. An operation that is resumed
	// then does not take it for an edited manifest.
	Random bool
}

// Skipped is a file that holds no manifests.
type Skipped struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// Warning is something in the source that does not stop a render but deserves a look.
type Warning struct {
	Origin  Origin `json:"origin,omitzero"`
	Message string `json:"message"`
}

// Origin is a place in the source. Either field may be unknown and then is zero.
type Origin struct {
	File string `json:"file,omitempty"`
	// Line counts from 1.
	Line int `json:"line,omitempty"`
}

// String returns "file:line", or as much of it as is known.
func (o Origin) String() string {
	if o.Line == 0 {
		return o.File
	}
	return o.File + ":" + strconv.Itoa(o.Line)
}
