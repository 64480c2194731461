// Package isolate has Kustomize and Jsonnet run in a child process of the same program, so that a build that calls
// log.Fatal or runs away is an error, and ends neither the program nor other builds.
//
// Call [Main] first in the program's main function, and give a renderer [Limits]. The child has none of the program's
// environment, arguments or open files, and asks the program for each file that it reads. It is not a sandbox: it runs
// as the same user.
package isolate

import (
	"time"

	"github.com/syncline-io/syncline/internal/child"
)

// Main serves builds and exits if this process was started as a child, and otherwise returns at once. Call it before
// anything else in main, or in TestMain. Until it has been called, a render with [Limits] is an error.
func Main() { child.Main() }

// Limits bounds the child process of one render. A field that is zero or negative has its default.
//
// Eight children run at once, or one for each processor if that is more. A child ends with its context or its parent.
type Limits struct {
	// Timeout is 90 seconds by default. The time for fetching and for Helm does not count.
	Timeout time.Duration
	// MaxMemory is in bytes, and 1 GiB by default. It is checked every few milliseconds, so a child may briefly have more.
	MaxMemory int64
}
