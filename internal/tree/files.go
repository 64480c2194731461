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

// File is a regular file, a directory or a broken symbolic link. Of its permissions, only whether it is executable is kept.
type File struct {
	Data []byte
	Mode fs.FileMode
}

// IsBrokenLink reports whether the file is a symbolic link whose target does not exist.
func (f File) IsBrokenLink() bool { return f.Mode&fs.ModeSymlink != 0 }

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
		if err := file.write(root, name); err != nil {
			return err
		}
	}
	return nil
}

func (f File) write(root *os.Root, name string) error {
	if f.Mode.IsDir() {
		return root.MkdirAll(name, 0o700)
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	if f.IsBrokenLink() { // Keep it broken, so that a program fails on it and does not silently miss a file.
		return root.Symlink(".git/missing", name) // .git is never copied, so the target is missing.
	}
	return root.WriteFile(name, f.Data, 0o600|f.Mode&0o100)
}
