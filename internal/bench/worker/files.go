package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
)

// ReadDir parses the files of dir on all workers, and returns their objects in order.
func ReadDir[T any](dir string, parse func([]byte) ([]T, error)) ([]T, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	parsed := make([][]T, len(files))
	err = Each(len(files), func(i int) error {
		path := filepath.Join(dir, files[i].Name())
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if parsed[i], err = parse(text); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
	return slices.Concat(parsed...), err
}

// ReadPair decodes the job's Desired and Live files.
func ReadPair(job Job, desired, live json.Unmarshaler) error {
	read := func(path string, into json.Unmarshaler) error {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return into.UnmarshalJSON(text)
	}
	return errors.Join(read(job.Desired, desired), read(job.Live, live))
}

// EachApp syncs the job's Apps on [Concurrency] workers, and notes how many objects they had.
func EachApp(job Job, report *Report, sync func(App) (objects int, err error)) error {
	var total atomic.Int64
	err := Each(len(job.Apps), func(i int) error {
		objects, err := sync(job.Apps[i])
		total.Add(int64(objects))
		return err
	})
	report.Objects = int(total.Load())
	return err
}

// Each calls do for 0 to n-1 on [Concurrency] workers. A worker stops at its first error.
func Each(n int, do func(i int) error) error {
	var next atomic.Int64
	var workers sync.WaitGroup
	failures := make([]error, min(n, Concurrency))
	for w := range failures {
		workers.Go(func() {
			for failures[w] == nil {
				i := int(next.Add(1)) - 1
				if i >= n {
					return
				}
				failures[w] = do(i)
			}
		})
	}
	workers.Wait()
	return errors.Join(failures...)
}
