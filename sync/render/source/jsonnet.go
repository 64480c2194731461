package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/syncline-io/syncline/internal/tree"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/jsonnet"
)

// jsonnetBlock is the JSON of [Directory.Jsonnet].
type jsonnetBlock struct {
	ExtVars []jsonnetVariable `json:"extVars,omitempty"`
	TLAs    []jsonnetVariable `json:"tlas,omitempty"`
	Libs    []string          `json:"libs,omitempty"`
}

type jsonnetVariable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Code  bool   `json:"code,omitempty"`
}

// jsonnet decodes the Jsonnet options. They are empty if d is nil or has none.
func (d *Directory) jsonnet() (block jsonnetBlock, err error) {
	if d == nil || d.Jsonnet == nil {
		return block, nil
	}
	data, err := json.Marshal(d.Jsonnet)
	if err != nil { // The error may quote a value.
		return block, errors.New("is not JSON")
	}
	return block, decodeStrictly(data, &block)
}

func (c *checker) jsonnet(d *Directory) {
	block, err := d.jsonnet()
	c.require(err == nil, "directory.jsonnet", "%w", err)
	for i, variable := range block.ExtVars {
		c.require(variable.Name != "", fmt.Sprintf("directory.jsonnet.extVars[%d].name", i), "is required")
	}
	for i, variable := range block.TLAs {
		c.require(variable.Name != "", fmt.Sprintf("directory.jsonnet.tlas[%d].name", i), "is required")
	}
	for i, lib := range block.Libs {
		c.require(fs.ValidPath(path.Clean(strings.TrimLeft(lib, "/"))), fmt.Sprintf("directory.jsonnet.libs[%d]", i), "must stay within the repository")
	}
}

// jsonnetIsOn refuses Jsonnet options without Options.Isolate. Jsonnet is evaluated only in a child process, since nothing
// could stop an evaluation in this one.
func (c *checker) jsonnetIsOn(s Spec, opts Options) {
	block, _ := s.Directory.jsonnet() // checker.jsonnet reports the error.
	c.refuse(opts.Isolate == nil && len(block.ExtVars)+len(block.TLAs)+len(block.Libs) > 0,
		"directory.jsonnet", "Jsonnet is evaluated only in a child process, which Options.Isolate switches on")
}

func (j *job) directory() (render.Renderer, error) {
	d := j.spec.Directory
	selection := render.DirOptions{
		Recurse: d.Recurse, Include: d.Include, Exclude: d.Exclude, Name: j.dir(), Limits: j.opts.Limits,
		SkipLinkedDirectories: j.opts.SkipLinkedDirectories,
	}
	if j.opts.Isolate == nil {
		files, err := fs.Sub(j.files, j.dir())
		return render.Dir(tree.Part{FS: files, Whole: j.files, Dir: j.dir()}, selection), err
	}
	block, err := d.jsonnet()
	vars := j.variables()
	expanded := func(given []jsonnetVariable) (all []jsonnet.Variable) {
		for _, variable := range given {
			variable.Value = vars.expand(variable.Value)
			all = append(all, jsonnet.Variable(variable))
		}
		return all
	}
	return jsonnet.New(j.files, j.dir(), jsonnet.Options{
		Dir: selection, ExtVars: expanded(block.ExtVars), TLAs: expanded(block.TLAs), Libs: block.Libs, Isolate: j.opts.Isolate,
	}), err
}

// hide masks the values of Jsonnet's variables, or all the Jsonnet options if they cannot be decoded.
func (d *Directory) hide() {
	block, err := d.jsonnet()
	if err != nil {
		d.Jsonnet = &runtime.RawExtension{Raw: []byte(`"` + hiddenText + `"`)}
		return
	}
	if len(block.ExtVars)+len(block.TLAs) == 0 {
		return
	}
	for _, variables := range [][]jsonnetVariable{block.ExtVars, block.TLAs} {
		for i := range variables {
			hideText(&variables[i].Value)
		}
	}
	raw, _ := json.Marshal(block) // It has only strings and booleans.
	d.Jsonnet = &runtime.RawExtension{Raw: raw}
}
