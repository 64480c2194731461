// Package e2e holds the tests that run against a real control plane. Run them with `make e2e`.
//
// It is a module of its own, so that its dependencies never reach the library's users.
package e2e
