package kustomize

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"
)

// Kustomize has no switch for the network. So whatever it would fetch or clone is fetched before it sees it, and the
// reference is replaced by a token.

const (
	// maxRemoteDepth is the most remote bases that lead to one another.
	maxRemoteDepth = 10
	// maxFetches bounds each of the repositories, files and charts of a render.
	maxFetches = 500
)

var errRemote = errors.New("is remote, and nothing is fetched: allow fetching, copy it into the source, or make it a source of its own")

func remoteError(reference string) error {
	return fmt.Errorf("%q %w", withoutSecrets(reference), errRemote)
}

// isFetched reports whether Kustomize would download a reference, which may be the "key=path" of a generator's files.
func isFetched(reference string) bool {
	_, afterKey, _ := strings.Cut(reference, "=")
	return fetched.MatchString(reference) || fetched.MatchString(afterKey) && !strings.Contains(reference, "\n")
}

// memo remembers what has been fetched, errors included, so that every build of a render gets the same answers.
type memo[K comparable, V any] map[K]remembered[V]

type remembered[V any] struct {
	value V
	err   error
}

func (m *memo[K, V]) get(key K, ask func() (V, error)) (value V, err error) {
	if known, ok := (*m)[key]; ok {
		return known.value, known.err
	}
	if len(*m) == maxFetches {
		return value, fmt.Errorf("limit exceeded: more than %d repositories, remote files or charts in one build", maxFetches)
	}
	if *m == nil {
		*m = memo[K, V]{}
	}
	value, err = ask()
	(*m)[key] = remembered[V]{value, err}
	return value, err
}

// broughtFile is a fetched file or the rendered objects of a chart. Its name is a random token, under which Kustomize finds
// it in every directory.
type broughtFile struct {
	content []byte
	// label is its name in messages.
	label string
	// url is set for a remote file. chart is set for a chart, and dir is then the directory of its kustomization.
	url   string
	chart *chartEntry
	dir   string
}

func (b *build) add(file broughtFile) (name string) {
	name = newToken()
	b.brought[name] = &file
	return name
}

// bringAll fetches each remote reference of the kustomization in dir, and replaces it by a local name. It stops at
// the first that fails.
func (b *build) bringAll(dir string, k *types.Kustomization) (err error) {
	each := func(references []string, bring func(*string) error) {
		for i := 0; i < len(references) && err == nil; i++ {
			err = bring(&references[i])
		}
	}
	for _, references := range [][]string{k.Resources, k.Generators, k.Transformers, k.Validators} {
		each(references, func(reference *string) error { return b.bringResource(dir, reference) })
	}
	each(k.Components, func(reference *string) error { return b.bringBase(dir, reference) })
	for _, sources := range generatorSources(k) {
		each(sources.FileSources, b.bringKeyed)
		each(sources.EnvSources, b.bringFile)
	}
	for _, reference := range fileReferences(k) {
		if err == nil {
			err = b.bringFile(reference)
		}
	}
	if schema, ok := k.OpenAPI["path"]; ok && err == nil {
		err = b.bringFile(&schema)
		k.OpenAPI["path"] = schema
	}
	return err
}

func generatorSources(k *types.Kustomization) (sources []types.KvPairSources) {
	for _, generator := range k.ConfigMapGenerator {
		sources = append(sources, generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		sources = append(sources, generator.KvPairSources)
	}
	return sources
}

// fileReferences lists the other fields that can only name a file.
func fileReferences(k *types.Kustomization) (references []*string) {
	for _, list := range [][]string{k.Crds, k.Configurations} {
		for i := range list {
			references = append(references, &list[i])
		}
	}
	for _, patches := range [][]types.Patch{k.Patches, k.PatchesJson6902} {
		for i := range patches {
			references = append(references, &patches[i].Path)
		}
	}
	for i := range k.PatchesStrategicMerge {
		references = append(references, (*string)(&k.PatchesStrategicMerge[i]))
	}
	for i := range k.Replacements {
		references = append(references, &k.Replacements[i].Path)
	}
	return references
}

// bringResource fetches a reference that may be a file or a base. Kustomize asks for an HTTP URL as a file, and clones it if
// that gives no objects. Here the likelier is tried first, which avoids the download of a repository's web page.
func (b *build) bringResource(dir string, reference *string) error {
	if !fetched.MatchString(*reference) {
		return b.bringBase(dir, reference)
	}
	b.addresses = append(b.addresses, withoutSecrets(*reference))
	if _, err := parseRemoteBase(*reference); err != nil || b.opts.Fetch.Repository == nil {
		return b.bringFile(reference)
	}
	if manifestFile.MatchString(*reference) {
		err := b.bringFile(reference)
		if err != nil && b.ctx.Err() == nil && b.bringBase(dir, reference) == nil {
			err = nil
		}
		return err
	}
	err := b.bringBase(dir, reference)
	if err == nil || b.ctx.Err() != nil || b.opts.Fetch.File == nil {
		return err
	}
	// An empty page in place of a repository that is down must not pass for a file without objects.
	data, fileErr := b.fetchFile(*reference)
	switch {
	case fileErr != nil:
		return fmt.Errorf("%w; nor is it a file: %v", err, fileErr) // the likelier cause says what kind of failure this is
	case !startsWithObject(data):
		return err
	}
	return b.bringFile(reference)
}

func startsWithObject(data []byte) bool {
	for _, document := range documentsIn(data) {
		if len(document.Content) == 1 && document.Content[0].Kind == yaml.MappingNode {
			return fieldOf(document.Content[0], "kind").Value != ""
		}
	}
	return false
}

func (b *build) fetchFile(url string) ([]byte, error) {
	return b.files.get(url, func() ([]byte, error) { return b.opts.Fetch.File(b.ctx, url) })
}

// bringFile fetches a file by URL, and replaces the reference by its local name. A reference that is no URL is left alone.
func (b *build) bringFile(reference *string) error {
	url := *reference
	if !fetched.MatchString(url) {
		return nil
	}
	if b.opts.Fetch.File == nil {
		return remoteError(url)
	}
	data, err := b.fetchFile(url)
	if err != nil {
		return fmt.Errorf("remote file %s: %w", withoutSecrets(url), err)
	}
	*reference = b.add(broughtFile{content: data, label: withoutSecrets(url), url: url})
	return nil
}

// bringKeyed fetches an entry of a generator's files if it is a URL. Its key is by default the last element of its path.
func (b *build) bringKeyed(entry *string) error {
	key, reference, hasKey := strings.Cut(*entry, "=")
	if !hasKey {
		key, reference = path.Base(*entry), *entry
	}
	switch {
	case !isFetched(*entry) && !fetched.MatchString(reference):
		return nil
	case b.opts.Fetch.File == nil:
		return remoteError(*entry)
	case !fetched.MatchString(reference) || strings.Contains(reference, "="):
		return errors.New(`a URL among a generator's files cannot contain "="`)
	}
	err := b.bringFile(&reference)
	*entry = key + "=" + reference
	return err
}

// bringBase fetches a remote base, and replaces the reference by its local directory. A reference that names no
// repository is left alone.
func (b *build) bringBase(dir string, reference *string) error {
	if !isCloned(*reference) && !fetched.MatchString(*reference) {
		return nil
	}
	if b.opts.Fetch.Repository == nil {
		return remoteError(*reference)
	}
	base, err := parseRemoteBase(*reference)
	if err != nil {
		return fmt.Errorf("%q %w", withoutSecrets(*reference), err)
	}
	b.addresses = append(b.addresses, base.String(), withoutSecrets(base.URL))
	referrer, _ := b.mountOf(dir)
	name, err := b.mountBase(base, referrer)
	if err != nil {
		return fmt.Errorf("remote base %s: %w", base, err)
	}
	*reference = name
	return nil
}

// mountBase fetches a base's repository, and returns the name of the base's directory. Each reference has a mount of its own,
// as it has a clone of its own in Kustomize, which would otherwise take a base above another of that repository for a cycle.
func (b *build) mountBase(base remoteBase, referrer *mount) (string, error) {
	if err := referrer.mayName(base); err != nil {
		return "", err
	}
	fsys, err := b.repositories.get(base.Repository, func() (fs.FS, error) { return b.opts.Fetch.Repository(b.ctx, base.Repository) })
	if err != nil {
		return "", err
	}
	key := newToken()
	b.mounts[key] = &mount{fsys: fsys, base: base, referrer: referrer, prefix: path.Join(key, mountDir)}
	name := path.Join(key, mountDir, base.dir)
	_, isDir, err := b.locate(b.mounted(name))
	if err == nil && !isDir {
		err = errors.New("is a file, but only a directory can be named in a repository")
	}
	return name, err
}

func (m *mount) mayName(base remoteBase) error {
	isLocal := func(base remoteBase) bool { return strings.HasPrefix(base.URL, "file://") }
	if m.referrer != nil && isLocal(base) && !isLocal(m.base) {
		return errors.New("is on the local disk, which a base from a server may not read")
	}
	for depth := 1; m.referrer != nil; m, depth = m.referrer, depth+1 {
		switch {
		case m.base.URL == base.URL && m.base.Ref == base.Ref && m.base.dir == base.dir:
			return errors.New("cycle detected: it is among its own bases")
		case depth == maxRemoteDepth:
			return fmt.Errorf("limit exceeded: more than %d levels of remote bases", maxRemoteDepth)
		}
	}
	return nil
}
