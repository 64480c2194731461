package controlplane

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// ServiceAccount creates an account in namespace whose only Role, in that namespace, has the given rules. It
// returns once they are in force. The account's kubeconfig makes namespace the default.
func (p *Plane) ServiceAccount(t testing.TB, namespace string, rules ...rbacv1.PolicyRule) *User {
	t.Helper()
	identity := metav1.ObjectMeta{Namespace: namespace, Name: UniqueName(t)}
	accounts := p.clientset.CoreV1().ServiceAccounts(namespace)
	_, err := accounts.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: identity}, metav1.CreateOptions{})
	require.NoError(t, err)
	p.grant(t, identity, rules)
	token, err := accounts.CreateToken(t.Context(), identity.Name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	require.NoError(t, err)

	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(p.kubeconfigFor(namespace, token.Status.Token), kubeconfig))
	user, err := newUser(p.installation, kubeconfig)
	require.NoError(t, err)
	for _, rule := range rules {
		Eventually(t, func(ctx context.Context) error { return user.checkAllowed(ctx, namespace, rule) })
	}
	return user
}

func (p *Plane) grant(t testing.TB, account metav1.ObjectMeta, rules []rbacv1.PolicyRule) {
	t.Helper()
	rbac := p.clientset.RbacV1()
	role := &rbacv1.Role{ObjectMeta: account, Rules: rules}
	_, err := rbac.Roles(account.Namespace).Create(t.Context(), role, metav1.CreateOptions{})
	require.NoError(t, err)
	binding := &rbacv1.RoleBinding{
		ObjectMeta: account,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}},
	}
	_, err = rbac.RoleBindings(account.Namespace).Create(t.Context(), binding, metav1.CreateOptions{})
	require.NoError(t, err)
}

func (p *Plane) kubeconfigFor(namespace, token string) clientcmdapi.Config {
	const name = "account"
	return clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: p.config.Host, CertificateAuthorityData: p.config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}
}

// checkAllowed tries one of the requests that rule allows. The server has validated the rule, so none of its lists
// of verbs, groups and resources is empty.
func (u *User) checkAllowed(ctx context.Context, namespace string, rule rbacv1.PolicyRule) error {
	request := &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0]}
	request.Resource, request.Subresource, _ = strings.Cut(rule.Resources[0], "/")
	if len(rule.ResourceNames) > 0 {
		request.Name = rule.ResourceNames[0]
	}
	review := &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: request},
	}
	review, err := u.clientset.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	if !review.Status.Allowed {
		return fmt.Errorf("the account may not %s %s yet", request.Verb, rule.Resources[0])
	}
	return nil
}
