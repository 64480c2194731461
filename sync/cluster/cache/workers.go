package cache

import "sync"

// workers runs goroutines until it is closed.
type workers struct {
	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

// start runs work in a goroutine unless w is closed, and reports whether it did.
func (w *workers) start(work func()) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.running.Go(work)
	}
	return !w.closed
}

func (w *workers) close() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.running.Wait()
}
