package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/syncline-io/syncline/sync/render/git"
)

// The listeners' limits. GitHub and GitLab themselves give up after 10 seconds.
const (
	webhookHeaderTimeout  = 5 * time.Second
	webhookRequestTimeout = 15 * time.Second
	webhookShutdownTime   = 2 * time.Second
	webhookMaxHeaderSize  = 32 << 10
)

// port is an open listener and its HTTP server. purpose names it in the log, as in "webhooks".
type port struct {
	purpose  string
	listener net.Listener
	server   *http.Server
	log      *loopLog
}

type ports []*port

// listen opens the ports that the flags ask for. onPush reports whether a push has led to a refresh.
func (s *session) listen(ctx context.Context, log *loopLog, watcher *monitor, onPush func(git.Push) bool) (open ports, err error) {
	pushes, err := s.webhookHandler(ctx, log, onPush)
	if err != nil {
		return nil, err
	}
	for _, wanted := range []struct {
		flag, purpose string
		handler       http.Handler
	}{{"webhook-listen", "webhooks", pushes}, {"metrics-listen", "metrics and probes", watcher.handler()}} {
		if s.flags.text(wanted.flag) == "" {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.flags.text(wanted.flag))
		if err != nil {
			for _, p := range open {
				_ = p.listener.Close() // Nothing has been served.
			}
			return nil, usageError("--%s: %w", wanted.flag, err)
		}
		open = append(open, &port{purpose: wanted.purpose, listener: listener, log: log, server: &http.Server{
			Handler: wanted.handler, ReadHeaderTimeout: webhookHeaderTimeout, MaxHeaderBytes: webhookMaxHeaderSize,
			ReadTimeout: webhookRequestTimeout, WriteTimeout: webhookRequestTimeout, IdleTimeout: webhookRequestTimeout,
		}})
	}
	return open, nil
}

func (s *session) webhookHandler(ctx context.Context, log *loopLog, onPush func(git.Push) bool) (http.Handler, error) {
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
		log.write(logLine{Type: linePushed, Message: push.Ref + choose(": ignored, as it is of another repository or revision", ": refreshing", onPush(push))})
	}})
	if err != nil {
		return nil, usageError("--webhook-listen: %w", err)
	}
	return handler, nil
}

// serve takes requests until shutDown is called. If a listener fails first, it calls ended, and shutDown says why.
func (all ports) serve(ended func()) (shutDown func() error) {
	served := make([]chan error, len(all))
	for i, p := range all {
		address := p.listener.Addr().String()
		p.log.write(logLine{Type: lineListening, Message: "for " + p.purpose + " on " + address, Address: address})
		served[i] = make(chan error, 1)
		go func() {
			served[i] <- p.server.Serve(p.listener)
			ended()
		}()
	}
	return func() error {
		ctx, cancel := context.WithTimeout(context.Background(), webhookShutdownTime)
		defer cancel()
		var errs []error
		for i, p := range all {
			if p.server.Shutdown(ctx) != nil {
				_ = p.server.Close() // The listener is closed already.
			}
			if err := <-served[i]; !errors.Is(err, http.ErrServerClosed) {
				errs = append(errs, fmt.Errorf("the listener for %s: %w", p.purpose, err))
			}
		}
		return errors.Join(errs...)
	}
}
