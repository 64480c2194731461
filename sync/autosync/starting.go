package autosync

import (
	"context"
	"reflect"
	gosync "sync"
	"time"

	"github.com/syncline-io/syncline/sync/cluster"
)

// The loops of one Cluster make their first comparison a few at a time. Thousands at once would only wait for the server,
// each holding all that it has rendered and read. Loops of another Cluster do not wait for them, as this Cluster's server
// may be down.
const (
	mostStarting = 16
	// longestStart is how long a starting loop may count against mostStarting, so that a source that hangs cannot block the
	// others.
	longestStart = 10 * time.Second
)

// startQueue is the semaphore for the starting loops of one Cluster. It exists while any loop holds it or waits for it.
type startQueue struct {
	places chan struct{}
	loops  int
}

var startQueues = struct {
	gosync.Mutex
	byCluster map[any]*startQueue
}{byCluster: map[any]*startQueue{}}

func joinStartQueue(c cluster.Cluster) (places chan struct{}, leave func()) {
	var key any = c
	if !reflect.ValueOf(c).Comparable() { // such Clusters cannot be told apart
		key = reflect.TypeOf(c)
	}
	startQueues.Lock()
	defer startQueues.Unlock()
	queue := startQueues.byCluster[key]
	if queue == nil {
		queue = &startQueue{places: make(chan struct{}, mostStarting)}
		startQueues.byCluster[key] = queue
	}
	queue.loops++
	return queue.places, func() {
		startQueues.Lock()
		defer startQueues.Unlock()
		queue.loops--
		if queue.loops == 0 {
			delete(startQueues.byCluster, key)
		}
	}
}

// awaitStart blocks until the loop may start, or ctx ends. Call done to let the next loop start.
func awaitStart(ctx context.Context, c cluster.Cluster) (done func()) {
	places, leaveQueue := joinStartQueue(c)
	select {
	case <-ctx.Done():
		leaveQueue()
		return func() {}
	case places <- struct{}{}:
	}
	leave := gosync.OnceFunc(func() {
		<-places
		leaveQueue()
	})
	timer := time.AfterFunc(longestStart, leave)
	return func() {
		timer.Stop()
		leave()
	}
}
