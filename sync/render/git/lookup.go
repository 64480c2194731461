package git

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// maxLinks is the most symbolic links in one path, as on Linux.
const maxLinks = 40

var (
	errLinkAbsolute = errors.New("is absolute")
	errLinkLeaves   = errors.New("leaves the repository")
	errLinkLoops    = errors.New("loops")
)

// lookup follows one path through a tree.
type lookup struct {
	trail []*node // the nodes from the root to the current one
	links int
}

func (l *lookup) current() *node { return l.trail[len(l.trail)-1] }

// pathOf returns the path from the root to an entry of the current directory.
func (l *lookup) pathOf(name string) string {
	var elements []string
	for _, n := range l.trail {
		elements = append(elements, n.name)
	}
	return path.Join(append(elements, name)...)
}

func (l *lookup) walk(name string) error {
	for element := range strings.SplitSeq(name, "/") {
		if err := l.step(element); err != nil {
			return err
		}
	}
	return nil
}

func (l *lookup) step(element string) error {
	if err := l.checkDirectory(); err != nil {
		return err
	}
	switch element {
	case "", ".":
		return nil
	case "..":
		if len(l.trail) == 1 {
			return errLinkLeaves
		}
		l.trail = l.trail[:len(l.trail)-1]
		return nil
	}
	next := l.current().child(element)
	switch {
	case next == nil:
		return fs.ErrNotExist
	case next.mode&fs.ModeSymlink != 0:
		return l.follow(next)
	}
	l.trail = append(l.trail, l.orMounted(next))
	return nil
}

func (l *lookup) checkDirectory() error {
	switch here := l.current(); {
	case here.commit != "":
		return l.enterSubmodule()
	case !here.mode.IsDir():
		return fs.ErrNotExist
	}
	return nil
}

func (l *lookup) follow(link *node) error {
	name, parents := l.pathOf(link.name), slices.Clone(l.trail)
	var err error
	l.links++
	switch {
	case l.links > maxLinks:
		err = errLinkLoops
	case path.IsAbs(link.data):
		err = errLinkAbsolute
	case link.data == "":
		err = fs.ErrNotExist
	default:
		err = l.walk(link.data)
	}
	// A link to a directory that contains it would make the tree endless.
	if err == nil && slices.Contains(parents, l.current()) {
		err = errLinkLoops
	}
	// The errors are compared without unwrapping, so that only the link at fault is named.
	if slices.Contains([]error{errLinkAbsolute, errLinkLeaves, errLinkLoops}, err) {
		return fmt.Errorf("the symbolic link %s %w", name, err)
	}
	return err
}
