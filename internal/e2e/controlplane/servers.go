package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const (
	loopback = "127.0.0.1"
	// serviceRange keeps the API server on this machine when it dials the Service of a webhook or an APIService.
	serviceRange = "127.64.0.0/16"

	etcdProgram        = "etcd"
	apiServerProgram   = "kube-apiserver"
	controllersProgram = "kube-controller-manager"

	logTailLines = 15
)

// servers are the three processes of a control plane. Only the keeper has them.
type servers struct {
	installation
	env               *envtest.Environment
	controllers       *exec.Cmd
	controllersExited chan struct{}
	logs              []*os.File
}

func newServers(at installation) *servers {
	// envtest would make new certificates at a restart, if it chose their directory.
	apiServer := &envtest.APIServer{Path: at.program(apiServerProgram), CertDir: at.dir}
	apiServer.Configure().
		Set("bind-address", loopback).
		Set("advertise-address", loopback).
		Set("endpoint-reconciler-type", "none"). // Endpoints may not hold a loopback address.
		Set("service-cluster-ip-range", serviceRange).
		Set("shutdown-watch-termination-grace-period", "1s") // Otherwise an open watch holds up the stop.
	return &servers{
		installation:      at,
		controllersExited: make(chan struct{}),
		env: &envtest.Environment{
			ControlPlane: envtest.ControlPlane{
				APIServer:   apiServer,
				Etcd:        &envtest.Etcd{Path: at.program(etcdProgram)},
				KubectlPath: at.program("kubectl"),
			},
			UseExistingCluster:       new(false),
			ControlPlaneStartTimeout: patience,
			ControlPlaneStopTimeout:  patience,
		},
	}
}

func (s *servers) start(ctx context.Context, controllers bool) error {
	etcdLog, etcdErr := s.openLog(etcdProgram)
	apiLog, apiErr := s.openLog(apiServerProgram)
	if err := errors.Join(etcdErr, apiErr); err != nil {
		return err
	}
	s.env.ControlPlane.Etcd.Err, s.env.ControlPlane.APIServer.Err = etcdLog, apiLog
	if controllers {
		// Tests need nothing to survive a power cut. A bare control plane is for benchmarks, so its etcd stays as it is.
		s.env.ControlPlane.Etcd.Configure().Enable("unsafe-no-fsync")
	}
	if _, err := s.env.Start(); err != nil {
		return fmt.Errorf("%w\n%s\n%s", err, s.logTail(etcdProgram), s.logTail(apiServerProgram))
	}
	if err := os.WriteFile(s.adminKubeconfig(), s.env.KubeConfig, 0o600); err != nil {
		return err
	}
	if !controllers {
		return nil
	}
	if err := s.startControllers(); err != nil {
		return err
	}
	return s.awaitControllers(ctx)
}

func (s *servers) restartAPIServer() error {
	apiServer := s.env.ControlPlane.APIServer
	if err := apiServer.Stop(); err != nil {
		return err
	}
	if err := apiServer.Start(); err != nil {
		return fmt.Errorf("%w\n%s", err, s.logTail(apiServerProgram))
	}
	return nil
}

func (s *servers) startControllers() error {
	log, err := s.openLog(controllersProgram)
	if err != nil {
		return err
	}
	signingKey := filepath.Join(s.env.ControlPlane.APIServer.CertDir, "sa-signer.key")
	controllers := exec.Command(s.program(controllersProgram),
		"--kubeconfig="+s.adminKubeconfig(),
		"--service-account-private-key-file="+signingKey,
		"--bind-address="+loopback,
		"--secure-port=0",
		"--leader-elect=false",
		"--kube-api-qps=500",
		"--kube-api-burst=1000",
		"--flex-volume-plugin-dir="+s.file("volume-plugins"), // The default is created outside our directory.
		// With no nodes, the pod collector would remove every pod that names one.
		"--controllers=*,-pod-garbage-collector-controller",
	)
	controllers.Stderr = log
	if err := controllers.Start(); err != nil {
		return err
	}
	s.controllers = controllers
	go func() {
		_ = controllers.Wait() // ProcessState keeps the outcome.
		close(s.controllersExited)
	}()
	return nil
}

// awaitControllers waits for the first object that a controller makes, as the manager has no port to ask.
func (s *servers) awaitControllers(ctx context.Context) error {
	admin, err := newUser(s.installation, s.adminKubeconfig())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ready := make(chan error, 1)
	go func() {
		ready <- retry(ctx, func(ctx context.Context) error { return admin.checkFurnished(ctx, metav1.NamespaceDefault) })
	}()
	select {
	case <-s.controllersExited:
		return s.controllersError()
	case err := <-ready:
		if err != nil {
			return fmt.Errorf("%w\n%s", err, s.logTail(controllersProgram))
		}
		return nil
	}
}

func (s *servers) controllersError() error {
	return fmt.Errorf("%s ended early: %s\n%s", controllersProgram, s.controllers.ProcessState, s.logTail(controllersProgram))
}

// stop ends whatever start got as far as starting.
func (s *servers) stop() error {
	if s.controllers != nil {
		_ = s.controllers.Process.Kill() // It fails only for a process that has ended.
		<-s.controllersExited
	}
	failures := []error{s.env.Stop()}
	for _, log := range s.logs {
		failures = append(failures, log.Close())
	}
	return errors.Join(failures...)
}

func (s *servers) openLog(program string) (*os.File, error) {
	log, err := os.Create(s.file(program + ".log"))
	if err == nil {
		s.logs = append(s.logs, log)
	}
	return log, err
}

func (s *servers) logTail(program string) string {
	text, err := os.ReadFile(s.file(program + ".log"))
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return "the log of " + program + " ends:\n" + strings.Join(lines[max(0, len(lines)-logTailLines):], "\n")
}
