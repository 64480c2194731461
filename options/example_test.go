package options_test

import (
	"fmt"
	"log"

	"github.com/syncline-io/syncline/options"
)

func ExampleEffective_Get() {
	application, err := options.ParseApplication([]string{"Prune=confirm"})
	if err != nil {
		log.Fatal(err)
	}
	resource, err := options.ParseResource(map[string]string{options.SyncAnnotation: "Prune=false, Validat=false"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(options.Effective{Application: application, Resource: resource}.Get(options.Prune))
	fmt.Println(resource.Warnings()[0])
	// Output:
	// Prune=false on the resource overrides Prune=confirm on the application
	// unknown option "Validat=false" is ignored: the nearest is Validate=false
}
