package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

const (
	maxTreeDepth = 512
	maxTagDepth  = 512
)

// commit is a commit's files, copied out of go-git's storage, which is not safe for concurrent use.
type commit struct {
	id string
	// loadedAs is id, or the id of the annotated tag that was asked for.
	loadedAs string
	root     *node
	size     int64
}

// node is a file, directory, symbolic link or submodule. It never changes.
type node struct {
	name     string
	mode     fs.FileMode
	data     string  // a file's content or a link's target
	children []*node // by name
	// commit is a submodule's commit id. modules is set on the root of a repository whose submodules can be fetched.
	commit  string
	modules *modules
}

func (n *node) child(name string) *node {
	i, found := slices.BinarySearchFunc(n.children, name, func(c *node, name string) int { return strings.Compare(c.name, name) })
	if !found {
		return nil
	}
	return n.children[i]
}

// peel follows annotated tags, and returns any other hash as it is.
func peel(objects storer.EncodedObjectStorer, hash plumbing.Hash) (plumbing.Hash, error) {
	for range maxTagDepth {
		tag, err := object.GetTag(objects, hash)
		if errors.Is(err, plumbing.ErrObjectNotFound) {
			return hash, nil
		}
		if err != nil {
			return hash, err
		}
		hash = tag.Target
	}
	return hash, fmt.Errorf("tags are nested more than %d deep", maxTagDepth)
}

// readCommit copies a commit out of objects, given its full id or that of an annotated tag.
func readCommit(ctx context.Context, objects storer.EncodedObjectStorer, id string, maxSize int64) (*commit, error) {
	hash, err := peel(objects, plumbing.NewHash(id))
	if err != nil {
		return nil, err
	}
	header, err := object.GetCommit(objects, hash)
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return nil, errNoCommit
	}
	if err != nil {
		return nil, err
	}
	reader := treeReader{objects: objects, budget: budget{limit: maxSize}}
	root := &node{name: ".", mode: fs.ModeDir | 0o555}
	if root.children, err = reader.readTree(ctx, ".", header.TreeHash); err != nil {
		return nil, err
	}
	return &commit{id: hash.String(), loadedAs: id, root: root, size: reader.budget.spent}, nil
}

// treeReader reads a commit's tree within the size limit. An object counts each time that it appears, since a few trees that
// repeat each other can describe billions of files.
type treeReader struct {
	objects storer.EncodedObjectStorer
	budget  budget
}

func (r *treeReader) readTree(ctx context.Context, dir string, hash plumbing.Hash) ([]*node, error) {
	if strings.Count(dir, "/") >= maxTreeDepth {
		return nil, fmt.Errorf("directories are nested more than %d deep", maxTreeDepth)
	}
	if err := r.admit(hash); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	tree, err := object.GetTree(r.objects, hash)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	slices.SortFunc(tree.Entries, func(a, b object.TreeEntry) int { return strings.Compare(a.Name, b.Name) })
	children := make([]*node, len(tree.Entries))
	for i, entry := range tree.Entries {
		if !isPlainName(entry.Name) || i > 0 && entry.Name == children[i-1].name {
			return nil, fmt.Errorf("%s: the entry %q has a forbidden or repeated name", dir, entry.Name)
		}
		if children[i], err = r.readEntry(ctx, path.Join(dir, entry.Name), entry); err != nil {
			return nil, err
		}
	}
	return children, nil
}

// isPlainName rules out the names that git itself refuses to check out.
func isPlainName(name string) bool {
	return name != "." && name != ".." && !strings.EqualFold(name, ".git") && !strings.Contains(name, "/")
}

func (r *treeReader) readEntry(ctx context.Context, file string, entry object.TreeEntry) (*node, error) {
	err := errors.Join(ctx.Err(), r.budget.spend(entryCost))
	if err != nil {
		return nil, err
	}
	n := &node{name: entry.Name, mode: 0o444}
	switch entry.Mode {
	case filemode.Dir:
		n.mode = fs.ModeDir | 0o555
		n.children, err = r.readTree(ctx, file, entry.Hash)
		return n, err
	case filemode.Submodule:
		n.mode, n.commit = fs.ModeDir|0o555, entry.Hash.String()
		return n, nil
	case filemode.Symlink:
		n.mode = fs.ModeSymlink | 0o777
	case filemode.Executable:
		n.mode = 0o555
	}
	if n.data, err = r.readBlob(entry.Hash); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return n, nil
}

func (r *treeReader) readBlob(hash plumbing.Hash) (string, error) {
	if err := r.admit(hash); err != nil {
		return "", err
	}
	blob, err := object.GetBlob(r.objects, hash)
	if err != nil {
		return "", err
	}
	content, err := blob.Reader()
	if err != nil {
		return "", err
	}
	defer content.Close()
	var data strings.Builder
	data.Grow(int(blob.Size))
	_, err = io.CopyN(&data, content, blob.Size)
	return data.String(), err
}

// admit counts an object's size against the limit before the object is read.
func (r *treeReader) admit(hash plumbing.Hash) error {
	size, err := r.objects.EncodedObjectSize(hash)
	if err != nil {
		return err
	}
	return r.budget.spend(size)
}
