package permissions_test

import (
	"fmt"
	"log"

	"github.com/syncline-io/syncline/permissions"
)

func Example() {
	policy, err := permissions.Compile(permissions.Project{
		Name:                       "retail",
		Destinations:               []permissions.Destination{{Name: "prod", Namespace: "shop-*"}},
		NamespaceResourceBlacklist: []permissions.GroupKind{{Kind: "ResourceQuota"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	prod := permissions.Cluster{Name: "prod"}
	fmt.Println(policy.CheckObject(prod, permissions.Object{Kind: "Service", Namespace: "shop-eu", Name: "web"}))
	fmt.Println(policy.CheckObject(prod, permissions.Object{Kind: "ResourceQuota", Namespace: "shop-eu", Name: "more"}))
	fmt.Println(policy.CheckDestination(prod, "kube-system"))
	// Output:
	// <nil>
	// project "retail" does not permit ResourceQuota shop-eu/more: namespaceResourceBlacklist[0] {kind: "ResourceQuota"} forbids it
	// project "retail" does not permit namespace "kube-system" of cluster prod: no entry of destinations matches it
}
