// Package lists has the few operations on slices that the engine needs and the standard library lacks.
package lists

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Filter returns the items for which keep is true, in a new slice.
func Filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// SortedSet sorts values in place and drops the repeated ones.
func SortedSet[T cmp.Ordered](values []T) []T {
	slices.Sort(values)
	return slices.Compact(values)
}

// InParallel maps items to results, in the same order, with at most limit calls of do at a time.
func InParallel[T, R any](limit int, items []T, do func(T) R) []R {
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			results[i] = do(item)
			return nil
		})
	}
	_ = group.Wait() // errors are among the results
	return results
}

// Digest returns 32 hexadecimal digits that stand for the lines. Stored States and marks hold such digests.
func Digest(lines ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:16])
}
