package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/syncline-io/syncline/sync"
)

// stateDocument is the content of a state file. It also reads as a plain [sync.State].
type stateDocument struct {
	sync.State
	Cluster clusterMark `json:"cluster,omitzero"`
}

// stateFile keeps an operation's State as JSON.
type stateFile struct {
	path string
	// cluster is where the operation runs.
	cluster clusterMark
	// written is the content that this process stored last.
	written []byte
}

func newStateFile(path string) *stateFile {
	// Renaming onto a link would replace the link and leave its target stale.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return &stateFile{path: path}
}

// load returns the zero State for a missing or empty file.
func (f *stateFile) load() (sync.State, error) {
	var state sync.State
	info, err := os.Stat(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return state, nil
	}
	if err == nil && !info.Mode().IsRegular() {
		return state, f.unusable("it is not a regular file")
	}
	data, err := os.ReadFile(f.path)
	if err != nil {
		return state, f.unusable("%w", err)
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return state, nil
	}
	var stored stateDocument
	if err := json.Unmarshal(data, &stored); err != nil {
		return state, f.unusable("it is damaged, or no state file (%w): remove it to start a new operation", err)
	}
	state, f.cluster = stored.State, stored.Cluster
	if state.Version == 0 || state.ID == "" || state.App == "" {
		return state, f.unusable("it holds no operation: remove it, or name another file")
	}
	return state, nil
}

func (f *stateFile) unusable(format string, args ...any) error {
	return &sync.Error{Layer: layerState, Code: sync.ErrInvalidInput, Err: fmt.Errorf("%s: %w", f.path, fmt.Errorf(format, args...))}
}

func (f *stateFile) checkWritable() error {
	probe, err := os.CreateTemp(filepath.Dir(f.path), "."+filepath.Base(f.path)+".*.tmp")
	if err == nil {
		err = errors.Join(probe.Close(), os.Remove(probe.Name()))
	}
	if err != nil {
		return f.refusal(err)
	}
	return nil
}

// store writes the State to the file, unless it is unchanged. It is a [sync.CheckpointFunc].
func (f *stateFile) store(_ context.Context, state sync.State) error {
	data, err := json.MarshalIndent(stateDocument{state, f.cluster}, "", "  ")
	if err != nil {
		return err
	}
	if data = append(data, '\n'); bytes.Equal(data, f.written) {
		return nil
	}
	if err := replaceFile(f.path, data); err != nil {
		return err
	}
	f.written = data
	return nil
}

// replaceFile writes a file atomically, with mode 0600. A crash of the process or the machine leaves
// either the old or the new content.
func replaceFile(path string, data []byte) error {
	dir := filepath.Dir(path)
	temp, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	if parent, err := os.Open(dir); err == nil {
		defer parent.Close()
		_ = parent.Sync() // not every system can sync a directory
	}
	return nil
}
