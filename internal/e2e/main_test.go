package e2e

import (
	"os"
	"testing"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
)

// plane is shared by all tests. One that disturbs the whole cluster must not be parallel.
var plane *controlplane.Plane

func TestMain(m *testing.M) {
	os.Exit(controlplane.Run(func(started *controlplane.Plane) int {
		plane = started
		return m.Run()
	}))
}
