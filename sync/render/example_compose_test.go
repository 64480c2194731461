package render_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/render"
)

// Scale to nothing from 20:00 until midnight, with no commit.
func ExampleTransform() {
	source := render.Bytes("web.yaml", []byte("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3}}"))
	renderer := render.Transform(source, func(_ context.Context, req render.Request, result *render.Result) error {
		midnight := req.Time.Truncate(24 * time.Hour)
		if result.ValidUntil = midnight.Add(20 * time.Hour); req.Time.Before(result.ValidUntil) {
			return nil
		}
		result.ValidUntil = midnight.Add(24 * time.Hour)
		return unstructured.SetNestedField(result.Manifests[0].Object.Object, int64(0), "spec", "replicas")
	})
	for _, hour := range []int{9, 21} {
		result, err := renderer.Render(context.Background(), render.Request{Time: time.Date(2030, 1, 1, hour, 0, 0, 0, time.UTC)})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Manifests[0].Object.Object["spec"], "until", result.ValidUntil.Format("15:04"))
	}
	// Output:
	// map[replicas:3] until 20:00
	// map[replicas:0] until 00:00
}

func ExampleJoin() {
	at := func(revision string) render.Renderer {
		return render.Func(func(context.Context, render.Request) (render.Result, error) {
			return render.Result{Revision: revision}, nil
		})
	}
	result, err := render.Join(at("4f2a"), at("1.2.0")).Render(context.Background(), render.Request{})
	fmt.Println(result.Revision, err)
	// Output: 4f2a,1.2.0 <nil>
}

func ExampleCache() {
	var cache render.Cache
	renderer := cache.Wrap("shop", render.Func(func(_ context.Context, req render.Request) (render.Result, error) {
		fmt.Println("rendering", req.Revision)
		return render.Result{Revision: req.Revision}, nil
	}))
	for _, revision := range []string{"v1", "v1", "v2", "v1"} {
		if _, err := renderer.Render(context.Background(), render.Request{Revision: revision}); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// rendering v1
	// rendering v2
}
