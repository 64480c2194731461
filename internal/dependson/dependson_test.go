package dependson_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/internal/dependson"
)

func Example() {
	keys, err := dependson.Parse("apps/namespaces/shop/Deployment/db,\n /Namespace/shop, /Namespace/shop,")
	fmt.Println(keys, err)
	fmt.Println(dependson.Format(keys...))
	// Output:
	// [Namespace shop apps/Deployment shop/db] <nil>
	// /Namespace/shop,apps/namespaces/shop/Deployment/db
}

func TestABadItemIsNamedAndTheRestIsKept(t *testing.T) {
	for _, item := range []string{
		"db", "Deployment/db", "apps/v1/Deployment/db", "v1/ConfigMap/a", "core/namespaces/shop/ConfigMap/a", "apps/namespace/shop/Deployment/db",
		"apps/namespaces//Deployment/db", "apps/namespaces/shop/deployments/db", "/Namespace/", "/Namespace/a\n/Namespace/b", "/Name space/a",
	} {
		keys, err := dependson.Parse(item + ",/Namespace/shop")
		assert.ErrorContains(t, err, fmt.Sprintf("%q", item))
		assert.Len(t, keys, 1, item)
	}
}
