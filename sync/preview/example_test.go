package preview_test

import (
	"context"
	"fmt"
	"log"

	"github.com/syncline-io/syncline/sync/preview"
	"github.com/syncline-io/syncline/sync/render"
)

func Example() {
	side := func(password string) preview.Render {
		manifest := "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: " + password + "}}"
		result, err := render.Bytes("login.yaml", []byte(manifest)).Render(context.Background(), render.Request{})
		if err != nil {
			log.Fatal(err)
		}
		return preview.Render{Result: result, Namespace: "shop"}
	}
	app := preview.Compare(side("hunter2"), side("correct-horse"))
	app.Name = "shop"
	fmt.Print(preview.Markdown(app))
	// Output:
	// ### `shop`: 1 to update
	//
	// | Action | Object | Reason |
	// | --- | --- | --- |
	// | Update | `Secret shop/login` | `/data/password differs` |
	//
	// <details><summary>Update <code>Secret shop/login</code></summary>
	//
	// ```diff
	// @@ -1,6 +1,6 @@
	//  apiVersion: v1
	//  data:
	// -  password: ++++++++++++
	// +  password: ++++++++
	//  kind: Secret
	//  metadata:
	//    name: login
	// ```
	//
	// </details>
}
