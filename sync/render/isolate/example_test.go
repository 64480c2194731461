package isolate_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"testing/fstest"
	"time"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/isolate"
	"github.com/syncline-io/syncline/sync/render/jsonnet"
)

// TestMain stands for a program's main function.
func TestMain(m *testing.M) {
	isolate.Main()
	os.Exit(m.Run())
}

func Example() {
	endless := fstest.MapFS{"main.jsonnet": {Data: []byte("local f(n) = if n == 0 then 1 else f(n - 1) + f(n - 1); f(99)")}}
	renderer := jsonnet.New(endless, ".", jsonnet.Options{Isolate: &isolate.Limits{Timeout: 50 * time.Millisecond}})
	_, err := renderer.Render(context.Background(), render.Request{})
	fmt.Println(err)
	// Output: main.jsonnet: evaluating Jsonnet: limit exceeded: the build took more than 50ms (Timeout)
}
