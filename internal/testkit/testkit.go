// Package testkit has what the tests of several packages need.
package testkit

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"
)

// Check runs a property test that is repeatable, unless -rapid.seed asks for other cases.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := f.Value.Set(value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, property)
}

// Corpus returns a path below the directory of public test data that SYNCLINE_CORPUS names, or skips the test.
func Corpus(t testing.TB, elem ...string) string {
	t.Helper()
	root := os.Getenv("SYNCLINE_CORPUS")
	if root == "" {
		t.Skip("SYNCLINE_CORPUS is not set")
	}
	return filepath.Join(append([]string{root}, elem...)...)
}

// CrashStride is how many requests lie between two at which a test lets the process die. `make crashes` takes every one.
func CrashStride() int {
	switch {
	case os.Getenv("SYNCLINE_EVERY_REQUEST") != "":
		return 1
	case testing.Short():
		return 17
	default:
		return 7
	}
}
