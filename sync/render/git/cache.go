package git

import (
	"slices"
	"strings"
	"sync"
)

// commitCache keeps the commits that were used last. Commits share nothing, so dropping one frees all of it.
type commitCache struct {
	maxSize  int64
	maxCount int

	mu      sync.Mutex
	commits []*commit // least recently used first
	size    int64
}

// get returns the commit with a full or short id, its own or that of the tag by which it was loaded, or nil.
func (c *commitCache) get(id string) *commit {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.commits, func(kept *commit) bool { return strings.HasPrefix(kept.id, id) || strings.HasPrefix(kept.loadedAs, id) })
	if i < 0 {
		return nil
	}
	found := c.commits[i]
	c.commits = append(slices.Delete(c.commits, i, i+1), found)
	return found
}

func (c *commitCache) add(loaded *commit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.commits = append(c.commits, loaded)
	c.size += loaded.size
	for len(c.commits) > 1 && (c.size > c.maxSize || len(c.commits) > c.maxCount) {
		c.size -= c.commits[0].size
		c.commits = slices.Delete(c.commits, 0, 1)
	}
}

func (c *commitCache) ids() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	ids := make([]string, len(c.commits))
	for i, kept := range c.commits {
		ids[i] = kept.id
	}
	return ids
}
