package kube

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// slots bounds the requests in flight. Waiting callers are served in order of arrival.
type slots struct{ free *semaphore.Weighted }

func newSlots(count int) slots {
	return slots{free: semaphore.NewWeighted(int64(count))}
}

// do runs request once a slot is free. The request must not wait for another slot, or for discovery.
func (s slots) do(ctx context.Context, request func() error) error {
	if err := s.free.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.free.Release(1)
	return request()
}
