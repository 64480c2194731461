package main

import (
	"encoding/json"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/syncline-io/syncline/sync/render/isolate"
	"github.com/syncline-io/syncline/sync/render/source"
)

// The values of --load-restrictor, as Kustomize has them.
const (
	restrictToRoot = "LoadRestrictionsRootOnly"
	restrictNone   = "LoadRestrictionsNone"
)

// buildFlags say how Kustomize and Jsonnet run.
type buildFlags struct {
	restrictor string
	timeout    time.Duration
	memoryMiB  uint32
}

func (b *buildFlags) register(set *pflag.FlagSet) {
	set.StringVar(&b.restrictor, "load-restrictor", restrictToRoot, "Kustomize: the `RULE` for files; "+restrictNone+" allows all within the root")
	set.DurationVar(&b.timeout, "build-timeout", 90*time.Second, "Kustomize, Jsonnet: the longest `DURATION` of a build")
	set.Uint32Var(&b.memoryMiB, "build-memory", 1024, "Kustomize, Jsonnet: the most memory of a build, in `MIB`")
}

func (b *buildFlags) check() error {
	var c usageCheck
	c.require(b.restrictor == restrictToRoot || b.restrictor == restrictNone, "--load-restrictor must be %s or %s", restrictToRoot, restrictNone)
	c.require(b.timeout > 0, "--build-timeout must be more than zero")
	c.require(b.memoryMiB > 0, "--build-memory must be more than zero")
	return c.err()
}

// withBuilds adds --load-restrictor, --build-timeout and --build-memory to a source's options.
func (s *session) withBuilds(options source.Options) source.Options {
	b := s.flags.source.builds
	options.LoadRestrictionsNone = b.restrictor == restrictNone
	if s.env.isolates {
		options.Isolate = &isolate.Limits{Timeout: b.timeout, MaxMemory: int64(b.memoryMiB) << 20}
	}
	return options
}

// usesJsonnet reports whether a directory has Jsonnet files or options, and so may import files from outside itself.
func usesJsonnet(dir string, spec source.Spec) bool {
	var block struct{ ExtVars, TLAs, Libs []any }
	if d := spec.Directory; d != nil && d.Jsonnet != nil && json.Unmarshal(d.Jsonnet.Raw, &block) == nil && len(slices.Concat(block.ExtVars, block.TLAs, block.Libs)) > 0 {
		return true
	}
	found, recurse := false, spec.Directory != nil && spec.Directory.Recurse
	// The render reports a directory that cannot be read.
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && name != dir && (!recurse || entry.Name() == ".git"):
			return fs.SkipDir
		case strings.EqualFold(filepath.Ext(name), ".jsonnet"):
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found
}
