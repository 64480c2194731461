package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/cache"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/source"
)

// shortestInterval is the least --interval. It keeps a typo such as 3ms for 3m from flooding the Git server.
const shortestInterval = time.Second

type loopFlags struct {
	selfHeal, rollbackOnFailure       bool
	interval                          time.Duration
	retryLimit                        int
	webhookAddress, webhookSecretFile string
}

func (f *flags) registerLoop(set *pflag.FlagSet) {
	l := &f.loop
	set.BoolVar(&l.selfHeal, "self-heal", false, "undo changes made in the cluster")
	set.DurationVar(&l.interval, "interval", 3*time.Minute, "the time between polls of the source")
	set.IntVar(&l.retryLimit, "retry-limit", 5, "try a failed sync again at most `N` times; -1 is no limit")
	set.StringVar(&l.webhookAddress, "webhook-listen", "", "take GitHub's and GitLab's push webhooks at `HOST:PORT`")
	set.StringVar(&l.webhookSecretFile, "webhook-secret-file", "", "the `FILE` with the webhook's secret (default: $"+webhookSecretVariable+")")
	set.String("metrics-listen", "", "serve Prometheus's /metrics and the probes /healthz and /readyz at `HOST:PORT`")
}

// checkLoop validates the loop's flags, and refuses the flags that it would be unsafe for a verb to ignore.
func (f *flags) checkLoop(v verb) error {
	var c usageCheck
	c.require(f.loop.interval >= shortestInterval, "--interval must be at least %s", shortestInterval)
	if f.loop.rollbackOnFailure {
		refused := f.firstGiven("dry-run", "resource")
		c.require(v.name != "rollback" && v.name != "delete", "%s does not take --rollback-on-failure: it is for sync and run", v.name)
		c.require(v.name != "sync" || refused == "", "--rollback-on-failure needs a real sync of the whole application: leave out --%s", refused)
	}
	switch v.name {
	case "run":
		refused := f.firstGiven("dry-run", "resource", "state", "confirm", "force", "preempt")
		c.require(refused == "", "run does not take --%s: use sync", refused)
		c.require(f.request.Automated || !f.given("automated"), "the syncs of run are automated: leave out --automated=false")
		c.require(f.loop.webhookAddress == "" || f.isRemote(), "--webhook-listen needs --repo, or an --application without PATH")
		c.require(f.loop.webhookAddress != "" || f.loop.webhookSecretFile == "", "--webhook-secret-file needs --webhook-listen")
	case "rollback":
		refused := f.firstGiven("resource", "automated")
		c.require(refused == "", "rollback does not take --%s: it restores the whole application, at a person's request", refused)
	}
	return c.err()
}

// runLoop is the verb run. A signal ends it without an error. A failure of the source or the cluster after
// the start is logged, and tried again.
func (s *session) runLoop(ctx context.Context) (report, error) {
	s.console.neverLive = true
	if err := s.connect(ctx); err != nil {
		return report{}, err
	}
	if err := s.furnishOffline(); err != nil {
		return report{}, err
	}
	log, watcher := s.newLog(""), newMonitor()
	cached := cache.New(s.target, cache.Options{})
	defer cached.Close()
	loop, err := s.newLoop(ctx, cached, func(event autosync.Event) {
		watcher.loops.Observe(s.flags.app.Name, event)
		watcher.ready.CompareAndSwap(false, event.Type == autosync.EventCompared)
		log.show(event)
	})
	if err != nil {
		return report{}, err
	}
	ports, err := s.listen(ctx, log, watcher, func(push git.Push) bool {
		concerned := slices.ContainsFunc(s.specs, func(spec source.Spec) bool {
			return spec.Chart == "" && push.Concerns(spec.RepoURL, spec.TargetRevision)
		})
		if concerned {
			loop.Refresh()
		}
		return concerned
	})
	if err != nil {
		return report{}, err
	}
	app := s.flags.app
	log.write(logLine{Type: lineStarted, Message: "keeping " + app.Name + " in namespace " + app.Namespace + " synced", Warnings: s.warnings})
	running, stop := context.WithCancel(s.interruptible)
	defer stop()
	shutDown := ports.serve(stop)
	err = errors.Join(loop.Run(running), shutDown())
	message := choose("no sync is under way", "the next run goes on with the sync that is under way", loop.Status().Operation.Active())
	log.write(logLine{Type: lineStopped, Message: message, Errors: problemsOf(err)})
	return report{started: true, streamed: true}, err
}

func (s *session) newLoop(ctx context.Context, target cluster.Cluster, onEvent func(autosync.Event)) (loop *autosync.Loop, err error) {
	if path := s.flags.path; !s.flags.isRemote() && path != "-" {
		if _, err := os.Stat(path); err != nil {
			return nil, badFile(path, unreadable(err))
		}
	}
	if s.flags.loop.rollbackOnFailure {
		s.heedRollbackFlag()
	}
	config := s.ledgerConfig()
	config.Sync.Cluster = target
	config.Policy, config.Interval, config.OnEvent = s.loopPolicy(), s.flags.loop.interval, onEvent
	config.Sync.OnEvent = func(event sync.Event) {
		if event.Type != sync.EventWarning { // The log already has the comparison's warnings.
			s.progress.show(event)
		}
	}
	if config.Sync.Renderer, err = s.renderer(ctx); err != nil {
		return nil, err
	}
	if config.Source, err = s.recordedSource(); err != nil {
		return nil, sourceError(err)
	}
	if config.Policy.RollbackOnFailure {
		s.restoreSourcesIn(&config)
	}
	return autosync.NewLoop(config)
}

func (s *session) loopPolicy() autosync.Policy {
	policy := s.flags.policyOver(s.application.Policy)
	if policy.Paused {
		s.warn(applicationWarning(s.application, "spec.syncPolicy.automated: is off, so run only compares: give --automated to sync all the same"))
	}
	return policy
}

// policyOver returns an Application's sync policy, overridden by the flags.
func (f *flags) policyOver(policy autosync.Policy) autosync.Policy {
	if policy.Paused {
		policy = autosync.Policy{Paused: !f.request.Automated, Retry: policy.Retry}
	}
	policy.Prune = choose(policy.Prune, f.request.Prune, f.given("prune"))
	policy.AllowEmpty = choose(policy.AllowEmpty, f.request.AllowEmpty, f.given("allow-empty"))
	policy.SelfHeal = choose(policy.SelfHeal, f.loop.selfHeal, f.given("self-heal"))
	policy.Retry.Limit = choose(policy.Retry.Limit, &f.loop.retryLimit, f.given("retry-limit"))
	policy.Wait, policy.RollbackOnFailure = f.request.Wait, f.loop.rollbackOnFailure
	policy.Timeout, policy.WaveTimeout = metav1.Duration{Duration: f.request.Timeout}, metav1.Duration{Duration: f.request.WaveTimeout}
	return policy
}
