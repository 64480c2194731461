package diff_test

import (
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/diff"
)

func settings(kind string, data map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"name": "web"}, "data": data,
	}}
}

func ExampleThreeWay() {
	merge, err := diff.ThreeWay(diff.Input{
		Desired: settings("ConfigMap", map[string]any{"mode": "fast"}),
		Live:    settings("ConfigMap", map[string]any{"mode": "slow", "owner": "ann"}),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(merge.Result().Changes)
	fmt.Print(merge.Result().Unified("web"))
	// Output:
	// [/data/mode: "slow" -> "fast"]
	// --- live/web
	// +++ desired/web
	// @@ -1,6 +1,6 @@
	//  apiVersion: v1
	//  data:
	// -  mode: slow
	// +  mode: fast
	//    owner: ann
	//  kind: ConfigMap
	//  metadata:
}

func ExampleServerSide() {
	merge, err := diff.ServerSide(diff.Input{
		Desired: settings("Secret", map[string]any{"password": "bmV3"}),
		Live:    settings("Secret", map[string]any{"password": "b2xk"}),
		Manager: "deployer",
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(merge.Result().Changes)
	fmt.Println("worth a dry run:", merge.Doubtful())
	// Output:
	// [/data/password: "++++++++++++" -> "++++++++"]
	// worth a dry run: true
}

func ExampleMask() {
	masked := diff.Mask(settings("Secret", map[string]any{"password": "bmV3"}))
	fmt.Println(masked.Object["data"], diff.IsMasked(masked))
	// Output: map[password:++++++++] true
}
