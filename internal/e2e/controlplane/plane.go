// Package controlplane gives tests a real Kubernetes control plane on loopback: etcd, kube-apiserver and
// kube-controller-manager, with stand-ins for the kubelet and for a cloud's load balancers.
//
// One [Plane] serves all tests of a package. Its methods are safe to call from parallel tests, which stay apart
// by each taking a [Plane.Namespace].
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	assetsVariable = "KUBEBUILDER_ASSETS"
	corpusVariable = "SYNCLINE_CORPUS"

	pollInterval = 25 * time.Millisecond
	// patience is far beyond any healthy wait, so that a busy machine fails no test.
	patience = 2 * time.Minute
)

// Plane is a running control plane. The embedded User is its administrator.
type Plane struct {
	*User
	kubelet   *kubelet
	balancers *balancers

	keeper     *keeper
	restarting sync.Mutex
}

// Run starts a control plane, calls tests with it, stops it, and returns an exit code. It must be the first thing
// that TestMain does, because it runs the test binary a second time to look after the servers.
func Run(tests func(*Plane) int) int {
	return run(true, func(k *keeper, admin *User) int { return withStandIns(k, admin, tests) })
}

// RunBare is [Run] for etcd and kube-apiserver alone, so that nothing but the caller acts on objects: none gets a
// status or is collected, and a deleted namespace stays. It gives work the administrator. It may be called from
// main, which is then run a second time without arguments.
func RunBare(work func(admin *User) int) int {
	return run(false, func(_ *keeper, admin *User) int { return work(admin) })
}

// RestartAPIServer stops kube-apiserver and starts it again with the same port, certificates and etcd. It returns
// once the server is ready, which the controllers notice some seconds later. It disturbs every test of the Plane.
func (p *Plane) RestartAPIServer(ctx context.Context) error {
	p.restarting.Lock()
	defer p.restarting.Unlock()
	if err := p.keeper.restartAPIServer(); err != nil {
		return err
	}
	return retry(ctx, func(ctx context.Context) error {
		return p.clientset.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

func run(controllers bool, work func(*keeper, *User) int) int {
	code, err := 0, error(nil)
	if dir := os.Getenv(keeperVariable); dir != "" {
		err = keep(installation{assets: os.Getenv(assetsVariable), dir: dir}, controllers)
	} else {
		code, err = withServers(work)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "control plane:", err)
		return 1
	}
	return code
}

func withServers(work func(*keeper, *User) int) (code int, err error) {
	assets, err := findAssets()
	if err != nil {
		return 0, err
	}
	keeper, err := startKeeper(assets)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, keeper.stop()) }()

	admin, err := newUser(keeper.installation, keeper.adminKubeconfig())
	if err != nil {
		return 0, err
	}
	return work(keeper, admin), nil
}

func withStandIns(k *keeper, admin *User, tests func(*Plane) int) int {
	plane := &Plane{User: admin, keeper: k, kubelet: newKubelet(admin.clientset), balancers: newBalancers(admin.clientset)}

	var standIns sync.WaitGroup
	defer standIns.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	standIns.Go(func() { plane.kubelet.pods.run(ctx) })
	standIns.Go(func() { plane.balancers.services.run(ctx) })
	return tests(plane)
}

// findAssets returns the absolute path of the directory that holds the programs.
func findAssets() (string, error) {
	dir := os.Getenv(assetsVariable)
	if dir == "" {
		return "", fmt.Errorf("%s is not set: run `make e2e`, which installs the programs and sets it", assetsVariable)
	}
	for _, program := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl"} {
		if _, err := os.Stat(filepath.Join(dir, program)); err != nil {
			return "", fmt.Errorf("%s lacks %s: unset it and run `make e2e`: %w", assetsVariable, program, err)
		}
	}
	return filepath.Abs(dir)
}

// Corpus returns a path below the directory of outside test material that SYNCLINE_CORPUS names, and skips the
// test if that is not set.
func Corpus(t testing.TB, elem ...string) string {
	t.Helper()
	dir := os.Getenv(corpusVariable)
	if dir == "" {
		t.Skipf("%s is not set", corpusVariable)
	}
	return filepath.Join(dir, filepath.Join(elem...))
}

// Eventually calls check until it returns nil, and fails the test with the last error if that takes minutes.
func Eventually(t testing.TB, check func(ctx context.Context) error) {
	t.Helper()
	// The test's context has already ended when its cleanup functions run.
	if err := retry(context.WithoutCancel(t.Context()), check); err != nil {
		t.Fatal(err)
	}
}

func retry(ctx context.Context, check func(ctx context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, pollInterval, patience, true, func(ctx context.Context) (bool, error) {
		err := check(ctx)
		if ctx.Err() == nil {
			last = err
		}
		return err == nil, nil
	})
	if err != nil {
		return fmt.Errorf("gave up waiting: %w", errors.Join(last, err))
	}
	return nil
}
