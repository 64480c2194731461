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

// doHarmless is do for a request that changes nothing, and so can be sent again after a passing failure. A comparison
// needs many, and would fail with any one of them.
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

// isPassing leaves out the answers with Retry-After, which client-go has repeated already.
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
