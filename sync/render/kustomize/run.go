package kustomize

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/syncline-io/syncline/internal/child"
	"github.com/syncline-io/syncline/sync/render"
)

// This file is all that runs in a child process, if there is one.

var task = child.NewTask("Kustomize", func() child.Worker[order, question, answer, outcome] { return runKustomize })

type session = child.Session[order, question, answer, outcome]

// order asks for one run of Kustomize.
type order struct {
	Root         string
	Unrestricted bool
	ForOrigins   bool
	// OwnSchema resets Kustomize's global OpenAPI schema around the build, so that a kustomization's own does not mix with
	// another build's. Parsing the usual schema takes too long to do that for every build.
	OwnSchema bool
}

// question asks where a path leads or, with Read, what the file holds.
type question struct {
	Path string
	Read bool
}

type answer struct {
	// Dir and File are the path without symbolic links. File is empty for a directory.
	Dir, File string
	Content   []byte
	Error     string
}

type outcome struct {
	Documents []document
	// Traces has the annotations with which patches have marked what they select.
	Traces map[string]bool
	Error  string
}

// document is one built object. A build for origins gives its Origin, and any other its YAML.
type document struct {
	ID     string
	Origin *resource.Origin
	YAML   []byte
	file   string
}

func runKustomize(o order, ask func(question) answer) (result outcome) {
	if o.OwnSchema {
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	}
	defer func() {
		if cause := recover(); cause != nil {
			openapi.ResetOpenAPI()
			result = outcome{Error: fmt.Sprintf("kustomize panicked on this input: %v", cause)}
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified // as the program has it
	if o.Unrestricted {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	built, err := krusty.MakeKustomizer(options).Run(disk(ask), o.Root)
	switch {
	case err != nil:
		return outcome{Error: err.Error()}
	case o.ForOrigins:
		return originsOf(built)
	}
	return objectsOf(built)
}

func objectsOf(built resmap.ResMap) (result outcome) {
	size := 0
	for _, r := range built.Resources() {
		text, err := r.AsYAML()
		if err != nil {
			return outcome{Error: fmt.Sprintf("%s/%s: %v", r.GetKind(), r.GetName(), err)}
		}
		if size += len(text); size > render.DefaultMaxFileSize {
			return outcome{Error: fmt.Sprintf("limit exceeded: more than %d bytes of output (MaxFileSize)", render.DefaultMaxFileSize)}
		}
		result.Documents = append(result.Documents, document{ID: r.CurId().String(), YAML: text})
	}
	return result
}

func originsOf(built resmap.ResMap) outcome {
	result := outcome{Traces: map[string]bool{}}
	for _, r := range built.Resources() {
		origin, _ := r.GetOrigin() // A patch may have spoilt it. It is then unknown.
		result.Documents = append(result.Documents, document{ID: r.CurId().String(), Origin: origin})
		for key := range r.GetAnnotations() {
			if strings.HasPrefix(key, tracePrefix) {
				result.Traces[key] = true
			}
		}
	}
	return result
}

// disk is the read-only file system that Kustomize is given. A build uses only CleanedAbs and ReadFile.
type disk func(question) answer

func (a answer) err() error {
	if a.Error == "" {
		return nil
	}
	return errors.New(a.Error)
}

func (d disk) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	a := d(question{Path: path})
	return filesys.ConfirmedDir(a.Dir), a.File, a.err()
}

func (d disk) ReadFile(path string) ([]byte, error) {
	a := d(question{Path: path, Read: true})
	return a.Content, a.err()
}

func (d disk) IsDir(path string) bool {
	a := d(question{Path: path})
	return a.Error == "" && a.File == ""
}

func (d disk) Exists(path string) bool { return d(question{Path: path}).Error == "" }

func (disk) Create(string) (filesys.File, error)  { return nil, fs.ErrPermission }
func (disk) Mkdir(string) error                   { return fs.ErrPermission }
func (disk) MkdirAll(string) error                { return fs.ErrPermission }
func (disk) RemoveAll(string) error               { return fs.ErrPermission }
func (disk) WriteFile(string, []byte) error       { return fs.ErrPermission }
func (disk) Open(string) (filesys.File, error)    { return nil, errors.ErrUnsupported }
func (disk) ReadDir(string) ([]string, error)     { return nil, errors.ErrUnsupported }
func (disk) Glob(string) ([]string, error)        { return nil, errors.ErrUnsupported }
func (disk) Walk(string, filepath.WalkFunc) error { return errors.ErrUnsupported }
