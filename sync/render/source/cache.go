package source

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"k8s.io/utils/lru"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
)

const (
	defaultMaxRepositories = 64
	defaultRepositorySize  = 16 << 20
	defaultMaxRenders      = 1024
	maxResolutions         = 4096
)

// CacheOptions bounds a [Cache]. A field that is zero or negative has its default.
type CacheOptions struct {
	// MaxRepositories is the most Git repositories, each counted once for each set of credentials. The default is 64.
	MaxRepositories int
	// RepositorySize is the default for [git.RepositoryOptions.CacheSize]: the bytes of commits that each repository keeps,
	// though always the one used last. The default is 16 MiB.
	RepositorySize int64
	// MaxRenders is the most rendered sources. The default is 1024.
	MaxRenders int
	// RenderSize is roughly the most bytes in all of them. The default is 256 MiB.
	RenderSize int64
	// DownloadSize is the most bytes of chart dependencies, artifacts, indexes and files by URL. The default is 256 MiB.
	DownloadSize int64
}

// Cache holds fetched commits, downloads and rendered sources in memory, and forgets the least recently used. Any number of
// renderers and goroutines may share one: nothing passes between those whose credentials differ. The zero value has
// the default bounds. There is nothing to close.
//
// A render is kept for its credentials, application, Spec and revision, those of its refs and dependencies, and for a
// chart or plugin the cluster's version and APIs. A chart counts as two renders. Its random values never reach an
// application with another name, namespace, project or credentials.
type Cache struct {
	opts CacheOptions

	once         sync.Once
	renders      render.Cache
	opening      sync.Mutex
	repositories *lru.Cache // access -> *git.Repository
	resolutions  *lru.Cache // question -> resolution
	discoveries  *lru.Cache // owner -> []cluster.Resource
	trails       *lru.Cache // trailID -> []step
	downloads    *downloads
}

// NewCache returns an empty cache.
func NewCache(opts CacheOptions) *Cache { return &Cache{opts: opts} }

func (c *Cache) ready() *Cache {
	c.once.Do(func() {
		c.renders.MaxEntries, c.renders.MaxSize = cmp.Or(max(c.opts.MaxRenders, 0), defaultMaxRenders), c.opts.RenderSize
		c.repositories = lru.New(cmp.Or(max(c.opts.MaxRepositories, 0), defaultMaxRepositories))
		c.resolutions = lru.New(maxResolutions)
		c.discoveries = lru.New(c.renders.MaxEntries)
		c.trails = lru.New(2 * c.renders.MaxEntries)
		c.downloads = newDownloads(cmp.Or(max(c.opts.DownloadSize, 0), defaultDownloadSize))
	})
	return c
}

func (c *Cache) repository(access string, opts git.RepositoryOptions) (*git.Repository, error) {
	c.ready().opening.Lock()
	defer c.opening.Unlock()
	if open, ok := c.repositories.Get(access); ok {
		return open.(*git.Repository), nil
	}
	opts.CacheSize = cmp.Or(max(opts.CacheSize, 0), max(c.opts.RepositorySize, 0), defaultRepositorySize)
	repository, err := git.NewRepository(opts)
	if err == nil {
		c.repositories.Add(access, repository)
	}
	return repository, err
}

// question is the cache key for resolving a revision. It has all that the answer depends on.
type question struct {
	access, chart, tagPrefix, revision string
	// kind is a dependency's kind. It is empty for a source's own revision, which is resolved by other rules.
	kind kind
}

type resolution struct {
	answer
	at time.Time
}

func (c *Cache) resolved(q question, now time.Time, maxAge time.Duration) (answer, bool) {
	kept, ok := c.ready().resolutions.Get(q)
	if !ok {
		return answer{}, false
	}
	last := kept.(resolution)
	// An exact version never comes to mean another, and a Helm repository's index may be large.
	exact, age := last.revision == q.revision, now.Sub(last.at)
	return last.answer, exact || !now.IsZero() && age >= 0 && age < maxAge
}

func (c *Cache) remember(q question, found resolution) { c.ready().resolutions.Add(q, found) }

// accessKey returns a hash of a URL and all that is used to reach it. It hashes the whole struct, so that a new kind of
// credential cannot be forgotten.
func accessKey(opts git.RepositoryOptions) (string, error) {
	var proxy *url.URL
	location := strings.Replace(opts.URL, ociPrefix, "https://", 1)
	if target, err := url.Parse(location); err == nil && opts.Proxy != nil && isHTTP(location) {
		if proxy, err = opts.Proxy(&http.Request{Method: http.MethodGet, URL: target, Host: target.Host, Header: http.Header{}}); err != nil {
			return "", fmt.Errorf("choosing a proxy: %w", err)
		}
	}
	type unmasked git.RepositoryOptions // It lacks the methods that keep credentials out of print.
	opts.Proxy = nil
	return digest(fmt.Sprintf("%#v", unmasked(opts)), fmt.Sprint(proxy))
}

func digest(inputs ...any) (string, error) {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(inputs); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
