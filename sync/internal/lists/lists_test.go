package lists_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/sync/internal/lists"
)

func ExampleInParallel() {
	fmt.Println(lists.InParallel(2, lists.SortedSet([]string{"web", "db", "web", "cache"}), strings.ToUpper))
	// Output: [CACHE DB WEB]
}

func TestInParallelUsesItsLimitAndNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int32
		release := make(chan struct{})
		go lists.InParallel(3, make([]int, 10), func(int) struct{} { started.Add(1); return <-release })
		synctest.Wait()
		assert.EqualValues(t, 3, started.Load())
		close(release)
		synctest.Wait()
		assert.EqualValues(t, 10, started.Load())
	})
}

func TestMemoComputesOnceForEachKeyUntilItForgets(t *testing.T) {
	var memo lists.Memo[string, int32]
	var calls atomic.Int32
	get := func(key string) int32 { return memo.Get(key, func() int32 { return calls.Add(1) }) }
	assert.Equal(t, []int32{1, 1, 1, 1}, lists.InParallel(4, []string{"a", "a", "a", "a"}, get))
	assert.EqualValues(t, 2, get("b"))
	memo.Forget("a")
	assert.Equal(t, []int32{3, 2}, []int32{get("a"), get("b")})
}

func TestDigestIsAStoredFormat(t *testing.T) {
	// This is the start of what sha256sum gives for the two lines, without a final line break.
	assert.Equal(t, "7e18f737311b2dc3b2f269dd78396b03", lists.Digest("a", "b"))
}
