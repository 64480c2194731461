package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/syncline-io/syncline/internal/archive"
	"github.com/syncline-io/syncline/internal/oci"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/helm"
	"github.com/syncline-io/syncline/sync/render/kustomize"
)

var isCommitID = regexp.MustCompile(`^[0-9a-fA-F]{40}$`).MatchString

// floats reports whether a dependency may resolve to something else another time, and so needs a pin. It is false for a
// commit id, a digest, and an exact version in a Helm repository.
func (n need) floats() bool {
	switch {
	case n.kind == aRepository:
		return !isCommitID(n.version)
	case n.kind == aChart && isHTTP(n.url):
		_, err := semver.StrictNewVersion(strings.TrimPrefix(n.version, "v"))
		return err != nil
	case n.kind == aChart:
		_, exact := oci.ParseVersion(n.version)
		return !exact
	}
	return true
}

// resolve finds the commit, version or digest of a dependency: in the dependency itself, in the request's pins, in a recent
// answer, or by asking the server.
func (g *gate) resolve(ctx context.Context, s *settlement) (err error) {
	if !s.floats() {
		s.meaning = s.version
		return nil
	}
	pinned, isPinned := g.pinned[s.pinKey()]
	q := question{access: s.access, kind: s.kind, chart: s.name, revision: s.version}
	recent, isRecent := g.opts.Cache.resolved(q, g.at, g.opts.ResolveEvery)
	s.meaning = cmp.Or(pinned, recent.revision)
	if !isPinned && (!isRecent || g.fresh) || !g.canLoad(s) {
		if s.meaning, err = g.ask(ctx, s); err != nil {
			return err
		}
		g.opts.Cache.remember(q, resolution{answer: answer{revision: s.meaning}, at: g.at})
	}
	switch {
	case isPinned && s.meaning != pinned:
		s.warn("has changed since the revision that was asked for, and a URL keeps no history: today's content is used")
	case !isPinned && g.restoring:
		s.warn("is not pinned by the revision that was asked for: today's is used")
	}
	return nil
}

func (s *settlement) warn(message string) {
	s.warnings = append(s.warnings, render.Warning{Message: s.String() + " " + message})
}

// canLoad reports whether the resolved content can still be had, and takes a file's from the cache. It is false for a file
// that is no longer there, since a server cannot be asked for a URL's earlier content.
func (g *gate) canLoad(s *settlement) bool {
	if s.kind != aFile {
		return true
	}
	s.content, _ = g.opts.Cache.downloads.get(download{access: s.access, what: "file", version: s.meaning}).([]byte)
	return s.content != nil
}

func (g *gate) ask(ctx context.Context, s *settlement) (meaning string, err error) {
	switch {
	case s.kind == aRepository:
		repository, err := s.via.repository()
		if err != nil {
			return "", err
		}
		return repository.ResolveRef(s.via.guardingGit(ctx), s.version)
	case s.kind == aChart && isHTTP(s.url):
		release, err := g.release(ctx, s, s.version)
		return release.Version, err
	case s.kind == aChart:
		found, err := s.via.registry(s.name).resolve(ctx, cmp.Or(s.version, "*"))
		return found.String(), err
	}
	if s.content, err = s.via.readFile(ctx, g.fresh); err != nil {
		return "", err
	}
	// The hash is short and salted with the URL, as the file may hold a password and revisions are logged.
	sum := sha256.Sum256(append([]byte(s.pinKey()), s.content...))
	meaning = fmt.Sprintf("%x", sum[:8])
	g.opts.Cache.downloads.add(download{access: s.access, what: "file", version: meaning}, s.content, int64(len(s.content)))
	return meaning, nil
}

// release finds a chart's version in the index of its repository. Each index is read once in a render.
func (g *gate) release(ctx context.Context, s *settlement, version string) (_ helm.ChartVersion, err error) {
	index, known := g.indexes[s.access]
	if !known {
		if index, err = s.via.charts(g.fresh).Index(ctx); err != nil {
			return helm.ChartVersion{}, err
		}
		g.indexes[s.access] = index
	}
	return index.Find(s.name, version)
}

// file returns the content at an http:// or https:// URL. It is never nil, and must not be changed.
func (g *gate) file(ctx context.Context, url string) ([]byte, error) {
	return through(ctx, g, need{kind: aFile, url: url}, func(_ context.Context, s *settlement) ([]byte, int64, error) {
		return s.content, int64(len(s.content)), nil
	})
}

// chart returns a chart of a Helm repository or a registry.
func (g *gate) chart(ctx context.Context, wanted helm.Dependency) (helm.Archive, error) {
	n := need{kind: aChart, url: wanted.Repository, name: wanted.Name, version: wanted.Version}
	return through(ctx, g, n, func(ctx context.Context, s *settlement) (found helm.Archive, size int64, err error) {
		if isHTTP(s.url) {
			found, err = g.download(ctx, s)
		} else {
			found, err = s.via.registry(s.name).chart(ctx, s.meaning)
		}
		return found, int64(len(found.Data)), err
	})
}

// download returns a chart from a Helm repository. A version is assumed never to change, so it comes from the cache
// except in a hard refresh.
func (g *gate) download(ctx context.Context, s *settlement) (helm.Archive, error) {
	key := download{access: s.access, what: "chart " + s.name, version: s.meaning}
	if kept, ok := g.opts.Cache.ready().downloads.get(key).(helm.Archive); ok && !g.fresh {
		return kept, nil
	}
	release, err := g.release(ctx, s, s.meaning)
	if err != nil {
		return helm.Archive{}, err
	}
	found, err := g.opts.download(ctx, s.via.charts(g.fresh), release)
	if err == nil {
		g.opts.Cache.downloads.add(key, found, int64(len(found.Data)))
	}
	return found, err
}

// commit returns a commit of a Git repository, without its submodules.
func (g *gate) commit(ctx context.Context, url, ref string) (git.Snapshot, error) {
	return through(ctx, g, need{kind: aRepository, url: url, version: ref}, func(ctx context.Context, s *settlement) (git.Snapshot, int64, error) {
		repository, err := s.via.repository()
		if err != nil {
			return git.Snapshot{}, 0, err
		}
		snapshot, err := repository.Snapshot(s.via.guardingGit(ctx), s.meaning)
		return snapshot, snapshot.Size, err
	})
}

// forHelm returns the function for [helm.Options.Fetch], or nil if dependencies are not fetched.
func (g *gate) forHelm() func(context.Context, helm.Dependency) (helm.Archive, error) {
	if !g.opts.FetchDependencies {
		return nil
	}
	return g.chart
}

// forKustomize returns the functions for [kustomize.Options.Fetch], or none if dependencies are not fetched.
func (g *gate) forKustomize() kustomize.Fetch {
	if !g.opts.FetchDependencies {
		return kustomize.Fetch{}
	}
	return kustomize.Fetch{Repository: g.base, File: g.file, Chart: g.unpackedChart}
}

func (g *gate) base(ctx context.Context, wanted kustomize.Repository) (fs.FS, error) {
	limited := ctx
	if wanted.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, wanted.Timeout)
		defer cancel()
	}
	snapshot, err := g.commit(limited, wanted.URL, wanted.Ref)
	if err == nil && wanted.Submodules {
		snapshot = g.withSubmodules(ctx, snapshot, wanted.URL)
	}
	return snapshot.FS, err
}

func (g *gate) unpackedChart(ctx context.Context, wanted kustomize.Chart) (fs.FS, error) {
	if wanted.Version == "" && wanted.Devel {
		wanted.Version = ">=0.0.0-0"
	}
	found, err := g.chart(ctx, helm.Dependency{Repository: wanted.Repository, Name: wanted.Name, Version: wanted.Version})
	if err != nil {
		return nil, err
	}
	files, err := archive.Unpack(found.Data, true)
	if err == nil {
		err = g.spend(files.Size())
	}
	if err != nil {
		return nil, fmt.Errorf("the archive of the chart %s: %w", wanted.Name, err)
	}
	return files, nil
}
