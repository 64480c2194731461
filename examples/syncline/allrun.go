package main

import (
	"context"
	"errors"
	gosync "sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/cache"
	"github.com/syncline-io/syncline/sync/render/git"
)

// runAll is the verb run with --all. It fails at the start if the documents as a whole are unusable. A problem with one
// application or cluster is logged, and tried again.
func (s *session) runAll(ctx context.Context, _ verb) (report, error) {
	s.console.neverLive = true
	s.flags.request.Wait = s.flags.request.Wait || s.flags.loop.rollbackOnFailure && !s.flags.given("wait")
	config, err := s.fleetConfig(ctx)
	if err != nil {
		return report{}, err
	}
	var caches clusterCaches
	defer caches.close()
	if config.Connect, err = s.connectAll(caches.wrap); err != nil {
		return report{}, err
	}
	log := &allLog{whole: s.newLog(""), members: map[string]*loopLog{}, failing: map[string]bool{}, session: s, watcher: newMonitor()}
	config.Adjust, config.OnEvent = s.adjustLoop, log.show
	applications, err := fleet.New(config)
	if err != nil {
		return report{}, err
	}
	ports, err := s.listen(ctx, log.whole, log.watcher, func(git.Push) bool {
		applications.Refresh()
		return true
	})
	if err != nil {
		return report{}, err
	}
	log.whole.write(logLine{Type: lineStarted, Message: "keeping the applications of " + s.flags.applicationFile + " synced", Warnings: s.warnings})
	running, stop := context.WithCancel(s.interruptible)
	defer stop()
	shutDown := ports.serve(stop)
	err = errors.Join(applications.Run(running), shutDown())
	log.whole.write(logLine{Type: lineStopped, Message: "the next run goes on with the syncs that are under way", Errors: problemsOf(err)})
	return report{started: true, streamed: true}, err
}

func (s *session) adjustLoop(app argocd.Application, config *autosync.Config) error {
	if err := s.adjust(app, config); err != nil {
		return err
	}
	config.Sync.OnEvent = s.memberProgress(app.App.Name)
	offline := &session{flags: s.flags, target: config.Sync.Cluster}
	offline.flags.app = config.Sync.App
	if err := offline.furnishOffline(); !apierrors.IsAlreadyExists(err) { // Applications may share a namespace.
		return err
	}
	return nil
}

// clusterCaches has one cache for each cluster.
type clusterCaches struct {
	mu  gosync.Mutex
	all []*cache.Cluster
}

func (c *clusterCaches) wrap(target cluster.Cluster) cluster.Cluster {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached := cache.New(target, cache.Options{})
	c.all = append(c.all, cached)
	return cached
}

func (c *clusterCaches) close() {
	for _, cached := range c.all {
		cached.Close()
	}
}

// allLog gives each application a log of its own, so that each leaves out only its own repeats.
type allLog struct {
	session *session
	whole   *loopLog
	members map[string]*loopLog
	// failing has the applications with an error since the last poll.
	failing map[string]bool
	watcher *monitor
}

func (l *allLog) show(event fleet.Event) {
	name := event.Application
	switch event.Type {
	case fleet.EventPolled:
		l.forgetPastFailures()
		l.watcher.ready.Store(true)
		return
	case fleet.EventWarning:
		l.session.console.warn(l.session.newLog(name).prefix() + event.Message)
		return
	}
	log := choose(l.members[name], l.whole, name == "")
	if log == nil {
		log = l.session.newLog(name)
		l.members[name] = log
	}
	log.show(event.Event)
	l.failing[name] = l.failing[name] || event.Type == autosync.EventError
	if event.Type == fleet.EventGone || event.Type == fleet.EventChanged {
		delete(l.members, name)
	}
	l.watcher.observe(event)
}

// forgetPastFailures forgets the errors that did not recur since the last poll, so that they are printed
// again if they return.
func (l *allLog) forgetPastFailures() {
	for name, log := range l.members {
		if !l.failing[name] {
			log.failure = ""
		}
	}
	l.whole.failure = ""
	clear(l.failing)
}
