package controlplane

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/syncline-io/syncline/sync/cluster/kube"
)

// User is one identity's access to the control plane, in each form that a test may need.
type User struct {
	installation installation
	kubeconfig   string
	config       *rest.Config
	clientset    *kubernetes.Clientset
	cluster      *kube.Cluster
}

func newUser(at installation, kubeconfig string) (*User, error) {
	text, err := os.ReadFile(kubeconfig)
	if err != nil {
		return nil, err
	}
	u := &User{installation: at, kubeconfig: kubeconfig}
	if u.config, err = clientcmd.RESTConfigFromKubeConfig(text); err != nil {
		return nil, err
	}
	u.config.QPS = -1
	u.config.WarningHandlerWithContext = rest.NoWarnings{}
	if u.clientset, err = kubernetes.NewForConfig(u.config); err != nil {
		return nil, err
	}
	if u.cluster, err = kube.New(u.config, kube.Options{}); err != nil {
		return nil, err
	}
	return u, nil
}

// Config returns an unthrottled configuration, which the caller may change.
func (u *User) Config() *rest.Config { return rest.CopyConfig(u.config) }

// Clientset returns the user's typed clients.
func (u *User) Clientset() kubernetes.Interface { return u.clientset }

// Cluster returns the user's Cluster. Every call returns the same one.
func (u *User) Cluster() *kube.Cluster { return u.cluster }

// Kubeconfig returns the path of a kubeconfig file, which the caller must not change.
func (u *User) Kubeconfig() string { return u.kubeconfig }

// RecordedCluster returns a new Cluster, and the recorder of all requests that it sends.
func (u *User) RecordedCluster(t testing.TB, options kube.Options) (*kube.Cluster, *Recorder) {
	t.Helper()
	recorder := &Recorder{}
	config := u.Config()
	config.Wrap(recorder.Wrap)
	c, err := kube.New(config, options)
	require.NoError(t, err)
	return c, recorder
}

// Kubectl runs the real kubectl and returns its standard output. If kubectl fails, so does the test.
func (u *User) Kubectl(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	stdout, err := u.TryKubectl(t, stdin, args...)
	require.NoError(t, err)
	return stdout
}

// TryKubectl is [User.Kubectl] for a command that may fail. The error holds its standard error, and wraps an
// *exec.ExitError.
func (u *User) TryKubectl(t testing.TB, stdin string, args ...string) (string, error) {
	isolated := append([]string{"--cache-dir", u.installation.file("kubectl-cache")}, args...)
	kubectl := exec.CommandContext(t.Context(), u.installation.program("kubectl"), isolated...)
	kubectl.Env = append(os.Environ(), "KUBECONFIG="+u.kubeconfig, "KUBERC=off")
	kubectl.Stdin = strings.NewReader(stdin)
	var stderr bytes.Buffer
	kubectl.Stderr = &stderr
	stdout, err := kubectl.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout), err
}
