// Package faults holds seeded tests that run the engine through a failing proxy in front of a real API server. They
// restart that server, and so have a control plane of their own.
//
// In one kind of run a sync, a change and a deletion follow each other. In the other, two holders overlap them.
//
// SYNCLINE_FAULT_RUNS is the number of runs of each kind, and SYNCLINE_FAULT_SEED the seed of the first.
// A seed fixes the application, its history and the sequence of dice. Which request meets which fault also depends on
// timing.
package faults
