package controlplane

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
)

// keeperVariable tells a run of the test binary that it is the keeper, and where to put its files.
const keeperVariable = "SYNCLINE_E2E_KEEPER_DIR"

// installation is where a control plane's programs and files are.
type installation struct{ assets, dir string }

func (i installation) program(name string) string { return filepath.Join(i.assets, name) }
func (i installation) file(name string) string    { return filepath.Join(i.dir, name) }
func (i installation) adminKubeconfig() string    { return i.file("admin.kubeconfig") }

// keeper is a child process that owns the servers, and stops them when its standard input closes. The kernel
// closes that however the tests end, whereas no deferred call survives a panic, a timeout or a kill.
type keeper struct {
	installation
	process *exec.Cmd
	// lifeline also carries a line for each restart that is wanted.
	lifeline io.WriteCloser
	// announcements has a line for each time that the servers have become ready.
	announcements *bufio.Scanner
}

// startKeeper returns once the control plane is ready.
func startKeeper(assets string) (*keeper, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "syncline-e2e-")
	if err != nil {
		return nil, err
	}
	k := &keeper{installation: installation{assets: assets, dir: dir}, process: exec.Command(self)}
	announcements, err := k.launch()
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if k.announcements = bufio.NewScanner(announcements); !k.announcements.Scan() {
		return nil, errors.Join(errors.New("the servers did not start"), k.stop())
	}
	return k, nil
}

func (k *keeper) launch() (announcements io.Reader, err error) {
	k.process.Env = append(os.Environ(),
		keeperVariable+"="+k.dir,
		assetsVariable+"="+k.assets,
		"TMPDIR="+k.dir,
		"KUBEBUILDER_ATTACH_CONTROL_PLANE_OUTPUT=false", // Standard output is for the announcement alone.
	)
	k.process.Stderr = os.Stderr
	// In a group of its own, the keeper outlives a signal sent to the tests' group.
	k.process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if k.lifeline, err = k.process.StdinPipe(); err != nil {
		return nil, err
	}
	if announcements, err = k.process.StdoutPipe(); err != nil {
		return nil, err
	}
	return announcements, k.process.Start()
}

func (k *keeper) restartAPIServer() error {
	if _, err := fmt.Fprintln(k.lifeline, "restart"); err != nil {
		return err
	}
	if !k.announcements.Scan() {
		return errors.New(apiServerProgram + " did not start again")
	}
	return nil
}

func (k *keeper) stop() error {
	return errors.Join(k.lifeline.Close(), k.process.Wait())
}

// keep is the keeper's main function.
func keep(at installation, controllers bool) (err error) {
	signal.Ignore(syscall.SIGPIPE)
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer cancel()
	restarts := make(chan struct{}, 1)
	go func() {
		for lifeline := bufio.NewScanner(os.Stdin); lifeline.Scan(); { // An error ends it just as well.
			restarts <- struct{}{}
		}
		cancel()
	}()

	s := newServers(at)
	defer func() { err = errors.Join(err, s.stop(), os.RemoveAll(at.dir)) }()
	if err := s.start(ctx, controllers); err != nil {
		return err
	}
	for {
		fmt.Println("ready")
		select {
		case <-ctx.Done():
			return nil
		case <-s.controllersExited:
			return s.controllersError()
		case <-restarts:
			if err := s.restartAPIServer(); err != nil {
				return err
			}
		}
	}
}
