//go:build unix

package program

import (
	"errors"
	"os/exec"
	"syscall"
)

// runWithChildren gives the program a session of its own: it then has no terminal to ask for a password, and its
// children are a process group that one signal ends.
func runWithChildren(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error {
		if err := syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL); !errors.Is(err, syscall.ESRCH) {
			return err
		}
		return nil
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	// Children may outlive a program that ended by itself.
	defer func() { _ = cmd.Cancel() }()
	return cmd.Wait()
}
