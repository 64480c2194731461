package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
)

// Files is a tree in memory, by slash-separated path.
type Files map[string]File

// File is a regular file or a directory. Of its permissions, only whether it is executable is kept.
type File struct {
	Data []byte
	Mode fs.FileMode
}

// InTempDir writes the files to a new directory that only this user can read, calls use, and removes the directory.
func (files Files) InTempDir(use func(dir string) error) (err error) {
	dir, err := os.MkdirTemp("", "syncline-")
	if err != nil {
		return err
	}
	defer func() {
		if removeErr := os.RemoveAll(dir); removeErr != nil {
			err = errors.Join(err, removeErr)
		}
	}()
	if err := files.write(dir); err != nil {
		return fmt.Errorf("copying the source to a temporary directory: %w", err)
	}
	return use(dir)
}

func (files Files) write(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, file := range files {
		if file.Mode.IsDir() {
			err = root.MkdirAll(name, 0o700)
		} else if err = root.MkdirAll(path.Dir(name), 0o700); err == nil {
			err = root.WriteFile(name, file.Data, 0o600|file.Mode&0o100)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
