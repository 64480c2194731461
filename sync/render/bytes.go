package render

import (
	"bytes"
	"context"
)

// Bytes renders one file of YAML or JSON, such as standard input, within the default [Limits]. The name appears in
// origins and errors; one that ends in ".json" also rules out YAML. The data is copied.
//
// The caller chose this file, so nothing is skipped: a document that is not a manifest is an error.
func Bytes(name string, data []byte) Renderer {
	data = bytes.Clone(data)
	return Func(func(ctx context.Context, req Request) (Result, error) {
		if err := refuseRevision(name, req); err != nil {
			return Result{}, err
		}
		l := newLoader(Limits{})
		l.loadAll(ctx, name, data)
		return l.finish(ctx)
	})
}
