package jsonnet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/google/go-jsonnet"

	"github.com/syncline-io/syncline/internal/child"
	"github.com/syncline-io/syncline/sync/render"
)

// This file is all that runs in a child process, if there is one.

var task = child.NewTask("Jsonnet", func() child.Worker[order, question, answer, outcome] { return (&interpreter{}).evaluate })

// order asks for the objects of a file. All orders of a render have the same variables.
type order struct {
	File          string
	ExtVars, TLAs []Variable
	MaxOutput     int64
}

// question asks for an imported file. Dir is the importing file's directory, and empty for the code of a variable.
type question struct{ Dir, Path string }

// answer is the file that an import leads to, or an error. It has the content only the first time that the file is found.
type answer struct {
	File    string
	Content []byte
	Error   string
}

type outcome struct {
	// Objects are JSON values that follow each other.
	Objects []byte
	Error   string
	// Trace is where the error arose, innermost first.
	Trace []render.Origin
}

// interpreter evaluates the files of one render, so that a library is parsed once.
type interpreter struct {
	vm       *jsonnet.VM
	ask      func(question) answer
	found    map[question]string
	contents map[string]jsonnet.Contents
}

func (i *interpreter) start(o order) {
	i.vm, i.found, i.contents = jsonnet.MakeVM(), map[question]string{}, map[string]jsonnet.Contents{}
	i.vm.Importer(i)
	i.vm.SetTraceOut(io.Discard) // std.trace may print a Secret.
	define := func(variables []Variable, asString, asCode func(name, value string)) {
		for _, v := range variables {
			if v.Code {
				asCode(v.Name, v.Value)
			} else {
				asString(v.Name, v.Value)
			}
		}
	}
	define(o.ExtVars, i.vm.ExtVar, i.vm.ExtCode)
	define(o.TLAs, i.vm.TLAVar, i.vm.TLACode)
}

// Import implements [jsonnet.Importer].
func (i *interpreter) Import(from, name string) (jsonnet.Contents, string, error) {
	q := question{Path: name}
	if from != "" {
		q.Dir = path.Dir(from)
	}
	if i.found[q] == "" {
		a := i.ask(q)
		if a.Error != "" {
			return jsonnet.Contents{}, "", errors.New(a.Error)
		}
		if _, known := i.contents[a.File]; !known {
			i.contents[a.File] = jsonnet.MakeContentsRaw(a.Content)
		}
		i.found[q] = a.File
	}
	return i.contents[i.found[q]], i.found[q], nil
}

func (i *interpreter) evaluate(o order, ask func(question) answer) (result outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			result = outcome{Error: fmt.Sprintf("Jsonnet panicked on this input: %v", cause)}
		}
	}()
	i.ask = ask
	if i.vm == nil {
		i.start(o)
	}
	node, _, err := i.vm.ImportAST(o.File, path.Base(o.File))
	if err != nil {
		return failure(err)
	}
	value, err := i.vm.Evaluate(node)
	if err != nil {
		return failure(err)
	}
	if result.Objects, err = objectsIn([]byte(value)); err != nil {
		return failure(err)
	}
	if int64(len(result.Objects)) > o.MaxOutput {
		return failure(fmt.Errorf("limit exceeded: more than %d bytes of output (MaxFileSize)", o.MaxOutput))
	}
	return result
}

func failure(err error) outcome {
	cause, ok := errors.AsType[jsonnet.RuntimeError](err)
	if !ok {
		message, _, _ := strings.Cut(err.Error(), "\ngoroutine ") // The interpreter adds its own stack to a panic.
		return outcome{Error: message}
	}
	result := outcome{Error: cmp.Or(cause.Msg, "an error without a message")}
	for _, frame := range slices.Backward(cause.StackTrace) {
		result.Trace = append(result.Trace, render.Origin{File: frame.Loc.FileName, Line: frame.Loc.Begin.Line})
	}
	return result
}

// objectsIn returns the objects that a file has yielded, one JSON value a line. It leaves out null, which is the value of an
// "if" without "else".
func objectsIn(value []byte) ([]byte, error) {
	items := []json.RawMessage{bytes.TrimSpace(value)}
	if value[0] == '[' {
		if err := json.Unmarshal(value, &items); err != nil {
			return nil, err
		}
	}
	var objects bytes.Buffer
	for n, item := range items {
		switch {
		case item[0] == 'n':
			continue
		case item[0] != '{' && value[0] == '[':
			return nil, fmt.Errorf("item %d of the array that it yields is not an object", n)
		case item[0] != '{':
			return nil, errors.New("it yields neither an object nor an array of objects")
		}
		if err := json.Compact(&objects, item); err != nil {
			return nil, err
		}
		objects.WriteByte('\n')
	}
	return objects.Bytes(), nil
}
