package write

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/internal/decide"
)

// Preview is [Writer.Try], and also returns what the server would store. That is nil for a recreation, whose name is taken.
func (w Writer) Preview(ctx context.Context, d *decide.Decision) (*unstructured.Unstructured, error) {
	if d.Action == decide.Recreate {
		return nil, w.Try(ctx, d)
	}
	return send(ctx, w.senderFor(d).dryly(), d)
}
