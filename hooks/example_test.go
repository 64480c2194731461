package hooks_test

import (
	"fmt"
	"log"

	"github.com/syncline-io/syncline/hooks"
)

func ExampleParse() {
	spec, err := hooks.Parse(map[string]string{"helm.sh/hook": "pre-install,pre-upgrade", "helm.sh/hook-weight": "-5"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(spec.Phases, spec.Wave, spec.DeletesOn(hooks.BeforeHookCreation))
	// Output: [PreSync] -5 true
}
