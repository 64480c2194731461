package kustomize

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/internal/tree"
	"github.com/syncline-io/syncline/sync/render"
)

// build is one run of Kustomize. All that it learns or changes, it does as Kustomize reads files.
type build struct {
	*job
	// forOrigins is set for the extra build that finds origins. Only its objects' identities and origins are used.
	forOrigins bool

	// sourceToken is the random name of the source's mount. mounts and brought have the repositories and the fetched
	// files by such tokens.
	sourceToken string
	mounts      map[string]*mount
	brought     map[string]*broughtFile
	// pulled has the charts that Kustomize would have downloaded, by where it would have put them.
	pulled map[string]fs.FS
	// overlays are the kustomizations that are being built, outermost first.
	overlays []overlay
	// addresses are the URLs and chart names that messages may show unmasked.
	addresses []string

	root   string // dir without symbolic links
	reader tree.Reader
	// read holds the files as they were read, and virtual those that exist only for this build (nil for a directory).
	read, virtual map[string][]byte
	// empty has the files that were blank.
	empty []string
	// kustomizations maps each kustomization file to the directory that it builds, which is not its own if a
	// symbolic link leads to it.
	kustomizations map[string]string
	// pluginDirs are the directories whose output configures plugins.
	pluginDirs map[string]bool
	// crds are the files that a kustomization lists under crds.
	crds map[string]bool

	// emptyKey is the error for an empty key of data. It fails the build only once merges is set, by a generator
	// with "behavior: merge".
	emptyKey error
	merges   bool

	// images are the kustomization's entries that the options have set. idleReplica is the name in Options.Replicas that has
	// failed the build because no workload has it, and idlePatches describes the patches that select nothing.
	images      []types.Image
	idleReplica string
	idlePatches []string

	documents []document
	warnings  []render.Warning
	// placeholders and readsCluster are those of the charts' results.
	placeholders []string
	readsCluster bool

	refusal           error
	namesTransformers bool
}

func (j *job) newBuild() *build {
	source := newToken()
	return &build{
		job: j, sourceToken: source, mounts: map[string]*mount{source: {fsys: j.fsys}},
		brought: map[string]*broughtFile{}, pulled: map[string]fs.FS{},
		reader: tree.Reader{
			MaxFileSize: render.DefaultMaxFileSize, MaxTotalSize: render.DefaultMaxTotalSize, MaxFiles: render.DefaultMaxFiles,
		},
		read: map[string][]byte{}, virtual: map[string][]byte{},
		kustomizations: map[string]string{}, pluginDirs: map[string]bool{}, crds: map[string]bool{},
	}
}

func (b *build) run() error {
	if err := b.findRoot(); err != nil {
		return b.refuse(b.dir, err)
	}
	result, err := b.session.Run(order{
		Root: filepath.FromSlash(b.mounted(b.root)), Unrestricted: b.opts.LoadRestrictionsNone, ForOrigins: b.forOrigins, OwnSchema: b.hasOwnSchema,
	}, b.answer)
	switch {
	case b.refusal != nil: // Kustomize passes over some errors of reading, and buries the others.
		return b.refusal
	case err != nil:
		return errorAt(b.dir, b.explained(err))
	case result.Error != "":
		b.noteIdleReplica(result.Error)
		return errorAt(b.dir, errors.New(b.explain(result.Error)))
	}
	b.documents = result.Documents
	if b.forOrigins {
		b.noteIdlePatches(result.Traces)
	}
	return nil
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
		b.refusal = errorAt(b.shownFile(file), err)
	}
	return b.refusal
}

// content returns a file as Kustomize is to see it.
func (b *build) content(name string) (_ []byte, err error) {
	defer func() { // Parts of Kustomize run here too, outside any child process.
		if cause := recover(); cause != nil {
			err = b.refuse(name, b.explained(fmt.Errorf("kustomize panicked on this input: %v", cause)))
		}
	}()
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
		if data, err = b.prepare(dir, name, data); err != nil {
			return nil, b.refuse(name, b.explained(err))
		}
	}
	return data, nil
}

// load reads a file and checks it for what Kustomize must not be given. Each read counts against the limits, which also ends
// a build whose bases multiply.
func (b *build) load(name string) (data []byte, err error) {
	if file := b.brought[path.Base(name)]; file != nil {
		data, err = b.reader.Read(bytes.NewReader(file.content))
	} else {
		data, err = b.reader.ReadFile(b.within(name))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	} else if err != nil {
		return nil, err
	}
	if shown := b.shownFile(name); tree.IsBlank(data) && !slices.Contains(b.empty, shown) {
		b.empty = append(b.empty, shown)
	}
	b.read[name] = data
	err = b.screen(name, data)
	if errors.Is(err, errRemote) && b.opts.Fetch.File != nil {
		if data, err = b.bringForPlugins(data); err != nil {
			return nil, b.explained(err)
		}
		err = b.screen(name, data)
	}
	return data, err
}

// within returns the file system that has a file, and its path there.
func (b *build) within(name string) (fs.FS, string) {
	m, inside := b.mountOf(name)
	return m.fsys, inside
}

// prepare checks the kustomization for dir. It edits one that is the root, has deprecated fields, or names what is
// remote or a chart.
func (b *build) prepare(dir, file string, data []byte) ([]byte, error) {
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
	if err := k.CheckEmpty(); err != nil {
		return nil, err
	}
	tokens := len(b.mounts) + len(b.brought)
	if err := b.resolveReferences(dir, file, &k); err != nil {
		return nil, err
	}
	b.hasOwnSchema = b.hasOwnSchema || len(k.OpenAPI) > 0
	if dir != b.root && !deprecated && tokens == len(b.mounts)+len(b.brought) {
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

// resolveReferences leaves k with nothing that Kustomize would fetch or run.
func (b *build) resolveReferences(dir, file string, k *types.Kustomization) error {
	if b.pluginDirs[dir] && editsObjects(k) {
		return errors.New("a kustomization that configures plugins must not edit them, since the result cannot be checked for URLs")
	}
	if err := b.bringAll(dir, k); err != nil {
		return err
	}
	b.notePlugins(dir, k)
	for _, crd := range k.Crds {
		if name, _, err := b.locate(b.mountedFrom(dir, crd)); err == nil {
			b.crds[name] = true
		}
	}
	return b.inflateCharts(dir, file, b.enter(dir, k), k)
}
