//go:build unix

package program_test

import (
	"context"
	"fmt"

	"github.com/syncline-io/syncline/internal/program"
)

func ExampleCall_Output() {
	for _, limit := range []int64{6, 5} {
		output, err := program.Call{Args: []string{"echo", "$HOME"}, MaxOutput: limit}.Output(context.Background())
		fmt.Printf("%q %v\n", output, err)
	}
	// Output:
	// "$HOME\n" <nil>
	// "" limit exceeded: more than 5 bytes of output (MaxFileSize)
}
