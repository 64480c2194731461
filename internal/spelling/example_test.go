package spelling_test

import (
	"fmt"

	"github.com/syncline-io/syncline/internal/spelling"
)

func ExampleDistance() {
	fmt.Println(spelling.Distance("Prune", "Prune"), spelling.Distance("Prun", "Prune"), spelling.Distance("Purne", "Prune"))
	// Output: 0 1 2
}
