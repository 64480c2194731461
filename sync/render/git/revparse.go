package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

var (
	withAncestry = regexp.MustCompile(`^([^~^ |,<>=]+)((?:[~^][0-9]{0,6})*)$`)
	ancestryStep = regexp.MustCompile(`([~^])([0-9]*)`)
)

// ResolveLocal returns the commit that a revision means in a repository on disk. Beside what [Repository.Resolve] takes, it
// knows what people type in a checkout: remote-tracking branches such as origin/main, and ancestors such as HEAD~2 or main^.
func ResolveLocal(ctx context.Context, dir, revision string) (string, error) {
	repo, err := NewRepository(RepositoryOptions{URL: dir})
	if err != nil {
		return "", err
	}
	match := withAncestry.FindStringSubmatch(revision)
	if match == nil {
		return repo.Resolve(ctx, revision)
	}
	id, err := repo.Resolve(ctx, match[1])
	if err != nil {
		var remoteErr error
		if id, remoteErr = repo.Resolve(ctx, "refs/remotes/"+match[1]); remoteErr != nil {
			return "", err
		}
	}
	if id, err = ancestor(dir, id, match[2]); err != nil {
		return "", fmt.Errorf("revision %q of %s: %w", revision, dir, err)
	}
	return id, nil
}

// ancestor follows steps as Git does: ~N goes N first parents back, and ^N to the Nth parent.
func ancestor(dir, id, steps string) (string, error) {
	if steps == "" {
		return id, nil
	}
	storage, err := openStorage(dir)
	if err != nil {
		return "", err
	}
	defer storage.Close()
	hash := plumbing.NewHash(id)
	for _, step := range ancestryStep.FindAllStringSubmatch(steps, -1) {
		times, _ := strconv.Atoi(cmp.Or(step[2], "1"))
		parent := 0
		if step[1] == "^" && times > 0 {
			times, parent = 1, times-1
		}
		for range times {
			commit, err := object.GetCommit(storage, hash)
			if err != nil || parent >= len(commit.ParentHashes) || storage.HasEncodedObject(commit.ParentHashes[parent]) != nil {
				return "", cmp.Or(err, errors.New("there is no such ancestor; a shallow clone must fetch it first"))
			}
			hash = commit.ParentHashes[parent]
		}
	}
	return hash.String(), nil
}
