package kustomize

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/internal/tree"
	"github.com/syncline-io/syncline/sync/render"
)

// build is one run of Kustomize. All that it learns or changes, it does as Kustomize reads files.
type build struct {
	ctx  context.Context
	fsys fs.FS
	dir  string
	opts Options
	// forOrigins: of the objects, only their identities and origins will be used.
	forOrigins bool

	root   string // dir without symbolic links
	reader tree.Reader
	// read holds the files as they were read, and virtual those that exist only for this build (nil for a directory).
	read, virtual map[string][]byte
	// empty has the files that were blank.
	empty []string
	// kustomizations has the directory that each is for, which a symbolic link makes another than its own.
	kustomizations map[string]string
	// pluginDirs are those whose output configures plugins.
	pluginDirs map[string]bool
	// crds are the files that a kustomization names in that field.
	crds map[string]bool

	// emptyKey becomes the refusal once a generator merges.
	emptyKey error
	merges   bool

	// images are the kustomization's entries that the options have set. idleReplica is the name in the options on
	// which the build has failed, and idlePatches describes the patches that select nothing.
	images      []types.Image
	idleReplica string
	idlePatches []string

	refusal           error
	hasOwnSchema      bool
	namesTransformers bool
}

func newBuild(ctx context.Context, fsys fs.FS, dir string, opts Options) *build {
	return &build{
		ctx: ctx, fsys: fsys, dir: dir, opts: opts,
		reader: tree.Reader{
			MaxFileSize: render.DefaultMaxFileSize, MaxTotalSize: render.DefaultMaxTotalSize, MaxFiles: render.DefaultMaxFiles,
		},
		read: map[string][]byte{}, virtual: map[string][]byte{},
		kustomizations: map[string]string{}, pluginDirs: map[string]bool{}, crds: map[string]bool{},
	}
}

func (b *build) findRoot() (err error) {
	if b.root, err = tree.Resolve(b.fsys, b.dir); err != nil {
		return err
	}
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if _, err := tree.Resolve(b.fsys, path.Join(b.root, name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return errors.New("is not a kustomization: it has no kustomization.yaml, kustomization.yml or Kustomization")
}

// refuse fails the build, whatever Kustomize makes of the error.
func (b *build) refuse(file string, err error) error {
	if b.refusal == nil {
		b.refusal = errorAt(file, err)
	}
	return b.refusal
}

// content returns a file as Kustomize is to see it.
func (b *build) content(name string) ([]byte, error) {
	if err := errors.Join(b.ctx.Err(), b.refusal); err != nil {
		return nil, err
	}
	if data, ok := b.virtual[name]; ok {
		return data, nil
	}
	data, err := b.load(name)
	if err == nil && b.crds[name] {
		err = checkDefinitions(data)
	}
	if err != nil {
		return nil, b.refuse(name, err)
	}
	if dir, ok := b.kustomizations[name]; ok {
		if data, err = b.prepare(dir, data); err != nil {
			return nil, b.refuse(name, errors.New(b.explain(err.Error())))
		}
	}
	return data, nil
}

// load counts a file against the limits each time, which also ends a build whose bases multiply.
func (b *build) load(name string) ([]byte, error) {
	data, err := b.reader.ReadFile(b.fsys, name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	}
	if tree.IsBlank(data) && !slices.Contains(b.empty, name) {
		b.empty = append(b.empty, name)
	}
	b.read[name] = data
	return data, b.screen(name, data)
}

// prepare checks a kustomization, and edits it if it is the root or has deprecated fields.
func (b *build) prepare(dir string, data []byte) ([]byte, error) {
	var k types.Kustomization
	if err := k.Unmarshal(data); err != nil {
		return nil, err
	}
	deprecated := len(*k.CheckDeprecatedFields()) > 0
	k.FixKustomization()
	if dir == b.root {
		if err := b.override(&k); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(k.CheckEmpty(), b.checkReferences(dir, &k)); err != nil {
		return nil, err
	}
	for _, file := range k.Crds {
		if name, _, err := (files{b}).locate(mountedFrom(dir, file)); err == nil {
			b.crds[name] = true
		}
	}
	b.hasOwnSchema = b.hasOwnSchema || len(k.OpenAPI) > 0
	if dir != b.root && !deprecated {
		return data, nil
	}
	if dir == b.root && b.forOrigins {
		k.BuildMetadata = []string{types.OriginAnnotations}
	}
	if err := b.modernize(dir, &k); err != nil {
		return nil, err
	}
	// An empty list is left out, and with "resources: []" that would make a valid kustomization an empty one.
	if k.MetaData == nil {
		k.MetaData = &types.ObjectMeta{}
	}
	return yaml.Marshal(k)
}
