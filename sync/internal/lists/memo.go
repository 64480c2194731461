package lists

import "sync"

// Memo computes a value once for each key, also for concurrent callers. The zero Memo is empty.
type Memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]func() V
}

// Get returns the value for key, and calls compute if there is none yet.
func (m *Memo[K, V]) Get(key K, compute func() V) V {
	m.mu.Lock()
	if m.values[key] == nil {
		if m.values == nil {
			m.values = map[K]func() V{}
		}
		m.values[key] = sync.OnceValue(compute)
	}
	value := m.values[key]
	m.mu.Unlock()
	return value()
}

// Forget makes the next Get compute the value again.
func (m *Memo[K, V]) Forget(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.values, key)
}
