package git

import (
	"context"
	"encoding/hex"
	"errors"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// local reads a repository on disk directly: go-git's file transport would run the git program.
type local struct {
	dir     string
	maxSize int64
}

func newLocal(dir string, maxSize int64) (local, error) {
	dir, err := filepath.Abs(dir)
	return local{dir: dir, maxSize: maxSize}, err
}

func (l local) listRefs(ctx context.Context) (refs, error) {
	storage, err := openStorage(l.dir)
	if err != nil {
		return nil, err
	}
	defer storage.Close()
	all, err := storage.IterReferences()
	if err != nil {
		return nil, err
	}
	listed := refs{}
	err = all.ForEach(func(ref *plumbing.Reference) error {
		return errors.Join(ctx.Err(), addLocalRef(listed, storage, ref))
	})
	return listed, err
}

func addLocalRef(listed refs, storage *filesystem.Storage, ref *plumbing.Reference) (err error) {
	name := ref.Name()
	if ref.Type() == plumbing.SymbolicReference {
		ref, err = storer.ResolveReference(storage, ref.Target())
	}
	if errors.Is(err, plumbing.ErrReferenceNotFound) {
		return nil // a branch without a commit yet
	}
	if err != nil {
		return err
	}
	hash := ref.Hash()
	if name.IsTag() {
		if hash, err = peel(storage, hash); err != nil {
			return err
		}
	}
	listed[name.String()] = hash.String()
	return nil
}

func (l local) load(ctx context.Context, id string) (*commit, error) {
	storage, err := openStorage(l.dir)
	if err != nil {
		return nil, err
	}
	defer storage.Close()
	if !isFullID(id) {
		if id, err = expandLocal(storage, id); err != nil {
			return nil, err
		}
	}
	return readCommit(ctx, storage, id, l.maxSize)
}

func expandLocal(storage *filesystem.Storage, short string) (string, error) {
	wholeBytes, err := hex.DecodeString(short[:len(short)/2*2])
	if err != nil {
		return "", err
	}
	hashes, err := storage.HashesWithPrefix(wholeBytes)
	if err != nil {
		return "", err
	}
	var ids []string
	for _, hash := range hashes {
		found, err := storage.EncodedObject(plumbing.AnyObject, hash)
		if err == nil && (found.Type() == plumbing.CommitObject || found.Type() == plumbing.TagObject) {
			ids = append(ids, hash.String())
		}
	}
	return onlyMatch(short, ids)
}
