package source

import (
	"sync"

	"k8s.io/utils/lru"
)

const (
	defaultDownloadSize = 256 << 20
	maxDownloads        = 4096
)

// download is the key of cached content: the hash of the URL and credentials that fetched it, what it is, and its version.
type download struct{ access, what, version string }

// downloads keeps charts, artifacts and files up to a size, and forgets the least recently used.
type downloads struct {
	mu      sync.Mutex
	kept    *lru.Cache // download -> sized
	size    int64
	maxSize int64
}

type sized struct {
	content any
	size    int64
}

func newDownloads(maxSize int64) *downloads {
	d := &downloads{maxSize: maxSize}
	d.kept = lru.NewWithEvictionFunc(maxDownloads, func(_ lru.Key, gone any) { d.size -= gone.(sized).size })
	return d
}

// get returns the content that is kept under key, or nil.
func (d *downloads) get(key download) any {
	if found, ok := d.kept.Get(key); ok {
		return found.(sized).content
	}
	return nil
}

func (d *downloads) add(key download, content any, size int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.kept.Remove(key)
	if size > d.maxSize {
		return
	}
	d.kept.Add(key, sized{content, size})
	for d.size += size; d.size > d.maxSize; {
		d.kept.RemoveOldest()
	}
}
