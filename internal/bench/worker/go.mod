module github.com/syncline-io/syncline/internal/bench/worker

go 1.26.0
