//go:build !unix

package program

import (
	"os/exec"
	"strconv"
)

// runWithChildren ends a cancelled program's children through Windows' taskkill, and failing that the program alone.
func runWithChildren(cmd *exec.Cmd) error {
	cmd.Cancel = func() error {
		if exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run() == nil {
			return nil
		}
		return cmd.Process.Kill()
	}
	return cmd.Run()
}
