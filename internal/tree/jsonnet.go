package tree

import "context"

// Evaluating is a directory that can evaluate its Jsonnet files. It lets package render read them without linking the
// interpreter.
type Evaluating struct {
	Part
	// Evaluate returns the objects of a file of Part, as JSON values that follow each other.
	Evaluate func(ctx context.Context, file string) ([]byte, error)
}
