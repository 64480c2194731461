package databasetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/syncline-io/syncline/examples/operator/database"
)

// replica is a running operator. All its requests pass through it.
type replica struct {
	w    *world
	stop func() error
	dead atomic.Bool
	// watches counts those that are open, and comparisons the times that it has compared a Database.
	watches, comparisons atomic.Int64

	mu            sync.Mutex
	requests, log []string
}

// withLease has a replica compete for the lead, which it keeps for so long after its death.
func withLease(c Cluster, lease time.Duration) func(*ctrl.Options) {
	return func(o *ctrl.Options) {
		o.LeaderElection, o.LeaderElectionNamespace, o.LeaderElectionID = true, "database-system", c.Namespace
		o.LeaseDuration, o.RenewDeadline, o.RetryPeriod = &lease, new(lease-time.Second), new(500*time.Millisecond)
	}
}

// start runs a replica for the test's namespace, until the test ends.
func (w *world) start(changes ...func(*ctrl.Options)) *replica {
	r, access := &replica{w: w}, rest.CopyConfig(w.Operator)
	access.Wrap(func(next http.RoundTripper) http.RoundTripper { return tap{r, next} })
	options := ctrl.Options{
		Scheme: w.client.Scheme(), Logger: r.logger(), Metrics: metricsserver.Options{BindAddress: "0"},
		Cache:      cache.Options{DefaultNamespaces: map[string]cache.Config{w.Namespace: {}}},
		Controller: config.Controller{SkipNameValidation: new(true)},
	}
	for _, change := range changes {
		change(&options)
	}
	mgr, err := ctrl.NewManager(access, options)
	require.NoError(w.t, err)
	require.NoError(w.t, database.Setup(mgr))
	ctx, cancel := context.WithCancel(w.t.Context())
	ended := make(chan error)
	go func() { ended <- mgr.Start(ctx) }()
	r.stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	w.t.Cleanup(func() {
		assert.NoError(w.t, r.stop())
		r.mu.Lock()
		defer r.mu.Unlock()
		if w.t.Failed() {
			w.t.Log(strings.Join(r.log[max(len(r.log)-100, 0):], "\n"))
		}
	})
	return r
}

// kill leaves the replica no request with which to tidy up.
func (r *replica) kill() {
	r.dead.Store(true)
	require.NoError(r.w.t, r.stop())
}

func (r *replica) logger() logr.Logger {
	return funcr.New(func(_, line string) {
		if strings.Contains(line, `"msg"="compared"`) {
			r.comparisons.Add(1)
		}
		r.note(&r.log, line)
	}, funcr.Options{Verbosity: 1, LogTimestamp: true})
}

func (r *replica) note(list *[]string, line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*list = append(*list, line)
}

// sent returns the requests so far, but for watches.
func (r *replica) sent() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// awaitRest returns once the replica has done nothing for longer than it ever delays a wake-up.
func (r *replica) awaitRest() {
	activity := func() int { return len(r.sent()) + int(r.comparisons.Load()) }
	r.w.until("the operator rests", func() bool {
		before := activity()
		time.Sleep(2 * time.Second)
		return activity() == before
	})
}

type tap struct {
	*replica
	next http.RoundTripper
}

func (t tap) RoundTrip(req *http.Request) (*http.Response, error) {
	query := req.URL.Query()
	switch {
	case t.dead.Load():
		return nil, errors.New("the replica has been killed")
	case !query.Has("watch"):
		t.note(&t.requests, req.Method+" "+req.URL.Path)
	}
	response, err := t.next.RoundTrip(req)
	if err == nil && query.Has("watch") {
		t.watches.Add(1)
		response.Body = &openWatch{ReadCloser: response.Body, of: t.replica}
	}
	if err == nil && response.StatusCode == http.StatusCreated && strings.HasSuffix(req.URL.Path, "/jobs") && !query.Has("dryRun") {
		t.w.noteMigration(req.Context())
	}
	return response, err
}

type openWatch struct {
	io.ReadCloser
	of     *replica
	closed sync.Once
}

func (w *openWatch) Close() error {
	w.closed.Do(func() { w.of.watches.Add(-1) })
	return w.ReadCloser.Close()
}

// noteMigration is called before the operator learns that it has created a Job, so it cannot have gone on.
func (w *world) noteMigration(ctx context.Context) {
	var job batchv1.Job
	var server appsv1.StatefulSet
	err := errors.Join(
		w.client.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: "orders-migrate"}, &job),
		w.client.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: "orders"}, &server),
	)
	version := func(pod corev1.PodTemplateSpec) string {
		return strings.TrimPrefix(pod.Spec.Containers[0].Image, "postgres:")
	}
	seen := fmt.Sprint(err)
	if err == nil {
		seen = version(job.Spec.Template) + " on " + version(server.Spec.Template)
	}
	if status := server.Status; status.ObservedGeneration != server.Generation || status.UpdatedReplicas == 0 || status.ReadyReplicas == 0 {
		seen += ", which had not rolled out"
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.migrated = append(w.migrated, seen)
}
