package controlplane

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

const (
	nameStemLength   = 40
	nameSuffixLength = 8
)

// Namespace creates a namespace for the test. It already holds the two objects that every namespace gets: the
// ServiceAccount default and the ConfigMap kube-root-ca.crt.
//
// It stays until the control plane stops. To delete a namespace, the controller manager sends two requests for every
// kind, and tests that wait for a namespace of their own to go would queue behind that work.
func (p *Plane) Namespace(t testing.TB) string {
	t.Helper()
	name := UniqueName(t)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := p.clientset.CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{})
	require.NoError(t, err)
	Eventually(t, func(ctx context.Context) error { return p.checkFurnished(ctx, name) })
	return name
}

// NamespaceName names a namespace that the code under test is to create, and asks for its deletion when the test ends.
func (p *Plane) NamespaceName(t testing.TB) string {
	name := UniqueName(t)
	t.Cleanup(func() {
		err := p.clientset.CoreV1().Namespaces().Delete(context.WithoutCancel(t.Context()), name, metav1.DeleteOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			t.Errorf("deleting the namespace %s: %v", name, err)
		}
	})
	return name
}

// UniqueName returns a new DNS label that recalls the test's name, for cluster-scoped objects and API groups.
func UniqueName(t testing.TB) string {
	words := strings.FieldsFunc(strings.ToLower(t.Name()), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	stem := strings.Join(words, "-")
	return stem[:min(len(stem), nameStemLength)] + "-" + rand.String(nameSuffixLength)
}

// checkFurnished fails until the controllers have made the objects that they add to each namespace.
func (u *User) checkFurnished(ctx context.Context, namespace string) error {
	core := u.clientset.CoreV1()
	if _, err := core.ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{}); err != nil {
		return err
	}
	_, err := core.ConfigMaps(namespace).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{})
	return err
}
