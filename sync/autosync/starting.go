package autosync

import (
	"context"
	"reflect"
	gosync "sync"
	"time"

	"github.com/syncline-io/syncline/sync/cluster"
)

// The loops of one Cluster take their first turns a few at a time. Thousands at once would only wait for the server,
// each with all that it has rendered and read. Those of another Cluster do not wait for them, as their server may be down.
const (
	mostStarting = 16
	// longestStart keeps a source that hangs from holding up the other loops for good.
	longestStart = 10 * time.Second
)

// startQueue lasts while any loop has one of its places, or waits for one.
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
		if queue.loops--; queue.loops == 0 {
			delete(startQueues.byCluster, key)
		}
	}
}

// awaitStart returns when the loop may take its first turn, or ctx ends. The result gives its place to the next.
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
