package main

import (
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/syncline-io/syncline/permissions"
)

// settings are the command line.
type settings struct {
	shard                        shard
	leaseNamespace               string
	leaseDuration, interval      time.Duration
	metricsAddress, probeAddress string
	repositories, unconfined     []string
	allowLocal                   bool
	workers                      int
}

func parseFlags(flags *flag.FlagSet, args []string) (settings, error) {
	var s settings
	selector := flags.String("selector", "!"+shardLabel, "label selector of the GitApps to look after; each selector has its own lease")
	repositories := flags.String("repositories", "https://** git@**", "globs on the URLs that may be read, separated by spaces")
	unconfined := flags.String("unconfined-namespaces", "", "namespaces whose GitApps may reach beyond them, separated by spaces")
	flags.BoolVar(&s.allowLocal, "allow-local", false, "let a source be a path or file:// URL in the controller's own file system")
	flags.StringVar(&s.leaseNamespace, "lease-namespace", "syncline-system", "namespace of the lease")
	flags.DurationVar(&s.leaseDuration, "lease-duration", 15*time.Second, "how long after a leader's death another takes over")
	flags.DurationVar(&s.interval, "interval", 3*time.Minute, "time between polls of a repository")
	flags.StringVar(&s.metricsAddress, "metrics-address", "127.0.0.1:8080", "where to serve /metrics, or 0 for nowhere")
	flags.StringVar(&s.probeAddress, "probe-address", "127.0.0.1:8081", "where to serve /healthz and /readyz, or 0 for nowhere")
	flags.IntVar(&s.workers, "workers", 8, "GitApps that are reconciled at once")
	if err := flags.Parse(args); err != nil {
		return s, err
	}
	s.repositories, s.unconfined = strings.Fields(*repositories), strings.Fields(*unconfined)
	switch {
	case flags.NArg() > 0:
		return s, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case s.leaseDuration < time.Second || s.interval < time.Second || s.workers < 1:
		return s, errors.New("--lease-duration and --interval must be at least 1s, and --workers at least 1")
	}
	if _, err := permissions.Compile(permissions.Project{SourceRepos: s.repositories}); err != nil {
		return s, fmt.Errorf("--repositories: %w", err)
	}
	var err error
	s.shard, err = parseShard(*selector)
	return s, err
}
