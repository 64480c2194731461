package kube

import (
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
)

// doHarmless runs a request that changes nothing, and tries it twice more after a transient failure. A comparison makes many
// such requests, and would otherwise fail with any one of them.
func (s slots) doHarmless(ctx context.Context, request func() error) error {
	err := s.do(ctx, request)
	for _, pause := range []time.Duration{20 * time.Millisecond, 200 * time.Millisecond} {
		if !isPassing(err) {
			break
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(wait.Jitter(pause, 0.5)):
			err = s.do(ctx, request)
		}
	}
	return err
}

// isPassing reports whether err is a transient failure: a broken connection or a server error. An answer with Retry-After
// does not count, as client-go has retried it already.
func isPassing(err error) bool {
	var answer apierrors.APIStatus
	if !errors.As(err, &answer) {
		return isBrokenConnection(err)
	}
	_, repeated := apierrors.SuggestsClientDelay(err)
	return answer.Status().Code >= http.StatusInternalServerError && !repeated
}

func isBrokenConnection(err error) bool {
	return utilnet.IsProbableEOF(err) || utilnet.IsConnectionReset(err) || utilnet.IsHTTP2ConnectionLost(err)
}
