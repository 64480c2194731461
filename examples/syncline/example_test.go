package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"k8s.io/utils/clock"
)

func Example() {
	const manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}"
	code := run(context.Background(), strings.Fields("sync - --app shop -n shop --offline"), environment{
		stdin:  strings.NewReader(manifest),
		stdout: stream{Writer: os.Stdout},
		stderr: stream{Writer: os.Stderr},
		getenv: os.Getenv,
		clock:  clock.RealClock{},
	})
	fmt.Println("exit code", code)
	// Output:
	// Sync wave 0
	//   Create ConfigMap shop/settings: missing
	// Succeeded: 1 created
	// exit code 0
}
