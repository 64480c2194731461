package tree

import "context"

// Evaluating is a directory whose Jsonnet files have a value. It lets a reader of manifests take them without linking
// the interpreter.
type Evaluating struct {
	Part
	// Evaluate returns the objects of a file of Part, as JSON values that follow each other.
	Evaluate func(ctx context.Context, file string) ([]byte, error)
}
