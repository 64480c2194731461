package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/source"
)

// The listener's limits. GitHub and GitLab themselves give up after 10 seconds.
const (
	webhookHeaderTimeout  = 5 * time.Second
	webhookRequestTimeout = 15 * time.Second
	webhookShutdownTime   = 2 * time.Second
	webhookMaxHeaderSize  = 32 << 10
)

// webhook is a port that has been opened for pushes. The nil webhook serves nothing.
type webhook struct {
	listener net.Listener
	server   *http.Server
	log      *loopLog
}

func (s *session) listen(ctx context.Context, loop *autosync.Loop, log *loopLog) (*webhook, error) {
	given := s.flags.loop
	if given.webhookAddress == "" {
		return nil, nil
	}
	secret, err := s.secret(ctx, "--webhook-secret-file", given.webhookSecretFile, webhookSecretVariable)
	if err != nil {
		return nil, usageError("%w", err)
	}
	if secret == "" {
		return nil, usageError("--webhook-listen needs a secret: give --webhook-secret-file, or set %s", webhookSecretVariable)
	}
	handler, err := git.NewWebhook(git.WebhookOptions{Secret: secret, OnPush: func(_ context.Context, push git.Push) {
		concerned := slices.ContainsFunc(s.specs, func(spec source.Spec) bool {
			return spec.Chart == "" && push.Concerns(spec.RepoURL, spec.TargetRevision)
		})
		log.write(logLine{Type: linePushed, Message: push.Ref + choose(": ignored, as it is of another repository or revision", ": refreshing", concerned)})
		if concerned {
			loop.Refresh()
		}
	}})
	if err != nil {
		return nil, usageError("--webhook-listen: %w", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", given.webhookAddress)
	if err != nil {
		return nil, usageError("--webhook-listen: %w", err)
	}
	return &webhook{listener: listener, log: log, server: &http.Server{
		Handler: handler, ReadHeaderTimeout: webhookHeaderTimeout, MaxHeaderBytes: webhookMaxHeaderSize,
		ReadTimeout: webhookRequestTimeout, WriteTimeout: webhookRequestTimeout, IdleTimeout: webhookRequestTimeout,
	}}, nil
}

// serve takes requests until shutDown is called. If the listener fails first, it calls ended, and shutDown says why.
func (w *webhook) serve(ended func()) (shutDown func() error) {
	if w == nil {
		return func() error { return nil }
	}
	address := w.listener.Addr().String()
	w.log.write(logLine{Type: lineListening, Message: "for webhooks on " + address, Address: address})
	served := make(chan error, 1)
	go func() {
		served <- w.server.Serve(w.listener)
		ended()
	}()
	return func() error {
		ctx, cancel := context.WithTimeout(context.Background(), webhookShutdownTime)
		defer cancel()
		if w.server.Shutdown(ctx) != nil {
			_ = w.server.Close() // The listener is closed already.
		}
		if err := <-served; !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("the webhook's listener: %w", err)
		}
		return nil
	}
}
